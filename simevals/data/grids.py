"""Finding the table, and its header, among the cells of a text file or a sheet."""

import re
from collections.abc import Collection, Iterable
from itertools import islice, zip_longest
from statistics import multimode

import pandas as pd

from simevals.core.errors import SimEvalsError
from simevals.core.spellings import plain
from simevals.data.cells import MISSING, typed_columns
from simevals.data.numerals import has_few_values

SAMPLE_ROWS = 200
NUMBER = r"[-+]?[\d.,]*\d([eE][-+]?\d+)?"
_SENTENCE = r"(?:\S+\s+){4}\S"
# UCI's Adult files have no header; these are the names in its description.
_ADULT = [
    "age", "workclass", "fnlwgt", "education", "education-num", "marital-status", "occupation", "relationship",
    "race", "sex", "capital-gain", "capital-loss", "hours-per-week", "native-country", "income",
]  # fmt: skip


def as_grid(rows: list[list[str]], width: int) -> pd.DataFrame:
    """Rows of text, padded or cut to one width, without the spaces around each cell."""
    columns = dict(enumerate(islice(zip_longest(*rows, fillvalue=""), width)))
    padding = [""] * len(rows)
    return pd.DataFrame(
        {index: pd.Series(columns.get(index, padding), dtype=str).str.strip() for index in range(width)}
    )


def table_start(rows: list[list[str]], name: str) -> int:
    """The first of these rows that is not a title or a note. Those fill fewer cells than a header does."""
    if not rows:
        raise SimEvalsError(f"{name} is empty. It needs a header and one row per case.")
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual_filled, width = _commonest(filled), _commonest(map(len, rows))
    # One cell may be empty: pandas and R leave the index unnamed.
    enough = max(usual_filled - 1, min(usual_filled, 2))
    start = next(index for index, count in enumerate(filled) if count >= enough)
    # A title may have separators in it.
    while start + 1 < len(rows) and len(rows[start]) < width and _has_words_over_numbers(rows[start + 1 :], width):
        start += 1
    while start and len(rows[start - 1]) >= width and _starts_table_despite_gaps(rows[start - 1 :], width):
        start -= 1
    return start


def _commonest(counts: Iterable[int]) -> int:
    return max(multimode(counts))


def _starts_table_despite_gaps(rows: list[list[str]], width: int) -> bool:
    """Whether the first row, though much of it is empty, is data or the header. Above a header it is a title."""
    if _has_words_over_numbers(rows[1:], width):
        return False
    grid = as_grid(rows, width)
    first = grid.iloc[0]
    numeric = _numeric_columns(grid.iloc[1:])
    names_the_numbers = numeric.sum() > 1 and (first[numeric] != "").all()
    if names_the_numbers or _is_data(grid):
        return True
    return (first != "").sum() > 1 and _is_data(grid.iloc[1:])


def header_over_row_names(rows: list[list[str]], *, is_quoted_as_in_r: bool) -> int | None:
    """R's `write.table` starts each row with its name, and gives the header no cell for that."""
    width = len(rows[-1]) if rows else 0
    if width < 3:
        return None
    start = next(index for index, row in enumerate(rows) if len(row) >= width - 1)
    header, body = rows[start], rows[start + 1 :]
    if len(header) != width - 1 or any(len(row) != width for row in body):
        return None
    grid = as_grid(body, width)
    if not grid[0].is_unique or grid[0].str.fullmatch(r"-?\d*[.,]\d+").mean() > 0.5:
        return None
    # R writes NA for a gap. An empty last cell more likely follows a separator that ends the row.
    if (grid[width - 1] == "").mean() > (0.5 if is_quoted_as_in_r else 0):
        return None
    # The short row may instead be a title above the real header, or a row of data.
    if _has_words_over_numbers(body, width) or any(re.fullmatch(NUMBER, cell) for cell in header):
        return None
    return start if _numeric_columns(grid).any() or _is_data(grid) else None


def _has_words_over_numbers(rows: list[list[str]], width: int) -> bool:
    grid = as_grid(rows, width)
    return _has_words(grid.iloc[0][_numeric_columns(grid.iloc[1:])])


def _numeric_columns(rows: pd.DataFrame) -> pd.Series:
    def is_numeric(cells: pd.Series) -> bool:
        present = cells[~cells.str.lower().isin(MISSING)]
        return present.str.fullmatch(NUMBER).sum() > len(present) / 2

    return pd.Series([is_numeric(cells) for _, cells in rows.items()], rows.columns, dtype=bool)


def _has_words(cells: pd.Series) -> bool:
    return not (cells.str.fullmatch(NUMBER) | cells.str.lower().isin(MISSING)).all()


