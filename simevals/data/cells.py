"""Turning columns of text into numbers and dates, without guessing where the text is ambiguous."""

import numpy as np
import pandas as pd

from simevals.data.columns import plain
from simevals.errors import Problems, SimEvalsError, listing

_MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", ".", "\\n"]
_DECORATION = "[$€£¥%\\s\u00a0\u202f'\u2019]"
_DATE = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d{1,2}, \d{4}"
_PROBE = 200


def _number_pattern(decimal: str, thousands: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}(\{thousands}\d{{3}})+)"
    return rf"(?i)[-+]?(({whole}(\{decimal}\d*)?|\{decimal}\d+)(e[-+]?\d+)?|inf)"


_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


class _Numbers:
    """A column's cells, and which of them each decimal mark can read."""

    def __init__(self, cells: pd.Series) -> None:
        self.text = cells
        self.readable = {".": cells.str.fullmatch(_PATTERNS["."])}
        if not self.readable["."].all():
            self.text = cells.str.replace(_DECORATION, "", regex=True).str.replace("\u2212", "-")
            self.text = self.text.str.replace(r"^\((.*)\)$", r"-\1", regex=True)
            self.readable["."] = self.text.str.fullmatch(_PATTERNS["."])
        self.readable[","] = self.text.str.fullmatch(_PATTERNS[","])
        self.marks = [mark for mark, readable in self.readable.items() if readable.all()]
        self.strays = cells[~max(self.readable.values(), key=pd.Series.sum)]

    def read(self, decimal: str) -> pd.Series:
        text = self.text.str.replace("," if decimal == "." else ".", "").str.replace(",", ".")
        kind = "int64" if text.str.fullmatch(r"-?\d{1,18}").all() else "float64"
        return text.astype(f"{kind}[pyarrow]").astype(kind)


def typed_columns(table: pd.DataFrame, *, decimal_comma_likely: bool) -> pd.DataFrame:
    present = [cells[~cells.str.lower().isin(_MISSING)] for _, cells in table.items()]
    # A first look at a few cells spares text columns the full pass.
    numbers = [
        _Numbers(cells) if len(_Numbers(cells[:_PROBE]).strays) < max(len(cells[:_PROBE]) / 2, 1) else None
        for cells in present
    ]
    proven = {own.marks[0] for own in numbers if own and len(own.marks) == 1}
    file_mark = proven.pop() if len(proven) == 1 else None if decimal_comma_likely or proven else "."
    problems, typed = Problems(), []
    for (_, cells), filled, own in zip(table.items(), present, numbers, strict=True):
        with problems.collecting():
            values = _as_numbers(own, file_mark) if own else None
            for reading in (_as_dates, _as_booleans):
                values = reading(filled) if values is None else values
            typed.append(_one_spelling(cells) if values is None else values.reindex(cells.index))
    problems.raise_any()
    return pd.concat(typed, axis=1)


def _as_numbers(numbers: _Numbers, file_mark: str | None) -> pd.Series | None:
    if not numbers.marks:
        _refuse_strays(numbers.text, numbers.strays, "numbers")
        return None
    marked = numbers.text[numbers.text.str.contains("[.,]")]
    if len(numbers.marks) == 1 or marked.empty:
        return numbers.read(numbers.marks[0])
    if file_mark is None:
        raise SimEvalsError(
            f"In column {marked.name!r}, {marked.iloc[0]!r} could have a decimal mark or a thousands separator. "
            "Save the file without thousands separators, with commas between its columns."
        )
    return numbers.read(file_mark)


def _as_booleans(cells: pd.Series) -> pd.Series | None:
    words = cells.str.lower()
    return words == "true" if words.isin(["true", "false"]).all() else None


def _refuse_strays(cells: pd.Series, strays: pd.Series, kind: str) -> None:
    """A few odd cells must not quietly turn a column of measurements into categories."""
    if len(strays) < 0.05 * len(cells) and cells.nunique() > 20:
        raise SimEvalsError(
            f"Column {cells.name!r} holds {kind}, but also {listing(strays.unique(), 3)} "
            f"(first in data row {strays.index[0] + 1}). Correct or empty those cells."
        )


def _one_spelling(cells: pd.Series) -> pd.Series:
    """Categories that differ only in case or a full stop take their commonest spelling. Ids and free text stay."""
    spellings = cells.value_counts().index
    if len(spellings) <= len(cells) / 2:
        usual = {plain(text).removesuffix("."): text for text in reversed(spellings)}
        cells = cells.map({text: usual[plain(text).removesuffix(".")] for text in spellings})
    return cells.mask(cells.isin(["", "?"]))


def dates_from_text(values: pd.Series) -> pd.Series:
    """For formats that have numbers but no dates."""
    is_text = pd.api.types.infer_dtype(values) == "string"
    dates = _as_dates(values.dropna()) if is_text else None
    return values if dates is None else dates.reindex(values.index)


def _as_dates(cells: pd.Series) -> pd.Series | None:
    if cells.empty or cells[:_PROBE].str.match(f"({_DATE})").mean() < 0.5:
        return None
    if len(strays := cells[~cells.str.match(f"({_DATE})")]):
        _refuse_strays(cells, strays, "dates")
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
        year_first = cells.str.match(r"\d{4}").all()
        orders = [False] if year_first else [True] if cells.str.match(r"\d+\.").all() else [False, True]
        readings = [reading for day_first in orders if (reading := _in_order(cells, day_first)) is not None]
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
