"""What a table's columns are, and their numeric codes."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Literal
from unicodedata import normalize

import numpy as np
import pandas as pd
from pandas.api import types

from simevals.core.errors import SimEvalsError, listing, suggestion
from simevals.core.spellings import plain

UNSEEN = -1.0
MAX_INDICATORS = 100
_LARGEST = float(np.finfo(np.float32).max)
_NO_LEVELS = pd.Index([], dtype=object)
_NUMERIC_OBJECTS = {"integer", "floating", "mixed-integer-float", "decimal"}
NUMBER_WORD = "(id|identifier|number|num|no|nr|nbr|ref|reference|uuid|guid)"
_COPY = "( (x|y|parsed|clean|cleaned|raw|str|string|text|orig|original|new|old|copy))*"  # as in a merged table

ColumnType = Literal["number", "category", "date", "duration"]


def _holds_plain_numbers(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "fiu"


def column_type(values: pd.Series) -> ColumnType:
    if _holds_plain_numbers(values.dtype):
        return "number"
    if isinstance(values.dtype, pd.CategoricalDtype):
        return "category"
    held = types.infer_dtype(values) if values.dtype == object else ""
    if types.is_datetime64_any_dtype(values) or held in ("date", "datetime"):
        return "date"
    if values.dtype.kind == "m" or held == "timedelta":
        return "duration"
    if types.is_bool_dtype(values):
        return "category"
    return "number" if types.is_numeric_dtype(values) or held in _NUMERIC_OBJECTS else "category"


@dataclass(frozen=True)
class Column:
    name: Hashable
    type: ColumnType
    levels: pd.Index

    @classmethod
    def of(cls, values: pd.Series) -> "Column":
        kind = column_type(values)
        if kind != "category":
            return cls(values.name, kind, _NO_LEVELS)
        if isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.ordered:
            levels = list(values.cat.categories)
        else:
            # In order of appearance, so that respelling a category changes no result.
            levels = list(values.dropna().unique())
        return cls(values.name, kind, pd.Index(levels, dtype=object))

    def codes(self, values: pd.Series) -> np.ndarray:
        """Numbers as they are, dates in days, durations in seconds, categories by level; NaN where missing."""
        if self.type == "number" and _holds_plain_numbers(values.dtype):
            return np.asarray(values.array, dtype=float)
        if self.type == "number":
            return pd.to_numeric(values).to_numpy(dtype=float, na_value=np.nan)
        if self.type == "date":
            elapsed = pd.to_datetime(values, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
            return (elapsed / pd.Timedelta(days=1)).to_numpy(dtype=float, na_value=np.nan)
        if self.type == "duration":
            return (pd.to_timedelta(values) / pd.Timedelta(seconds=1)).to_numpy(dtype=float, na_value=np.nan)
        is_coded = isinstance(values.dtype, pd.CategoricalDtype)
        positions, present = (values.array.codes, values.dtype.categories) if is_coded else pd.factorize(values)
        present = list(present)
        if present == self.levels.tolist():
            return np.append(np.arange(len(present)), np.nan)[positions]
        return np.append(self.levels.get_indexer(pd.Index(present, dtype=object)), np.nan)[positions]

    def common_levels(self, codes: np.ndarray) -> np.ndarray:
        """The codes that earn an indicator column. Of two levels, one says it all."""
        counts = np.bincount(codes[codes >= 0].astype(int), minlength=len(self.levels))
        common = np.argsort(-counts, kind="stable")[:MAX_INDICATORS]
        return common[1:] if len(common) <= 2 else common


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Schema":
        return cls(tuple(Column.of(values) for _, values in frame.items()))

    @property
    def categorical(self) -> list[int]:
        return [index for index, column in enumerate(self.columns) if column.type == "category"]

    def codes(self, frame: pd.DataFrame) -> np.ndarray:
        names = [column.name for column in self.columns if column.type == "number"]
        if names == frame.columns.tolist() and len(names) == len(self.columns) and is_plainly_numeric(frame):
            return np.array(frame.to_numpy(), dtype=float, order="F")
        matrix = np.empty((len(frame), len(self.columns)), order="F")
        for index, column in enumerate(self.columns):
            matrix[:, index] = column.codes(frame[column.name])
        return matrix


def is_plainly_numeric(frame: pd.DataFrame) -> bool:
    return all(map(_holds_plain_numbers, set(frame.dtypes.to_numpy())))


def header_words(header: Hashable) -> str:
    """`homePhone2` and `Home_Phone` both give "home phone", and `Case #` gives "case no"."""
    text = without_accents(str(header)).replace("#", " no ")
    text = re.sub(r"(?<=[a-z])(?=[A-Z])|\(.*?\)", " ", text)
    return " ".join(re.findall(r"[a-z]+", text.casefold()))


def without_accents(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", normalize("NFKD", text))


def header_ending(pattern: str) -> re.Pattern[str]:
    """For a header's last words, which say what it holds: `email_opened` holds no address. Spaces are optional."""
    return re.compile(f"(^| )({pattern.replace(' ', ' ?')}){_COPY}$")


