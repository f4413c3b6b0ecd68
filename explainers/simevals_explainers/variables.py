"""What a made-up row may change, and the values that it may hold."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simevals.data import Column, dummy_sets
from simevals.models import Model

_SEEN_ONCE = 0.05  # where fewer rows than this hold a value of their own, nearly every possible value has been seen


@dataclass(frozen=True)
class Variable:
    """One column, or a set of dummy columns, which is one category and moves as one."""

    columns: tuple[Hashable, ...]
    is_code: bool = False  # numbers that the model reads as categories

    @property
    def is_set(self) -> bool:
        return len(self.columns) > 1

    def values(self, rows: pd.DataFrame) -> pd.Series:
        """One value for each row. That of a set is the position of the column that is on, or one past the last."""
        if not self.is_set:
            column = rows[self.columns[0]]
            return column.astype("category") if self.is_code else column
        cells = self.cells(rows)
        is_on = cells == 1
        none_on = len(self.columns)
        missing = -1
        otherwise = np.where(np.isnan(cells).any(axis=1), missing, none_on)
        levels = np.where(is_on.any(axis=1), is_on.argmax(axis=1), otherwise)
        return pd.Series(pd.Categorical.from_codes(levels, pd.RangeIndex(none_on + 1)))

    def cells(self, rows: pd.DataFrame) -> np.ndarray:
        """A set's columns as numbers."""
        return np.array([rows[name].to_numpy(dtype=float, na_value=np.nan) for name in self.columns]).T

    def taken(self, rows: pd.DataFrame, donors: np.ndarray) -> dict[Hashable, pd.api.extensions.ExtensionArray]:
        """Its columns at these positions, in their own types."""
        return {name: rows[name].array.take(donors) for name in self.columns}

    def telling(self, rows: pd.DataFrame) -> np.ndarray:
        """(rows, columns): the columns that tell each row's value. For a set, the one that is on, or else all."""
        if not self.is_set:
            return np.ones((len(rows), 1), dtype=bool)
        is_on = self.cells(rows) == 1
        return is_on | ~is_on.any(axis=1, keepdims=True)


def variables_of(
    model: Model, cases: pd.DataFrame, train: pd.DataFrame, also: Sequence[Hashable] = ()
) -> list[Variable]:
    """Those that cover the model's columns and `also`. A set includes its columns that the model does not read."""
    shared = [name for name in train.columns if name in cases.columns]
    set_of = {name: tuple(names) for names in dummy_sets(train[shared]) for name in names}
    codes = _one_hot_encoded(model)
    variables = [
        Variable(set_of[name]) if name in set_of else Variable((name,), name in codes and _holds_codes(train[name]))
        for name in (*model.columns, *also)
    ]
    return list(dict.fromkeys(variables))


def variable_of_each(columns: Sequence[Hashable], variables: Sequence[Variable]) -> np.ndarray:
    """For each column, the position of its variable."""
    places = {name: place for place, variable in enumerate(variables) for name in variable.columns}
    return np.array([places[name] for name in columns])


def weights_on_columns(weights: np.ndarray, variables: Sequence[Variable], cases: pd.DataFrame) -> pd.DataFrame:
    """Each variable's weight, shared evenly among the columns that tell the case's value."""
    shared = np.empty(cases.shape)
    for variable, weight in zip(variables, weights.T, strict=True):
        telling = variable.telling(cases)
        places = [cases.columns.get_loc(name) for name in variable.columns]
        shared[:, places] = np.where(telling, weight[:, None] / telling.sum(axis=1, keepdims=True), 0.0)
    return pd.DataFrame(shared, cases.index, cases.columns)


def is_discrete(numbers: np.ndarray) -> bool:
    """Whether these known numbers are whole or keep recurring, so that values between them may not exist."""
    if (numbers == np.round(numbers)).all():
        return True
    counts = np.unique(numbers, return_counts=True)[1]
    return bool(np.sum(counts == 1) < _SEEN_ONCE * len(numbers))


def within_bounds(made_up: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """A quantity that is never negative stays so, and a share stays at most 1."""
    low, high = seen.min(), seen.max()
    if low < 0:
        return made_up
    made_up = np.where(made_up <= 0, low, made_up)
    return np.where(made_up >= 1, high, made_up) if high <= 1 else made_up


def rounded_at_random(made_up: np.ndarray, allowed: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """Positions in the sorted `allowed`: the value below or the one above, by chances that keep the mean."""
    position = np.interp(made_up, allowed, np.arange(len(allowed)))
    below = np.floor(position)
    return (below + (uniform < position - below)).astype(int)


def _one_hot_encoded(model: Model) -> set[Hashable]:
    """A number and its marker of being missing make two inputs, so it takes three to tell."""
    if model.unwrapped is None:
        return set()
    return {model.columns[place] for place in np.flatnonzero(np.bincount(model.unwrapped.sources) > 2)}


def _holds_codes(values: pd.Series) -> bool:
    column = Column.of(values)
    return column.type == "number" and is_discrete(column.codes(values.dropna()))
