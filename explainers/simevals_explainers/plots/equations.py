"""A causal model with additive noise, in which each case keeps its own noise when a cause is changed."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
import pandas as pd

from simevals.core import Causes, Context, SimEvalsError, listing
from simevals.data import Column, as_names, column_type, dummy_sets, find_column
from simevals.models import TableEncoder
from simevals_explainers.variables import is_discrete, rounded_at_random, within_bounds


class Equations:
    def __init__(self, causes: Causes, cases: pd.DataFrame, context: Context) -> None:
        columns = cases.columns
        train = context.require_train()
        dummies = {name for names in dummy_sets(train) for name in names}
        self._expected: dict[Hashable, Callable[[pd.DataFrame], Any]] = {}
        self._causes: dict[Hashable, list[Hashable]] = {}
        effects = [find_column(columns, name, "causal") for name in causes]
        for place, (effect, given) in enumerate(zip(effects, causes.values(), strict=True)):
            if column_type(train[effect]) != "number" or effect in dummies:
                raise SimEvalsError(
                    f"an effect in `causal` should be a number, and {effect!r} is a category or a date."
                )
            if callable(given):  # it may read any column but the effects listed after it
                self._causes[effect] = [name for name in columns if name not in effects[place:]]
                self._expected[effect] = given
            else:
                self._causes[effect] = [find_column(columns, name, "causal") for name in as_names(given)]
                self._expected[effect] = _regression(train, self._causes[effect], effect)
        self._ranges = {effect: _Range(train[effect], cases[effect], context.rng) for effect in effects}
        try:
            self._order = [name for name in TopologicalSorter(self._causes).static_order() if name in self._causes]
        except CycleError as error:
            raise SimEvalsError(f"`causal` has a cycle: {listing(error.args[1])}. Remove one of its links.") from error
        self.origin = "given equations" if all(map(callable, causes.values())) else "equations fitted to a given graph"

    def has_effects(self, columns: Iterable[Hashable]) -> bool:
        return any(name in causes for name in columns for causes in self._causes.values())

    def respond(
        self, actual: pd.DataFrame, moved: pd.DataFrame, by_hand: Sequence[Hashable], cases: np.ndarray
    ) -> pd.DataFrame:
        """`moved` is `actual` with some columns set by hand. Their descendants follow. Row i is of `cases[i]`."""
        moved = moved.copy(deep=False)
        changed = set(by_hand)
        for effect in self._order:
            if effect not in by_hand and changed & set(self._causes[effect]):
                after, before = (np.asarray(self._expected[effect](rows), dtype=float) for rows in (moved, actual))
                # An equation that has no answer for a missing cause leaves its effect where it was.
                moved[effect] = self._ranges[effect].shifted(cases, np.nan_to_num(after - before))
                changed.add(effect)
        return moved


class _Range:
    """The values that an effect can hold."""

    def __init__(self, train: pd.Series, cases: pd.Series, rng: np.random.Generator) -> None:
        self._values = pd.concat([cases, train])
        self._numbers = Column.of(train).codes(self._values)
        known = np.flatnonzero(~np.isnan(self._numbers))
        self._distinct, first = np.unique(self._numbers[known], return_index=True)
        self._first = known[first]
        self._is_discrete = is_discrete(self._numbers[known[known >= len(cases)]])
        # Rounding to the nearest value would erase every effect of less than half a step.
        self._uniform = rng.random(len(cases))

    def shifted(self, cases: np.ndarray, shifts: np.ndarray) -> Any:
        numbers = self._numbers[cases] + shifts
        if not len(self._distinct):
            return numbers
        if not self._is_discrete:
            return within_bounds(numbers, self._distinct)
        places = rounded_at_random(np.nan_to_num(numbers), self._distinct, self._uniform[cases])
        return self._values.array.take(np.where(np.isnan(numbers), cases, self._first[places]))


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
