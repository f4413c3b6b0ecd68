"""Ways to get a model's output on hybrids, where column j of hybrid i is from row `picks[i, j]`."""

from abc import ABC, abstractmethod

import numpy as np
import pandas as pd
from numba import njit

from simevals.models import tree_outputs
from simevals.models.model import Model
from simevals.models.pipelines import Unwrapped
from simevals.models.trees import Ensemble

_CELLS_PER_CALL = 2**20


class Route(ABC):
    size: int  # hybrids at a time

    @abstractmethod
    def outputs(self, picks: np.ndarray) -> np.ndarray: ...

    def varied(self, picks: np.ndarray, grid: np.ndarray) -> np.ndarray:
        outputs, size = np.empty((*picks.shape, len(grid))), self.size // len(grid) + 1
        for first in range(0, len(picks), size):
            own = picks[first : first + size]
            each = self._each_column_from(np.repeat(own, len(grid), axis=0), np.tile(grid, len(own)))
            outputs[first : first + size] = np.reshape(each, (-1, len(own), len(grid))).swapaxes(0, 1)
        return outputs

    def _each_column_from(self, picks: np.ndarray, donors: np.ndarray) -> list[np.ndarray]:
        outputs = []
        for column in picks.T:
            kept, column[:] = column.copy(), donors
            outputs.append(self.outputs(picks))
            column[:] = kept
        return outputs


class ThroughFrames(Route):
    """Any model, called as the user would call it."""

    def __init__(self, model: Model, rows: pd.DataFrame) -> None:
        self._model, self._rows, self.size = model, rows, min(2**14, 4 * _CELLS_PER_CALL // rows.shape[1] + 1)
        self._matrix = np.ascontiguousarray(rows) if set(rows.dtypes) == {np.dtype(float)} else None

    def outputs(self, picks: np.ndarray) -> np.ndarray:
        if self._matrix is not None:
            picked = _picked(self._matrix, np.arange(picks.shape[1]), picks)
            return self._model.output(pd.DataFrame(picked, columns=self._rows.columns, copy=False))
        columns = {name: values.array.take(picks[:, j]) for j, (name, values) in enumerate(self._rows.items())}
        return self._model.output(pd.DataFrame(columns, copy=False))


class ThroughMatrix(Route):
    """The last step of a pipeline, on rows that were preprocessed once."""

    def __init__(self, model: Model, inner: Unwrapped, matrix: np.ndarray) -> None:
        self._model, self._inner, self._matrix = model, inner, np.ascontiguousarray(matrix)
        self.size = 2**12  # a network's hidden layer then stays in the processor's cache

    def outputs(self, picks: np.ndarray) -> np.ndarray:
        return self._ask(_picked(self._matrix, self._inner.sources, picks))

    def _each_column_from(self, picks: np.ndarray, donors: np.ndarray) -> list[np.ndarray]:
        table, outputs = _picked(self._matrix, self._inner.sources, picks), []
        for column in range(picks.shape[1]):
            inputs = np.flatnonzero(self._inner.sources == column)
            kept, table[:, inputs] = table[:, inputs], self._matrix[:, inputs][donors]
            outputs.append(self._ask(table))
            table[:, inputs] = kept
        return outputs

    def _ask(self, matrix: np.ndarray) -> np.ndarray:
        return self._model.ask(self._inner.estimator, matrix)[:, -1].copy()


class ThroughTerms(Route):
    """A linear model, as each row's term for each column."""

    def __init__(self, terms: np.ndarray, intercept: float, logistic: bool) -> None:
        self._terms, self._intercept, self._logistic = np.ascontiguousarray(terms), intercept, logistic
        self.size = _CELLS_PER_CALL // terms.shape[1] + 1

    def outputs(self, picks: np.ndarray) -> np.ndarray:
        return linked(self._own(picks).sum(axis=1) + self._intercept, self._logistic)

    def varied(self, picks: np.ndarray, grid: np.ndarray) -> np.ndarray:
        own = self._own(picks)
        rest = own.sum(axis=1, keepdims=True) + self._intercept - own
        return linked(rest[..., None] + self._terms[grid].T.copy(), self._logistic)

    def _own(self, picks: np.ndarray) -> np.ndarray:
        return _picked(self._terms, np.arange(picks.shape[1]), picks)


class ThroughTrees(Route):
    def __init__(self, sources: np.ndarray, ensemble: Ensemble, matrix: np.ndarray) -> None:
        self._sources, self._ensemble, self._matrix = sources, ensemble, np.ascontiguousarray(matrix)
        self._logistic, self.size = ensemble.scale == "log-odds", _CELLS_PER_CALL // len(sources) + 1

    def outputs(self, picks: np.ndarray) -> np.ndarray:
        return linked(tree_outputs.predict(self._ensemble, _picked(self._matrix, self._sources, picks)), self._logistic)

    def varied(self, picks: np.ndarray, grid: np.ndarray) -> np.ndarray:
        rows, most = _picked(self._matrix, self._sources, picks), tree_outputs.MAX_POINTS
        runs = (self._matrix[grid[first : first + most]] for first in range(0, len(grid), most))
        margins = [tree_outputs.varied(self._ensemble, rows, run) for run in runs]
        return linked(margins[0] if len(margins) == 1 else np.concatenate(margins, axis=2), self._logistic)


def linked(margins: np.ndarray, logistic: bool) -> np.ndarray:
    """In place. NumPy's vectorised exponential is several times as fast as SciPy's `expit`."""
    if logistic:
        with np.errstate(over="ignore"):
            np.exp(np.negative(margins, out=margins), out=margins)
        np.reciprocal(np.add(margins, 1, out=margins), out=margins)
    return margins


@njit(cache=True)
def _picked(matrix: np.ndarray, sources: np.ndarray, picks: np.ndarray) -> np.ndarray:
    picked = np.empty((len(picks), len(sources)))
    for row in range(len(picks)):
        for place in range(len(sources)):
            picked[row, place] = matrix[np.uint64(picks[row, np.uint64(sources[place])]), place]
    return picked
