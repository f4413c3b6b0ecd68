"""Excel and OpenDocument workbooks."""

import io
import re
from collections.abc import Iterator
from zipfile import ZipFile, is_zipfile

import pandas as pd
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum

from simevals.core.errors import SimEvalsError, listing, suggestion
from simevals.data.contents import Contents
from simevals.data.grids import SAMPLE_ROWS, as_grid, table_in, table_start
from simevals.data.limits import check_before_loading, check_filled, check_unzipped

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]+)(\d+)["'][^<>]*(?<!/)>""")
_BYTES_AT_ONCE = 2**24


def read_workbook(contents: Contents) -> pd.DataFrame:
    if is_zipfile(io.BytesIO(contents.data)):
        _check_cost(contents.data)
    sheet = _chosen_sheet(CalamineWorkbook.from_filelike(io.BytesIO(contents.data)), contents)
    check_before_loading(sheet.height - 1, sheet.width)
    rows = list(_filled_rows(sheet))
    start = table_start(rows[:SAMPLE_ROWS], contents.name)
    return table_in(as_grid(rows[start:], len(rows[start])), has_points=True)


def _filled_rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    if sheet.start is None:
        return
    for values in sheet.iter_rows():
        if values.count("") == len(values):
            continue
        row = [_as_text(value) for value in values]
        if any(row):
            yield row


def _as_text(value: object) -> str:
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e18
    return f"{value:.0f}" if is_whole else str(value).strip()


def _chosen_sheet(workbook: CalamineWorkbook, contents: Contents) -> CalamineSheet:
    titles = [about.name for about in workbook.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
    if contents.sheet is not None:
        if contents.sheet not in titles:
            raise SimEvalsError(
                f"{contents.name} has no sheet {contents.sheet!r}. {suggestion(contents.sheet, titles)}"
            )
        titles = [contents.sheet]
    sheets = {title: workbook.get_sheet_by_name(title, load_merged_cells=False) for title in titles}
    sizes = {title: sheet.height * sheet.width for title, sheet in sheets.items()}
    # A cover or a sheet of notes is far smaller than the data.
    largest = max(sizes.values())
    tables = [title for title, size in sizes.items() if size >= largest / 5]
    if len(tables) > 1 and largest:
        raise SimEvalsError(
            f"{contents.name} has tables on {listing(tables)}. Name one, as in '{contents.name}#{tables[0]}'."
        )
    return sheets[tables[0]]


def _check_cost(workbook: bytes) -> None:
    """Calamine sets memory aside for the whole rectangle around a sheet's values, so that is measured first."""
    with ZipFile(io.BytesIO(workbook)) as archive:
        check_unzipped(sum(member.file_size for member in archive.infolist()), len(workbook))
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                check_filled(*_extent(archive, name))


def _extent(archive: ZipFile, sheet: str) -> tuple[int, int, int]:
    """The last row, the last column and the number of values."""
    last_row = last_column = values = 0
    unfinished = b""
    with archive.open(sheet) as file:
        while block := file.read(_BYTES_AT_ONCE):
            xml, bracket, unfinished = (unfinished + block).rpartition(b">")
            cells = _FILLED_CELL.findall(xml + bracket)
            values += len(cells)
            last_row = max([last_row, *map(int, {row for _, row in cells})])
            last_column = max([last_column, *map(_column_number, {letters for letters, _ in cells})])
    return last_row, last_column, values


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
