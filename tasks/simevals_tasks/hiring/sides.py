"""Dividing people in two by one column."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from simevals.core import SimEvalsError, as_text, plain, suggestion
from simevals.data import as_names, column_type


@dataclass(frozen=True)
class Sides:
    """Who is inside, and what each side is called. A person with no value is outside."""

    is_inside: np.ndarray
    inside: str
    outside: str
    members: list[Any]  # the values that are inside

    @property
    def share(self) -> float:
        return float(self.is_inside.mean())

    def on(self, values: pd.Series) -> "Sides":
        """The same split of other rows of its column."""
        return replace(self, is_inside=values.isin(self.members).to_numpy(dtype=bool))


def most_even_split(values: pd.Series) -> Sides:
    """One category against the rest, or a number's higher values against its lower ones."""
    counts = values.value_counts(sort=False)
    is_quantity = column_type(values) == "number" and len(counts) > 2
    if is_quantity:
        counts = counts.sort_index(ascending=False).cumsum().iloc[:-1]
    nearest_half = (counts - len(values) / 2).abs().idxmin()
    return _at_least(values, nearest_half) if is_quantity else _among(values, [nearest_half])


def chosen_split(values: pd.Series, contrast: Any) -> Sides:
    """`contrast` lists values. On a column of many numbers, a single number is a threshold."""
    present = values.dropna().unique().tolist()
    is_threshold = isinstance(contrast, int | float) and column_type(values) == "number" and len(present) > 2
    if is_threshold:
        return _at_least(values, contrast)
    by_spelling = {plain(as_text(value)): value for value in present}
    chosen = []
    for name in as_names(contrast):
        if name not in present and plain(as_text(name)) not in by_spelling:
            raise SimEvalsError(
                f"The column {values.name!r} has no value {name!r} (named by `contrast`). {suggestion(name, present)}"
            )
        chosen.append(name if name in present else by_spelling[plain(as_text(name))])
    return _among(values, chosen)


def _at_least(values: pd.Series, threshold: Any) -> Sides:
    is_inside = (values >= threshold).to_numpy(dtype=bool, na_value=False)
    inside, outside = (f"{values.name} {relation} {as_text(threshold)}" for relation in "≥<")
    return Sides(is_inside, inside, outside, values[is_inside].unique().tolist())


def _among(values: pd.Series, chosen: list[Any]) -> Sides:
    is_inside = values.isin(chosen).to_numpy(dtype=bool)
    others = values[~is_inside].unique()
    outside = f"{values.name} = {as_text(others[0])}" if len(others) == 1 else f"any other {values.name}"
    return Sides(is_inside, f"{values.name} = {' or '.join(map(as_text, chosen))}", outside, chosen)
