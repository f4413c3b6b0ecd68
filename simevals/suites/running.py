"""Running a suite: every study goes through the same engine, cache and workers as `run`."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from os import PathLike
from pathlib import Path
from statistics import mean
from time import perf_counter
from typing import Any

from simevals.api.running import run_study
from simevals.core.errors import Problems, SimEvalsError, listing
from simevals.core.roles import Combination
from simevals.plugins import registry
from simevals.plugins.combining import lined_up
from simevals.plugins.study import validate_study
from simevals.report.folders import own_folder
from simevals.report.terminal import progress_display
from simevals.suites import pooling, reference
from simevals.suites.benchmark import Benchmark
from simevals.suites.cells import agents_of, study_rows
from simevals.suites.records import StudyRow, long_table, with_column_types
from simevals.suites.suite import Suite, read_suite


def bench(
    suite: str | PathLike[str],
    *,
    explainers: Sequence[Any] | None = None,
    data: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    use_reference: bool = True,
    save_reference: bool = False,
    jobs: int | None = None,
    scheduler: Any = None,
    cache: bool = True,
    progress: bool = False,
) -> Benchmark:
    """Run a suite file, or a shipped suite. Given `explainers`, run only those and place them against its reference.

    Args:
        suite: A file, or a shipped suite's name such as "quick".
        data: The folder that the suite's data paths start from.
        out: A folder for the leaderboard and each study's report.
        use_reference: False runs the `explainers` with no reference beside them.
        save_reference: Store this run as the suite's reference.
        jobs: Cores to use; by default, all.
        scheduler: A Dask scheduler to work on.
        cache: Whether to reuse and keep finished work.
        progress: Whether to show progress on standard error.

    >>> from pathlib import Path
    >>> suite = 'seeds = [0]\\ntasks = [{ name = "fraud", cases = 400, model = "logistic", agents = ["linear"] }]'
    >>> _ = Path("small.toml").write_text(suite)
    >>> simevals.bench("small.toml", explainers=["shap"], jobs=1).leaderboard["arm"].tolist()
    ['shap']
    """
    plan = read_suite(suite, data)
    if save_reference and explainers is not None:
        raise SimEvalsError(
            "A reference holds the suite's own methods. List new ones in the file, not in --explainers."
        )
    stored = reference.read_reference(plan) if explainers is not None and use_reference else None
    chosen = list(plan.explainers if explainers is None else explainers)
    names = _checked(plan, chosen)
    folder = None if out is None else Path(out)
    notes: list[str] = []
    if stored is not None:
        stored, outdated = reference.still_valid(stored, plan)
        again = {name: given for name, given in outdated.items() if name not in names}
        chosen += again.values()
        if again:
            notes.append(f"Run again, since the reference cannot show that they are unchanged: {listing(again)}.")
    writing = partial(own_folder, folder or Path(), f"suite {plan.name}: {sorted(names) if explainers else 'all'}")
    if folder is not None:
        with writing():
            pass  # a folder that is taken is refused before the long work
    with progress_display(progress) as report:
        run = partial(run_study, report=lambda *_: None, jobs=jobs, scheduler=scheduler, cache=cache)
        table = long_table(_all_rows(plan, partial(study_rows, explainers=chosen, run=run, out=folder), report))
        failed = table[table["status"] == "failed"]
        if stored is not None:
            table, on_placing = reference.placed(table, stored)
            notes += on_placing
            table = with_column_types(table)
        for reason, failures in failed.groupby("reason", sort=False):
            notes.append(f"Failed on {listing(failures['study'].unique())}: {reason}")
        synthetic = table.loc[table["synthetic"], "study"].unique()
        if len(synthetic) == len(plan.columns):
            notes.append("All the data is synthetic.")
        elif len(synthetic):
            notes.append(f"The data is synthetic in {listing(synthetic, 40)}.")
        if len(plan.seeds) == 1:
            notes.append("With one seed, the intervals leave out the noise of refitting the model.")
        about = reference.provenance(plan) | {"description": plan.description, "seeds": plan.seeds, "methods": names}
        board = pooling.leaderboard(table)
        result = Benchmark(about | {"placed": stored is not None}, table, board, pooling.stability(table, board), notes)
    if folder is not None:
        with writing():
            result.write(folder)
    if save_reference:
        if not failed.empty:
            raise SimEvalsError(f"No reference is saved, since cells failed. {failed['reason'].iloc[0]}")
        reference.save_reference(plan, table)
    return result


def _checked(suite: Suite, explainers: Sequence[Any]) -> list[str]:
    """The methods' names. A misspelt one stops the suite before any work."""
    problems = Problems()
    methods: list[registry.Plugin | Combination] = []
    for given in lined_up(explainers, {}):
        with problems.collecting():
            methods.append(given if isinstance(given, Combination) else registry.resolve("explainer", given))
    for column in suite.columns:
        with problems.collecting():
            validate_study(column.settings)
            agents_of(column)
            for explainer in column.explainers:
                registry.resolve("explainer", explainer)
    if not explainers:
        problems.add("The suite names no explainers. List some, or give --explainers.")
    registry.check_names_differ("explainer", methods, problems)
    problems.messages = list(dict.fromkeys(problems.messages))
    problems.raise_any()
    return [method.name for method in methods]


def _all_rows(
    suite: Suite, rows_of: Callable[..., list[StudyRow]], report: Callable[[str, int, int], None]
) -> list[StudyRow]:
    """Seed by seed, so that one pass over the tasks tells how long the rest will take."""
    studies = list(product(suite.seeds, suite.columns))
    rows: dict[str, list[StudyRow]] = {column.name: [] for column in suite.columns}
    seconds: dict[str, float] = {}
    for done, (seed, column) in enumerate(studies):
        estimate = _time_left(seconds, [pending.name for _, pending in studies[done:]])
        report(f"Study {done + 1} of {len(studies)}: {column.name}, seed {seed}{estimate}", done, len(studies))
        started = perf_counter()
        rows[column.name] += rows_of(column, seed)
        seconds[column.name] = perf_counter() - started
    return [row for column_rows in rows.values() for row in column_rows]


def _time_left(seconds: dict[str, float], pending: Sequence[str]) -> str:
    """A column that has not run yet is taken to last as long as the mean of those that have."""
    if not seconds:
        return ""
    left = sum(seconds.get(name, mean(seconds.values())) for name in pending)
    return f", about {left / 60:.0f} min left" if left > 90 else f", about {left:.0f} s left"
