"""Folders of files that can be made again, without replacing another run's files or the user's."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from simevals.core.errors import SimEvalsError, blaming
from simevals.results.folder import identity_in

_MARK = ".simevals"  # says whose files the folder holds
_LIST = ".simevals-files"  # the digest of each file as it was written
_KNOWN_BY_TABLES = ("plan ", "comparison ")  # owners that write each table as both CSV and LaTeX


@contextmanager
def own_folder(folder: Path, owner: str) -> Iterator[Path]:
    """A folder that is new, empty, or was made here for the same `owner`."""
    with blaming(f"Writing to {folder}", "Check that there is room, or choose another folder."):
        folder.mkdir(parents=True, exist_ok=True)
        mark = folder / _MARK
        if not mark.exists() and any(folder.iterdir()):
            raise SimEvalsError(f"{folder} holds files that this command did not make. Choose a new or empty folder.")
        marked = mark.read_text(encoding="utf-8") if mark.exists() else owner
        # A mark may name no owner. The folder's name and the run that it lies in may then say whose it is.
        if marked == owner or (not marked and owner == f"{folder.name} {identity_in(folder.parent)}"):
            mark.write_text(owner, encoding="utf-8")
            yield folder
        elif not marked and owner.startswith(_KNOWN_BY_TABLES):
            yield folder  # `replacing_files` compares the tables
            mark.write_text(owner, encoding="utf-8")
        else:
            raise _holds_other_results(folder)


def _holds_other_results(folder: Path) -> SimEvalsError:
    return SimEvalsError(f"{folder} holds other results. Choose a new or empty folder.")


def _check_unnamed_owner(folder: Path, new: dict[str, str]) -> None:
    """Where the mark names no owner, the folder is the same study's only if its tables come out again as they are."""
    mark = folder / _MARK
    if not mark.exists() or mark.read_text(encoding="utf-8"):
        return
    tables = {path.name: _digest(path) for path in folder.glob("*.csv") if path.with_suffix(".tex").exists()}
    if not tables or not tables.items() <= new.items():
        raise _holds_other_results(folder)


def _written_files(folder: Path) -> dict[str, str]:
    """The names and digests of the files last written here."""
    if (folder / _LIST).exists():
        return json.loads((folder / _LIST).read_text(encoding="utf-8"))
    return {}


@contextmanager
def replacing_files(folder: Path) -> Iterator[Path]:
    """Gives a draft folder, whose files then replace all those written before. What the user added or edited stays."""
    with TemporaryDirectory(prefix=".draft-", dir=folder) as draft:
        yield Path(draft)
        earlier = _written_files(folder)
        new = {path.name: _digest(path) for path in sorted(Path(draft).iterdir())}
        _check_unnamed_owner(folder, new)
        present = {name: _digest(folder / name) for name in [*new, *earlier] if _holds(folder, name)}
        # Without a list, only the folder's mark can say whose its files are.
        for name, digest in present.items():
            if earlier and name in new and digest not in (earlier.get(name), new[name]):
                raise SimEvalsError(
                    f"{folder / name} was added or edited by someone else, so nothing there was replaced. "
                    "Move it away, or choose another folder."
                )
        for name in new:
            os.replace(Path(draft, name), folder / name)
        for name in present.keys() - new.keys():
            if present[name] == earlier[name]:
                (folder / name).unlink()
        (folder / _LIST).write_text(json.dumps(new, indent=1), encoding="utf-8")


def _holds(folder: Path, name: str) -> bool:
    """The list may have come with someone else's folder, so a name in it must not lead elsewhere."""
    return Path(name).name == name and (folder / name).is_file()


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
