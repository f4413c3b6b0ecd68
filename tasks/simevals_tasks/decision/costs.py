"""The mean cost of acting on an agent's probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simevals.core import Classes, Metric, Outcomes, SimEvalsError, listing
from simevals.scoring import ratio

Costs = dict[str | int | bool, dict[str | int | bool, float]] | list[list[float]]


@dataclass
class MeanCost(Metric):
    """`costs[truth][action]`. As lists, the rows are the classes in sorted order."""

    costs: Costs
    name = "cost"
    higher_is_better = False
    bounds = (-np.inf, np.inf)

    def check(self, details: pd.DataFrame, classes: Classes | None) -> None:
        if classes is not None:
            self._matrix(classes)

    def measure(self, probabilities: np.ndarray, outcomes: Outcomes) -> tuple[float, np.ndarray]:
        matrix = self._matrix(outcomes.classes)
        paid = matrix[outcomes.labels, (probabilities @ matrix).argmin(axis=1)]
        return ratio(paid * outcomes.weights, outcomes.weights)

    def decide(self, probabilities: np.ndarray, outcomes: Outcomes) -> np.ndarray:
        """Of the actions that are best for some class, the cheapest, as that class."""
        matrix = self._matrix(outcomes.classes)
        return (probabilities @ matrix[:, matrix.argmin(axis=1)]).argmin(axis=1)

    def _matrix(self, classes: Classes) -> np.ndarray:
        rows: Mapping[Any, Any]
        rows = (
            self.costs
            if isinstance(self.costs, Mapping)
            else dict(zip(sorted(classes.values), self.costs, strict=False))
        )
        codes = classes.codes(list(rows))
        if sorted(codes) != list(range(len(classes))) or len(rows) != len(self.costs):
            raise SimEvalsError(f"`costs` should have one row for each of the classes {listing(classes.names)}.")
        matrix = pd.DataFrame(list(rows.values())).to_numpy(dtype=float)[np.argsort(codes)]
        if matrix.shape[1] < 2 or not np.isfinite(matrix).all():
            raise SimEvalsError("`costs` should give every class a finite cost for each of two or more actions.")
        return matrix
