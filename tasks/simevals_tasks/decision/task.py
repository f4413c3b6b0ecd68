from collections.abc import Hashable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from simevals.data.columns import column_type, find_column
from simevals.errors import SimEvalsError
from simevals.task import Task
from simevals_tasks.decision.costs import Costs, MeanCost
from simevals_tasks.fraud.simulator import simulate_orders

ColumnName = str | int
_DEMO_COSTS: Costs = {"0": {"approve": 0, "review": 1, "decline": 4}, "1": {"approve": 15, "review": 2, "decline": 0}}


def decision(
    *,
    data: Any = None,
    label: ColumnName | None = None,
    costs: Costs | None = None,
    thresholds: list[float] | float | None = None,
    metric: str = "accuracy",
    positive: Any = None,
    time: ColumnName | None = None,
    group: ColumnName | None = None,
    subgroup: ColumnName | None = None,
    drop: list[ColumnName] | ColumnName | None = None,
    keep: list[ColumnName] | ColumnName | None = None,
    columns: list[str] | None = None,
    model: Any = "lightgbm",
    trained_on: Any = None,
    allow_pickle: bool = False,
    train_share: float | None = None,
    cases: PositiveInt | None = None,
) -> Task:
    """Any decision on a table: two or more classes, or bands of a quantity, with your own costs."""
    if synthetic := data is None:
        if label is not None:
            raise SimEvalsError("`label` names a column of your own table. Give the table with `data` (--data).")
        data = simulate_orders(2 * (cases or 3000), np.random.default_rng(0)).drop(columns=["time", "true_risk"])
        label, costs, cases = "is_fraud", costs or _DEMO_COSTS, None
    banded = thresholds is not None and label is not None
    bands = _Bands(label, sorted(set(np.atleast_1d(np.array(thresholds, dtype=float)).tolist()))) if banded else None
    if bands and isinstance(costs, list):
        if len(costs) != len(bands.names):
            raise SimEvalsError(f"`costs` should have a row for each of the {len(bands.names)} bands, from the lowest.")
        costs = {name: dict(enumerate(row)) for name, row in zip(bands.names, costs, strict=True)}
    return Task(
        name="decision", synthetic=synthetic, cases=data, columns=columns,
        label=bands or label, target=label if bands else None,
        positive=bands.names[-1] if bands and positive is None else positive,
        metric=metric if costs is None else MeanCost(costs),
        model=model, trained_on=trained_on, allow_pickle=allow_pickle, train_share=train_share, max_cases=cases,
        time=time, group=group, subgroup=subgroup, drop=drop, keep=keep,
    )  # fmt: skip


@dataclass(frozen=True)
class _Bands:
    """The label of a regression: the band that the true quantity falls in."""

    column: Hashable
    thresholds: list[float]

    @property
    def names(self) -> list[str]:
        between = [f"{low:g} to {high:g}" for low, high in pairwise(self.thresholds)]
        return [f"below {self.thresholds[0]:g}", *between, f"{self.thresholds[-1]:g} or more"]

    def __call__(self, cases: pd.DataFrame, model: object) -> np.ndarray:
        values = cases[find_column(cases.columns, self.column, "label")]
        if column_type(values) != "number":
            raise SimEvalsError(f"`thresholds` need a label that holds numbers, and {self.column!r} does not.")
        return np.array(self.names)[np.digitize(values.astype(float), self.thresholds)]