_CODE_HEADER = header_ending(f"{NUMBER_WORD}|code|(post|postal|zip) code|zip|version")
AMOUNT_HEADER = re.compile(
    r"^(n|num|number of|no of) |\b(count|total|sum|avg|average|mean|qty|quantity|amount|amt|price|cost|balance|income"
    r"|salary|cents|spend|spent|spending|revenue|sales|profit|fees?|debt|limit|volume|traffic|usage|bytes|score|points"
    r"|rating|rank|size|length|width|height|weight|area|distance|miles|km|steps|visits|clicks|views)\b"
)
_TIME_HEADER = re.compile(
    r"\b(ms|(milli)?sec(ond)?s?|min(ute)?s?|hours?|days?|weeks?|months?|years?|time|duration|elapsed|latency|tenure"
    r"|age)\b"
)


def names_a_code(header: Hashable) -> bool:
    return bool(_CODE_HEADER.search(header_words(header)))


def names_a_measure(header: Hashable) -> bool:
    """`area` does, and `area_code` does not."""
    words = header_words(header)
    return bool(AMOUNT_HEADER.search(words) or _TIME_HEADER.search(words)) and not names_a_code(header)


def as_id(value: Any) -> str:
    """Ids must match across files that read 7, 7.0 and "007" differently."""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
    return text.lstrip("0") or "0" if text.isdigit() else text


def as_names(names: Any) -> list[Hashable]:
    """None, one column name, or several."""
    if names is None:
        return []
    return list(names) if types.is_list_like(names) else [names]


def find_column(columns: Iterable[Hashable], name: Hashable, purpose: str) -> Hashable:
    columns = list(columns)
    if name in columns:
        return name
    matches = [column for column in columns if plain(column) == plain(name)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise SimEvalsError(f"`{purpose}` = {name!r} could be {listing(matches)}. Spell it exactly.")
    raise SimEvalsError(f"The data has no column {name!r} (named by `{purpose}`). {suggestion(name, columns)}")


def unusable_columns(frame: pd.DataFrame) -> list[str]:
    """A message for each column that no model or agent could read."""
    if is_plainly_numeric(frame) and max(_extremes(frame.to_numpy())) <= _LARGEST:
        return []
    messages = []
    for name, values in frame.items():
        if values.dtype == object and not values.map(types.is_scalar).all():
            messages.append(f"Column {name!r} holds lists or objects. Flatten it, or add it to `drop`.")
        elif column_type(values) == "number":
            huge = np.abs(Column.of(values).codes(values)) > _LARGEST
            if huge.any():
                messages.append(
                    f"Column {name!r} is infinite or beyond 3e38 in {huge.sum():,} rows. "
                    "Leave those cells empty, or add the column to `drop`."
                )
    return messages


def _extremes(numbers: np.ndarray) -> tuple[float, float]:
    return float(np.fmax.reduce(numbers, None, initial=0)), -float(np.fmin.reduce(numbers, None, initial=0))