def _is_data(grid: pd.DataFrame) -> bool:
    """Whether the first row is like those below it, and so is no header."""
    first, rest = grid.iloc[0], grid.iloc[1:1000]
    counting = [str(number) for number in range(len(first))]  # as pandas names an array's columns
    if rest.empty or first.tolist() in (counting, ["", *counting[:-1]]):
        return False
    # Most headers show themselves at once, which spares a wide table the look at every column.
    if any(_has_words(first[[name]]) and rest[name].str.fullmatch(NUMBER).all() for name in grid.columns[:20]):
        return False
    numeric = _numeric_columns(rest)
    if _has_words(first[numeric]):
        return False
    numbers = first[numeric & first.str.fullmatch(NUMBER)]
    words = first[~numeric & (first != "")]
    others = rest[(rest != first).any(axis=1)]  # joined files repeat their header
    recurs = (others == first).any()[words.index]
    is_value = recurs | words.str.contains(_SENTENCE)
    if numbers.empty:
        return bool(recurs.any() and is_value.mean() > 0.5)
    for name in words.index[words.str.contains(r"\d")]:  # an id or a date above others
        is_value[name] |= rest[name].str.contains(r"\d").all()
    if words.empty or is_value.mean() >= 0.5:
        return True
    heads_categories = any(has_few_values(rest[name]) for name in words.index[~is_value])
    return not (heads_categories or _could_be_names(numbers))


def _could_be_names(numbers: pd.Series) -> bool:
    """Numbers that name columns, such as years or wavelengths, run in order."""
    values = pd.to_numeric(numbers.str.replace(",", "."), errors="coerce")
    in_order = values.is_unique and (values.is_monotonic_increasing or values.is_monotonic_decreasing)
    return in_order and (len(values) > 4 or numbers.str.isdigit().all())


def table_in(
    grid: pd.DataFrame, *, likely_mark: str = ".", has_points: bool = False, verbatim: Collection[str] = ()
) -> pd.DataFrame:
    """The grid starts with the table's first row. `verbatim` names columns that stay as they are written, and the
    other keywords are those of `typed_columns`.
    """
    grid = grid.loc[:, (grid != "").any(axis=0)]
    first = grid.iloc[0]
    is_verbatim = first.map(plain).isin(list(map(plain, verbatim))).to_numpy()
    header_rows = _qualtrics_header_rows(grid) or (0 if not is_verbatim.any() and _is_data(grid) else 1)
    body = grid.iloc[header_rows:]
    if header_rows:
        names = [name or f"Unnamed: {position}" for position, name in first.items()]
        if len(names) > 1:
            body = body[(body != first).any(axis=1)]  # joined files repeat their header
    elif len(first) == len(_ADULT) and first.iloc[-1].rstrip(".") in ("<=50K", ">50K"):
        names = _ADULT
    else:
        names = [f"column {number}" for number in range(1, len(first) + 1)]
    body = body.reset_index(drop=True).set_axis(names, axis=1)
    table = body.iloc[:, :0]
    if not is_verbatim.all():
        to_type = body.loc[:, ~is_verbatim] if is_verbatim.any() else body
        table = typed_columns(to_type, likely_mark=likely_mark, has_points=has_points)
    for position in is_verbatim.nonzero()[0]:
        cells = body.iloc[:, position]
        table.insert(position, names[position], cells.mask(cells == ""), allow_duplicates=True)
    _refuse_totals(body)
    return table


def _refuse_totals(body: pd.DataFrame) -> None:
    """A last row that alone says "Total", and has only numbers and gaps beside that, is no case."""
    if len(body) < 3 or body.shape[1] < 2:
        return
    first_column, last_row = body.iloc[:, 0], body.iloc[-1]
    says_total = re.fullmatch(r"(?i)(grand )?(totals?|sum):?", last_row.iloc[0])
    if says_total and (first_column == last_row.iloc[0]).sum() == 1 and not _has_words(last_row.iloc[1:]):
        raise SimEvalsError(f"The last row, {last_row.iloc[0]!r}, sums the others. Delete it.")


def _qualtrics_header_rows(grid: pd.DataFrame) -> int:
    """Under the names come the questions' texts and, except in a workbook, their import ids."""
    for index in range(1, min(len(grid), 3)):
        if grid.iloc[index].str.match(r"""\{["']ImportId["']""").mean() > 0.5:
            return index + 1
    labels = set(zip(grid.iloc[0], grid.iloc[1], strict=True)) if len(grid) > 1 else set()
    return 2 if labels & {("StartDate", "Start Date"), ("ResponseId", "Response ID")} else 0
