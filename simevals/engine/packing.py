"""Panels, tables and plain data as cache entries. Anything else, such as a stranger's kind, is not kept."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from simevals.cache.entries import Entry, as_array
from simevals.kinds.catalogue import KINDS

Arrays = dict[str, np.ndarray]


def to_entry(value: Any) -> Entry | None:
    arrays: Arrays = {}
    try:
        return Entry(arrays, {"value": _pack(value, arrays)})
    except (TypeError, ValueError, pyarrow.ArrowException):  # Parquet has no column of mixed types
        return None


def from_entry(entry: Entry) -> Any:
    return _unpack(entry.facts["value"], entry.arrays)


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
        arrays[name := f"a{len(arrays)}"] = value
        return {"array": name}
    if isinstance(value, pd.DataFrame):
        return {"frame": _pack([_cells(value), np.asarray(value.index), value.columns.tolist()], arrays)}
    if KINDS.get(type(value).__name__) is type(value):
        return {"panel": _pack([type(value).__name__, value.packed()], arrays)}
    raise TypeError(type(value))


def _cells(frame: pd.DataFrame) -> np.ndarray:
    """A matrix of floats, or else the bytes of a Parquet file."""
    if len(types := set(frame.dtypes)) <= 1 and types <= {np.dtype(np.float32), np.dtype(float)}:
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
    kind, fields = content
    return KINDS[kind].unpacked(fields)
