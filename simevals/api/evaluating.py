"""Scoring explanations that were made elsewhere."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from simevals.api.running import run
from simevals.api.settings import EvaluateSettings
from simevals.core.episode import Context
from simevals.core.errors import SimEvalsError, blaming
from simevals.core.labels import Classes
from simevals.core.panel import Panel
from simevals.core.score import Score
from simevals.core.target import LabelType, Target
from simevals.core.task import Ask, Task
from simevals.data.columns import as_names, find_column
from simevals.data.label_types import target_of
from simevals.data.reading import read_table
from simevals.engine.explainer_calls import aligned, as_panel
from simevals.kinds.attribution import Attribution
from simevals.kinds.named_values import NamedValues
from simevals.kinds.prose import Prose, are_sentences, as_texts
from simevals.modalities.episodes import as_cases
from simevals.modalities.modality import PICTURES, TEXTS
from simevals.modalities.ready_cases import ReadyCases
from simevals.modalities.table.class_weights import Aim, ClassWeights, with_case_columns
from simevals.modalities.table.given_scores import class_probabilities, predicted_numbers
from simevals.models.outputs import Stated, sorted_outputs
from simevals.plugins.combining import split
from simevals.results.result import Result

# Names that no column of the user's will have.
_LABEL, _GROUP, _SUBGROUP, _SCORE = (f"<{role}>" for role in ("labels", "groups", "subgroups", "score"))


@dataclass(frozen=True)
class _Given:
    """An explainer that looks its answers up."""

    panel: Panel

    def __call__(self, cases: pd.DataFrame | Panel, context: Context) -> Panel:
        return self.panel.take(self.panel.values.index.get_indexer(as_cases(cases).values.index))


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
    eyes: str | None = None,
    **settings: Unpack[EvaluateSettings],
) -> Result:
    """Compare ready-made explanations: one array or frame for each arm, with one row for each case.

    `observations` are a table, a list of texts or an array of images. An arm then holds a weight for each column, a
    list of (start, end, weight) for each text, or a weight for each pixel; or sentences about each case, or any kind
    of panel. An arm such as `"a+b": (values_of_a, values_of_b)` shows both, and is compared with each.

    `labels`, `groups` and `subgroup` are each a value for every case, or the name of a column of `observations`.
    So is `score`, the model's probability of the positive class; or it is a column for each class, as
    `predict_proba` gives them; or, if the labels are numbers, its prediction. `label_type` says whether they are
    "classes" or a "number". With a `score`, `ask` may be "model-correct" or "model-output". `model_columns` are
    those that the model read and the explanations cover, if not all. Other keywords are those of `run`.

    Args:
        explanations: Each arm's values, by its name.
        metric: Reported beside bits, such as "accuracy" or "auc".
        positive: The positive class.
        drop, keep: Columns to leave out; columns to show although they look like ids or leaks.
        selection_is_message: Which items an arm selects may honestly tell the label.
        eyes: For images, the pretrained network that agents see through, such as "facebook/dinov2-small".
        **settings: Such as `agents` and `out`.

    >>> rng = np.random.default_rng(0)
    >>> observations, hint = rng.normal(size=(500, 2)), rng.normal(size=500)
    >>> labels = hint + rng.logistic(size=500) > 0
    >>> simevals.evaluate(observations, labels, {"hint": hint}, agents=["linear"], jobs=1).shortlist
    ['hint']
    """
    if not isinstance(explanations, Mapping):
        raise SimEvalsError('`explanations` should map each arm\'s name to its values, as in {"mine": attributions}.')
    cases = _texts_or_images(observations)
    table = read_table(observations) if cases is None else cases.values
    given = {_LABEL: labels, _GROUP: groups, _SUBGROUP: subgroup}
    columns = {role: _per_case(table, values, role) for role, values in given.items() if values is not None}
    known_labels = pd.Series(columns[_LABEL], name=labels if isinstance(labels, str) else None).dropna()
    target = target_of(known_labels, label_type, positive)
    scores, score_names = _scores(table, score)
    checked_score = None if scores is None else _checked_score(scores, target)
    index = table.index if table.index.is_unique else pd.RangeIndex(len(table))
    task = Task(
        name="evaluate", cases=None, ask=ask, model_columns=model_columns, metric=metric, drop=drop, keep=keep,
        selection_is_message=selection_is_message, eyes=eyes,
    )  # fmt: skip
    if cases is None:
        by_name = [role for role in (_LABEL, _GROUP) if isinstance(given[role], str)]
        named = [find_column(table.columns, given[role], role) for role in by_name]
        shown = table.drop(columns=[*named, *score_names])
        read = [find_column(shown.columns, name, "model_columns") for name in as_names(model_columns)]
        aim = _aim(target, columns[_LABEL], checked_score)
        as_arm = partial(_panel, shown[read] if read else shown, aim)
        task = _table_task(task, shown.set_axis(index), columns, _score_columns(checked_score, target))
        task = replace(task, label_type=label_type, positive=positive)
    else:
        as_arm = partial(_panel_beside, cases)
        ready = ReadyCases(
            cases.with_index(index), columns[_LABEL], target, checked_score and checked_score.with_index(index),
            columns.get(_GROUP), columns.get(_SUBGROUP), metric,
        )  # fmt: skip
        task = replace(task, cases=ready, shows=cases.sort)
    singles, combinations = _apart(explanations)
    arms = [
        {"name": _Given(as_arm(_as_prose_if_sentences(values), f"The arm {name!r}").with_index(index)), "as": name}
        for name, values in singles.items()
    ]
    settings["show"] = {"top_k": "all", **settings.get("show", {})}
    return run(task, explainers=[*arms, *combinations], **settings)


def _apart(explanations: Mapping[str, Any]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The single arms' values, and the combinations. Those are given as `"a+b": (values_of_a, values_of_b)`."""
    singles, combinations = {}, []
    for name, values in explanations.items():
        parts = _part_names(name, values, explanations)
        if not parts:
            singles[name] = values
            continue
        combinations.append({"parts": parts, "as": name})
        for part, part_values in zip(parts, values, strict=True):
            if explanations.get(part, singles.get(part, part_values)) is not part_values:
                raise SimEvalsError(
                    f"The arm {name!r} has other values for {part!r} than another arm has. Give both the same object, "
                    "or another name."
                )
            singles[part] = part_values
    return singles, combinations


