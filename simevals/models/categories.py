"""The categories that a booster was trained on. It knows them only by position, which a file of rows does not keep."""

import sys
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from simevals.core.errors import SimEvalsError, listing
from simevals.data.columns import column_type, is_plainly_numeric

Levels = dict[Hashable, list[Any]]  # for each categorical column, its categories in their training order


def text_columns(rows: pd.DataFrame) -> list[Hashable]:
    return [name for name, values in rows.items() if column_type(values) == "category" and values.dtype.kind != "b"]


def lightgbm_levels(booster: Any, rows: pd.DataFrame) -> Levels:
    """LightGBM keeps the lists in column order, but not which columns they are for."""
    lists = booster.pandas_categorical
    if not lists:
        return {}
    texts = text_columns(rows)
    declared = booster.params.get("categorical_column") or booster.params.get("categorical_feature") or []
    candidates = texts
    if len(candidates) != len(lists):
        candidates = [name for place, name in enumerate(rows.columns) if name in texts or place in declared]
    if len(candidates) != len(lists):
        raise SimEvalsError(
            f"The model was fitted on {len(lists)} columns of pandas categories, and it is unclear which of the "
            'cases\' columns those are. Give them the type "category", as in training.'
        )
    return dict(zip(candidates, lists, strict=True))


def xgboost_levels(booster: Any, rows: pd.DataFrame) -> Levels:
    if "c" not in (booster.feature_types or ()):
        return {}
    levels: Levels = {}
    stored = booster.get_categories(export_to_arrow=True).to_arrow()
    for name, (_, categories) in zip(rows.columns, stored, strict=False):
        if categories is not None and str(categories.type) == "string":
            levels[name] = _recovered(_stored_names(categories), rows[name])
        elif categories is not None:
            levels[name] = categories.to_pylist()
    return levels


def with_levels(rows: pd.DataFrame, levels: Levels, *, keep_unseen: bool = False) -> pd.DataFrame:
    """Unseen categories become missing or, if kept, follow the known ones."""
    if not levels and is_plainly_numeric(rows):
        return rows
    rows = rows.astype(dict.fromkeys([*text_columns(rows), *levels], "category"))
    for name, known in levels.items():
        present = rows[name].cat.categories
        categories = [*known, *present[~present.isin(known)]] if keep_unseen else known
        if present.tolist() != categories:
            rows[name] = rows[name].cat.set_categories(categories)
    return rows


@dataclass(frozen=True)
class _StoredName:
    """What is left of a category's name."""

    start: bytes
    length: int  # in characters

    @property
    def whole(self) -> str | None:
        text = self.start.decode(errors="ignore")
        return text if len(text) == self.length else None

    def fits(self, name: Any) -> bool:
        return isinstance(name, str) and len(name) == self.length and name.encode().startswith(self.start)

    def stand_in(self, taken: Sequence[Any]) -> str:
        """A name that XGBoost stores as it did this one, for a category that no row has."""
        text = self.start.decode(errors="ignore")
        characters = (chr(code) for code in range(0x80, sys.maxunicode) if not 0xD800 <= code <= 0xDFFF)
        names = (text.ljust(self.length, character) for character in characters)
        return next(name for name in names if self.fits(name) and name not in taken)


def _stored_names(categories: Any) -> list[_StoredName]:
    """XGBoost 3.2 counts characters but stores bytes, so names that are not ASCII push the last ones off the end."""
    _, offset_buffer, text_buffer = categories.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(categories) + 1).tolist()
    content = text_buffer.to_pybytes()
    text = content.decode(errors="ignore")
    cut_character = content[len(text.encode()) :]
    names = []
    for start, end in pairwise(offsets):
        ending = cut_character if start <= len(text) < end else b""
        names.append(_StoredName(text[start:end].encode() + ending, end - start))
    return names


def _recovered(stored: Sequence[_StoredName], values: pd.Series) -> list[Any]:
    """The training categories, with lost names filled in from the column's own."""
    names = [name.whole for name in stored]
    if None not in names:
        return names
    listed = values.astype("category").cat.categories.tolist()
    for order in (listed[: len(stored)], sorted(listed, key=str)):
        if len(order) == len(stored) and all(map(_StoredName.fits, stored, order)):
            return order
    lost = [place for place, name in enumerate(names) if name is None]
    for category in [category for category in listed if category not in names]:
        places = [place for place in lost if stored[place].fits(category)]
        if len(places) > 1 or (places and names[places[0]] is not None):
            raise SimEvalsError(
                f"XGBoost did not keep all the names of the {len(stored)} categories of {values.name!r}, and those "
                f"here ({listing(listed, 5)}) do not show which is which. Give the column its training categories."
            )
        if places:
            names[places[0]] = category
    for place in lost:
        names[place] = names[place] or stored[place].stand_in([*listed, *names])
    return names
