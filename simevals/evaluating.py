"""Scoring explanations that were made elsewhere."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simevals.api import run
from simevals.cases import Context
from simevals.data.columns import as_names, find_column
from simevals.data.reading import read_table
from simevals.engine.explanations import aligned, as_panel
from simevals.errors import SimEvalsError, blaming
from simevals.imported import as_weights
from simevals.kinds.attribution import Attribution
from simevals.kinds.named_values import NamedValues
from simevals.kinds.panel import Panel
from simevals.result import Result
from simevals.task import Task

# Names that no column of the user's will have.
_LABEL, _GROUP, _SUBGROUP, _SCORE = (f"<{role}>" for role in ("labels", "groups", "subgroups", "score"))


@dataclass(frozen=True)
class _Given:
    """An explainer that looks its answers up."""

    panel: Panel

    def __call__(self, cases: pd.DataFrame, context: Context) -> Panel:
        return self.panel.take(self.panel.values.index.get_indexer(cases.index))


def evaluate(
    observations: Any,
    labels: Any,
    explanations: Mapping[str, Any],
    *,
    groups: Any = None,
    score: Any = None,
    subgroup: Any = None,
    metric: str = "accuracy",
    positive: Any = None,
    drop: Any = None,
    keep: Any = None,
    selection_is_message: bool = False,
    **settings: Any,
) -> Result:
    """Compare ready-made explanations: one array or frame for each arm, with one row for each case.

    `labels`, `groups`, `subgroup` and `score` (the model's probability of the positive class) are each a value
    for every case, or the name of a column of `observations`. Other keywords are those of `run`.
    """
    table = read_table(observations)
    given = {_LABEL: labels, _GROUP: groups, _SUBGROUP: subgroup, _SCORE: score}
    columns = {role: _per_case(table, own, role) for role, own in given.items() if own is not None}
    named = [
        find_column(table.columns, own, role)
        for role, own in given.items()
        if isinstance(own, str) and role != _SUBGROUP
    ]
    shown = table.drop(columns=named)
    index = shown.index if shown.index.is_unique else pd.RangeIndex(len(shown))
    if not isinstance(explanations, Mapping):
        raise SimEvalsError('`explanations` should map each arm\'s name to its values, as in {"mine": attributions}.')
    arms = [
        {"name": _Given(_panel(own, shown, f"The arm {name!r}", index)), "as": name}
        for name, own in explanations.items()
    ]
    task = Task(
        name="evaluate",
        cases=shown.set_axis(index).assign(**columns),
        label=_LABEL,
        group=None if groups is None else _GROUP,
        subgroup=None if subgroup is None else _SUBGROUP,
        score=None if score is None else _SCORE,
        train_share=0,
        metric=metric,
        positive=positive,
        drop=[*as_names(drop), *([] if subgroup is None else [_SUBGROUP])],
        keep=keep,
        selection_is_message=selection_is_message,
    )
    show = {"top_k": "all", **settings.pop("show", {})}
    return run(task, explainers=arms, show=show, **settings)


def _per_case(table: pd.DataFrame, given: Any, role: str) -> pd.api.extensions.ExtensionArray:
    name = role.strip("<>")
    if isinstance(given, str):
        return table[find_column(table.columns, given, name)].array
    with blaming(f"Reading `{name}`", "Give one value for each case."):
        values = given.squeeze(axis=1) if isinstance(given, pd.DataFrame) else given
        series = values if isinstance(values, pd.Series) else pd.Series(np.squeeze(values))
    if not isinstance(values, pd.Series) and len(series) == len(table):
        return series.array
    return aligned(series, table.index, f"`{name}`").array


def _panel(given: Any, cases: pd.DataFrame, culprit: str, index: pd.Index) -> Panel:
    """Numbers are an attribution, tied by name or position to the observations' columns where they match."""
    if not isinstance(given, Panel):
        if isinstance(given, pd.DataFrame | pd.Series):
            frame = pd.DataFrame(given)
        else:
            frame = as_weights(given)
            frame = frame.set_axis(cases.index) if len(frame) == len(cases) else frame
        if frame.columns.equals(pd.RangeIndex(cases.shape[1])):
            frame = frame.set_axis(cases.columns, axis=1)
        numeric = all(map(pd.api.types.is_numeric_dtype, frame.dtypes))
        given = Attribution(frame) if numeric else NamedValues(frame)
    return as_panel(given, cases, culprit).with_index(index)
