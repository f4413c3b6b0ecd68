"""LIME without bins: numbers are drawn from a normal like the training data's, and their weights are slopes."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from simevals.data import Column
from simevals_explainers.variables import Variable, is_discrete, within_bounds


class Unbinned:
    """A pool of perturbed rows. Categories, dates and discrete numbers are drawn from the training rows."""

    def __init__(
        self, variables: Sequence[Variable], train: pd.DataFrame, count: int, rng: np.random.Generator
    ) -> None:
        self._variables = variables
        self._columns = [Column.of(variable.values(train)) for variable in variables]
        self._numeric = np.array([column.type != "category" for column in self._columns])
        self._pool = np.empty((len(variables), count))
        self._spread = np.ones(len(variables))
        self.values: dict[Hashable, Any] = {}
        for place, (variable, codes) in enumerate(zip(variables, self.codes(train).T, strict=True)):
            complete = np.flatnonzero(~np.isnan(codes))
            known = codes[complete]
            if self._numeric[place] and len(known):
                self._spread[place] = known.std() or 1.0
            is_number = self._columns[place].type == "number" and len(known) > 0
            if is_number and not is_discrete(known):
                self._pool[place] = within_bounds(rng.normal(known.mean(), known.std(), count), known)
                self.values[variable.columns[0]] = self._pool[place]
            else:
                donors = rng.choice(complete if is_number else len(train), count)
                self._pool[place] = codes[donors]
                self.values |= variable.taken(train, donors)

    def codes(self, rows: pd.DataFrame) -> np.ndarray:
        pairs = zip(self._columns, self._variables, strict=True)
        return np.column_stack([column.codes(variable.values(rows)) for column, variable in pairs])

    def moments(
        self,
        outputs: np.ndarray,
        codes: np.ndarray,
        case_outputs: np.ndarray,
        starts: np.ndarray,
        window: int,
        width: float,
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
            design[-2] = outputs[start : start + window] - case_outputs[row]
            design[-1] = 1
            design *= np.exp(-np.einsum("ij,ij->j", gaps, gaps) / (4 * width**2))
            moments[row] = design @ design.T
        return moments
