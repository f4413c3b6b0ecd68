"""Replaying human studies from Python."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from simevals.core.errors import Problems, SimEvalsError, listing
from simevals.engine import prompting
from simevals.engine.workers import open_workers
from simevals.humans.replay_files import RESULTS_FILE
from simevals.learning.respondent import Population
from simevals.plugins.registry import Plugin, check_names_differ
from simevals.plugins.resolving import resolve_all
from simevals.report.terminal import progress_display
from simevals.validation import agreement
from simevals.validation.forecasting import forecast, obstacle, work_of
from simevals.validation.people import Observed, read_people
from simevals.validation.replay import Replay, find_replays, read_replay
from simevals.validation.result import Validation, check_folder
from simevals.validation.staging import unpractised

Folder = str | PathLike[str]
DEFAULT_AGENTS = ("participant", "mlp")
_SET_BY_REPLAY = ("feedback", "trials", "mix", "explanation_at_test")


def validate(
    folders: Folder | Sequence[Folder],
    *,
    agents: Sequence[Any] = DEFAULT_AGENTS,
    out: Folder | None = None,
    seed: int = 0,
    jobs: int | None = None,
    cache: bool = True,
    progress: bool = False,
) -> Validation:
    """Replay human studies, and set each agent's forecast beside what people did.

    Args:
        folders: Replays, or folders of them. docs/replays.md gives the format.
        agents: As in a study: names, `file.py:name`, objects, or dictionaries with a `name` and options.
        out: A folder for the tables and the page.
        seed: For every random draw.
        jobs: Cores to use; all of them by default.
        cache: Whether to reuse and keep finished work.
        progress: Whether to show progress in the terminal.

    Example:
        A made-up study, in which a model's advice is always right.

        >>> import pathlib, tempfile
        >>> folder = pathlib.Path(tempfile.mkdtemp())
        >>> _ = (folder / "replay.toml").write_text('''
        ... question = "decide"
        ... measure = "accuracy"
        ... features = ["age"]
        ... conditions = [{name = "alone", answer = "ill"}, {name = "advised", answer = "ill", advice = "ill"}]
        ... ''')
        >>> rows = [f"{case},test,{20 + case},{case % 2}" for case in range(40)]
        >>> _ = (folder / "cases.csv").write_text("\\n".join(["case,role,age,ill", *rows]))
        >>> alone, advised = validate(folder, agents=["participant"]).conditions["predicted"]
        >>> alone < advised
        True
    """
    if jobs is not None and jobs < 1:
        raise SimEvalsError(f"`jobs` should be at least 1. Got {jobs}.")
    problems = Problems()
    plugins = _agents([agents] if isinstance(agents, str) else agents, problems)
    studies = _studies([folders] if isinstance(folders, str | PathLike) else folders, problems)
    problems.raise_any()
    if out is not None:
        check_folder(Path(out))

    replays = [replay for replay, _ in studies]
    obstacles = {(replay.name, agent.name): obstacle(replay, agent, seed) for replay in replays for agent in plugins}
    for agent in prompting.prompted_among(plugins):
        taken = [replay for replay in replays if not obstacles[replay.name, agent.name]]
        prompting.announce(agent, sum(item.deal.test.size for replay in taken for item in work_of(replay, agent, seed)))

    conditions: list[agreement.ConditionRow] = []
    pairs: list[agreement.ConditionPair] = []
    picks: list[agreement.PickRow] = []
    notes = [note for replay, people in studies for note in _notes(replay, people)]
    with progress_display(progress) as report, open_workers(report, jobs=jobs, cache=cache) as workers:
        for replay, people in studies:
            for agent in plugins:
                if obstacles[replay.name, agent.name]:
                    notes.append(obstacles[replay.name, agent.name])
                    continue
                forecasts = forecast(replay, agent, seed, workers)
                conditions += agreement.condition_rows(replay, agent.name, forecasts, people)
                compared = list(agreement.pair_rows(replay, agent.name, forecasts, people))
                pairs += compared
                picks += agreement.pick_rows(compared, forecasts)
    notes += _on_fits(replays, plugins)
    if not conditions:
        raise SimEvalsError(" ".join(["Nothing could be forecast.", *notes, "Try the agent participant."]))
    summary = [agreement.summarise(agent.name, conditions, pairs, picks) for agent in plugins]
    validation = Validation(
        replays={replay.name: replay.settings for replay, _ in studies},
        conditions=_table(conditions, agreement.ConditionRow).drop(columns="measure"),
        pairs=_table(pairs, agreement.ConditionPair),
        picks=_table(picks, agreement.PickRow),
        summary=_table(summary, agreement.SummaryRow),
        notes=notes,
    )
    if out is not None:
        validation.save(out)
    return validation


def _agents(given: Sequence[Any], problems: Problems) -> list[Plugin]:
    if not given:
        problems.add("Name at least one agent, such as participant.")
    plugins = resolve_all("agent", given, problems)
    check_names_differ("agent", plugins, problems)
    for agent in plugins:
        for option in _SET_BY_REPLAY:
            if isinstance(agent.instance, Population) and option in agent.options:
                problems.add(f"Each replay sets `{option}` as its study did. Leave it out of {agent.name}'s options.")
    return plugins


def _studies(folders: Sequence[Folder], problems: Problems) -> list[tuple[Replay, dict[str, Observed]]]:
    if not folders:
        problems.add("Name at least one replay, or a folder of them.")
    studies = []
    for folder in find_replays(folders):
        with problems.collecting():
            replay = read_replay(folder)
            studies.append((replay, read_people(replay)))
    return studies


def _notes(replay: Replay, people: dict[str, Observed]) -> list[str]:
    notes = list(replay.notes)
    unscored = [condition.name for condition in replay.settings.conditions if condition.name not in people]
    if not people:
        notes.append(f"there is no {RESULTS_FILE}, so the conditions are forecast but not scored.")
    elif unscored:
        notes.append(f"{RESULTS_FILE} has no row for {listing(unscored)}, which is forecast but not scored.")
    without_practice = unpractised(replay)
    if without_practice:
        notes.append(
            f"simulated people get no practice under {listing(without_practice)}, which may lower those forecasts. "
            "Add `practice` cases."
        )
    return [f"In {replay.name}, {note}" for note in notes]


def _on_fits(replays: Sequence[Replay], agents: Sequence[Plugin]) -> Iterator[str]:
    for agent in (agent for agent in agents if isinstance(agent.instance, Population)):
        whole = agent.instance.not_fitted_to("")
        fitted = [replay.name for replay in replays if agent.instance.not_fitted_to(replay.digest) != whole]
        if fitted:
            yield f"{agent.name} was fitted to {listing(fitted)}. Each is forecast by a fit that left its family out."


def _table(rows: Sequence[Any], record: type) -> pd.DataFrame:
    return pd.DataFrame(map(vars, rows), columns=[field.name for field in fields(record)])
