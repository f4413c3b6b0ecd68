"""Going through a task's episodes once: scoring and explaining each, then letting its model go."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from simevals import seeds
from simevals.cases import Context, Episode, Outcomes, check_enough
from simevals.data.labels import Classes
from simevals.engine.arms import Material
from simevals.engine.diagnostics import MEASURES
from simevals.engine.explaining import Explaining
from simevals.engine.workers import Workers
from simevals.errors import SimEvalsError, blaming
from simevals.kinds.panel import Panel
from simevals.kinds.score import Score
from simevals.kinds.table import Table
from simevals.models.model import Model
from simevals.registry import Plugin
from simevals.study import Study
from simevals.task import Source


@dataclass(frozen=True)
class _Piece:
    truth: pd.DataFrame
    details: pd.DataFrame
    data: Panel
    score: Score | None
    explanations: dict[str, Panel]


def reserved_groups(groups: np.ndarray, share: float) -> np.ndarray:
    """The study's seed plays no part, so that trying seeds never shows a reserved case."""
    return pd.util.hash_array(groups + 1 if groups.dtype.kind in "iu" else groups) / 2.0**64 < share


@dataclass(frozen=True)
class Gathered:
    material: Material
    measures: pd.DataFrame  # each explainer's cost and diagnostics
    failures: dict[str, str]


def wanted_cases(episode: Episode, number: int, study: Study) -> tuple[pd.DataFrame, np.ndarray]:
    """An episode's labels, weights and groups, and the positions of the cases that this run may see."""
    truth = _truth(episode, number, len(episode.cases.values if isinstance(episode.cases, Panel) else episode.cases))
    return truth, np.flatnonzero(study.confirm | ~reserved_groups(truth["group"].to_numpy(), study.holdout))


def gather(
    source: Source, explainers: Sequence[Plugin], study: Study, workers: Workers, *, explained: int | None = None
) -> Gathered:
    """A dry run has only the first few cases `explained`."""
    pieces: list[_Piece] = []
    measures: list[dict[str, Any]] = []
    failures: dict[str, str] = {}
    for number, episode in enumerate(_episodes(source, workers)):
        truth, wanted = wanted_cases(episode, number, study)
        if not len(wanted):
            continue
        data = episode.cases if isinstance(episode.cases, Panel) else Table(episode.cases)
        data, model = data if len(wanted) == len(truth) else data.take(wanted), adapted_model(episode)
        train_labels = None if episode.train_labels is None else np.asarray(episode.train_labels)
        # The user's own explainers go first: they are the ones that may turn out not to fit.
        working = [own for own in sorted(explainers, key=lambda own: own.installed) if own.name not in failures]
        items = [
            Explaining(
                own,
                data
                if explained is None or hasattr(own.instance, "needs_every_case")
                else data.take(np.arange(len(wanted))[:explained]),
                Context(model, episode.train, train_labels, seeds.generator(study.seed, "explainer", own.name, number)),
            )
            for own in (working if explained is None or not pieces else [])
        ]
        stages, explanations = [f"Explaining with {item.explainer.name}" for item in items], {}
        for item, done in zip(items, workers.run(items, stages, side_by_side=False), strict=True):
            name = item.explainer.name
            if done.panel is None:
                failures[name] = done.failure
                continue
            explanations[name] = done.panel
            measures.append({"arm": name, "ms_per_case": 1000 * done.seconds / len(wanted)})
            for measure in (MEASURES[own] for own in study.diagnostics if explained is None):
                measures.append(
                    {"arm": name, **measure(item.explainer, done.panel, data.values, item.context, study.show)}
                )
        if failures and (explained is not None or len(failures) == len(explainers)):
            raise SimEvalsError("\n".join(failures.values()))
        details = pd.DataFrame(index=data.values.index) if episode.details is None else episode.details.iloc[wanted]
        score = _score(model, data.values, details) if episode.score is None else episode.score.take(wanted)
        pieces.append(_Piece(truth.iloc[wanted], details, data, score, explanations))
    if not pieces:
        raise SimEvalsError("The task gave no cases. Its generator should yield simevals.Episode objects.")
    material = _join(pieces, source, [own.name for own in explainers if own.name not in failures], study)
    return Gathered(material, pd.DataFrame(measures).groupby("arm").mean() if measures else pd.DataFrame(), failures)


