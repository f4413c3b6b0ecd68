from collections.abc import Hashable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Unpack

import numpy as np
import pandas as pd

from simevals.core import LabelType, SimEvalsError, Task
from simevals.data import column_type, find_column
from simevals_tasks.decision.costs import Costs, MeanCost
from simevals_tasks.shop import simulate_orders
from simevals_tasks.tables import TableOptions, table_task

_DEMO_COSTS: Costs = {"0": {"approve": 0, "review": 1, "decline": 4}, "1": {"approve": 15, "review": 2, "decline": 0}}


def decision(
    *,
    costs: Costs | None = None,
    thresholds: list[float] | float | None = None,
    label_type: LabelType | None = None,
    metric: str | None = None,
    **options: Unpack[TableOptions],
) -> Task:
    """Any decision on a table: classes, a number, or bands of a number. Classes and bands may have costs."""
    label = options.get("label")
    costs = costs or _DEMO_COSTS if options.get("data") is None else costs
    banded = thresholds is not None and label is not None
    bands = _Bands(label, sorted(set(np.atleast_1d(np.array(thresholds, dtype=float)).tolist()))) if banded else None
    if bands and label_type == "number":
        raise SimEvalsError('`thresholds` make classes of the label. Leave them out, or `label_type = "number"`.')
    if bands and isinstance(costs, list):
        if len(costs) != len(bands.names):
            raise SimEvalsError(f"`costs` should have a row for each of the {len(bands.names)} bands, from the lowest.")
        costs = {name: dict(enumerate(row)) for name, row in zip(bands.names, costs, strict=True)}
    fields: dict[str, Any] = {"metric": metric if costs is None else MeanCost(costs), "label_type": label_type}
    if options.get("data") is None:
        fields["question"] = "Is this order fraudulent?"
    if bands:
        positive = options.get("positive")
        fields |= {"label": bands, "target": label, "positive": bands.names[-1] if positive is None else positive}
    return table_task(options, _orders, 3000, {"label": "is_fraud"}, name="decision", **fields)


def _orders(count: int, rng: np.random.Generator) -> pd.DataFrame:
    return simulate_orders(count, rng).drop(columns=["time", "true_risk"])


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
