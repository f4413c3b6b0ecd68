"""Digests of files."""

import hashlib
from os import PathLike


def file_digest(path: str | PathLike[str]) -> str | None:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
