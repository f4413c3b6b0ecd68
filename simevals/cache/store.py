"""The cache folder. Nothing heavy is imported here, so that `simevals cache` answers at once."""

import os
import shutil
import uuid
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path

_PARTS = ("models", "explanations", "predictions", "responses", "results", "embeddings", "calls")


def cache_folder() -> Path:
    return user_cache_path("simevals")


def sizes() -> dict[str, int]:
    return {part: sum(path.stat().st_size for path in (cache_folder() / part).glob("*")) for part in _PARTS}


def clear() -> None:
    for part in _PARTS:
        shutil.rmtree(cache_folder() / part, ignore_errors=True)


def write_atomically(path: Path, write: Callable[[Path], object]) -> None:
    draft = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        write(draft)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
