"""The panels that agents saw, rebuilt from a result's `shown` table."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from simevals.core.panel import Panel
from simevals.kinds.catalogue import KINDS
from simevals.kinds.documents import Candidates
from simevals.kinds.highlight import Highlight
from simevals.kinds.named_values import NamedValues
from simevals.kinds.observations import Observations
from simevals.kinds.sets import EACH, Sets
from simevals.results.result import Result


def observations_of(result: Result, cases: np.ndarray | None = None) -> dict[str, Observations]:
    """What each arm showed, for drawing: all the cases, or those at these positions. Column names are strings."""
    shown = result.shown if cases is None else result.shown.iloc[cases].reset_index(drop=True)
    panels: dict[str, Any] = {}
    for name, about in result.facts["shown"].items():
        panels[name] = _restored(about, shown, f"{name}/", panels.get("data"))
    data, score = panels.pop("data"), panels.pop("score", None)
    arms = {"data": Observations(data)} | ({} if score is None else {"score": Observations(data, score)})
    return arms | {name: Observations(data, score, {name: panel}) for name, panel in panels.items()}


def _restored(about: Mapping[str, Any], table: pd.DataFrame, prefix: str, data: Any) -> Panel:
    kind = KINDS.get(about["kind"], NamedValues)
    values = table[[prefix + name for name in about["columns"]]].set_axis(about["columns"], axis=1)
    given = {field.name: about[field.name] for field in fields(kind) if field.name in about}
    if kind is Highlight:
        marks = values.map(lambda cell: [(mark["start"], mark["end"], mark["weight"]) for mark in cell])
        return Highlight(marks, data.values[values.columns], **given)
    if kind is Candidates:
        return Candidates(values, None)  # type: ignore[arg-type]
    if kind is Sets:
        lists = table[[name for name in table.columns if name.startswith(prefix + EACH)]]
        sizes = lists.iloc[:, 0].map(len).to_numpy()[:, None] if lists.shape[1] else np.zeros((len(table), 1), int)
        places = np.arange(sizes.max())
        members = pd.DataFrame({name: np.concatenate(cells.tolist()) for name, cells in lists.items()}).infer_objects()
        given["rows"] = np.where(places < sizes, np.cumsum(sizes)[:, None] - sizes + places, -1)
        given["members"] = _restored(about["members"], members, prefix + EACH, None)
    return kind(values, **given)
