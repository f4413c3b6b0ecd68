"""A table as one episode: some rows train the model, and the others are the agents' cases."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from simevals.cache.entries import Cache
from simevals.cache.keys import Keys
from simevals.core import seeds
from simevals.core.episode import Episode
from simevals.core.errors import Problems, SimEvalsError, blaming
from simevals.core.labels import Classes
from simevals.core.quantity import Quantity
from simevals.core.score import Score
from simevals.core.task import Source, Task
from simevals.data import dividing
from simevals.data.columns import as_names, find_column
from simevals.data.label_types import target_of
from simevals.data.reading import read_table
from simevals.data.records import row_keys
from simevals.modalities.episodes import as_cases, score_of
from simevals.modalities.questions import CORRECTNESS, Question, cannot_ask, metric_threshold
from simevals.modalities.table.given_scores import class_probabilities, predicted_numbers
from simevals.modalities.table.layout import Layout, lay_out
from simevals.modalities.table.row_cases import RowCases
from simevals.modalities.table.trained_on import find_training, is_other_data
from simevals.models.chance import check_score_order, checked_cases
from simevals.models.files import load_model
from simevals.models.fitting import model_notes
from simevals.models.foreign import conventional, fitted_classes, with_category_types
from simevals.models.model import Model, columns_read
from simevals.scoring.column_leaks import check_columns

_REFERENCE_SHARE, _REFERENCE_ROWS = 0.2, 2000


def table_source(task: Task, seed: int, cache: Cache, form: RowCases) -> Source:
    problems, fits = Problems(), False
    with problems.collecting():
        task = replace(task, model=load_model(task.model, task.allow_pickle))
        fits = _check_model(task, form)
    with problems.collecting():
        _check_question(task)
    with problems.collecting():
        table = read_table(task.cases, task.columns)
        layout = lay_out(_without_score_matrix(task), table, problems)
    problems.raise_any()

    notes = [*layout.notes, *model_notes(task.model)]
    if not fits and task.model is not None and layout.text is None:
        estimator = conventional(task.model)
        frame = with_category_types(estimator, layout.frame, columns_read(estimator, layout.model_features))
        layout = replace(layout, frame=frame)
    if task.trained_on is None or is_other_data(task.trained_on):
        trains, decided = _divide(task, layout, fits, seeds.generator(seed, "model split"))
        train = layout.frame.loc[trains, layout.features]
        train_labels = layout.labels[trains]
        if not fits and trains.any():
            notes.append(f"{trains.sum():,} rows are set aside as the explainers' reference data (`train_share`).")
    else:
        training = find_training(task.trained_on, table, layout)
        train, train_labels = training.rows, training.labels
        decided = ~np.isin(layout.groups, layout.groups[training.seen])
    train = form.values(train if task.model_columns is None else train[layout.model_features])
    cases = np.flatnonzero(decided)
    predicted = layout.classes or layout.quantity
    label_known = predicted is not None and task.target is None
    if predicted and label_known:
        with problems.collecting():
            labels, groups = layout.labels[cases], layout.groups[cases]
            predicted.check_enough(labels, groups, "the agents' cases", "Give more data.")
            check_columns(layout.frame[layout.features].iloc[cases], labels, groups, layout.confirmed, predicted)
    if layout.quantity:
        with problems.collecting():
            _check_predicts_number(task)
    if fits and layout.classes and np.bincount(train_labels, minlength=len(layout.classes)).min() < 2:
        problems.add(
            "The model's training rows hold fewer than two cases of some class. Raise `train_share`, or give more data."
        )
    problems.raise_any()
    unused = len(layout.frame) - len(cases) - len(train)
    if unused and task.time is not None and task.trained_on is None:
        notes.append(f"{unused:,} rows are left out, so that no group is on both sides of the split in time.")

    threshold = metric_threshold(task.metric, layout.classes, train_labels) if label_known else None
    question = _question(task, layout, threshold)

    def episodes() -> Iterator[Episode]:
        model = None
        if fits:
            targets = train_labels if layout.classes else layout.frame[layout.target].to_numpy(dtype=float)[trains]
            model = form.fit(task.model, train, targets, layout.classes, seeds.derive(seed, "model"), cache)
        elif task.model is not None:
            model = form.adapt(task, layout, cases)
        if model is not None:
            notes.extend(form.notes(model, layout, cases))
        labels = _labels(task, layout, cases, model)
        score = None if task.score is None else _given_score(task, layout, cases, labels)
        episode = Episode(
            cases=form.cases(layout.frame[layout.features].iloc[cases]), labels=labels,
            groups=layout.groups[cases], details=layout.details.iloc[cases],
            model=model, model_columns=None if task.model_columns is None else layout.model_features,
            score=score, classes=layout.classes,
            train=train, train_labels=train_labels if predicted else None,
        )  # fmt: skip
        if question is not None:
            episode = replace(episode, score=score or score_of(episode))
            notes.extend(question.notes(episode))
            episode = question.posed(episode)
        chosen, weights = _sample(task, layout, cases, episode, seed)
        if len(chosen) < len(cases):
            favoured = "rare classes" if task.ask == "model-output" else "rare classes and the model's errors"
            favoured = "rare values" if layout.quantity else favoured
            notes.append(
                f"Agents see {len(chosen):,} of {len(cases):,} cases, favouring {favoured}. "
                "All figures are weighted back to the full set."
            )
        yield _only(episode, chosen, weights)

    used = list(
        dict.fromkeys([*layout.features, *(name for name in (layout.label, layout.target) if name is not None)])
    )
    if len(as_names(task.score)) > 1:
        used += _score_columns(task, layout)
    sizes = {"rows": len(layout.frame), "training rows": len(train)}
    return Source(
        episodes(),
        {"outcome": layout.classes if label_known else None, "model-correct": CORRECTNESS}.get(task.ask),
        notes,
        sizes,
        task.positive if label_known or question is None else None,
        Keys().of(row_keys(layout.frame[used]), layout.details, layout.groups, decided) or "",
        model_predicts_label=label_known and question is None,
        threshold=threshold,
        ask=task.ask,
        relabelled=question is not None,
        quantity=layout.quantity if question is None else None,
        label_type=task.label_type if question is None else None,
    )


def _check_model(task: Task, form: RowCases) -> bool:
    """Whether the model is ours to fit."""
    fits = task.model is not None and form.needs_fitting(task.model)
    if task.train_share is not None and not 0 <= task.train_share < 1:
        raise SimEvalsError(f"`train_share` should be at least 0 and below 1. Got {task.train_share}.")
    if task.model is not None and not fits and task.trained_on is None:
        raise SimEvalsError(
            "The model is already fitted, and agents must not be scored on rows that it has seen. Set `trained_on` "
            'to the index of its training rows, to its training table, or to "other-data" if it saw none of these.'
        )
    if task.trained_on is not None and (fits or task.model is None):
        raise SimEvalsError("`trained_on` describes an already fitted model. Give one, or remove `trained_on`.")
    if (task.model_classes is not None or task.model_scale is not None) and (fits or task.model is None):
        raise SimEvalsError("`model_classes` and `model_scale` describe an already fitted model. Give one.")
    if fits and callable(task.label) and task.target is None:
        raise SimEvalsError("The label is a function, so name the column that the model should learn with `target`.")
    return fits


def _check_predicts_number(task: Task) -> None:
    model = task.model
    if fitted_classes(model) is not None or (hasattr(model, "__sklearn_tags__") and is_classifier(model)):
        raise SimEvalsError("The label is a number, and the model is a classifier. Give a regression model.")
    if task.model_classes is not None or task.model_scale not in (None, "raw"):
        raise SimEvalsError("The label is a number, so leave out `model_classes` and `model_scale`.")
    if task.ask == "model-correct":
        raise cannot_ask(task.ask, "the model gives a number, which is neither right nor wrong.")


def _check_question(task: Task) -> None:
    has_model = task.model is not None or task.score is not None
    predicts_label = not callable(task.label) and task.target is None
    if task.model_predicts_label and not predicts_label:
        raise SimEvalsError("`model_predicts_label` is for generators. On a table, leave it out.")
    if task.ask != "outcome" and not has_model:
        raise cannot_ask(task.ask, "there is no model to ask about. Give a `model`, or its `score`.")
    if task.ask == "model-correct" and not predicts_label:
        raise cannot_ask(task.ask, "the label is not what the model predicts, so the model cannot be right about it.")


def _question(task: Task, layout: Layout, of_metric: float | None) -> Question | None:
    if task.ask == "outcome":
        return None
    threshold = of_metric if task.domain.threshold is None else task.domain.threshold
    is_named = not str(layout.target).startswith("<")  # `evaluate` makes up a name
    return Question(task.ask, threshold, f"predicted {layout.target}" if is_named else "prediction")


def _divide(task: Task, layout: Layout, fits: bool, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    share = task.train_share
    if share is None:
        share = 0.5 if fits else min(_REFERENCE_SHARE, _REFERENCE_ROWS / len(layout.frame))
    if layout.times is not None and share:
        return dividing.by_time(layout.times, layout.groups, share, rng)
    trains = dividing.at_random(layout.targets, layout.groups, share, rng)
    return trains, ~trains


def _without_score_matrix(task: Task) -> Task:
    """The layout keeps one column of scores as a detail. Several are only hidden."""
    scores = as_names(task.score)
    if len(scores) > 1:
        return replace(task, score=None, drop=[*as_names(task.drop), *scores])
    return replace(task, score=next(iter(scores), None))


def _score_columns(task: Task, layout: Layout) -> list[Hashable]:
    return [find_column(layout.frame.columns, name, "score") for name in as_names(task.score)]


def _given_score(task: Task, layout: Layout, cases: np.ndarray, labels: pd.Series) -> Score:
    """The columns that stand in for a model's output, checked against what the model predicts."""
    scores = layout.frame[_score_columns(task, layout)].iloc[cases]
    if layout.quantity or (layout.classes is None and task.label_type == "number"):
        return Score(pd.DataFrame({"output": predicted_numbers(scores)}, scores.index))
    if layout.classes is not None:
        classes = layout.classes
        codes = layout.targets[cases]
    else:
        classes = Classes.of(labels, task.positive)
        codes = classes.codes(labels)
    probabilities = class_probabilities(scores, classes)
    checked = checked_cases(codes)
    # Beside a `target`, nothing says which of its classes a single column is for.
    if task.target is None or scores.shape[1] > 1:
        check_score_order(probabilities[checked], codes[checked], layout.groups[cases][checked], classes)
    is_unnamed = scores.shape[1] == 1 and task.ask == "outcome"
    names = ["negative", "positive"] if is_unnamed else classes.names
    return Score(pd.DataFrame(probabilities, scores.index, names))


