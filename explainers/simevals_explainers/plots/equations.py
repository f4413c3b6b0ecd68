"""A causal model with additive noise, in which each case keeps its own noise when a cause is changed."""

from collections.abc import Callable, Hashable, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
import pandas as pd

from simevals.cases import Context
from simevals.data.columns import as_names, column_type, find_column
from simevals.domain import Causes
from simevals.errors import SimEvalsError, listing
from simevals.models.encoder import TableEncoder


class Equations:
    def __init__(self, causes: Causes, columns: pd.Index, context: Context) -> None:
        self._expected: dict[Hashable, Callable[[pd.DataFrame], Any]] = {}
        self._causes: dict[Hashable, list[Hashable]] = {}
        effects = [find_column(columns, name, "causal") for name in causes]
        for place, (effect, given) in enumerate(zip(effects, causes.values(), strict=True)):
            if column_type(context.require_train()[effect]) != "number":
                raise SimEvalsError(f"an effect in `causal` should be a number, and {effect!r} is not.")
            if callable(given):  # it may read any column but the effects listed after it
                self._causes[effect] = [name for name in columns if name not in effects[place:]]
                self._expected[effect] = given
            else:
                self._causes[effect] = [find_column(columns, name, "causal") for name in as_names(given)]
                self._expected[effect] = _regression(context.require_train(), self._causes[effect], effect)
        try:
            self._order = [name for name in TopologicalSorter(self._causes).static_order() if name in self._causes]
        except CycleError as error:
            raise SimEvalsError(f"`causal` has a cycle: {listing(error.args[1])}. Remove one of its links.") from error
        self.origin = "given equations" if all(map(callable, causes.values())) else "equations fitted to a given graph"

    def has_effects(self, cause: Hashable) -> bool:
        return any(cause in own for own in self._causes.values())

    def respond(self, actual: pd.DataFrame, moved: pd.DataFrame, cause: Hashable) -> pd.DataFrame:
        """`moved` is `actual` with `cause` set by hand. Its descendants follow."""
        moved, changed = moved.copy(deep=False), {cause}
        for effect in self._order:
            if effect != cause and changed & set(self._causes[effect]):
                after, before = (np.asarray(self._expected[effect](own), dtype=float) for own in (moved, actual))
                moved[effect] = actual[effect].astype(float) + after - before
                changed.add(effect)
        return moved


def _regression(train: pd.DataFrame, causes: Sequence[Hashable], effect: Hashable) -> Callable[[pd.DataFrame], Any]:
    """Least squares on the causes, and on the products of each two."""
    known = train[train[effect].notna()]
    encoder = TableEncoder(for_trees=False).fit(known[list(causes)])
    first, second = np.nonzero(encoder.sources_[:, None] < encoder.sources_)

    def terms(rows: pd.DataFrame) -> np.ndarray:
        inputs = encoder.transform(rows)
        return np.column_stack([np.ones(len(rows)), inputs, inputs[:, first] * inputs[:, second]])

    coefficients = np.linalg.lstsq(terms(known), known[effect].to_numpy(dtype=float))[0]
    return lambda rows: terms(rows) @ coefficients
