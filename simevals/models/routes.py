"""Ways to get a model's output on hybrids, where column j of hybrid i is from row `picks[i, j]`."""

from abc import ABC, abstractmethod

import numpy as np
import pandas as pd
from numba import njit

from simevals.models import tree_outputs
from simevals.models.linear import LinearTerms
from simevals.models.links import linked
from simevals.models.model import Model
from simevals.models.pipelines import Unwrapped
from simevals.models.trees import Ensemble

_CELLS_PER_CALL = 2**20


class Route(ABC):
    size: int  # hybrids at a time

    @abstractmethod
    def outputs(self, picks: np.ndarray) -> np.ndarray: ...

    def in_batches(self, picks: np.ndarray) -> np.ndarray:
        parts = [self.outputs(picks[first : first + self.size]) for first in range(0, len(picks), self.size)]
        return np.concatenate(parts) if parts else np.empty(0)

    def varied(self, picks: np.ndarray, grid: np.ndarray) -> np.ndarray:
        outputs, size = np.empty((*picks.shape, len(grid))), self.size // len(grid) + 1
        for first in range(0, len(picks), size):
            batch = picks[first : first + size]
            each = self._each_column_from(np.repeat(batch, len(grid), axis=0), np.tile(grid, len(batch)))
            outputs[first : first + size] = np.reshape(each, (-1, len(batch), len(grid))).swapaxes(0, 1)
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

    def __init__(self, linear: LinearTerms) -> None:
        self._terms, self._intercept, self._link = np.ascontiguousarray(linear.terms), linear.intercept, linear.link
        self.size = _CELLS_PER_CALL // self._terms.shape[1] + 1

    def outputs(self, picks: np.ndarray) -> np.ndarray:
        return linked(self._picked_terms(picks).sum(axis=1) + self._intercept, self._link)

    def varied(self, picks: np.ndarray, grid: np.ndarray) -> np.ndarray:
        terms = self._picked_terms(picks)
        rest = terms.sum(axis=1, keepdims=True) + self._intercept - terms
        return linked(rest[..., None] + self._terms[grid].T.copy(), self._link)

    def _picked_terms(self, picks: np.ndarray) -> np.ndarray:
        return _picked(self._terms, np.arange(picks.shape[1]), picks)


class ThroughTrees(Route):
    def __init__(self, sources: np.ndarray, ensemble: Ensemble, matrix: np.ndarray) -> None:
        self._sources, self._ensemble, self._matrix = sources, ensemble, np.ascontiguousarray(matrix)
        self._link, self.size = ensemble.link, _CELLS_PER_CALL // len(sources) + 1

    def outputs(self, picks: np.ndarray) -> np.ndarray:
        return linked(tree_outputs.predict(self._ensemble, _picked(self._matrix, self._sources, picks)), self._link)

    def varied(self, picks: np.ndarray, grid: np.ndarray) -> np.ndarray:
        rows, most = _picked(self._matrix, self._sources, picks), tree_outputs.MAX_POINTS
        runs = (self._matrix[grid[first : first + most]] for first in range(0, len(grid), most))
        margins = [tree_outputs.varied(self._ensemble, rows, run) for run in runs]
        return linked(margins[0] if len(margins) == 1 else np.concatenate(margins, axis=2), self._link)


@njit(cache=True)
def _picked(matrix: np.ndarray, sources: np.ndarray, picks: np.ndarray) -> np.ndarray:
    picked = np.empty((len(picks), len(sources)))
    for row in range(len(picks)):
        for place in range(len(sources)):
            picked[row, place] = matrix[np.uint64(picks[row, np.uint64(sources[place])]), place]
    return picked
