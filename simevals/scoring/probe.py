"""Cheap learners that measure how much of the label's entropy an input removes, on held-out cases."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import entr
from scipy.stats import rankdata
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

from simevals.core.folds import FOLDS, assign_folds
from simevals.core.quantity import Quantity
from simevals.core.target import Target
from simevals.data.dividing import weighted_sample

_PROBED_CASES = 5000
_WORTH_A_TREE = 0.25  # of the entropy, by an optimistic count
_BOOSTING_ROUNDS = 40
_FEWEST_ORDERED = 30


class Probe:
    """It samples at most a few thousand `cases`, and its inputs have a row for each of those.

    If the `target` is a number, the classes are its quarters.
    """

    def __init__(
        self, labels: np.ndarray, groups: np.ndarray, weights: np.ndarray | None = None, target: Target | None = None
    ) -> None:
        rng = np.random.default_rng(0)
        strata = labels if target is None else target.strata(labels)
        strata = np.unique(strata, return_inverse=True)[1] if isinstance(target, Quantity) else strata
        self.cases, sampling = weighted_sample(strata, _PROBED_CASES, rng)
        self.labels = strata[self.cases]
        self._numbers = labels[self.cases] if isinstance(target, Quantity) else None
        weights = sampling if weights is None else sampling * weights[self.cases]
        self.weights = weights / weights.min()
        self._trains = assign_folds(self.labels, groups[self.cases], rng) != np.arange(FOLDS)[:, None]
        self._prior = np.bincount(self.labels, self.weights) / self.weights.sum()

    def on_cells(self, cells: np.ndarray) -> float:
        """A lookup table over categories."""
        cells = pd.factorize(cells, use_na_sentinel=False)[0]
        return self._removed([cells[None]] * FOLDS)

    def on_numbers(self, inputs: np.ndarray) -> float:
        """A lookup table over the leaves of a small tree."""
        inputs = inputs.reshape(len(self.cases), -1)
        # Ranks keep what single precision would lose.
        ranks = pd.DataFrame(inputs).rank(method="average", na_option="top").to_numpy(dtype=np.float32)
        if ranks.shape[1] == 1 and self._removed_in_sample(ranks[:, 0]) < _WORTH_A_TREE:
            return 0.0
        # A branch must pay for itself, or leaves grown around a few exceptions would hide a leak that is not perfect.
        worthwhile = np.log2(len(ranks)) / self.weights.sum()
        tree = DecisionTreeClassifier(
            criterion="entropy", max_leaf_nodes=32, min_samples_leaf=3, ccp_alpha=worthwhile, random_state=0
        )
        trees = (clone(tree).fit(ranks[train], self.labels[train], self.weights[train]) for train in self._trains)
        # A case beside a cut could fall on either side. Sure of the wrong one, it would hide a leak of a rare class.
        return self._removed([np.stack([fitted.apply(ranks + shift) for shift in (0, -2, 2)]) for fitted in trees])

    def on_order(self, values: np.ndarray) -> float:
        """How closely `values`, where known, follow the order of a label that is a number: from 0 to 1."""
        known = np.isfinite(values)
        if self._numbers is None or known.sum() < _FEWEST_ORDERED:
            return 0.0
        ours = rankdata(self._numbers[known])
        theirs = rankdata(values[known])
        return float(abs(np.corrcoef(ours, theirs)[0, 1])) if np.ptp(ours) and np.ptp(theirs) else 0.0

    def on_everything(self, inputs: np.ndarray, folds: int = FOLDS) -> float:
        """Boosted trees, for many inputs that may tell only together. Fewer `folds` give a rougher figure sooner."""
        import lightgbm

        classes = len(self._prior)
        settings = {
            "objective": "binary" if classes == 2 else "multiclass",
            "num_class": 1 if classes == 2 else classes,
            "learning_rate": 0.25,
            "num_leaves": 12,
            "min_data_in_leaf": 5,
            "lambda_l2": 1.0,
            "max_bin": 63,
            "force_col_wise": True,
            "deterministic": True,
            "num_threads": 1,
            "verbose": -1,
        }
        loss, scored = 0.0, 0.0
        for train in self._trains[:folds]:
            training = lightgbm.Dataset(inputs[train], self.labels[train], weight=self.weights[train], params=settings)
            beliefs = np.asarray(lightgbm.train(settings, training, _BOOSTING_ROUNDS).predict(inputs[~train]))
            if classes == 2:
                beliefs = np.column_stack([1 - beliefs, beliefs])
            given = beliefs[np.arange(len(beliefs)), self.labels[~train]]
            loss -= self.weights[~train] @ np.log(np.maximum(given, 1e-15))
            scored += self.weights[~train].sum()
        return self.share(loss * self.weights.sum() / scored)

    def share(self, loss: float | np.ndarray) -> float:
        """The share of the entropy that is removed, given the weighted loss over all the cases, in nats."""
        return 1 - loss / (self.weights.sum() * entr(self._prior).sum())

    def _table(self, cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
        classes = len(self._prior)
        return np.bincount(cells * classes + self.labels, weights, (cells.max() + 1) * classes).reshape(-1, classes)

    def _removed(self, cells_by_fold: Sequence[np.ndarray]) -> float:
        """For each fold, a case's own cell (row 0) and any others whose answers are averaged with it."""
        loss = 0.0
        for train, cells in zip(self._trains, cells_by_fold, strict=True):
            table = self._table(cells[0], self.weights * train) + self._prior / 4
            given = (table / table.sum(axis=1, keepdims=True))[cells[:, ~train], self.labels[~train]]
            loss -= self.weights[~train] @ np.log(given.mean(axis=0))
        return self.share(loss)

    def _removed_in_sample(self, values: np.ndarray) -> float:
        """An optimistic figure that spares most columns the trees."""
        ordered = np.sort(values)
        table = self._table(np.searchsorted(ordered[::10], values), self.weights)
        return self.share(entr(table).sum() - entr(table.sum(axis=1)).sum())
