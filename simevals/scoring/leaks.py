"""Cheap probes for labels hiding where they should not be."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

from simevals.cases import Outcomes
from simevals.data.columns import Column, as_names
from simevals.data.dividing import weighted_sample
from simevals.errors import SimEvalsError, listing
from simevals.kinds.panel import Panel
from simevals.kinds.score import Score
from simevals.learning.folds import FOLDS, assign_folds

COLUMN_LIMIT = 0.95
PROBE_LIMIT = 0.8
BASELINE_LIMIT = 0.5
_PROBED_CASES = 5000


class Probe:
    """Measures the share of the label's entropy that an input removes, held out."""

    def __init__(self, labels: np.ndarray, groups: np.ndarray, weights: np.ndarray | None = None) -> None:
        rng = np.random.default_rng(0)
        self._cases, sampling = weighted_sample(labels, _PROBED_CASES, rng)
        self._labels = labels[self._cases]
        self._weights = sampling if weights is None else sampling * weights[self._cases]
        self._weights = self._weights / self._weights.min()
        self._trains = assign_folds(self._labels, groups[self._cases], rng) != np.arange(FOLDS)[:, None]
        self._prior = np.bincount(self._labels, self._weights) / self._weights.sum()

    def on_cells(self, cells: np.ndarray) -> float:
        """A lookup table over categories."""
        cells = pd.factorize(cells[self._cases], use_na_sentinel=False)[0]
        return self._removed([cells[None]] * FOLDS)

    def on_numbers(self, inputs: np.ndarray) -> float:
        """A lookup table over the leaves of a small tree."""
        inputs = inputs[self._cases].reshape(len(self._cases), -1)
        # Ranks keep what single precision would lose.
        inputs = pd.DataFrame(inputs).rank(method="average", na_option="top").to_numpy(dtype=np.float32)
        if inputs.shape[1] == 1 and self._removed_in_sample(inputs[:, 0]) < BASELINE_LIMIT / 2:
            return 0.0
        tree = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=32, min_samples_leaf=3, random_state=0)
        trees = (clone(tree).fit(inputs[train], self._labels[train], self._weights[train]) for train in self._trains)
        # A case beside a cut could fall on either side. Sure of the wrong one, it would hide a leak of a rare class.
        return self._removed([np.stack([own.apply(inputs + shift) for shift in (0, -2, 2)]) for own in trees])

    def _table(self, cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
        classes = len(self._prior)
        return np.bincount(cells * classes + self._labels, weights, (cells.max() + 1) * classes).reshape(-1, classes)

    def _removed(self, cells_by_fold: Sequence[np.ndarray]) -> float:
        """For each fold, a case's own cell (row 0) and any others whose answers are averaged with it."""
        loss = 0.0
        for train, cells in zip(self._trains, cells_by_fold, strict=True):
            table = self._table(cells[0], self._weights * train) + self._prior / 4
            given = (table / table.sum(axis=1, keepdims=True))[cells[:, ~train], self._labels[~train]]
            loss -= self._weights[~train] @ np.log(given.mean(axis=0))
        return self._share(loss)

    def _removed_in_sample(self, values: np.ndarray) -> float:
        """An optimistic figure that spares most columns the trees."""
        ordered = np.sort(values)
        table = self._table(np.searchsorted(ordered[::10], values), self._weights)
        return self._share(entr(table).sum() - entr(table.sum(axis=1)).sum())

    def _share(self, loss: float) -> float:
        return float(1 - loss / (self._weights.sum() * entr(self._prior).sum()))


def check_columns(data: pd.DataFrame, labels: np.ndarray, groups: np.ndarray, confirmed: Any) -> None:
    probe, leaking = Probe(labels, groups), []
    for name, values in data.drop(columns=as_names(confirmed), errors="ignore").items():
        column = Column.of(values)
        measure = probe.on_cells if column.type == "category" else probe.on_numbers
        if measure(column.codes(values)) > COLUMN_LIMIT:
            leaking.append(name)
    if leaking:
        raise SimEvalsError(
            f"The label leaks through {listing(leaking)}: alone, on held-out cases, such a column removes over "
            f"{COLUMN_LIMIT:.0%} of the label's entropy. Add it to `drop`, or to `keep` if people really see it "
            "before they decide."
        )


class LeakDetector:
    def __init__(
        self, outcomes: Outcomes, score: Panel | None, hidden_score: Panel | None, selection_is_message: bool
    ) -> None:
        self._probe = Probe(outcomes.labels, outcomes.groups, outcomes.weights)
        self._score = score
        self._selection_is_message = selection_is_message
        # As in forward simulation. Whatever restates that score is then a leak, however well the data does alone.
        self.label_is_hidden_score = self._removed_by(hidden_score) > PROBE_LIMIT

    def channel(self, explanation: Panel) -> str | None:
        """What gives the label away in this explanation, unless the score does so honestly."""
        for name, inputs in explanation.side_channels().items():
            if name == "selection" and self._selection_is_message:
                continue
            removed = self._probe.on_numbers(inputs)
            if name == "selection":
                # A code in the whole pattern, such as its parity, is beyond a small tree.
                removed = max(
                    removed,
                    self._probe.on_cells(pd.util.hash_pandas_object(pd.DataFrame(inputs), index=False).to_numpy()),
                )
            limit = BASELINE_LIMIT if self.label_is_hidden_score and name != "selection" else PROBE_LIMIT
            if removed > limit and self._removed_by(self._score) < BASELINE_LIMIT:
                return name
        return None

    def _removed_by(self, score: Panel | None) -> float:
        return self._probe.on_numbers(score.values.to_numpy()) if isinstance(score, Score) else 0.0
