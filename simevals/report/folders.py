"""Folders of files that can be made again."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from simevals.errors import SimEvalsError, blaming

_MARK = ".simevals"


@contextmanager
def own_folder(folder: Path) -> Iterator[Path]:
    """Files are replaced only in a folder that was made here."""
    with blaming(f"Writing to {folder}", "Check that there is room, or choose another folder."):
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / _MARK).exists() and any(folder.iterdir()):
            raise SimEvalsError(f"{folder} holds files that SimEvals did not make. Choose a new or empty folder.")
        (folder / _MARK).touch()
        yield folder
