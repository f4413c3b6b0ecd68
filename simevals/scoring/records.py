"""The rows of a result's tables, and how they become columns."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from math import isnan, nan
from typing import Any, Literal, Self

import pandas as pd

from simevals.core.roles import Role
from simevals.scoring.intervals import Estimate

Verdict = Literal["helps", "small", "equivalent", "hurts", "unreadable", "undecided", "failed"]
Flag = Literal[
    "clutter", "not-above-data", "metric-disagrees", "encodes-label", "shows-answer", "oracle-failed", "failed",
    "raises-reliance", "not-validated",
]  # fmt: skip
Reading = Literal["bits", "gain"]  # the column that verdicts go by: a trained agent's, or simulated people's


@dataclass(frozen=True)
class Interval:
    """A figure with its 95% interval. In a table it is three columns, such as `bits`, `bits_low` and `bits_high`."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, estimate: Estimate, bounds: tuple[float, float] = (-float("inf"), float("inf"))) -> Self:
        return cls(estimate.value, max(estimate.low, bounds[0]), min(estimate.high, bounds[1]))

    @classmethod
    def in_row(cls, row: object, name: str) -> Self:
        """From the three columns of one of a table's `itertuples`."""
        return cls(getattr(row, name), getattr(row, f"{name}_low"), getattr(row, f"{name}_high"))

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


EMPTY = Interval(nan, nan, nan)  # not measured
ZERO = Interval(0.0, 0.0, 0.0)  # the baseline's difference from itself


@dataclass(frozen=True, kw_only=True)
class Record:
    """One row of a table. Each field is a column."""

    @classmethod
    def column_names(cls) -> list[str]:
        """For a record that holds no other record."""
        names = []
        for column in fields(cls):
            if column.type is Interval:
                names += [column.name, f"{column.name}_low", f"{column.name}_high"]
            elif column.metadata.get("column", True):
                names.append(column.name)
        return names

    def columns(self) -> dict[str, Any]:
        columns: dict[str, Any] = {}
        for name in (each.name for each in fields(self) if each.metadata.get("column", True)):
            value = getattr(self, name)
            if isinstance(value, Interval):
                columns |= value.columns(name)
            elif isinstance(value, Record):
                columns |= value.columns()
            elif isinstance(value, tuple):
                columns[name] = list(value)
            else:
                columns[name] = value
        return columns


def table_of(records: Iterable[Record]) -> pd.DataFrame:
    return with_empty_as_float(pd.DataFrame([record.columns() for record in records]))


def with_empty_as_float(table: pd.DataFrame) -> pd.DataFrame:
    """JSON gives a column with no values no type, and a fresh table should equal a loaded one."""
    return table.astype(dict.fromkeys(table.columns[table.isna().all()], float))


@dataclass(frozen=True, kw_only=True)
class ArmRow(Record):
    """How one agent did on one arm. docs/results.md describes the columns."""

    agent: str
    arm: str
    role: Role
    metric: str
    score: Interval = EMPTY
    gain: Interval = EMPTY
    bits: Interval = EMPTY
    log_loss: float = nan
    p: float = nan
    verdict: Verdict | None = None
    cases_needed: int | None = None
    flags: tuple[Flag, ...] = ()
    detectable: float = nan
    over_placebo: Interval = EMPTY
    over_data: Interval = EMPTY
    promising: bool = field(default=False, metadata={"column": False})  # a gain, when judged alone and leniently

    @property
    def is_of_people(self) -> bool:
        """Simulated people give answers and not beliefs, so they have no bits."""
        return isnan(self.bits.value)

    @property
    def leaks(self) -> bool:
        return "encodes-label" in self.flags

    @property
    def bits_over_better_baseline(self) -> float:
        return min(self.bits.value, self.over_data.value)


@dataclass(frozen=True, kw_only=True)
class PairRow(Record):
    """Two explanation arms. A positive difference favours `first`: `bits` for a trained agent, `gain` for people."""

    agent: str
    first: str
    second: str
    bits: Interval = EMPTY
    gain: Interval = EMPTY
    p: float
    different: bool


@dataclass(frozen=True, kw_only=True)
class CombinationRow(Record):
    """What a combined arm adds to one of its parts. The verdicts are those of an arm, with the part as baseline."""

    agent: str
    arm: str
    part: str
    bits: Interval = EMPTY
    gain: Interval = EMPTY
    p: float
    verdict: Verdict
    cases_needed: int | None = None
    promising: bool = field(default=False, metadata={"column": False})


@dataclass(frozen=True, kw_only=True)
class SliceRow(Record):
    """One arm on some of the cases."""

    agent: str
    arm: str
    by: str
    slice: str
    cases: int
    bits: Interval
    score: Interval


@dataclass(frozen=True, kw_only=True)
class RelianceRow(Record):
    agent: str
    arm: str
    over_reliance: float  # following the model where it is wrong
    under_reliance: float  # overruling it where it is right


@dataclass(frozen=True, kw_only=True)
class PeopleRow(Record):
    """How simulated people differ from each other under one arm."""

    agent: str
    arm: str
    metric: str
    score: float
    score_sd: float
    score_p10: float
    score_p90: float
    over_reliance: float
    over_reliance_sd: float
    under_reliance: float
    under_reliance_sd: float
    task_metric: str | None  # such as dollar regret, where the task has a measure of its own
    task_score: float


@dataclass(frozen=True, kw_only=True)
class CurveRow(Record):
    """One point of an arm's learning curve."""

    agent: str
    arm: str
    role: Role
    training_cases: int
    bits: Interval
    log_loss: float


@dataclass(frozen=True, kw_only=True)
class SweepRow(Record):
    """An arm's row when one of the `show` settings has another value."""

    setting: str
    value: str
    row: ArmRow
