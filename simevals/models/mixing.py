"""A model's output on made-up rows, by the quickest route that gives the model's own answers."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from simevals.core.errors import SimEvalsError
from simevals.models import routes, tree_outputs
from simevals.models.checking import revealing_picks, revealing_rows, same_outputs
from simevals.models.linear import read_linear
from simevals.models.links import has_rivals, linked
from simevals.models.model import Model
from simevals.models.pipelines import Unwrapped, holds_numbers, with_columns
from simevals.models.tree_reading import is_tree_model, read_trees
from simevals.models.wrappers import predicting_library

_WORTH_READING = 4000  # rows


class Mixer:
    """Outputs on hybrids of `rows`: column j of hybrid i is from row `picks[i, j]`."""

    def __init__(self, model: Model, rows: pd.DataFrame) -> None:
        self._model = model
        self._rows = with_columns(rows, model.columns)

    def __call__(self, picks: np.ndarray) -> np.ndarray:
        return self._route.in_batches(picks)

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
        plain = routes.ThroughFrames(self._model, self._rows)
        for shortcut in self._shortcuts():
            picks = revealing_picks(self._rows)
            if same_outputs(plain.outputs(picks), shortcut.outputs(picks)):
                return shortcut
        return plain

    def _shortcuts(self) -> Iterator[routes.Route]:
        """Routes that give the model's output on every one of the rows, the quickest first."""
        inner = self._model.unwrapped
        if inner is None:
            return
        trees = read_trees(self._model, self._rows)
        if trees and not has_rivals(trees[0].link):
            yield routes.ThroughTrees(inner.sources, *trees)
        linear = None if trees else read_linear(self._model, self._rows)
        if linear and not has_rivals(linear.link):
            yield routes.ThroughTerms(linear)
        last_step = self._through_last_step(inner)
        if last_step:
            yield last_step

    def _through_last_step(self, inner: Unwrapped) -> routes.Route | None:
        from_library = predicting_library(inner.estimator) is not None
        if not inner.steps and not from_library:
            return None
        outputs = self._model.output(self._rows)
        inputs = inner.inputs(self._rows)
        # Only a library is known to read an array as it reads a frame.
        if not holds_numbers(inputs) or not (from_library or isinstance(inputs, np.ndarray)):
            return None
        route = routes.ThroughMatrix(self._model, inner, inner.as_matrix(inputs))
        try:
            ours = route.in_batches(self.unmixed(np.arange(len(self._rows))))
        except SimEvalsError:  # it wants its inputs by name, or in their own types
            return None
        return route if same_outputs(outputs, ours) else None


def outputs_on(model: Model, rows: pd.DataFrame) -> np.ndarray:
    """`model.output` on made-up rows, which may be so many that walking the trees ourselves is quicker."""
    if len(rows) >= _WORTH_READING and is_tree_model(model):
        rows = with_columns(rows, model.columns)
        trees = read_trees(model, rows, checked=revealing_rows(rows))
        if trees and not has_rivals(trees[0].link):
            return linked(tree_outputs.predict(*trees), trees[0].link)
    return model.output(rows)
