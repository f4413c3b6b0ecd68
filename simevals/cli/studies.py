"""The commands that take a study."""

from pathlib import Path
from typing import Annotated, Any

import typer

from simevals.cli.shared import Cached, Jobs, Scheduler, listed, say
from simevals.core.errors import SimEvalsError

commands = typer.Typer()


def _names(text: str | None) -> list[str] | None:
    return None if text is None else listed(text)


StudyName = Annotated[str, typer.Argument(help="A study file, a preset such as fraud, or file.py:task.")]
Data = Annotated[str | None, typer.Option(help="A CSV, Excel, Parquet or JSON Lines file, a folder or a hub name.")]
Label = Annotated[str | None, typer.Option(help="The column that holds the true outcome.")]
Assignments = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any setting: a dotted key and a TOML value.")
]
Seed = Annotated[int | None, typer.Option(help="The study's seed.")]
Confirm = Annotated[bool, typer.Option("--confirm", help="Use the cases that `holdout` reserved.")]
AllowPickle = Annotated[bool, typer.Option("--allow-pickle", help="Open a pickled model, which can run any code.")]


def _shared_flags(
    data: str | None, label: str | None, seed: int | None, confirm: bool, allow_pickle: bool
) -> dict[str, Any]:
    """`run` and `prepare` must read these alike, or they would not agree on the cases."""
    return {"task.data": data, "task.label": label, "task.allow_pickle": allow_pickle, "seed": seed, "confirm": confirm}


def _changes(flags: dict[str, Any], assignments: list[str] | None) -> list[tuple[str, Any]]:
    from simevals.plugins.study import parse_assignment

    given = [(key, value) for key, value in flags.items() if value is not None and value is not False]
    return [*given, *map(parse_assignment, assignments or [])]


@commands.command()
def run(
    study: StudyName,
    data: Data = None,
    label: Label = None,
    explainers: Annotated[
        str | None, typer.Option(help="Names, file.py:name or explanation files, with commas. a+b shows both.")
    ] = None,
    agents: Annotated[str | None, typer.Option(help="Separated by commas; the first gives the shortlist.")] = None,
    assignments: Assignments = None,
    seed: Seed = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    out: Annotated[Path | None, typer.Option(help="The result's folder. Default: runs/TASK-ID.")] = None,
    confirm: Confirm = False,
    allow_pickle: AllowPickle = False,
    cache: Cached = True,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the data and show one case under each arm.")
    ] = False,
) -> None:
    """Run a study and say which explanations are worth a human study."""
    from simevals.api.running import run_study
    from simevals.plugins.loading import load_study
    from simevals.report.summary import show_result
    from simevals.report.terminal import console, progress_display
    from simevals.report.written import read_report
    from simevals.results.folder import REPORT

    flags = _shared_flags(data, label, seed, confirm, allow_pickle)
    changes = _changes({**flags, "explainers": _names(explainers), "agents": _names(agents)}, assignments)
    if dry_run:
        from simevals.cli.dry_run import show_dry_run

        show_dry_run(load_study(study, changes), console())
        return
    with progress_display(True) as report:
        result, folder = run_study(
            load_study(study, changes), lambda task, identity: out or Path("runs", f"{task}-{identity[:8]}"),
            report=report, jobs=jobs, scheduler=scheduler, cache=cache,
        )  # fmt: skip
    show_result(result, console())
    say(f"Results are in {folder}")
    written = read_report(folder / REPORT) if folder else None
    if folder and written and written.identity == result.identity:
        say(f"The report is {folder / REPORT}")
    if result.failures:
        raise SimEvalsError("\n".join([*result.failures.values(), "The other arms finished."]))


@commands.command()
def prepare(
    study: StudyName,
    data: Data = None,
    label: Label = None,
    assignments: Assignments = None,
    seed: Seed = None,
    out: Annotated[Path, typer.Option(help="A new or empty folder.")] = Path("prepared"),
    confirm: Confirm = False,
    allow_pickle: AllowPickle = False,
) -> None:
    """Write the cases, background and model for a method that runs elsewhere."""
    from simevals.api import preparing
    from simevals.engine.plan import make_plan
    from simevals.plugins.loading import load_study

    flags = _shared_flags(data, label, seed, confirm, allow_pickle)
    # The study may already name the explanation file that is yet to be made.
    manifest = preparing.prepare(make_plan(load_study(study, [*_changes(flags, assignments), ("explainers", [])])), out)
    model = (
        f"{manifest['model']} reads {manifest['model_reads']}.parquet."
        if manifest["model"]
        else "No model file was written."
    )
    kind = "synthetic cases" if manifest["synthetic"] else "cases"
    say(f"Wrote {manifest['cases']:,} {kind} to {out}. {model}")
    say("Save your explanations with their case_id as mine.csv, and run the same study with --explainers mine.csv")
