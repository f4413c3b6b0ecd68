"""Digests of data, models and code. What would give another result must get another digest.

The user's own code counts by its text and by everything that it refers to; a library's, by its version.
"""

import dis
import hashlib
import inspect
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from simevals.cache.files import file_digest, is_library

LIBRARIES = (
    "simevals",
    "numpy",
    "scipy",
    "pandas",
    "scikit-learn",
    "lightgbm",
    "torch",
    "numba",
    "shap",
    "lime",
    "optuna",
)
_OWN_PACKAGES = ("simevals", "simevals_tasks", "simevals_explainers", "simevals_agents")


@cache
def installation() -> str:
    """Our own source counts by its text, since a checkout changes without its version changing."""
    specs = [spec for name in _OWN_PACKAGES if (spec := find_spec(name)) and spec.origin]
    sources = sorted(path for spec in specs for path in Path(str(spec.origin)).parent.rglob("*.py"))
    content = b"".join(path.read_bytes() for path in sources) + repr([*map(version, LIBRARIES)]).encode()
    return hashlib.sha256(content).hexdigest()


class Keys:
    """Remembers the digests of large objects, so use one only while they stay unchanged."""

    def __init__(self) -> None:
        self.named_files: set[str] = set()
        self.met_users_code = False
        self._known: dict[int, tuple[Any, bytes]] = {}

    def of(self, *values: Any) -> str | None:
        """None for something that cannot be taken apart, such as an open connection."""
        try:
            return self._digest(values).hex()[:32]
        except Exception:
            self._known.clear()
            return None

    def _digest(self, value: Any) -> bytes:
        if value is None or isinstance(value, str | bytes | int | float | complex | np.generic | os.PathLike):
            if isinstance(value, str | os.PathLike) and len(str(value)) < 1000 and os.path.isfile(value):
                self.named_files.add(str(value))
            return hashlib.sha256(repr(value).encode(errors="surrogatepass")).digest()
        if id(value) not in self._known:
            self._known[id(value)] = value, b"in progress"  # what a cycle sees
            whole = hashlib.sha256(type(value).__name__.encode())
            for part in self._parts(value):
                whole.update(part if isinstance(part, memoryview) else self._digest(part))
            self._known[id(value)] = value, whole.digest()
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> Iterator[Any]:
        if isinstance(value, ModuleType | type | CodeType) or inspect.isfunction(value):
            module = value if isinstance(value, ModuleType) else sys.modules.get(getattr(value, "__module__", ""))
            self.met_users_code |= _is_users(module)
            yield from _code_parts(value)
        elif str(getattr(getattr(type(value), "content", None), "__module__", "")).partition(".")[0] in _OWN_PACKAGES:
            yield from (type(value), value.content())  # our own classes say what matters in them
        elif isinstance(value, pd.DataFrame):
            yield from (value.columns, value.index, *(column.array for _, column in value.items()))
        elif isinstance(value, pd.Series):
            yield from (value.name, value.index, value.array)
        elif isinstance(value, pd.Index | pd.api.extensions.ExtensionArray):
            yield from (repr(value.dtype), getattr(value, "categories", None), np.asarray(value))
        elif isinstance(value, np.ndarray):
            yield from _array_parts(value)
        elif isinstance(value, np.random.BitGenerator):
            yield value.state
        elif isinstance(value, bytearray):
            yield memoryview(value)
        elif isinstance(value, set | frozenset):
            yield from sorted(map(self._digest, value))
        elif isinstance(value, Mapping):
            yield from value.items()
        elif isinstance(value, list | tuple):
            yield from value
        elif hasattr(type(value), "detach") and hasattr(type(value), "numpy"):
            yield value.detach().cpu().double().numpy()
        elif wrapped := getattr(value, "__wrapped__", None):
            yield wrapped
        elif isinstance(value, property | staticmethod | classmethod):
            yield getattr(value, "fget", None) or getattr(value, "__func__", None)
        elif hasattr(value, "model_to_string"):
            yield value.model_to_string()  # a LightGBM booster's state holds addresses
        else:
            reduced = value.__reduce_ex__(4)
            yield from (
                [reduced] if isinstance(reduced, str) else [*reduced[:3], *(list(own or ()) for own in reduced[3:5])]
            )


def _array_parts(array: np.ndarray) -> Iterator[Any]:
    yield array.shape
    if array.dtype.names:
        yield from (array[name] for name in array.dtype.names)  # the padding between fields is arbitrary
    elif array.dtype != object:
        yield from (array.dtype.str, np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    elif pd.api.types.infer_dtype(flat := array.ravel()) == "string":
        yield pd.util.hash_array(flat)
    elif len(flat) > 1000:
        yield repr(flat.tolist())
    else:
        yield flat.tolist()


def _is_users(module: ModuleType | None) -> bool:
    if module is None or module.__name__ == "__main__":
        return True
    path = getattr(module, "__file__", None)
    return bool(path) and not is_library(str(path)) and module.__name__.partition(".")[0] not in _OWN_PACKAGES


def _code_parts(value: Any) -> Iterator[Any]:
    if isinstance(value, CodeType):
        yield from (value.co_code, value.co_consts, value.co_names)
        return
    module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
    if inspect.isfunction(value):
        yield (
            [cell.cell_contents for cell in value.__closure__ or ()]
            if _is_users(module) or "<locals>" in value.__qualname__
            else None
        )
    if not _is_users(module):
        name = module.__name__ if module else ""
        package = sys.modules.get(name.partition(".")[0])
        yield from (name, getattr(value, "__qualname__", ""), str(getattr(package, "__version__", "")))
    elif isinstance(value, ModuleType):
        with suppress(AttributeError):
            yield file_digest(str(value.__file__))
        yield {name: own for name, own in vars(value).items() if not name.startswith("__")}
    elif isinstance(value, type):
        yield value.__bases__
        yield {
            name: own
            for name, own in vars(value).items()
            if inspect.isfunction(own) or not name.startswith(("__", "_abc"))
        }
    else:
        names = list(dict.fromkeys(_names_used(value.__code__)))
        yield from (value.__code__, value.__defaults__, value.__kwdefaults__)
        yield {name: value.__globals__[name] for kind, name in names if kind == "global" and name in value.__globals__}
        yield [_source_digest(name) for kind, name in names if kind == "import"]


def _names_used(code: CodeType) -> Iterator[tuple[str, str]]:
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "IMPORT_NAME"):
            yield "import" if step.opname == "IMPORT_NAME" else "global", step.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_used(constant)


def _source_digest(module: str) -> list[str | None]:
    """A package that a function imports when called, which may not be loaded yet."""
    spec = find_spec(module.partition(".")[0]) if module else None
    if spec is None or not spec.has_location or is_library(str(spec.origin)):
        return []
    origin = Path(str(spec.origin))
    return [
        file_digest(str(path))
        for path in (sorted(origin.parent.rglob("*.py")) if spec.submodule_search_locations else [origin])
    ]
