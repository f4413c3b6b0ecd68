"""How large a table may be."""

import pandas as pd

from simevals.core.errors import SimEvalsError
from simevals.data.columns import column_type

MAX_ROWS = 10_000_000
MAX_COLUMNS = 5_000
MAX_CATEGORIES = 100_000
MAX_CELLS = 500_000_000  # of a table that is not yet in memory
MAX_BYTES = 2 * 2**30  # Parquet and Feather have no such limit

# A small file can stand for a vast table. Past a size that is cheap anyway, it may grow only so many times over.
CHEAP_BYTES = 64 * 2**20
MAX_EXPANSION = 100
CHEAP_CELLS = 5_000_000
MAX_CELLS_PER_VALUE = 20


def check_shape(rows: int, columns: int) -> None:
    _check_count(rows, MAX_ROWS, "rows")
    _check_count(columns, MAX_COLUMNS, "columns")


def check_before_loading(rows: int, columns: int) -> None:
    check_shape(rows, columns)
    _check_count(rows * columns, MAX_CELLS, "cells")


def _check_count(count: int, most: int, what: str) -> None:
    if count > most:
        raise SimEvalsError(f"The table has {count:,} {what}, and the limit is {most:,}. Give a part of it.")


def check_filled(rows: int, columns: int, values: int) -> None:
    """For formats that spend no bytes on an empty cell."""
    if rows * columns > max(CHEAP_CELLS, MAX_CELLS_PER_VALUE * values):
        raise SimEvalsError(
            f"The table spans {rows:,} rows and {columns:,} columns, but nearly all its cells are empty. "
            "Delete any stray cells far from the data, or save it as Parquet."
        )


def check_bytes(count: int) -> None:
    if count > MAX_BYTES:
        raise SimEvalsError(f"The file holds more than the limit of {MAX_BYTES / 2**30:g} GB. Save it as Parquet.")


def most_unzipped(zipped_bytes: int) -> int:
    return min(MAX_BYTES, max(CHEAP_BYTES, MAX_EXPANSION * zipped_bytes))


def check_unzipped(count: int, zipped_bytes: int) -> None:
    check_bytes(count)
    if count > most_unzipped(zipped_bytes):
        raise SimEvalsError(
            f"The file unzips to more than {MAX_EXPANSION} times its size. If that is right, give it as a plain CSV."
        )


def crowded_columns(frame: pd.DataFrame) -> list[str]:
    counts = [(name, values.nunique()) for name, values in frame.items() if column_type(values) == "category"]
    return [
        f"Column {name!r} has {count:,} categories, and the limit is {MAX_CATEGORIES:,}. "
        "Add it to `drop`, or make it the `group`."
        for name, count in counts
        if count > MAX_CATEGORIES
    ]
