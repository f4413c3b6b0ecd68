"""Giving each column of text its type, without guessing where the text is ambiguous."""

from collections.abc import Collection, Hashable

import numpy as np
import pandas as pd

from simevals.core.errors import Problems, SimEvalsError
from simevals.core.spellings import one_spelling
from simevals.data.numerals import Numerals, has_few_values, refuse_strays

MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", ".", "\\n"]  # among numbers or dates
_DATES = [
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}",
    r"\d{1,2}[-/.]\d{1,2}[-/.]\d{4}",
    r"\d{1,2}/\d{1,2}/\d\d",
    r"\d\d[-.]\d\d[-.]\d\d",
    r"\d{1,2}[- ][A-Za-z]{3,9}[- ]\d{2,4}",
    r"[A-Za-z]{3,9} \d{1,2}, \d{4}",
]
_DATE = f"({'|'.join(_DATES)})($|[ T,])"
_DURATION = r"(-?\d+ days?,? \+?)?\d+:[0-5]\d:[0-5]\d(\.\d+)?"
_PROBE = 200


def typed_columns(
    table: pd.DataFrame, *, likely_mark: str = ".", has_points: bool = False, quoted: Collection[Hashable] = ()
) -> pd.DataFrame:
    """`likely_mark` is the decimal mark that goes with the file's separator. `has_points` says that the format
    stores numbers as such, so that some cells have a decimal point whatever their author would type. The format marks
    the `quoted` columns as text, so they stay text where there is any doubt.
    """
    present = [_present(cells) for _, cells in table.items()]
    numerals = [Numerals.of(cells, has_gaps=len(cells) < len(table)) for cells in present]
    shown = _marks_shown([column for column in numerals if column], likely_mark, has_points)
    # With semicolons between the columns and nothing else to go by, 1.234 is ambiguous.
    file_marks = shown or {".", likely_mark}

    problems, typed = Problems(), []
    for (name, cells), filled, column in zip(table.items(), present, numerals, strict=True):
        if column and column.may_be_pairs and "," not in shown:
            column = None
        with problems.collecting():
            convert = _converted_if_sure if name in quoted else _converted
            values = convert(filled, column, file_marks)
            typed.append(_as_text(cells) if values is None else values.reindex(cells.index))
    problems.raise_any()
    return pd.concat(typed, axis=1)


def _converted(cells: pd.Series, numerals: Numerals | None, file_marks: set[str]) -> pd.Series | None:
    """None for text."""
    if cells.empty:
        return cells.astype(float)
    values = numerals.read(file_marks) if numerals else None
    for reading in (as_dates, _as_durations, _as_booleans):
        values = reading(cells) if values is None else values
    return values


def _converted_if_sure(cells: pd.Series, numerals: Numerals | None, file_marks: set[str]) -> pd.Series | None:
    try:
        values = _converted(cells, numerals, file_marks)
    except SimEvalsError:
        return None
    if numerals and values is not None and values.dtype.kind in "if" and not numerals.are_surely_measurements(values):
        return None
    return values


def _present(cells: pd.Series) -> pd.Series:
    """The cells that are not missing, should the column hold numbers, dates or truth values."""
    cells = cells.str.strip()
    lowered = cells.str.lower()
    missing = lowered.isin(MISSING)
    says_none = lowered == "none"
    if says_none.any() and missing.all():
        return cells[says_none]
    # Among a few levels, as in none, 5 and 10, it is one of them. Python writes a missing value as None.
    if says_none.any() and has_few_values(cells):
        missing &= ~says_none | (cells == "None")
    return cells[~missing]


def _marks_shown(columns: list[Numerals], likely_mark: str, has_points: bool) -> set[str]:
    """The decimal marks without which some column cannot be read."""
    shown = {column.marks[0] for column in columns if len(column.marks) == 1 and not column.may_be_pairs}
    if has_points:
        shown.add(".")
    if not shown and likely_mark == "," and any(column.may_be_pairs for column in columns):
        shown.add(",")
    return shown


def _as_text(cells: pd.Series) -> pd.Series:
    return one_spelling(cells.mask(cells.str.strip().isin(["", "?"])))


def _as_booleans(cells: pd.Series) -> pd.Series | None:
    words = cells.str.lower()
    return words == "true" if words.isin(["true", "false"]).all() else None


def _as_durations(cells: pd.Series) -> pd.Series | None:
    return pd.to_timedelta(cells) if cells.str.fullmatch(_DURATION).all() else None


def as_dates(cells: pd.Series) -> pd.Series | None:
    if cells.empty or cells[:_PROBE].str.match(_DATE).mean() < 0.5:
        return None
    strays = cells[~cells.str.match(_DATE)]
    if len(strays):
        refuse_strays(cells, strays, "dates")
        return None
    try:
        return parse_dates(cells)
    except _NotDates:
        return None


class _NotDates(SimEvalsError):
    pass


def parse_dates(cells: pd.Series) -> pd.Series:
    """One spelling must fit the whole column. Where both day-first and month-first do, refuse."""
    if cells.str.match(r"\d{4}-").all():
        readings = [pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)]
    else:
        if cells.str.match(r"\d{4}").all():
            day_first_options = [False]
        elif cells.str.match(r"\d+\.").all():
            day_first_options = [True]
        else:
            day_first_options = [False, True]
        attempts = [_in_order(cells, day_first) for day_first in day_first_options]
        readings = [reading for reading in attempts if reading is not None]
    complete = [reading.dt.tz_localize(None) for reading in readings if reading.notna().all()]
    if not complete:
        raise _NotDates(f"Column {cells.name!r} is not all dates in one spelling. Write them as 2024-01-31.")
    if not complete[0].equals(complete[-1]):
        example = cells[complete[0] != complete[-1]].iloc[0]
        raise SimEvalsError(
            f"In column {cells.name!r}, {example!r} could be day-first or month-first. Write dates as 2024-01-31."
        )
    return complete[0]


def _in_order(cells: pd.Series, day_first: bool) -> pd.Series | None:
    dates = pd.to_datetime(cells, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
    # The parser swaps day and month when the preferred order is impossible, which rules that order out.
    leading = pd.to_numeric(cells.str.extract(r"^(\d{1,2})[-/.]\d")[0])
    swapped = leading.notna() & (leading != (dates.dt.day if day_first else dates.dt.month))
    return None if np.any(swapped) else dates
