"""How large a table may be."""

import pandas as pd

from simevals.data.columns import column_type
from simevals.errors import SimEvalsError

MAX_ROWS = 10_000_000
MAX_COLUMNS = 5_000
MAX_CATEGORIES = 100_000
MAX_BYTES = 2 * 2**30  # of text or of a workbook; Parquet has no such limit


def check_shape(rows: int, columns: int) -> None:
    for count, most, what in ((rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")):
        if count > most:
            raise SimEvalsError(f"The table has {count:,} {what}, and the limit is {most:,}. Give a part of it.")


def check_bytes(count: int) -> None:
    if count > MAX_BYTES:
        raise SimEvalsError(f"The file holds more than the limit of {MAX_BYTES / 2**30:g} GB. Save it as Parquet.")


def crowded_columns(frame: pd.DataFrame) -> list[str]:
    return [
        f"Column {name!r} has {count:,} categories, and the limit is {MAX_CATEGORIES:,}. "
        "Add it to `drop`, or make it the `group`."
        for name, values in frame.items()
        if column_type(values) == "category" and (count := values.nunique()) > MAX_CATEGORIES
    ]
