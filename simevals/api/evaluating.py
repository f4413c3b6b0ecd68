"""Scoring explanations that were made elsewhere."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from simevals.api.running import run
from simevals.api.settings import EvaluateSettings
from simevals.core.episode import Context
from simevals.core.errors import SimEvalsError, blaming
from simevals.core.labels import Classes
from simevals.core.panel import Panel
from simevals.core.target import LabelType
from simevals.core.task import Ask, Task
from simevals.data.columns import as_names, find_column
from simevals.data.label_types import target_of
from simevals.data.reading import read_table
from simevals.engine.explainer_calls import aligned, as_panel
from simevals.kinds.attribution import Attribution
from simevals.kinds.named_values import NamedValues
from simevals.modalities.table.class_weights import Aim, ClassWeights, with_case_columns
from simevals.modalities.table.given_scores import class_probabilities, predicted_numbers
from simevals.models.outputs import sorted_outputs
from simevals.results.result import Result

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
    ask: Ask = "outcome",
    model_columns: Any = None,
    subgroup: Any = None,
    label_type: LabelType | None = None,
    metric: str | None = None,
    positive: Any = None,
    drop: Any = None,
    keep: Any = None,
    selection_is_message: bool = False,
    **settings: Unpack[EvaluateSettings],
) -> Result:
    """Compare ready-made explanations: one array or frame for each arm, with one row for each case.

    `labels`, `groups` and `subgroup` are each a value for every case, or the name of a column of `observations`.
    So is `score`, the model's probability of the positive class; or it is a column for each class, as
    `predict_proba` gives them; or, if the labels are numbers, its prediction. `label_type` says whether they are
    "classes" or a "number". With a `score`, `ask` may be "model-correct" or "model-output". `model_columns` are
    those that the model read and the explanations cover, if not all. Other keywords are those of `run`.
    """
    table = read_table(observations)
    given = {_LABEL: labels, _GROUP: groups, _SUBGROUP: subgroup}
    columns = {role: _per_case(table, values, role) for role, values in given.items() if values is not None}
    known_labels = pd.Series(columns[_LABEL], name=labels if isinstance(labels, str) else None).dropna()
    target = target_of(known_labels, label_type, positive)
    scores, score_names = _scores(table, score)
    if isinstance(target, Classes):
        probabilities = None if scores is None else class_probabilities(scores, target)
        score_columns, aim = _score_columns(probabilities, target), _aim(target, columns[_LABEL], probabilities)
    else:
        score_columns, aim = {} if scores is None else {_SCORE: predicted_numbers(scores)}, Aim(None)
    named = [find_column(table.columns, given[role], role) for role in (_LABEL, _GROUP) if isinstance(given[role], str)]
    shown = table.drop(columns=[*named, *score_names])
    index = shown.index if shown.index.is_unique else pd.RangeIndex(len(shown))
    if not isinstance(explanations, Mapping):
        raise SimEvalsError('`explanations` should map each arm\'s name to its values, as in {"mine": attributions}.')
    read = [find_column(shown.columns, name, "model_columns") for name in as_names(model_columns)]
    explained = shown[read] if read else shown
    arms = [
        {"name": _Given(_panel(values, explained, f"The arm {name!r}", aim).with_index(index)), "as": name}
        for name, values in explanations.items()
    ]
    task = Task(
        name="evaluate",
        cases=shown.set_axis(index).assign(**columns, **score_columns),
        label=_LABEL,
        label_type=label_type,
        ask=ask,
        model_columns=model_columns,
        group=None if groups is None else _GROUP,
        subgroup=None if subgroup is None else _SUBGROUP,
        score=list(score_columns) or None,
        train_share=0,
        metric=metric,
        positive=positive,
        drop=[*as_names(drop), *([] if subgroup is None else [_SUBGROUP])],
        keep=keep,
        selection_is_message=selection_is_message,
    )
    settings["show"] = {"top_k": "all", **settings.get("show", {})}
    return run(task, explainers=arms, **settings)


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


def _scores(table: pd.DataFrame, score: Any) -> tuple[pd.DataFrame | None, list[Hashable]]:
    """The scores in the table's order, and the table's own columns that they came from."""
    if score is None:
        return None, []
    if isinstance(score, str) or (isinstance(score, list) and all(isinstance(name, str) for name in score)):
        names = [find_column(table.columns, name, "score") for name in as_names(score)]
        return table[names], names
    with blaming("Reading `score`", "Give one value, or one row of them, for each case."):
        has_index = isinstance(score, pd.DataFrame | pd.Series)
        scores = pd.DataFrame(score if has_index else np.asarray(score))
    if not has_index and len(scores) == len(table):
        return scores, []
    return aligned(scores, table.index, "`score`"), []


def _score_columns(probabilities: np.ndarray | None, classes: Classes) -> dict[str, np.ndarray]:
    """As a task takes them: the positive one of two classes, or all in sorted order."""
    if probabilities is None:
        return {}
    if len(classes) == 2:
        return {_SCORE: probabilities[:, -1]}
    return {f"{_SCORE} {column}": probabilities[:, column] for column in classes.codes(classes.sorted_values)}


def _aim(classes: Classes, labels: Any, probabilities: np.ndarray | None) -> Aim:
    outputs = sorted_outputs(classes)
    if probabilities is None:
        # Only which way round a whole arm faces is read from the labels, and agents would learn that anyway.
        return Aim(outputs, lambda: (classes.codes(labels)[:, None] == np.arange(len(classes))).astype(float))
    return Aim(outputs, lambda: probabilities, outputs.likeliest(probabilities) if outputs.explains_predicted else None)


def _panel(given: Any, cases: pd.DataFrame, culprit: str, aim: Aim) -> Panel:
    """Numbers are an attribution, tied by name or position to the observations' columns where they match."""
    if isinstance(given, Panel):
        return as_panel(given, cases, culprit)
    weights = None if isinstance(given, pd.DataFrame | pd.Series) else ClassWeights.of(given, len(cases))
    if weights is None:
        frame = pd.DataFrame(given)
    else:
        if (count := len(np.atleast_1d(weights.values))) != len(cases):
            raise SimEvalsError(f"{culprit} gave {count:,} rows for {len(cases):,} cases. Give one row for each.")
        frame = weights.toward(aim).set_axis(cases.index)
    frame = with_case_columns(frame, cases)
    numeric = all(map(pd.api.types.is_numeric_dtype, frame.dtypes))
    panel = as_panel(Attribution(frame) if numeric else NamedValues(frame), cases, culprit)
    return aim.named(panel, weights) if isinstance(panel, Attribution) else panel
