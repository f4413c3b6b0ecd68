"""Splitting delimited text into cells, so that no row is lost."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import dropwhile, islice

import pandas as pd

from simevals.core.errors import SimEvalsError
from simevals.data.contents import Contents
from simevals.data.grids import NUMBER, SAMPLE_ROWS, as_grid, header_over_row_names, table_in, table_start
from simevals.data.limits import check_before_loading, check_filled, check_shape

_SEPARATORS = ["\t", ";", "|", ","]  # of two that fit equally well, the earlier is the less likely inside a cell
_SPACES = " "
_SAMPLE_CHARACTERS = 1_000_000
_CELLS_AT_ONCE = 500_000

csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))  # the default would refuse a long document


@dataclass(frozen=True)
class _Dialect:
    separator: str
    has_quotes: bool = True
    escape: str | None = None
    strict: bool = False

    def lines(self, text: bytes) -> Iterator[str]:
        lines = io.TextIOWrapper(io.BytesIO(text), encoding="utf-8")
        if self.separator == _SPACES:
            return (line.replace("\t", " ").strip() + "\n" for line in lines)
        return lines

    def rows(self, text: bytes) -> Iterator[tuple[int, list[str]]]:
        """Each row's cells, with the number of the line on which it ends."""
        reader = csv.reader(
            self.lines(text),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.has_quotes else csv.QUOTE_NONE,
            escapechar=self.escape,
            strict=self.strict,
            skipinitialspace=True,
        )
        return ((reader.line_num, row) for row in reader)


def read_delimited(contents: Contents, verbatim: Collection[str] = ()) -> pd.DataFrame:
    text = contents.text().encode()  # as bytes, it can be read many times without a copy
    if b'"' not in text:
        check_shape(text.count(b"\n") - 1, 0)
    dialect = _dialect(text, _separator(text, contents.suffix), contents.name)
    rows = ((line, row) for line, row in dialect.rows(text) if any(map(str.strip, row)))
    numbered_sample = list(islice(rows, SAMPLE_ROWS))
    sample = [row for _, row in numbered_sample]
    check_shape(0, max(map(_filled_width, sample), default=0))
    start = header_over_row_names(sample, is_quoted_as_in_r=bool(re.match(rb'".*"\r?\n"1"', text)))
    if start is None:
        start = table_start(sample, contents.name)
    else:
        sample[start].insert(0, "")
    width = len(sample[start])
    check_filled(text.count(b"\n") + text.count(b"\r"), width, values=len(text))

    blocks, count = [], 0
    block = numbered_sample[start:]
    while block:
        count += len(block)
        check_before_loading(count - 1, width)
        for line, row in block:
            if len(row) != width:
                _check_width(row, width, dialect, f"In {contents.name}, line {line:,}")
        blocks.append(as_grid([row for _, row in block], width))
        block = list(islice(rows, _CELLS_AT_ONCE // width))
    likely_mark = "," if dialect.separator == ";" else "."
    return table_in(pd.concat(blocks, ignore_index=True), likely_mark=likely_mark, verbatim=verbatim)


def _filled_width(row: list[str]) -> int:
    return max(position for position, cell in enumerate(row, 1) if cell.strip())


def _check_width(row: list[str], width: int, dialect: _Dialect, place: str) -> None:
    """A row may stop early, except between spaces, where nothing shows which cell is absent."""
    if _filled_width(row) > width or dialect.separator == _SPACES:
        raise SimEvalsError(
            f"{place} has {len(row):,} cells, and the table has {width:,} columns. "
            f"Mend the line, and put quotes around any cell that holds {dialect.separator!r}."
        )


def _separator(text: bytes, suffix: str) -> str:
    """The one that gives the most rows the same number of cells and then, the largest share of numbers."""
    sample = text[:_SAMPLE_CHARACTERS].decode(errors="ignore").encode()  # the cut may fall inside a character
    is_from_r = re.match(rb'"[^"]*" "', sample)
    candidates = _SEPARATORS if suffix in (".csv", ".tsv") and not is_from_r else [*_SEPARATORS, _SPACES]
    fits = {}
    for separator in candidates:
        rows = [row for _, row in islice(_Dialect(separator).rows(sample), SAMPLE_ROWS) if row]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths or widths.total() < len(rows) / 2:
            continue
        cells = [cell.strip() for row in rows for cell in row]
        numbers = sum(bool(re.fullmatch(NUMBER, cell)) for cell in cells)
        fits[separator] = (max(widths.values()), numbers / len(cells))
    return max(fits, key=fits.__getitem__, default="\t" if suffix == ".tsv" else ",")


def _dialect(text: bytes, separator: str, name: str) -> _Dialect:
    """What quotes mean in this file. A stray one must not swallow the lines after it."""
    standard = _Dialect(separator, strict=True)
    if b'"' not in text:
        return standard
    literal = _Dialect(separator, has_quotes=False)
    # R puts a backslash before a quote inside a cell.
    for dialect in [standard, replace(standard, escape="\\")] if b'\\"' in text else [standard]:
        with suppress(csv.Error):
            return literal if _joins_lines(text, dialect) and _lines_are_rows(text, literal) else dialect
    lenient = _Dialect(separator)
    loses_rows = _joins_lines(text, lenient)
    # Tab files are often written with no quoting at all.
    if (loses_rows or separator == "\t") and _lines_are_rows(text, literal):
        return literal
    if not loses_rows:
        return lenient
    raise SimEvalsError(
        f"In {name}, a quote in the row that starts on line {_first_broken_line(text, standard):,} is not closed at "
        'the end of a cell. Put quotes around the whole cell, and write a quote inside it twice ("").'
    )


def _joins_lines(text: bytes, dialect: _Dialect) -> bool:
    """The whole text is read, so that any error in it is raised."""
    last_lines = [line for line, _ in dialect.rows(text)]
    return last_lines[-1] > len(last_lines)


def _lines_are_rows(text: bytes, literal: _Dialect) -> bool:
    """Whether every line below the titles has the same number of separators, and too many to be chance."""
    widths = dropwhile(lambda width: width == 1, (len(row) for _, row in literal.rows(text) if row))
    width = next(widths, 1)
    return width >= (2 if literal.separator == "\t" else 3) and all(other == width for other in widths)


def _first_broken_line(text: bytes, dialect: _Dialect) -> int:
    last_good = 0
    with suppress(csv.Error):
        for line, _ in dialect.rows(text):
            last_good = line
    return last_good + 1
