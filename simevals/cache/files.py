"""Which files a piece of work reads, so that editing one never serves a stale result."""

import hashlib
import os
import site
import sys
import sysconfig
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from simevals.cache import store

_watched = threading.local()


@cache
def _library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return tuple(os.path.join(folder, "") for folder in folders)


def is_library(path: str) -> bool:
    """Installed code is known by its version, not by its text."""
    return path.startswith(_library_folders())


def file_digest(path: str) -> str | None:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


@cache
def _listen() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (opened := getattr(_watched, "opened", None)) is not None:
            path, _, flags = arguments
            if not isinstance(path, int):
                opened.append((os.fsdecode(path), bool(flags & (os.O_WRONLY | os.O_RDWR))))

    sys.addaudithook(hook)


@contextmanager
def files_read(named: Iterable[str]) -> Iterator[dict[str, str | None]]:
    """On leaving, holds the digest of each file that this thread read or that the code `named`, but did not write."""
    _listen()
    digests: dict[str, str | None] = {}
    opened = _watched.opened = [(path, False) for path in named]
    try:
        yield digests
    finally:
        _watched.opened = None
    written = {os.path.abspath(path) for path, writes in opened if writes}
    ignored = ("/proc/", "/sys/", "/dev/", str(store.cache_folder()))
    for path in {path for path, _ in opened}:
        whole = os.path.abspath(path)
        if whole in written or is_library(whole) or whole.startswith(ignored):
            continue
        if Path(path).parent.name != "__pycache__":
            digests[path] = file_digest(path)
        elif path.endswith(".pyc") and path.count(".", path.rfind(os.sep)) == 2:
            digests[source_from_cache(path)] = file_digest(source_from_cache(path))
