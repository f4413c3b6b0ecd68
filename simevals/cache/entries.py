"""Cache entries. One that is damaged or cannot be written only costs the work again."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from simevals.cache import store


@dataclass(frozen=True)
class Entry:
    arrays: Mapping[str, np.ndarray]
    facts: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Cache:
    enabled: bool = True

    def get(self, part: str, key: str | None) -> Entry | None:
        if not (self.enabled and key):
            return None
        # The archive's checksums catch damage, which shows as any of several errors.
        with suppress(Exception), _path(part, key).open("rb") as file, np.load(file) as archive:
            arrays = dict(archive)
            facts = json.loads(arrays.pop("about").tobytes())
            return Entry(arrays, facts)
        return None

    def put(self, part: str, key: str | None, entry: Entry | None) -> None:
        if not (self.enabled and key and entry):
            return
        about = as_array(json.dumps(entry.facts).encode())
        arrays: dict[str, Any] = {"about": about, **entry.arrays}
        with suppress(OSError):
            store.cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            _path(part, key).parent.mkdir(exist_ok=True)
            store.write_atomically(_path(part, key), lambda path: np.savez(path, allow_pickle=False, **arrays))


def as_array(content: bytes) -> np.ndarray:
    return np.frombuffer(content, dtype=np.uint8)


def _path(part: str, key: str) -> Path:
    return store.cache_folder() / part / f"{key}.npz"
