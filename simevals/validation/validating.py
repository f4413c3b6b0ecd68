"""Replaying human studies from Python."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from simevals.core.errors import Problems
from simevals.engine.workers import open_workers
from simevals.plugins.resolving import resolve_all
from simevals.report.terminal import progress_display
from simevals.validation import agreement
from simevals.validation.forecasting import FEWEST_TO_TRAIN, forecast
from simevals.validation.people import Observed, read_people
from simevals.validation.replay import Replay, find_replays, read_replay
from simevals.validation.settings import ReplaySettings

Folder = str | PathLike[str]
DEFAULT_AGENTS = ("participant", "mlp")


@dataclass(frozen=True, eq=False)
class Validation:
    """Agents' forecasts beside people's results. docs/replays.md describes each table."""

    replays: dict[str, ReplaySettings]
    conditions: pd.DataFrame
    pairs: pd.DataFrame
    picks: pd.DataFrame
    summary: pd.DataFrame
    notes: list[str]


def validate(
    folders: Folder | Sequence[Folder],
    *,
    agents: Sequence[Any] = DEFAULT_AGENTS,
    seed: int = 0,
    jobs: int | None = None,
    cache: bool = True,
    progress: bool = False,
) -> Validation:
    """Replay human studies, and set each agent's forecast beside what people did."""
    problems = Problems()
    plugins = resolve_all("agent", agents, problems)
    studies: list[tuple[Replay, dict[str, Observed]]] = []
    for folder in find_replays([folders] if isinstance(folders, str | PathLike) else folders):
        with problems.collecting():
            replay = read_replay(Path(folder))
            studies.append((replay, read_people(replay)))
    problems.raise_any()

    conditions: list[agreement.ConditionRow] = []
    pairs: list[agreement.PairRow] = []
    picks: list[agreement.PickRow] = []
    notes = []
    with progress_display(progress) as report, open_workers(report, jobs=jobs, cache=cache) as workers:
        for replay, people in studies:
            for agent in plugins:
                forecasts = forecast(replay, agent, seed, workers)
                if not forecasts:
                    notes.append(f"{replay.name} has fewer than the {FEWEST_TO_TRAIN} cases that {agent.name} needs.")
                conditions += agreement.condition_rows(replay, agent.name, forecasts, people)
                compared = list(agreement.pair_rows(replay, agent.name, forecasts, people))
                pairs += compared
                picks += agreement.pick_rows(compared, forecasts)
    summary = [agreement.summarise(agent.name, conditions, pairs, picks) for agent in plugins]
    return Validation(
        replays={replay.name: replay.settings for replay, _ in studies},
        conditions=_table(conditions, agreement.ConditionRow),
        pairs=_table(pairs, agreement.PairRow),
        picks=_table(picks, agreement.PickRow),
        summary=_table(summary, agreement.SummaryRow),
        notes=notes,
    )


def _table(rows: Sequence[Any], record: type) -> pd.DataFrame:
    return pd.DataFrame(map(vars, rows), columns=[field.name for field in fields(record)])
