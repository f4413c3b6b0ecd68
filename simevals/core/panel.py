"""The interface of anything shown on a screen: the data, the score or an explanation."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from simevals.core.errors import SimEvalsError
from simevals.core.view import View

_OUR_KINDS = ("simevals.core.", "simevals.kinds.")  # the modules that hold them


@dataclass(frozen=True)
class Feature:
    """One column of an agent's input."""

    values: np.ndarray
    item: Hashable | None = None  # what a reader must attend to, to see it; None is always seen
    indicator: bool = False
    anchor: bool = False  # agents start from a logistic fit on these


@dataclass(frozen=True, eq=False)
class Panel(ABC):
    """One kind of content for a batch of cases, a row of `values` for each."""

    values: pd.DataFrame

    @property
    def names(self) -> list[Hashable]:
        """The columns that `show.hidden` can name."""
        return list(self.values.columns)

    @abstractmethod
    def limited(self, view: View) -> Self:
        """What is left on the screen under the study's limits."""

    def encode(self) -> list[Feature]:
        """The panel for agents. No label is used, and scaling is left to the training folds."""
        raise SimEvalsError(f"Agents cannot read {type(self).__name__} beside this task's cases.")

    def unreadable(self) -> list[str]:
        """The parts that people could read and that `encode` does not pass on."""
        return []

    def draw(self, case: int) -> list[tuple[str, str]]:
        """The panel for people, as lines of a name and its text."""
        return [(str(name), as_text(column.iloc[case])) for name, column in self.values.items()]

    def salience(self) -> pd.DataFrame | None:
        """How strongly each item draws the eye, for panels that point at something."""
        return None

    def leaning(self, read: pd.DataFrame | None) -> np.ndarray | None:
        """What the items read say at face value, from -1 to 1, for each case and each of the last classes."""
        return None

    def side_channels(self) -> dict[str, np.ndarray]:
        """Summaries that should not reveal the label by themselves."""
        return {}

    def stored(self) -> pd.DataFrame:
        """The values in a form that Parquet can hold."""
        return self.values

    def description(self) -> dict[str, Any]:
        """Plain data that, with `stored`, is enough to draw the panel again."""
        known = next(ancestor for ancestor in type(self).__mro__ if ancestor.__module__.startswith(_OUR_KINDS))
        plain: dict[str, Any] = {
            name: value for name, value in vars(self).items() if isinstance(value, str | bool | list | dict)
        }
        named: dict[str, Any] = {name: list(map(str, plain[name])) for name in ("features", "plots") if name in plain}
        return {"kind": known.__name__, "columns": list(map(str, self.values.columns)), **plain, **named}

    def same_as(self, other: "Panel") -> bool:
        return self.values.equals(other.values)

    def about_all(self) -> Self | None:
        """One row for all these cases together, if the panel describes the model and not each case."""
        return None

    def take(self, cases: np.ndarray) -> Self:
        return replace(self, values=self.values.iloc[cases])

    def with_index(self, index: pd.Index) -> Self:
        return replace(self, values=self.values.set_axis(index))

    def placebo(self, donors: np.ndarray, rng: np.random.Generator) -> Self:
        """The same content, with case i showing that of case `donors[i]`."""
        return replace(self, values=self.values.iloc[donors].set_axis(self.values.index))

    def followed_by(self, others: Sequence[Self]) -> Self:
        """This batch and those of later episodes, as one."""
        if not others:
            return self
        return replace(self, values=pd.concat([self.values, *(other.values for other in others)]))


def as_text(value: object) -> str:
    if pd.isna(value):
        return "(missing)"
    return f"{value:.8g}" if isinstance(value, float | np.floating) else str(value)


def round_significant(values: np.ndarray, digits: int) -> np.ndarray:
    size = np.abs(values)
    exponent = np.floor(np.log10(np.where(size > 1e-290, size, 1.0)))
    shift = digits - 1 - exponent
    # Powers of ten are exact only when positive, so the two directions are kept apart.
    up, down = 10.0 ** np.maximum(shift, 0), 10.0 ** np.maximum(-shift, 0)
    return np.round(values * up / down) * down / up


def mean_of_known(values: np.ndarray) -> np.ndarray:
    """Along the last axis, leaving out NaN."""
    count = (~np.isnan(values)).sum(axis=-1)
    return np.nansum(values, axis=-1) / np.where(count > 0, count, np.nan)


def storable(frame: pd.DataFrame) -> pd.DataFrame:
    """Parquet has no column of mixed types."""
    frame = frame.copy(deep=False)
    for name in [name for name, values in frame.items() if _is_mixed(values)]:
        frame[name] = frame[name].astype(object).map(str, na_action="ignore")
    return frame


def _is_mixed(values: pd.Series) -> bool:
    mixed = pd.api.types.infer_dtype(np.asarray(values)).startswith("mixed")
    return mixed and not isinstance(values.iloc[0], list | np.ndarray)


def sum_and_selection(weights: np.ndarray) -> dict[str, np.ndarray]:
    selected = weights != 0
    return {"sum": weights.sum(axis=1), "selection": np.column_stack([selected, selected.sum(axis=1)])}
