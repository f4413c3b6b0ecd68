"""A file's bytes, unzipped, and its text."""

import bz2
import codecs
import gzip
import lzma
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any
from zipfile import ZipFile

from simevals.core.errors import SimEvalsError, listing, suggestion
from simevals.data.limits import check_bytes, check_unzipped, most_unzipped

_OPENERS: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
ZIPPED_SUFFIXES = (*_OPENERS, ".zip")


@dataclass(frozen=True)
class Contents:
    name: str  # for messages
    suffix: str  # once unzipped
    data: bytes
    sheet: str | None = None

    def text(self) -> str:
        """UTF-8, unless a byte-order mark says UTF-16. Other encodings cannot be told apart, so none is tried."""
        encoding = "utf-16" if self.data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
        fix = 'Save it as UTF-8, which Excel calls "CSV UTF-8".'
        try:
            text = self.data.decode(encoding)
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise SimEvalsError(f"Line {line:,} of {self.name} is not UTF-8 text. {fix}") from error
        if "\0" in text:
            raise SimEvalsError(f"{self.name} holds NUL characters, so it is not plain text. {fix}")
        return text


def suffix_of(name: str | PurePath) -> str:
    return PurePath(name).suffix.lower()


def read_contents(path: Path, part: str | None, table_suffixes: Collection[str]) -> Contents:
    """`part` names a file in an archive, or a sheet in a workbook."""
    size = path.stat().st_size
    suffix = suffix_of(path)
    check_bytes(size)
    if suffix == ".zip":
        return _from_archive(path, part, table_suffixes)
    if suffix not in _OPENERS:
        return Contents(str(path), suffix, path.read_bytes(), part)
    with _OPENERS[suffix](path) as file:
        data = file.read(most_unzipped(size) + 1)
    check_unzipped(len(data), size)
    return Contents(str(path), suffix_of(path.stem), data, part)


def _from_archive(path: Path, part: str | None, table_suffixes: Collection[str]) -> Contents:
    with ZipFile(path) as archive:
        visible = [name for name in archive.namelist() if not PurePath(name).name.startswith(".")]
        tables = [name for name in visible if suffix_of(name) in table_suffixes]
        member, sheet = _chosen_member(path, tables, part)
        size = archive.getinfo(member).file_size
        check_unzipped(size, path.stat().st_size)
        with archive.open(member) as file:
            return Contents(f"{path}#{member}", suffix_of(member), file.read(size), sheet)


def _chosen_member(path: Path, tables: list[str], part: str | None) -> tuple[str, str | None]:
    if part is not None:
        member, _, sheet = (part, "", "") if part in tables else part.partition("#")
        if member not in tables:
            raise SimEvalsError(f"{path} holds no table {member!r}. {suggestion(member, tables)}")
        return member, sheet or None
    tables = [name for name in tables if PurePath(name).stem.lower() not in ("readme", "license", "licence")]
    if not tables:
        raise SimEvalsError(f"{path} holds no table. Zip one, such as a .csv file.")
    if len(tables) > 1:
        raise SimEvalsError(f"{path} holds {listing(tables)}. Name one, as in '{path}#{tables[0]}'.")
    return tables[0], None
