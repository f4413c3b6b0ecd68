"""A model's output on made-up rows, by the quickest route that gives the model's own answers."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit

from simevals.models import tree_outputs
from simevals.models.model import Model
from simevals.models.tree_reading import read_trees
from simevals.models.trees import Ensemble

_CELLS_PER_CALL = 2**20
_CHECKED = 32


class Mixer:
    """Outputs on hybrids of `rows`: column j of hybrid i is from row `picks[i, j]`."""

    def __init__(self, model: Model, rows: pd.DataFrame) -> None:
        self._model, self._rows = model, rows[model.columns]

    def __call__(self, picks: np.ndarray) -> np.ndarray:
        size = _CELLS_PER_CALL // picks.shape[1] + 1
        parts = [self._route(picks[first : first + size]) for first in range(0, len(picks), size)]
        return np.concatenate(parts) if parts else np.empty(0)

    def whole(self, positions: np.ndarray) -> np.ndarray:
        return self(self.unmixed(positions))

    def unmixed(self, positions: np.ndarray) -> np.ndarray:
        """The picks that give these rows as they are."""
        return np.broadcast_to(positions[:, None], (len(positions), self._rows.shape[1]))

    def varied(self, picks: np.ndarray, grid: np.ndarray) -> np.ndarray:
        """(hybrids, columns, points): each hybrid with one column at a time taken from each of the `grid` rows."""
        if self._trees and self._route == self._through_trees:
            ensemble, matrix = self._trees
            runs = np.split(grid, np.arange(tree_outputs.MAX_POINTS, len(grid), tree_outputs.MAX_POINTS))
            margins = [tree_outputs.varied(ensemble, self._picked(matrix, picks), matrix[run]) for run in runs]
            return _linked(ensemble, np.concatenate(margins, axis=2))
        size = _CELLS_PER_CALL // (picks.shape[1] * len(grid)) + 1
        return np.concatenate([self._vary(picks[first : first + size], grid) for first in range(0, len(picks), size)])

    def _vary(self, picks: np.ndarray, grid: np.ndarray) -> np.ndarray:
        """One table serves every column, with only that column rewritten."""
        repeated, points = np.tile(picks, (len(grid), 1)), np.repeat(grid, len(picks))
        direct, outputs = self._route == self._through_matrix, np.empty((picks.shape[1], len(grid), len(picks)))
        table = self._picked(self._matrix, repeated) if direct else repeated
        for column, own in enumerate(outputs):
            inputs = np.flatnonzero(self._sources == column) if direct else np.array([column])
            kept = table[:, inputs]
            table[:, inputs] = self._matrix[np.ix_(points, inputs)] if direct else points[:, None]
            own[:] = (self._ask(table) if direct else self._route(table)).reshape(own.shape)
            table[:, inputs] = kept
        return outputs.transpose(2, 0, 1)

    @cached_property
    def _route(self) -> Callable[[np.ndarray], np.ndarray]:
        inner = self._model.unwrapped
        routes = [self._through_trees] if self._trees else []
        if inner is not None and hasattr(inner.estimator, "predict") and inner.is_numeric(self._rows):
            routes.append(self._through_matrix)
        trial = np.random.default_rng(0).integers(len(self._rows), size=(_CHECKED, self._rows.shape[1]))
        expected = self._through_frames(trial) if routes else 0
        return next((own for own in routes if np.allclose(own(trial), expected, atol=1e-6)), self._through_frames)

    @cached_property
    def _trees(self) -> tuple[Ensemble, np.ndarray] | None:
        return read_trees(self._model, self._rows)

    @cached_property
    def _matrix(self) -> np.ndarray:
        assert self._model.unwrapped is not None
        return self._model.unwrapped.matrix(self._rows)

    @property
    def _sources(self) -> np.ndarray:
        assert self._model.unwrapped is not None
        return self._model.unwrapped.sources

    def _through_frames(self, picks: np.ndarray) -> np.ndarray:
        columns = {name: values.array.take(picks[:, j]) for j, (name, values) in enumerate(self._rows.items())}
        return self._model.output(pd.DataFrame(columns, copy=False))

    def _through_matrix(self, picks: np.ndarray) -> np.ndarray:
        return self._ask(self._picked(self._matrix, picks))

    def _through_trees(self, picks: np.ndarray) -> np.ndarray:
        assert self._trees is not None
        ensemble, matrix = self._trees
        return _linked(ensemble, tree_outputs.predict(ensemble, self._picked(matrix, picks)))

    def _picked(self, matrix: np.ndarray, picks: np.ndarray) -> np.ndarray:
        picked = np.empty((len(picks), matrix.shape[1]), order="F")
        for place, source in enumerate(self._sources):
            picked[:, place] = matrix[:, place][picks[:, source]]
        return picked

    def _ask(self, matrix: np.ndarray) -> np.ndarray:
        assert self._model.unwrapped is not None
        return self._model.ask(self._model.unwrapped.estimator, matrix)[:, -1]


def outputs_on(model: Model, rows: pd.DataFrame) -> np.ndarray:
    """`model.output`, for tables so large that walking the trees ourselves is quicker."""
    if reading := read_trees(model, rows):
        outputs = _linked(reading[0], tree_outputs.predict(*reading))
        if np.allclose(outputs[:_CHECKED], model.output(rows.iloc[:_CHECKED]), atol=1e-6):
            return outputs
    return model.output(rows)


def _linked(ensemble: Ensemble, margins: np.ndarray) -> np.ndarray:
    return expit(margins, out=margins) if ensemble.scale == "log-odds" else margins