def _episodes(source: Source, workers: Workers) -> Iterator[Episode]:
    workers.report("Preparing the model and the cases", 0, 0)
    with blaming("The task"):
        for episode in source.episodes:
            if not isinstance(episode, Episode) or not isinstance(episode.cases, pd.DataFrame | Panel):
                raise SimEvalsError("The task should yield simevals.Episode objects whose `cases` are a DataFrame.")
            yield episode


def _truth(episode: Episode, number: int, count: int) -> pd.DataFrame:
    with blaming(f"Episode {number}", "Give one label for the episode, or one for each case."):
        columns = {"label": episode.labels, "weight": episode.weights, "group": episode.groups}
        given: dict[str, Any] = {
            name: np.asarray(own) if np.ndim(own) else own for name, own in columns.items() if own is not None
        }
        return pd.DataFrame({"label": None, "weight": 1.0, "group": number} | given, index=range(count))


def adapted_model(episode: Episode) -> Any:
    if episode.model is None or isinstance(episode.model, Model) or isinstance(episode.cases, Panel):
        return episode.model
    return Model(episode.model, list(episode.cases.columns))


def _score(model: Model | None, cases: pd.DataFrame, details: pd.DataFrame) -> Score | None:
    if "score" in details:
        given = details["score"].astype(float)
        return Score(pd.DataFrame({"negative": 1 - given, "positive": given}))
    if model is None:
        return None
    outputs = model.predict_proba(cases)
    names = ["output"] if outputs.shape[1] == 1 else model.classes.names if model.classes else range(outputs.shape[1])
    return Score(pd.DataFrame(outputs, cases.index, list(map(str, names))))


def _join(pieces: Sequence[_Piece], source: Source, arms: Sequence[str], study: Study) -> Material:
    def joined(panels: Sequence[Any]) -> Any:
        present = [panel for panel in panels if panel is not None]
        return present[0].followed_by(present[1:]) if present else None

    if any(not piece.data.values.columns.equals(pieces[0].data.values.columns) for piece in pieces):
        raise SimEvalsError("The episodes' cases have different columns. Give them all the same.")
    truth = pd.concat([piece.truth for piece in pieces])
    if truth["label"].isna().any():
        raise SimEvalsError(f"{truth['label'].isna().sum():,} cases have no label. Give each one, or leave them out.")
    classes = source.classes or Classes.of(truth["label"], source.positive)
    labels, groups, weights = (
        classes.codes(truth["label"]),
        truth["group"].to_numpy(),
        truth["weight"].to_numpy(dtype=float),
    )
    reserved = reserved_groups(groups, study.holdout)
    groups = groups if groups.dtype.kind in "iu" else pd.factorize(groups)[0]
    check_enough(classes, labels[~reserved], groups[~reserved], "the agents' cases", "Give more data.")
    if study.confirm:
        check_enough(classes, labels[reserved], groups[reserved], "the reserved cases", "Raise `holdout`.")
    # A case of the most fully sampled class counts as one, so that sums of weights measure evidence.
    weights = weights / (np.bincount(labels, weights) / np.bincount(labels)).min()
    outcomes = Outcomes(classes, labels, weights, groups, pd.concat([piece.details for piece in pieces]))
    explanations = {arm: joined([piece.explanations.get(arm) for piece in pieces]) for arm in arms}
    data, score = joined([piece.data for piece in pieces]), joined([piece.score for piece in pieces])
    if score is not None:
        score = replace(score, about_label=source.model_predicts_label and score.values.shape[1] == len(classes))
    return Material(outcomes, data, score, explanations, reserved)
