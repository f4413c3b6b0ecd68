"""A run's folder: the names of its files, and whose result it holds."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from simevals.core.errors import SimEvalsError, blaming

FORMAT = 2
RESULTS = "results.json"
REPORT = "report.html"
REPORT_FILES = "report-files"
PER_CASE = ("predictions", "simulated", "cases", "shown", "audited")  # tables that hold data, kept as Parquet files
FILES = (*(f"{name}.parquet" for name in PER_CASE), RESULTS)


def claim_folder(folder: Path, identity: str) -> None:
    """Refuse a folder that cannot be written, or that holds files which this study did not make."""
    _check_writable(folder)
    if (folder / RESULTS).exists():
        if read_document(folder).get("identity") != identity:
            raise SimEvalsError(
                f"{folder} holds the result of a different study. Choose another `--out`, or delete it."
            )
        return
    taken = [name for name in PER_CASE if (folder / f"{name}.parquet").exists()]
    if taken and not unfinished_mark(folder, identity).exists():
        raise SimEvalsError(f"{folder} already has a file named {taken[0]}.parquet. Choose another `--out`.")


def unfinished_mark(folder: Path, identity: str) -> Path:
    """A file that is there during a write, and lets the same study replace an interrupted one."""
    return folder / f".{identity}"


def identity_in(folder: Path) -> str | None:
    """The identity of the study whose result the folder holds, if it holds one."""
    with suppress(SimEvalsError):
        return read_document(folder).get("identity")
    return None


def _check_writable(folder: Path) -> None:
    with blaming(f"Checking the folder {folder}", "Choose another `--out`."):
        whole = folder.absolute()
        nearest = next(path for path in (whole, *whole.parents) if path.exists())
        for name in whole.relative_to(nearest).parts:
            (nearest / name).exists()  # raises for a name that is too long, before the work and not after it
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise SimEvalsError(f"Cannot write to {folder}: {nearest} is not a writable folder. Choose another `--out`.")


def read_document(folder: Path) -> dict[str, Any]:
    if not os.path.isfile(folder / RESULTS):
        raise SimEvalsError(f"There is no {RESULTS} in {folder}. Give the folder that a run wrote.")
    with blaming(f"Reading {folder / RESULTS}", "It is not a whole SimEvals result; choose another folder."):
        document = json.loads((folder / RESULTS).read_text(encoding="utf-8"))
        if document["format"] not in range(1, FORMAT + 1):
            raise SimEvalsError(
                f"{folder} is in format {document['format']}, and this version reads up to {FORMAT}. Upgrade SimEvals."
            )
    return document
