"""Digests of data, models and settings. Two values share one only if they would give the same results.

A class of ours may say what matters in its instances with a method `content()`, which gives None if it cannot tell.
"""

import copyreg
import datetime
import hashlib
import json
import sys
from collections.abc import Iterable
from decimal import Decimal
from types import FunctionType, MappingProxyType, MethodType
from typing import Any

import numpy as np
import pandas as pd

from simevals.cache.code import Unprovable, class_parts, function_parts, global_parts
from simevals.cache.environment import OUR_PACKAGES, installation

__all__ = ["Keys", "installation"]

# Their `repr` is exact. A subclass is not among them, since it may bring code.
_SCALARS = {
    type(None), bool, int, float, complex, str, bytes, Decimal, datetime.date, datetime.time, datetime.datetime,
    datetime.timedelta, pd.Timestamp, pd.Timedelta, pd.Period, pd.Interval, type(pd.NA), type(pd.NaT),
    *np.sctypeDict.values(),
}  # fmt: skip


class Keys:
    """Remembers the digests of large objects, so use one only while they stay unchanged."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[Any, bytes]] = {}  # holds each value, so that its id is not used again
        self._depths: dict[int, int] = {}  # of the values that are being taken apart
        self._met_cycle = False

    def of(self, *values: Any) -> str | None:
        """None if the content cannot be proved: for the user's code without a version, or an open connection."""
        try:
            return self._digest(values).hex()[:32]
        except Exception:
            return None
        finally:
            self._depths.clear()
            if self._met_cycle:
                # A digest made inside a cycle leaves out the rest of it, and must not stand alone later.
                self._known.clear()
                self._met_cycle = False

    def _digest(self, value: Any) -> bytes:
        if type(value) in _SCALARS:
            return _text_digest(repr(value))
        if id(value) in self._known:
            return self._known[id(value)][1]
        if id(value) in self._depths:
            self._met_cycle = True
            return _text_digest(f"<cycle to {self._depths[id(value)]}>")
        self._depths[id(value)] = len(self._depths)
        whole = hashlib.sha256(type(value).__name__.encode())
        for part in self._parts(value):
            whole.update(part if isinstance(part, memoryview) else self._digest(part))
        del self._depths[id(value)]
        self._known[id(value)] = value, whole.digest()
        return whole.digest()

    def _parts(self, value: Any) -> Iterable[Any]:
        if type(value) in (list, tuple):
            return value
        if type(value) in (dict, MappingProxyType):
            return value.items()
        if type(value) in (set, frozenset):
            return sorted(map(self._digest, value))
        if isinstance(value, type):
            return class_parts(value)
        if isinstance(value, FunctionType):
            return function_parts(value)
        if isinstance(value, MethodType):
            return _method_parts(value)
        # The class goes first: if it is unknown, none of the object's code is run.
        return [self._digest(type(value)), *_state_parts(value)]


def _text_digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()


def _method_parts(method: MethodType) -> Iterable[Any]:
    owner, name = method.__self__, method.__name__
    comes_with_class = getattr(type(owner), name, None) is method.__func__
    return owner, name if comes_with_class else method.__func__


def _state_parts(value: Any) -> Iterable[Any]:
    library = type(value).__module__.partition(".")[0]
    if library in OUR_PACKAGES and hasattr(type(value), "content"):
        content = value.content()
        if content is None:
            raise Unprovable(value)
        return [content]
    if type(value) is pd.DataFrame:
        return value.columns, value.index, *(column.array for _, column in value.items())
    if type(value) is pd.Series:
        return value.name, value.index, value.array
    if isinstance(value, pd.Index):
        return list(value.names), value.to_flat_index().array
    if isinstance(value, pd.Categorical):
        return value.categories, value.ordered, value.codes
    if isinstance(value, pd.api.extensions.ExtensionArray):
        return repr(value.dtype), np.asarray(value)
    if type(value) in (np.ndarray, np.memmap):
        return _array_parts(value)
    if isinstance(value, np.random.BitGenerator):
        return [value.state]
    if type(value) is bytearray:
        return [memoryview(value)]
    if library == "torch" and isinstance(value, sys.modules["torch"].Tensor):
        numbers = value.detach().cpu()
        return str(value.dtype), value.device.type, (numbers.double() if value.is_floating_point() else numbers).numpy()
    if library == "lightgbm" and hasattr(value, "model_to_string"):
        return value.model_to_string(num_iteration=-1), value.best_iteration  # a booster's state holds addresses
    return _pickled_parts(value)


def _pickled_parts(value: Any) -> Iterable[Any]:
    """What `pickle` would write, though nothing is pickled."""
    reducer = copyreg.dispatch_table.get(type(value))
    reduced: Any = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(reduced, str):
        return global_parts(value, reduced)
    return *reduced[:3], *(list(items or ()) for items in reduced[3:5])


def _array_parts(array: np.ndarray) -> Iterable[Any]:
    if array.dtype.names:
        # Field by field, since the padding between them is arbitrary.
        return array.shape, array.dtype.names, *(array[name] for name in array.dtype.names)
    if not array.dtype.hasobject:
        return array.shape, array.dtype.str, np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
    cells = array.ravel()
    if array.dtype == object and pd.api.types.infer_dtype(cells) == "string":
        return array.shape, pd.util.hash_array(cells)
    try:
        return array.shape, json.dumps(cells.tolist(), default=_plain_cell)  # far quicker than a digest for each cell
    except (TypeError, ValueError):
        return array.shape, cells.tolist()


def _plain_cell(cell: Any) -> Any:
    if type(cell) is np.ndarray:
        return [cell.dtype.str, cell.tolist()]
    if type(cell) is bytes:  # a stored picture, whose `repr` would be several times its size
        return {"sha256": hashlib.sha256(cell).hexdigest()}
    if type(cell) in _SCALARS:
        return {"repr": repr(cell)}
    raise TypeError(type(cell))
