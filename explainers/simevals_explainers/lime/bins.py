"""LIME's view of a variable: quartile bins or categories, with missing values as one more bin."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from simevals.data import Column
from simevals_explainers.lime.moments import weighted_moments
from simevals_explainers.variables import Variable, is_discrete

_MISSING = -2
_BINS = 4


class Binned:
    """A pool of perturbed rows, of which the regression sees only whether each value is in the case's own bin."""

    def __init__(
        self, variables: Sequence[Variable], train: pd.DataFrame, count: int, rng: np.random.Generator
    ) -> None:
        self._bins = [Bins(variable, train) for variable in variables]
        self._pool = np.empty((len(variables), count), dtype=np.int32)
        self.values: dict[Hashable, Any] = {}
        for place, bins in enumerate(self._bins):
            self._pool[place], values = bins.sample(count, rng)
            self.values |= values

    def codes(self, rows: pd.DataFrame) -> np.ndarray:
        return np.column_stack([bins.of(rows) for bins in self._bins])

    def moments(
        self,
        outputs: np.ndarray,
        codes: np.ndarray,
        case_outputs: np.ndarray,
        starts: np.ndarray,
        window: int,
        width: float,
    ) -> np.ndarray:
        root_weights = np.exp(-np.arange(len(self._bins) + 1) / (4 * width**2)).astype(np.float32)
        return weighted_moments(self._pool, outputs, codes, case_outputs, starts, window, root_weights)


class Bins:
    def __init__(self, variable: Variable, train: pd.DataFrame) -> None:
        values = variable.values(train)
        self._variable = variable
        self._train = train
        self._column = Column.of(values)
        self._codes = self._column.codes(values)
        present = np.sort(self._codes[~np.isnan(self._codes)])
        self._is_ordered = self._column.type != "category" and len(present) > 0
        self._edges = _quartiles(present) if self._is_ordered else np.empty(0)
        self._is_continuous = self._is_ordered and self._column.type == "number" and not is_discrete(present)
        self.of_train = self._of_codes(self._codes)

    def of(self, rows: pd.DataFrame) -> np.ndarray:
        return self._of_codes(self._column.codes(self._variable.values(rows)))

    def _of_codes(self, codes: np.ndarray) -> np.ndarray:
        bins = (codes > self._edges[:, None]).sum(axis=0, dtype=np.int32) if self._is_ordered else codes
        return np.where(np.isnan(codes), _MISSING, bins).astype(np.int32)

    def sample(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, dict[Hashable, Any]]:
        """Bins drawn at their training frequencies, and a value within each. Only continuous values are invented."""
        donors = rng.integers(len(self._train), size=count)
        bins = self.of_train[donors]
        if self._is_continuous:
            return bins, {self._variable.columns[0]: self._within(bins, rng)}
        return bins, self._variable.taken(self._train, donors)

    def _within(self, bins: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A normal with the bin's training mean and spread, truncated to the bin."""
        bounds = np.r_[np.nanmin(self._codes), self._edges, np.nanmax(self._codes)]
        values = np.full(len(bins), np.nan)
        uniform = rng.random(len(bins))
        for index in range(len(self._edges) + 1):
            members = self._codes[np.flatnonzero(self.of_train == index)]
            drawn = np.flatnonzero(bins == index)
            if not len(drawn):
                continue
            mean = members.mean()
            spread = members.std()
            if spread == 0:
                values[drawn] = mean
                continue
            low, high = ndtr((bounds[index : index + 2] - mean) / spread)
            values[drawn] = np.clip(
                mean + spread * ndtri(low + uniform[drawn] * (high - low)), *bounds[index : index + 2]
            )
        return values


def _quartiles(ordered: np.ndarray) -> np.ndarray:
    """Each bin's upper edge, but for the last's."""
    below_top = ordered[:-1][ordered[1:] > ordered[:-1]]
    if len(below_top) < _BINS:
        return below_top
    # An edge at the largest value would divide nothing.
    return np.unique(np.minimum(np.percentile(ordered, [25, 50, 75]), below_top[-1]))
