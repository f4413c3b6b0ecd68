"""LIME without bins: numbers are drawn from a normal like the training data's, and their weights are slopes."""

import numpy as np
import pandas as pd

from simevals.data.columns import Schema


class Unbinned:
    """A pool of perturbed rows. Categories and dates are drawn from the training rows."""

    def __init__(self, train: pd.DataFrame, count: int, rng: np.random.Generator) -> None:
        self.schema, self.values = Schema.of(train), []
        codes, self._pool = self.schema.codes(train), np.empty((train.shape[1], count))
        self._spread = np.ones(train.shape[1])
        self._numeric = np.array([column.type != "category" for column in self.schema.columns])
        for place, (column, (_, values)) in enumerate(zip(self.schema.columns, train.items(), strict=True)):
            known = codes[:, place][~np.isnan(codes[:, place])]
            if self._numeric[place] and len(known):
                self._spread[place] = known.std() or 1.0
            if column.type == "number" and len(known):
                self._pool[place] = rng.normal(known.mean(), known.std(), count)
                self.values.append(self._pool[place])
            else:
                donors = rng.integers(len(train), size=count)
                self._pool[place] = codes[donors, place]
                self.values.append(values.array.take(donors))

    def codes(self, rows: pd.DataFrame) -> np.ndarray:
        return self.schema.codes(rows)

    def moments(
        self, outputs: np.ndarray, codes: np.ndarray, own: np.ndarray, starts: np.ndarray, window: int, width: float
    ) -> np.ndarray:
        """As `weighted_moments`. A number differs by its shortfall from the case's, so its weight is the slope."""
        moments = np.empty((len(codes), codes.shape[1] + 2, codes.shape[1] + 2))
        design = np.empty((codes.shape[1] + 2, window))
        for row, (case, start) in enumerate(zip(codes, starts, strict=True)):
            drawn, gaps = self._pool[:, start : start + window], design[:-2]
            np.subtract(case[:, None], drawn, out=gaps)
            gaps /= self._spread[:, None]
            # A missing number has no slope, and is matched or not like a category.
            for place in np.flatnonzero(~self._numeric | np.isnan(gaps.sum(axis=1))):
                unknown = np.isnan(drawn[place]) != np.isnan(case[place])
                known = np.nan_to_num(gaps[place])
                gaps[place] = (known if self._numeric[place] else known != 0) + unknown
            design[-2], design[-1] = outputs[start : start + window] - own[row], 1
            design *= np.exp(-np.einsum("ij,ij->j", gaps, gaps) / (4 * width**2))
            moments[row] = design @ design.T
        return moments
