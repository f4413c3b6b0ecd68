"""Rows that differ from a case in one variable."""

from collections.abc import Hashable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from simevals.models import Mixer, Model, is_tree_model
from simevals_explainers.variables import Variable, variable_of_each

_CELLS_AT_ONCE = 2**21


class CandidateChanges:
    """A list of changes, each of which gives one variable another value.

    Hybrids are written as the `Mixer` takes them: for each of the model's columns, a position in `rows`. The cases
    come first in `rows`, and then the values to try.
    """

    def __init__(
        self,
        model: Model,
        cases: pd.DataFrame,
        variables: Sequence[Variable],
        tried: Mapping[Variable, pd.DataFrame],
        usual_count: int,
    ) -> None:
        """`tried` has the values of the variables that change. Few should have more than `usual_count`."""
        counts = [len(tried[variable]) if variable in tried else 0 for variable in variables]
        self.variable = np.repeat(np.arange(len(variables)), counts)
        self.variable_of_column = variable_of_each(model.columns, variables)
        self.rank = np.concatenate([np.arange(count) for count in counts])  # among its variable's values
        self.row = len(cases) + self.rank

        columns: dict[Hashable, pd.api.extensions.ExtensionArray] = {}
        length = max(1, *counts)
        for variable, count in zip(variables, counts, strict=True):
            source = tried[variable] if count else cases
            columns |= variable.taken(source, np.arange(length) % max(count, 1))
        self.rows = model.stack(cases, pd.DataFrame(columns, copy=False))
        self.mixer = Mixer(model, self.rows)

        places = {name: place for place, name in enumerate(model.columns)}
        is_set = np.array([variable.is_set for variable in variables])
        self._column = np.array([places.get(variable.columns[0], -1) for variable in variables])[self.variable]
        self._is_varied = ~is_set[self.variable] & (self._column >= 0) & (self.rank < usual_count)
        # `Mixer.varied` is quickest, but it moves every column, and dummies one by one. Only for trees is that free.
        is_wasteful = 2 * self._is_varied.sum() < len(model.columns) * min(length, usual_count)
        if (is_set.any() or is_wasteful) and not is_tree_model(model):
            self._is_varied[:] = False
        self._grid = np.unique(self.row[self._is_varied])

    def __len__(self) -> int:
        return len(self.variable)

    def applied(self, picks: np.ndarray, changes: np.ndarray) -> np.ndarray:
        """Each hybrid after its own change."""
        is_moved = self.variable_of_column == self.variable[changes, None]
        return np.where(is_moved, self.row[changes, None], picks)

    def in_batches(self, picks: np.ndarray, wanted: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For the pairs marked in `wanted` (hybrids, changes): the hybrids, the changes, and the picks that result."""
        hybrids, changes = np.nonzero(wanted)
        size = _CELLS_AT_ONCE // picks.shape[1] + 1
        for first in range(0, len(hybrids), size):
            batch = slice(first, first + size)
            yield hybrids[batch], changes[batch], self.applied(picks[hybrids[batch]], changes[batch])

    def outputs(self, picks: np.ndarray) -> np.ndarray:
        """(hybrids, changes): the model's output on each hybrid after each change."""
        if not len(self._grid):
            outputs = np.empty((len(picks), len(self)))
        else:
            varied = self.mixer.varied(picks, self._grid).reshape(len(picks), -1)
            outputs = varied.take(np.where(self._is_varied, self._column * len(self._grid) + self.rank, 0), axis=1)
        if not self._is_varied.all():
            for hybrids, changes, changed in self.in_batches(picks, np.broadcast_to(~self._is_varied, outputs.shape)):
                outputs[hybrids, changes] = self.mixer(changed)
        return outputs
