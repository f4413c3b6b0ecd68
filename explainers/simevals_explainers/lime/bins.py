"""LIME's view of a column: quartile bins or categories, with missing values as one more bin."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from simevals.data.columns import Column, Schema
from simevals_explainers.lime.moments import weighted_moments

_MISSING = -2


class Binned:
    """A pool of perturbed rows, of which the regression sees only whether each value is in the case's own bin."""

    def __init__(self, train: pd.DataFrame, count: int, rng: np.random.Generator) -> None:
        self.schema, self._columns = Schema.of(train), [Bins(values) for _, values in train.items()]
        drawn, self.values = zip(*(own.sample(count, rng) for own in self._columns), strict=True)
        self._pool = np.stack(drawn)

    def codes(self, rows: pd.DataFrame) -> np.ndarray:
        return np.column_stack([own.of(values) for own, (_, values) in zip(self._columns, rows.items(), strict=True)])

    def moments(
        self, outputs: np.ndarray, codes: np.ndarray, own: np.ndarray, starts: np.ndarray, window: int, width: float
    ) -> np.ndarray:
        root_weights = np.exp(-np.arange(len(self._columns) + 1) / (4 * width**2)).astype(np.float32)
        return weighted_moments(self._pool, outputs, codes, own, starts, window, root_weights)


class Bins:
    def __init__(self, train: pd.Series) -> None:
        self._train, self._column = train, Column.of(train)
        self._codes = self._column.codes(train)
        present = self._codes[~np.isnan(self._codes)]
        numeric = self._column.type != "category" and len(present)
        self._edges = np.unique(np.percentile(np.sort(present), [25, 50, 75])) if numeric else None
        self._train_bins = self._of_codes(self._codes)

    def of(self, values: pd.Series) -> np.ndarray:
        return self._of_codes(self._column.codes(values))

    def _of_codes(self, codes: np.ndarray) -> np.ndarray:
        bins = codes if self._edges is None else (codes > self._edges[:, None]).sum(axis=0, dtype=np.int32)
        return np.where(np.isnan(codes), _MISSING, bins).astype(np.int32)

    def sample(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, Any]:
        """Bins drawn at their training frequencies, and a value within each."""
        donors = rng.integers(len(self._train), size=count)
        bins = self._train_bins[donors]
        if self._edges is None or self._column.type == "date":
            return bins, self._train.array.take(donors)
        return bins, self._within(bins, self._edges, rng)

    def _within(self, bins: np.ndarray, edges: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A normal with the bin's training mean and spread, truncated to the bin."""
        bounds = np.r_[np.nanmin(self._codes), edges, np.nanmax(self._codes)]
        values, uniform = np.full(len(bins), np.nan), rng.random(len(bins))
        for index in range(len(edges) + 1):
            members, drawn = self._codes[np.flatnonzero(self._train_bins == index)], np.flatnonzero(bins == index)
            if not len(drawn):
                continue
            mean, spread = members.mean(), members.std()
            if spread == 0:
                values[drawn] = mean
                continue
            low, high = ndtr((bounds[index : index + 2] - mean) / spread)
            values[drawn] = np.clip(
                mean + spread * ndtri(low + uniform[drawn] * (high - low)), *bounds[index : index + 2]
            )
        return values
