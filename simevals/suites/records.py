"""The rows of a suite's tables. docs/benchmarks.md describes the columns."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import nan

import pandas as pd

from simevals.scoring.records import EMPTY, Interval, Record

_TEXTS = ("agent", "status", "reason", "metric", "verdict", "flags", "cases_digest", "source", "report")


@dataclass(frozen=True, kw_only=True)
class StudyRow(Record):
    """A row of the long table: one agent on one arm, in one study with one seed."""

    study: str
    task: str = ""
    data: str = ""
    model: str = ""
    seed: int
    agent: str = ""
    arm: str = ""
    role: str = "explanation"
    synthetic: bool = False
    status: str = "ok"
    reason: str = ""
    metric: str = ""
    verdict: str = ""
    flags: str = ""
    cases_digest: str = ""
    source: str = "this run"
    report: str = ""
    score: Interval = EMPTY  # this and all that follow are numbers
    gain: Interval = EMPTY
    bits: Interval = EMPTY
    over_placebo: Interval = EMPTY
    over_data: Interval = EMPTY
    p: float = nan
    ms_per_case: float = nan
    deletion: float = nan
    random_deletion: float = nan
    log_loss: float = nan
    entropy: float = nan
    margin: float = nan
    cases: float = nan


@dataclass(frozen=True, kw_only=True)
class LeaderboardRow(Record):
    """One agent on one arm of a study, pooled over the seeds. An arm that did not run has a reason and no figures."""

    study: str
    agent: str
    arm: str
    verdict: str
    bits: Interval = EMPTY
    p: float = nan
    rank: float | None = nan  # None for an arm that leaked the label
    best_rank: float | None = nan
    worst_rank: float | None = nan
    seeds: float = nan
    flags: str = ""
    ms_per_case: float = nan
    deletion: float = nan
    source: str
    reason: str = ""


@dataclass(frozen=True, kw_only=True)
class StabilityRow(Record):
    """Kendall's tau between rankings of one study's methods."""

    study: str
    methods: int
    across_seeds: float
    across_agents: float
    attributions: int
    with_deletion: float


def table_of_type(row_type: type[Record], rows: Iterable[Record]) -> pd.DataFrame:
    """The table has its columns even if it has no rows."""
    return pd.DataFrame([row.columns() for row in rows], columns=row_type.column_names())


def long_table(rows: Iterable[StudyRow]) -> pd.DataFrame:
    return with_column_types(table_of_type(StudyRow, rows))


def with_column_types(table: pd.DataFrame) -> pd.DataFrame:
    """A long table with every column in place, whatever the rows that it was joined from left out."""
    columns = StudyRow.column_names()
    numbers = columns[columns.index("score") :]
    table = table.reindex(columns=columns).reset_index(drop=True).astype(dict.fromkeys(numbers, float))
    table.attrs = {}
    for name in _TEXTS:
        table[name] = table[name].astype(object).fillna("").astype(str)
    return table.assign(synthetic=table["synthetic"].eq(True))
