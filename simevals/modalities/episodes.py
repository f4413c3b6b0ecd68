"""An episode as its author gives it, made ready for the engine."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from simevals.core.episode import Episode
from simevals.core.errors import SimEvalsError, listing
from simevals.core.panel import Panel
from simevals.core.score import Score
from simevals.data.columns import as_names, find_column
from simevals.kinds.table import Table
from simevals.modalities.modality import TABLES, TEXTS, modality_of
from simevals.models.foreign import with_missing_marked
from simevals.models.model import Model
from simevals.models.outputs import Stated
from simevals.models.pipelines import fitted_columns


def adapted(episode: Any) -> Episode:
    """With its model in our form, and its training rows as explainers get them. Doing this twice changes nothing."""
    if not isinstance(episode, Episode):
        raise SimEvalsError(f"The task should yield simevals.Episode objects; it gave {type(episode).__name__}.")
    scored = "cases" if episode.examples is None else "examples"
    modality = modality_of(getattr(episode, scored), episode.model)
    if episode.examples is not None and (modality is TEXTS or not isinstance(episode.cases, pd.DataFrame)):
        raise SimEvalsError("An episode's `examples` are rows of a table or images, and its `cases` then a DataFrame.")
    episode = _with_model_columns(_with_missing_values(episode) if modality is TABLES else episode)
    stated = Stated(model_classes=episode.model_classes, model_scale=episode.model_scale)
    given = getattr(episode, scored)
    if modality is TABLES:
        _, model = modality.open(model_inputs(episode, Table(given)).values, episode.model, stated)
    else:
        panel, model = modality.open(given, episode.model, stated)
        episode = replace(episode, **{scored: panel})
        if episode.train is not None and not isinstance(episode.train, pd.DataFrame):
            episode = replace(episode, train=modality.open(episode.train, None, stated)[0].values)
    if model is episode.model:
        return episode
    model = model if episode.positive is None else _for_positive(model, episode)
    return replace(episode, model=model, train_labels=_train_positions(episode, model))


def as_cases(rows: Any) -> Panel:
    return rows if isinstance(rows, Panel) else Table(rows)


def model_inputs(episode: Episode, cases: Panel) -> Panel:
    """What the model and the explainers get of these cases."""
    if episode.model_columns is None:
        return cases
    return replace(cases, values=cases.values[as_names(episode.model_columns)])


def score_of(episode: Episode, cases: Panel | None = None) -> Score | None:
    """The model's output, by default on all the episode's cases."""
    model, rows = episode.model, (cases or as_cases(episode.cases)).values
    if model is None:
        return None
    outputs = model.predict_proba(rows)
    if outputs.shape[1] == 1:
        names = ["output"]
    elif model.classes:
        names = model.classes.names
    else:
        names = [str(position) for position in range(outputs.shape[1])]
    return Score(pd.DataFrame(outputs, rows.index, names))


def check_model_columns(model: Any, columns: Sequence[Any], shown: Sequence[Hashable]) -> None:
    if not columns or len(set(columns)) < len(columns):
        raise SimEvalsError("`model_columns` should name each column that the model reads, once.")
    if hidden := [name for name in columns if name not in shown]:
        raise SimEvalsError(
            f"`model_columns` names {listing(hidden)}, which the task does not show. It should be some of "
            f"{listing(shown, 40)}."
        )
    read = model.columns if isinstance(model, Model) else fitted_columns(model, shown) or []
    if others := [name for name in read if name not in columns]:
        raise SimEvalsError(
            f"The fitted model also reads {listing(others)}. Add those to `model_columns`, or refit it."
        )


def _with_model_columns(episode: Episode) -> Episode:
    if episode.model_columns is None:
        return episode
    rows = episode.cases if episode.examples is None else episode.examples
    if not isinstance(rows, pd.DataFrame):
        raise SimEvalsError("`model_columns` is for tables, and these cases have no columns. Leave it out.")
    columns = [find_column(rows.columns, name, "model_columns") for name in as_names(episode.model_columns)]
    check_model_columns(episode.model, columns, list(rows.columns))
    if episode.train is None:
        return replace(episode, model_columns=columns)
    if absent := [name for name in columns if name not in episode.train]:
        raise SimEvalsError(f"The training rows lack {listing(absent)}, of `model_columns`.")
    return replace(episode, model_columns=columns, train=episode.train[columns])


def _with_missing_values(episode: Episode) -> Episode:
    """What the model takes as missing is missing to explainers and agents too."""
    estimator = episode.model.estimator if isinstance(episode.model, Model) else episode.model
    return replace(
        episode,
        cases=with_missing_marked(estimator, episode.cases),
        examples=with_missing_marked(estimator, episode.examples),
        train=with_missing_marked(estimator, episode.train),
    )


def _train_positions(episode: Episode, model: Any) -> Any:
    """Training labels that are spelled as the model's classes become positions among its outputs."""
    labels = episode.train_labels
    if labels is None or model.classes is None or episode.classes is not None or np.ndim(labels) != 1:
        return labels
    positions = model.classes.codes(np.asarray(labels))
    return positions if (positions >= 0).all() else labels


def _for_positive(model: Any, episode: Episode) -> Any:
    """The label need not be what the model predicts, and then its positive class is none of the model's."""
    if model.classes is None:
        return model
    column = int(model.classes.codes([episode.positive])[0])
    if column < 0:
        are_words = all(isinstance(name, str) for name in model.classes.values)
        if are_words and (model.classes.codes(np.ravel(episode.labels)) >= 0).any():
            raise SimEvalsError(
                f"An episode's model has no output for the positive class, {episode.positive!r}. "
                "Fit every model on rows of that class too, or leave `positive` out."
            )
        return model
    if column != len(model.classes) - 1 and not model.knows_class_order:
        raise SimEvalsError(
            f"An episode's model does not name its classes, so it is unclear which output is {episode.positive!r}'s. "
            "List them in the order of its outputs with the episode's `model_classes`."
        )
    return model.for_class(column)
