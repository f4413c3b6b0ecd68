"""A model's output on made-up rows, by the quickest route that gives the model's own answers."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from simevals.models import routes, tree_outputs
from simevals.models.linear import read_linear
from simevals.models.model import Model
from simevals.models.pipelines import with_columns
from simevals.models.tree_reading import read_trees

_CHECKED = 32
_WORTH_READING = 4000  # rows


class Mixer:
    """Outputs on hybrids of `rows`: column j of hybrid i is from row `picks[i, j]`."""

    def __init__(self, model: Model, rows: pd.DataFrame) -> None:
        self._model, self._rows = model, with_columns(rows, model.columns)

    def __call__(self, picks: np.ndarray) -> np.ndarray:
        route = self._route
        parts = [route.outputs(picks[first : first + route.size]) for first in range(0, len(picks), route.size)]
        return np.concatenate(parts) if parts else np.empty(0)

    def whole(self, positions: np.ndarray) -> np.ndarray:
        return self(self.unmixed(positions))

    def unmixed(self, positions: np.ndarray) -> np.ndarray:
        """The picks that give these rows as they are."""
        return np.broadcast_to(positions[:, None], (len(positions), self._rows.shape[1]))

    def varied(self, picks: np.ndarray, grid: np.ndarray) -> np.ndarray:
        """(hybrids, columns, points): each hybrid with one column at a time taken from each of the `grid` rows."""
        return self._route.varied(picks, grid)

    @cached_property
    def _route(self) -> routes.Route:
        plain, expected = routes.ThroughFrames(self._model, self._rows), None
        trial = np.random.default_rng(0).integers(len(self._rows), size=(_CHECKED, self._rows.shape[1]))
        for route in self._shortcuts():
            expected = plain.outputs(trial) if expected is None else expected
            if np.allclose(route.outputs(trial), expected, atol=1e-6):
                return route
        return plain

    def _shortcuts(self) -> Iterator[routes.Route]:
        model, inner = self._model, self._model.unwrapped
        if inner is not None and (reading := read_trees(model, self._rows)):
            yield routes.ThroughTrees(inner.sources, *reading)
        if inner is not None and hasattr(inner.estimator, "predict") and inner.is_numeric(self._rows):
            matrix = inner.matrix(self._rows)
            if linear := read_linear(model):
                terms = inner.by_column(matrix * linear[0])
                yield routes.ThroughTerms(terms, linear[1], hasattr(inner.estimator, "classes_"))
            yield routes.ThroughMatrix(model, inner, matrix)


def outputs_on(model: Model, rows: pd.DataFrame) -> np.ndarray:
    """`model.output`, for tables so large that walking the trees ourselves may be quicker."""
    if len(rows) >= _WORTH_READING and (reading := read_trees(model, rows)):
        outputs = routes.linked(tree_outputs.predict(*reading), reading[0].scale == "log-odds")
        if np.allclose(outputs[:_CHECKED], model.output(rows.iloc[:_CHECKED]), atol=1e-6):
            return outputs
    return model.output(rows)
