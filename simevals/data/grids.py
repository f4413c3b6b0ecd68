"""Delimited text and spreadsheets as people save them: finding the table among the cells."""

import csv
import io
from collections import Counter
from itertools import islice

import charset_normalizer
import clevercsv
import pandas as pd

from simevals.data.cells import typed_columns
from simevals.data.limits import check_shape
from simevals.errors import SimEvalsError, listing, suggestion

_SAMPLE_LINES = 40
_SAMPLE_CHARACTERS = 50_000
_NUMBER = r"[-+]?[\d.,]*\d([eE][-+]?\d+)?"
# UCI's Adult files have no header; these are the names in its description.
_ADULT = [
    "age", "workclass", "fnlwgt", "education", "education-num", "marital-status", "occupation", "relationship",
    "race", "sex", "capital-gain", "capital-loss", "hours-per-week", "native-country", "income",
]  # fmt: skip


def read_delimited(content: bytes, name: str) -> pd.DataFrame:
    decoded = charset_normalizer.from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if decoded is None:
        raise SimEvalsError(f"{name} is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8.")
    text = io.TextIOWrapper(io.BytesIO(decoded.output("utf_8")), encoding="utf-8")
    sample = "".join(islice(text, _SAMPLE_LINES))[:_SAMPLE_CHARACTERS]
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=[",", ";", "\t", "|"])
    separator = (dialect and dialect.delimiter) or ","
    text.seek(0)
    start = _first_row(list(islice(csv.reader(text, delimiter=separator, skipinitialspace=True), _SAMPLE_LINES)), name)
    text.seek(0)
    cells = pd.read_csv(
        text, sep=separator, header=None, skiprows=start, dtype=str, na_filter=False, skipinitialspace=True
    )
    return _table(cells, decimal_comma_likely=separator == ";")


def read_workbook(content: bytes, name: str, sheet: str | None) -> pd.DataFrame:
    sheets = pd.read_excel(io.BytesIO(content), None, header=None, dtype=str, na_filter=False, engine="calamine")
    if sheet is None:
        # A cover or a sheet of notes is far smaller than the data.
        largest = max(cells.size for cells in sheets.values())
        sheet, *others = [title for title, cells in sheets.items() if cells.size >= largest / 5]
        if others and largest:
            raise SimEvalsError(f"{name} has tables on {listing([sheet, *others])}. Name one, as in '{name}#{sheet}'.")
    if sheet not in sheets:
        raise SimEvalsError(f"{name} has no sheet {sheet!r}. {suggestion(sheet, sheets)}")
    cells = sheets[sheet]
    return _table(cells[_first_row(cells[:_SAMPLE_LINES].to_numpy().tolist(), name) :], decimal_comma_likely=False)


def _first_row(rows: list[list[str]], name: str) -> int:
    """Titles and notes above a table fill fewer cells than its header does."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise SimEvalsError(f"{name} is empty. It needs a header and one row per case.")
    check_shape(0, max(filled))
    usual = Counter(count for count in filled if count).most_common(1)[0][0]
    # One cell may be empty: pandas and R leave the index unnamed.
    return next(index for index, count in enumerate(filled) if count >= max(usual - 1, min(usual, 2)))


def _table(cells: pd.DataFrame, *, decimal_comma_likely: bool) -> pd.DataFrame:
    cells = cells.apply(lambda column: column.str.strip())
    filled = cells != ""
    cells = cells.loc[filled.any(axis=1), filled.any(axis=0)]
    first, rest = cells.iloc[0], cells.iloc[1:]
    if len(rest) and _is_data(first, rest[:1000]):
        is_adult = len(first) == len(_ADULT) and first.iloc[-1].rstrip(".") in ("<=50K", ">50K")
        names, body = _ADULT if is_adult else [f"column {number}" for number in range(1, len(first) + 1)], cells
    else:
        names = [name or f"Unnamed: {position}" for position, name in first.items()]
        body = rest[(rest != first).any(axis=1)]  # joined files repeat their header
    return typed_columns(body.reset_index(drop=True).set_axis(names, axis=1), decimal_comma_likely=decimal_comma_likely)


def _is_data(first: pd.Series, rest: pd.DataFrame) -> bool:
    """A first row with a number wherever the others have one, and mostly with words that recur below it."""
    numeric = rest.apply(lambda column: column.str.fullmatch(_NUMBER).mean() > 0.5)
    counting = [str(number) for number in range(len(first))]  # as pandas names an array's columns
    if not numeric.any() or first.tolist() in (counting, ["", *counting[:-1]]):
        return False
    recurs = (rest == first).any()[~numeric]
    return bool(first[numeric].str.fullmatch(_NUMBER).all()) and (recurs.empty or recurs.mean() >= 0.5)
