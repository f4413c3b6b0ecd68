"""Folders of files that can be made again."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from simevals.errors import SimEvalsError, blaming

_MARK = ".simevals"


@contextmanager
def own_folder(folder: Path, kind: str = "") -> Iterator[Path]:
    """Files are replaced only in a folder that was made here, for the same `kind` of thing."""
    with blaming(f"Writing to {folder}", "Check that there is room, or choose another folder."):
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / _MARK).exists() and any(folder.iterdir()):
            raise SimEvalsError(f"{folder} holds files that SimEvals did not make. Choose a new or empty folder.")
        if (folder / _MARK).exists() and (folder / _MARK).read_text(encoding="utf-8") != kind:
            raise SimEvalsError(f"{folder} holds other results. Choose a new or empty folder.")
        (folder / _MARK).write_text(kind, encoding="utf-8")
        yield folder