def _labels(task: Task, layout: Layout, cases: np.ndarray, model: Model | None) -> pd.Series:
    rows = layout.frame.iloc[cases]
    if not callable(task.label):
        return rows[layout.label]
    with blaming("The label function"):
        labels = np.asarray(task.label(rows.copy(), model))
    if labels.shape != (len(rows),) or pd.isna(labels).any():
        raise SimEvalsError(f"The label function should return a label for each of {len(rows):,} cases, none missing.")
    return pd.Series(labels)


def _sample(
    task: Task, layout: Layout, cases: np.ndarray, episode: Episode, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    if task.max_cases is None or len(cases) <= task.max_cases:
        return np.arange(len(cases)), np.ones(len(cases))
    is_target = layout.classes is not None and task.target is None and task.ask == "outcome"
    codes = layout.targets[cases] if is_target else _strata(pd.Series(episode.labels), task, layout)
    doubt = None
    if episode.model and is_target:
        scores = episode.model.predict_proba(as_cases(episode.cases).values)
        doubt = 1 - scores[np.arange(len(cases)), codes] if scores.shape[1] > 1 else None
    return dividing.weighted_sample(codes, task.max_cases, seeds.generator(seed, "sample"), doubt)


def _strata(labels: pd.Series, task: Task, layout: Layout) -> np.ndarray:
    target = target_of(labels, "number" if layout.quantity else task.label_type)
    return target.strata(target.encode(labels)) if isinstance(target, Quantity) else pd.factorize(labels)[0]


def _only(episode: Episode, chosen: np.ndarray, weights: np.ndarray) -> Episode:
    assert episode.groups is not None and episode.details is not None
    return replace(
        episode,
        cases=episode.cases.take(chosen),
        labels=pd.Series(episode.labels).iloc[chosen],
        score=episode.score and episode.score.take(chosen),
        weights=weights,
        groups=episode.groups[chosen],
        details=episode.details.iloc[chosen],
    )