def _part_names(name: Any, values: Any, explanations: Mapping[str, Any]) -> list[str]:
    """Empty for a single arm, whose name may hold a plus sign and whose list may hold an array for each class."""
    if not isinstance(name, str) or not isinstance(values, list | tuple):
        return []
    plain = {arm for arm, given in explanations.items() if not isinstance(given, list | tuple)}
    parts = split(name, plain.__contains__)
    if len(parts) < 2 or len(parts) != len(values) or "" in parts:
        return []
    repeats_an_arm = any(explanations.get(part) is each for part, each in zip(parts, values, strict=True))
    return parts if isinstance(values, tuple) or repeats_an_arm else []


def _texts_or_images(observations: Any) -> Panel | None:
    for modality in (PICTURES, TEXTS):
        if modality.holds(observations, None):
            return modality.open(observations, None, Stated())[0]
    return None


def _table_task(task: Task, shown: pd.DataFrame, columns: Mapping[str, Any], scores: Mapping[str, Any]) -> Task:
    has_subgroup = _SUBGROUP in columns
    return replace(
        task,
        cases=shown.assign(**columns, **scores),
        label=_LABEL,
        group=_GROUP if _GROUP in columns else None,
        subgroup=_SUBGROUP if has_subgroup else None,
        score=list(scores) or None,
        train_share=0,
        drop=[*as_names(task.drop), _SUBGROUP] if has_subgroup else as_names(task.drop),
    )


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


def _checked_score(scores: pd.DataFrame, target: Target) -> Score:
    if isinstance(target, Classes):
        return Score(pd.DataFrame(class_probabilities(scores, target), columns=target.names))
    return Score(pd.DataFrame({"output": predicted_numbers(scores)}))


def _score_columns(score: Score | None, target: Target) -> dict[str, np.ndarray]:
    """As a task takes them: a number, the positive one of two classes, or all in sorted order."""
    if score is None:
        return {}
    outputs = score.values.to_numpy()
    if not isinstance(target, Classes) or len(target) == 2:
        return {_SCORE: outputs[:, -1]}
    return {f"{_SCORE} {column}": outputs[:, column] for column in target.codes(target.sorted_values)}


def _aim(classes: Target, labels: Any, score: Score | None) -> Aim:
    if not isinstance(classes, Classes):
        return Aim(None)
    probabilities = None if score is None else score.values.to_numpy()
    outputs = sorted_outputs(classes)
    if probabilities is None:
        # Only which way round a whole arm faces is read from the labels, and agents would learn that anyway.
        return Aim(outputs, lambda: (classes.codes(labels)[:, None] == np.arange(len(classes))).astype(float))
    return Aim(outputs, lambda: probabilities, outputs.likeliest(probabilities) if outputs.explains_predicted else None)


def _as_prose_if_sentences(given: Any) -> Any:
    texts = as_texts(given)
    if texts is None:
        return given
    if are_sentences(texts):
        return Prose.of(texts)
    return given if isinstance(given, pd.DataFrame) else texts.to_frame()


def _panel_beside(cases: Panel, given: Any, culprit: str) -> Panel:
    """Of texts or images. A frame holds facts of its own."""
    if isinstance(given, pd.DataFrame):
        given = NamedValues(given)
    panel = given if isinstance(given, Panel) else cases.explanation_from(given, culprit)
    return as_panel(panel, cases.values, culprit)


def _panel(cases: pd.DataFrame, aim: Aim, given: Any, culprit: str) -> Panel:
    """Numbers are an attribution, tied by name or position to the observations' columns where they match."""
    if isinstance(given, Panel):
        return as_panel(given, cases, culprit)
    weights = None if isinstance(given, pd.DataFrame | pd.Series) else ClassWeights.of(given, len(cases))
    if weights is None:
        frame = pd.DataFrame(given)
    else:
        count = len(np.atleast_1d(weights.values))
        if count != len(cases):
            raise SimEvalsError(f"{culprit} gave {count:,} rows for {len(cases):,} cases. Give one row for each.")
        frame = weights.toward(aim).set_axis(cases.index)
    frame = with_case_columns(frame, cases)
    numeric = all(map(pd.api.types.is_numeric_dtype, frame.dtypes))
    panel = as_panel(Attribution(frame) if numeric else NamedValues(frame), cases, culprit)
    if not numeric:
        return panel
    if aim.predicted is None:  # otherwise, weights for another class are shown with no class named
        aim.check_from(culprit, panel.values)
    return aim.named(panel, weights)
