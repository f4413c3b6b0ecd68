"""Explanations as cache entries. A kind that is not known here is not kept."""

import io
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from simevals.cache.entries import Entry, as_array
from simevals.kinds.attribution import Attribution
from simevals.kinds.documents import Documents
from simevals.kinds.highlight import Highlight
from simevals.kinds.named_values import NamedValues
from simevals.kinds.panel import Panel


def to_entry(panel: Panel, seconds: float, files: Mapping[str, str | None]) -> Entry | None:
    columns = panel.values.columns.tolist()
    if not all(isinstance(name, str | int) for name in columns):
        return None
    facts = {"kind": type(panel).__name__, "columns": columns, "seconds": seconds}
    if type(panel) is Attribution:
        fields = {name: own for name, own in vars(panel).items() if name != "values"}
        fields["base"] = None if panel.base is None else float(panel.base)
        return Entry({"weights": panel.values.to_numpy()}, facts | {"fields": fields}, files)
    if type(panel) is Highlight:
        marks = panel.values.to_numpy().ravel()
        arrays = {
            "counts": np.array([*map(len, marks)]),
            "marks": np.reshape([mark for own in marks for mark in own], (-1, 3)),
        }
        return Entry(arrays, facts | {"method": panel.method}, files)
    with suppress(ValueError, TypeError):  # Parquet has no column of mixed types
        if type(panel) is NamedValues:
            table = panel.values.set_axis([f"c{place}" for place in range(len(columns))], axis=1)
            return Entry({"parquet": as_array(table.to_parquet(index=False))}, facts, files)
    return None


def from_entry(entry: Entry, data: Panel) -> Panel:
    arrays, facts, index = entry.arrays, entry.facts, data.values.index
    if facts["kind"] == "Attribution":
        return Attribution(pd.DataFrame(arrays["weights"], index, facts["columns"], copy=False), **facts["fields"])
    if facts["kind"] == "Highlight":
        marks = (own.tolist() for own in np.split(arrays["marks"], np.cumsum(arrays["counts"])[:-1]))
        return Highlight.of(Documents(data.values[facts["columns"]]), marks, facts["method"])
    return NamedValues(
        pd.read_parquet(io.BytesIO(arrays["parquet"].tobytes())).set_axis(index).set_axis(facts["columns"], axis=1)
    )
