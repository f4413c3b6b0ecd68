"""A few values of each column to try: evenly spaced numbers, or the commonest categories."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simevals.data.columns import Column
from simevals.kinds.panel import as_text

_TAILS = (0.05, 0.95)  # scikit-learn's


@dataclass(frozen=True)
class Axis:
    values: pd.api.extensions.ExtensionArray | np.ndarray  # as many as were asked for; the last may repeat
    x: np.ndarray  # where each is drawn, and NaN for the repeats
    column: Column
    levels: list[str] | None  # names for the positions 0, 1, ..., if x is not the value itself

    @classmethod
    def of(cls, values: pd.Series, points: int) -> "Axis":
        column = Column.of(values)
        codes = column.codes(values)
        known = np.flatnonzero(~np.isnan(codes))
        distinct, first, counts = np.unique(codes[known], return_index=True, return_counts=True)
        if not len(known):
            return cls(values.array.take([0] * points), np.full(points, np.nan), column, None)
        if column.type == "number" and len(distinct) > points:
            low, high = np.quantile(codes[known], _TAILS)
            x = np.linspace(low, high, points) if low < high else np.linspace(distinct[0], distinct[-1], points)
            return cls(x, x, column, None)
        if column.type == "category":
            kept = np.sort(np.argsort(-counts, kind="stable")[:points])
            if isinstance(values.dtype, pd.CategoricalDtype):
                kept = kept[np.argsort(values.cat.codes.to_numpy()[known[first[kept]]])]
        else:
            kept = np.unique(np.linspace(0, len(distinct) - 1, points).round().astype(int))
        chosen = values.array.take(known[first[kept]])
        x, is_number = np.full(points, np.nan), column.type == "number"
        x[: len(kept)] = distinct[kept] if is_number else np.arange(len(kept))
        padded = chosen.take(np.minimum(np.arange(points), len(kept) - 1))
        return cls(padded, x, column, None if is_number else [as_text(value) for value in chosen])

    def place(self, values: pd.Series) -> np.ndarray:
        """Where these values lie on the axis; NaN for those that are not on it."""
        codes = self.column.codes(values)
        if self.levels is None:
            return codes
        own = self.column.codes(pd.Series(self.values[: len(self.levels)]))
        if self.column.type == "date":
            return np.interp(codes, own, np.arange(len(own)))
        return np.append(np.arange(len(own)), np.nan)[pd.Index(own).get_indexer(codes)]


def grid_rows(axes: Sequence[Axis], names: Sequence[Hashable]) -> pd.DataFrame:
    return pd.DataFrame({name: axis.values for name, axis in zip(names, axes, strict=True)})
