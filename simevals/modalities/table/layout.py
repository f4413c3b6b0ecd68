"""Reading a task's table and giving each column its job. All problems are reported together."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from simevals.core.errors import Problems, SimEvalsError, listing
from simevals.core.labels import MAX_CLASSES, Classes
from simevals.core.quantity import Quantity
from simevals.core.target import Target
from simevals.core.task import Task
from simevals.data.cells import parse_dates
from simevals.data.columns import Column, as_names, column_type, find_column, unusable_columns
from simevals.data.free_text import text_column_problems
from simevals.data.identifiers import describe_identifiers, identifying_columns, row_id_columns
from simevals.data.label_types import label_type_notes, target_of
from simevals.data.limits import crowded_columns
from simevals.data.records import copied_records, independent_groups, with_near_copies
from simevals.data.text_copies import first_copies, first_near_copies
from simevals.modalities.episodes import check_model_columns
from simevals.models.pipelines import fitted_columns
from simevals.scoring.metrics import get_metric
from simevals.scoring.slices import SEVERAL, subgroups

_TRIAL_ROWS = 8


@dataclass(frozen=True)
class Layout:
    frame: pd.DataFrame  # the rows that have a label
    given_index: pd.Index
    features: list[Hashable]
    confirmed: list[Hashable]
    target: Hashable | None  # the column that the model predicts; also the label, unless that is given apart
    label: Hashable | None
    classes: Classes | None  # the target's
    targets: np.ndarray  # class positions; or, to divide rows by, the quarter that a `quantity` is in
    groups: np.ndarray
    times: np.ndarray | None
    details: pd.DataFrame
    notes: list[str]
    model_features: list[Hashable]  # those of `features` that the model and explainers get
    quantity: Quantity | None  # in place of `classes`, if the target is a number and is the label too
    text: Hashable | None  # the column that is the whole case, if the cases are texts

    @property
    def labels(self) -> np.ndarray:
        """What the model learns: class positions, or the values of the `quantity`."""
        return self.targets if self.quantity is None else self.quantity.encode(self.frame[self.target])


def lay_out(task: Task, frame: pd.DataFrame, problems: Problems) -> Layout:
    def find(name: Any, purpose: str) -> Hashable | None:
        if name is not None and not callable(name):
            with problems.collecting():
                return find_column(frame.columns, name, purpose)
        return None

    metric = get_metric(task.metric)
    if task.label is None:
        problems.add(
            f"Name the column that holds the outcome with `label` (--label). The columns are {listing(frame, 40)}."
        )
    label = find(task.label, "label")
    group = find(task.group, "group")
    time = find(task.time, "time")
    target = label if task.target is None else find(task.target, "target")
    several = as_names(task.subgroup)
    by = {f"subgroup{SEVERAL}{name}" if len(several) > 1 else "subgroup": name for name in several}
    named = {**by, "truth": task.truth, "score": task.score, **metric.columns}
    found = {role: find(name, role) for role, name in named.items()}
    details = {role: column for role, column in found.items() if column is not None}
    dropped, kept = ([find(name, role) for name in as_names(getattr(task, role))] for role in ("drop", "keep"))

    # A fitted model's own inputs stay, even where they also order or group the rows.
    model_columns = [find(name, "model_columns") for name in as_names(task.model_columns)]
    model_inputs = _model_inputs(task, frame, [label, target, *dropped])
    declared = [*kept, *model_inputs, *model_columns]
    unshown = [
        label,
        target,
        details.get("truth"),
        details.get("score"),
        *dropped,
        *(name for name in (group, time) if name not in declared),
    ]
    text = find(task.text, "text")
    if text is None:
        features = [name for name in frame.columns if name not in unshown]
    else:
        features, kept, declared = [text], [*kept, text], [text]
    unusable = unusable_columns(frame[features])
    problems.messages += unusable
    notes: list[str] = []
    given_index = frame.index
    frame = _labelled_rows(frame, [name for name in (label, target, text) if name is not None], notes)
    predicted = None
    targets = np.zeros(len(frame), dtype=int)
    times = None
    with problems.collecting():
        if target is not None and not _is_regression(task, frame[target]):
            predicted = _predicted(task, frame[target], notes)
            targets = predicted.strata(predicted.encode(frame[target]))
    classes = predicted if isinstance(predicted, Classes) else None
    quantity = predicted if isinstance(predicted, Quantity) else None
    with problems.collecting():
        times = None if time is None else _times(frame[time])
    hidden = pd.DataFrame({role: frame[name] for role, name in details.items()}, index=frame.index)
    if metric.columns.keys() <= details.keys():
        with problems.collecting():
            metric.check(hidden, classes if task.target is None else None)
    for role in by.keys() & details.keys():
        with problems.collecting():
            subgroups(hidden[role])
    for role in ("protected", "immutable"):
        for name in getattr(task.domain, role):
            if name not in several:
                find(name, role)
    is_probability = "score" in hidden and quantity is None and task.label_type != "number"
    if is_probability and not (_are_probabilities(hidden["score"]) and (classes is None or len(classes) == 2)):
        problems.add(
            "`score` should be the probability of the positive one of two classes, from 0 to 1, for every case."
        )
    if not unusable:
        if text is None:
            problems.messages += text_column_problems(frame[features])
        exempt = [*declared, *details.values()]
        if ids := [name for name in row_id_columns(frame[features]) if name not in exempt]:
            notes.append(f"Left out as row ids: {listing(ids)}. List a column in `keep` to use it.")
            features = [name for name in features if name not in ids]
        identifying = identifying_columns(frame[[name for name in features if name not in kept]])
        if identifying:
            notes.append(
                f"Left out, since they could identify people: {describe_identifiers(identifying)}. "
                "List a column in `keep` to use and show it."
            )
            model_inputs = model_inputs or _needed_by_trial(task.model, frame[features], list(identifying))
            features = [name for name in features if name not in identifying]
        subgroup_columns = [details[role] for role in by if role in details and details[role] not in kept]
        with problems.collecting():
            _refuse_needed_identifiers(frame, identifying, model_inputs, subgroup_columns)
        if text is None:
            problems.messages += crowded_columns(frame[features])
    if not features:
        problems.add("No column is left to show. Take some out of `drop`.")
    groups = np.arange(len(frame))
    if features and not unusable:
        named_groups = None if group is None else frame[group]
        groups = _groups(frame[features], targets, named_groups, notes, are_texts=text is not None)
    if task.model_columns is not None and None not in model_columns:
        with problems.collecting():
            check_model_columns(task.model, model_columns, features)
    return Layout(
        frame, given_index, features, kept, target, label, classes, targets, groups, times, hidden, notes,
        model_features=features if task.model_columns is None else model_columns, quantity=quantity, text=text,
    )  # fmt: skip


def _predicted(task: Task, values: pd.Series, notes: list[str]) -> Target:
    """What the column that the model predicts holds."""
    predicted: Target
    if task.target is not None:
        predicted = Classes.of(values)
    elif task.two_classes and task.label_type is None:
        predicted = Classes.of(values, task.positive)
    else:
        predicted = target_of(values, task.label_type, task.positive)
        notes += label_type_notes(values, task.label_type)
    if task.two_classes and not (isinstance(predicted, Classes) and len(predicted) == 2):
        holds = (
            f"{len(predicted)} classes ({listing(predicted.names)})" if isinstance(predicted, Classes) else "numbers"
        )
        raise SimEvalsError(
            f"The label {values.name!r} has {holds}, and the {task.name} task needs two classes. "
            "Merge them, or empty the cells whose outcome is unknown."
        )
    if task.target is None and task.ask != "model-correct":
        get_metric(task.metric, predicted)
    return predicted


def _groups(
    features: pd.DataFrame, targets: np.ndarray, named: pd.Series | None, notes: list[str], *, are_texts: bool
) -> np.ndarray:
    positions = np.arange(len(features))
    records = first_copies(features.iloc[:, 0]) if are_texts else copied_records(features, targets)
    copies = np.sum(records != positions)
    if copies:
        notes.append(f"{copies:,} rows repeat an earlier record; copies are kept on the same side of every split.")
    if named is not None:
        return independent_groups(records, named)
    groups = first_near_copies(features.iloc[:, 0]) if are_texts else with_near_copies(records, features, targets)
    near_copies = np.sum(groups != positions) - copies
    if near_copies:
        notes.append(
            f"{near_copies:,} rows nearly repeat an earlier one, and are kept on its side of every split. "
            "If a column says which rows belong together, name it as `group`."
        )
    return groups


def _refuse_needed_identifiers(
    frame: pd.DataFrame,
    identifying: dict[Hashable, str],
    model_inputs: list[Hashable],
    subgroup_columns: list[Hashable],
) -> None:
    """Explanations show what the model reads, and every report names the subgroups. Neither can just be left out."""
    if read := {name: content for name, content in identifying.items() if name in model_inputs}:
        raise SimEvalsError(
            f"The fitted model reads columns that could identify people: {describe_identifiers(read)}. Reports and "
            "exported studies would show them. Refit the model without them, or list them in `keep` to allow that."
        )
    named = identifying_columns(frame[list(dict.fromkeys(subgroup_columns))])
    for name, content in identifying.items():
        # `evaluate` hands over its subgroups as a copy, under a header that says nothing.
        if any(frame[name].equals(frame[subgroup]) for subgroup in subgroup_columns):
            named[name] = content
    if named:
        raise SimEvalsError(
            f"The subgroups could identify people: {describe_identifiers(named)}. Every report would name them. "
            "Choose another `subgroup`, or list the column in `keep` to allow that."
        )


def _needed_by_trial(model: Any, rows: pd.DataFrame, columns: list[Hashable]) -> list[Hashable]:
    """A function does not say what it reads. It needs a column if it works with it and fails without."""
    predict = getattr(model, "predict_proba", model)

    def works_without(left_out: list[Hashable]) -> bool:
        with suppress(Exception):
            predict(rows.head(_TRIAL_ROWS).drop(columns=left_out))
            return True
        return False

    if works_without(columns) or not works_without([]):
        return []
    return [name for name in columns if not works_without([name])]


def _model_inputs(task: Task, frame: pd.DataFrame, excluded: list[Hashable]) -> list[Hashable]:
    columns = [name for name in frame.columns if name not in excluded] if task.model_columns is None else []
    named = fitted_columns(task.model, list(frame.columns))
    if named is not None:
        return named
    return columns if getattr(task.model, "n_features_in_", None) == len(columns) else []


def _labelled_rows(frame: pd.DataFrame, outcomes: list[Hashable], notes: list[str]) -> pd.DataFrame:
    labelled = frame[outcomes].notna().all(axis=1).to_numpy()
    if labelled.all():
        return frame
    lacking = [name for name in dict.fromkeys(outcomes) if frame[name].isna().any()]
    notes.append(f"{np.sum(~labelled):,} rows have no {listing(lacking)} and are left out.")
    return frame[labelled]


def _is_regression(task: Task, targets: pd.Series) -> bool:
    """A `target` apart from the label may be a quantity."""
    if task.target is None or column_type(targets) != "number":
        return False
    return targets.nunique() > MAX_CLASSES or (hasattr(task.model, "__sklearn_tags__") and is_regressor(task.model))


def _are_probabilities(values: pd.Series) -> bool:
    return column_type(values) == "number" and bool(values.astype(float).between(0, 1).all())


def _times(values: pd.Series) -> np.ndarray:
    if values.isna().any():
        raise SimEvalsError(
            f"The time column {values.name!r} is empty in {values.isna().sum():,} rows. Fill or remove them."
        )
    if column_type(values) == "category":
        values = parse_dates(values.astype(str))
    return Column.of(values).codes(values)
