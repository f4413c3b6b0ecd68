"""Panels, tables and plain data as cache entries. Anything else is not kept."""

import io
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from simevals.cache.entries import Entry, as_array
from simevals.cache.keys import Keys
from simevals.core.panel import Panel
from simevals.kinds.catalogue import built_in_kinds, defined_kinds

Arrays = dict[str, np.ndarray]


def to_entry(value: Any) -> Entry | None:
    arrays: Arrays = {}
    try:
        packed = _pack(value, arrays)
        return Entry(arrays, {"value": packed, "kinds": sorted(set(_kinds_in(packed)))})
    except (TypeError, ValueError, pyarrow.ArrowException):  # Parquet has no column of mixed types
        return None


def from_entry(entry: Entry) -> Any:
    return _unpack(entry.facts["value"], entry.arrays)


def may_keep(kind: type[Panel]) -> bool:
    return _key_of(kind) is not None


def can_unpack(entry: Entry) -> bool:
    """Not if it holds a plugin's kind that has changed its version, or that this program has not defined."""
    return all(_kind_with(key) is not None for key in entry.facts.get("kinds", ()))


def _key_of(kind: type[Panel]) -> str | None:
    """Like any of the user's code, a kind counts only if it declares a `cache_version`."""
    if kind.is_built_in():
        return kind.kind_name()
    digest = Keys().of(kind)
    return None if digest is None else f"{kind.kind_name()} {digest}"


def _kind_with(key: str) -> type[Panel] | None:
    if key in built_in_kinds():
        return built_in_kinds()[key]
    # A notebook's cell or a file that is run again defines its kinds again, and only the last are in use.
    latest = {kind.kind_name(): kind for kind in defined_kinds()}.get(key.rpartition(" ")[0])
    return latest if latest is not None and _key_of(latest) == key else None


def _kinds_in(packed: Any) -> Iterator[str]:
    if isinstance(packed, dict):
        if "panel" in packed:
            yield packed["panel"][0]
        packed = list(packed.values())
    for part in packed if isinstance(packed, list) else ():
        if isinstance(part, list | dict):
            yield from _kinds_in(part)


def _pack(value: Any, arrays: Arrays) -> Any:
    if value is None or isinstance(value, str | int | float | np.generic):
        return value.item() if isinstance(value, np.generic) else value
    if isinstance(value, list):
        return [_pack(element, arrays) for element in value]
    if isinstance(value, dict):
        return {"dict": _pack([[*pair] for pair in value.items()], arrays)}
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {"objects": _pack(value.tolist(), arrays)}
    if isinstance(value, np.ndarray):
        name = f"a{len(arrays)}"
        arrays[name] = value
        return {"array": name}
    if isinstance(value, pd.DataFrame):
        return {"frame": _pack([_cells(value), np.asarray(value.index), value.columns.tolist()], arrays)}
    if isinstance(value, Panel) and may_keep(type(value)):
        return {"panel": _pack([_key_of(type(value)), value.packed()], arrays)}
    raise TypeError(type(value))


def _cells(frame: pd.DataFrame) -> np.ndarray:
    """A matrix of floats, or else the bytes of a Parquet file."""
    types = set(frame.dtypes)
    if len(types) <= 1 and types <= {np.dtype(np.float32), np.dtype(float)}:
        return frame.to_numpy(dtype=next(iter(types), float))
    return as_array(frame.set_axis([f"c{place}" for place in range(frame.shape[1])], axis=1).to_parquet(index=False))


def _unpack(packed: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    if isinstance(packed, list):
        return [_unpack(element, arrays) for element in packed]
    if not isinstance(packed, dict):
        return packed
    ((form, content),) = packed.items()
    content = _unpack(content, arrays)
    match form:
        case "dict":
            return dict(content)
        case "objects":
            return np.array(content, dtype=object)
        case "array":
            return arrays[content]
        case "frame":
            cells, index, columns = content
            table = pd.DataFrame(cells, copy=False) if cells.ndim == 2 else pd.read_parquet(io.BytesIO(cells.tobytes()))
            return table.set_axis(index).set_axis(columns, axis=1)
    key, fields = content
    kind = _kind_with(key)
    assert kind is not None, "Only an entry that passed `can_unpack` is unpacked."
    return kind.unpacked(fields)
