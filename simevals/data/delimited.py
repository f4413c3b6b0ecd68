"""Delimited text as people save it: finding the table in the file."""

import csv
import io
from collections import Counter
from itertools import islice
from pathlib import Path

import charset_normalizer
import clevercsv
import pandas as pd

from simevals.data.cells import typed_columns
from simevals.errors import SimEvalsError

_SAMPLE_LINES = 40


def read_delimited(path: Path) -> pd.DataFrame:
    decoded = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if decoded is None:
        raise SimEvalsError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8.")
    text = io.StringIO(str(decoded), newline=None)
    dialect = clevercsv.Sniffer().sniff("".join(islice(text, _SAMPLE_LINES)), delimiters=[",", ";", "\t", "|"])
    separator = (dialect and dialect.delimiter) or ","
    text.seek(0)
    rows = list(islice(csv.reader(text, delimiter=separator, skipinitialspace=True), _SAMPLE_LINES))
    if not any(any(row) for row in rows):
        raise SimEvalsError(f"{path} is empty. It needs a header and one row per case.")
    start = _header_row(rows)
    text.seek(0)
    cells = pd.read_csv(
        text, sep=separator, header=None, skiprows=start, dtype=str, na_filter=False, skipinitialspace=True
    )
    cells = cells.apply(lambda column: column.str.strip())
    filled = cells != ""
    cells = cells.loc[filled.any(axis=1), filled.any(axis=0)]
    header, body = cells.iloc[0], cells.iloc[1:]
    body = body[(body != header).any(axis=1)].reset_index(drop=True)  # joined files repeat their header
    names = [name or f"Unnamed: {position}" for position, name in header.items()]
    return typed_columns(body.set_axis(names, axis=1), decimal_comma_likely=separator == ";")


def _header_row(rows: list[list[str]]) -> int:
    """Titles and notes above a table fill fewer cells than its header does."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = Counter(count for count in filled if count).most_common(1)[0][0]
    # One cell may be empty: pandas and R leave the index unnamed.
    return next(index for index, count in enumerate(filled) if count >= max(usual - 1, min(usual, 2)))
