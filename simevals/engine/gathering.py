"""Going through a task's episodes once: scoring and explaining each, then letting its model go."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from simevals import seeds
from simevals.cases import Context, Episode, Outcomes, check_enough
from simevals.data.labels import Classes
from simevals.engine.arms import Material
from simevals.engine.diagnostics import MEASURES
from simevals.engine.explanations import call_explainer
from simevals.errors import SimEvalsError, blaming
from simevals.kinds.panel import Panel
from simevals.kinds.score import Score
from simevals.kinds.table import Table
from simevals.models.model import Model
from simevals.registry import Plugin
from simevals.study import Study
from simevals.task import Source

Announce = Callable[[str], None]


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


def gather(
    source: Source,
    explainers: Sequence[Plugin],
    study: Study,
    announce: Announce,
    *,
    explained: int | None = None,
) -> tuple[Material, pd.DataFrame]:
    """The study's material, and each explainer's cost and diagnostics. A dry run explains only the first few cases."""
    pieces: list[_Piece] = []
    measures: list[dict[str, Any]] = []
    for number, episode in enumerate(_episodes(source, announce)):
        data = episode.cases if isinstance(episode.cases, Panel) else Table(episode.cases)
        truth = _truth(episode, number, len(data.values))
        wanted = np.flatnonzero(study.confirm | ~reserved_groups(truth["group"].to_numpy(), study.holdout))
        if not len(wanted):
            continue
        data, model = data.take(wanted), _model(episode)
        cases, first = data.values, data.take(np.arange(len(wanted))[:explained])
        train_labels = None if episode.train_labels is None else np.asarray(episode.train_labels)
        explanations = {}
        # The user's own explainers go first: they are the ones that may turn out to be broken.
        for explainer in sorted(explainers, key=lambda own: own.installed) if explained is None or not pieces else []:
            announce(f"Explaining with {explainer.name}")
            rng = seeds.generator(study.seed, "explainer", explainer.name, number)
            context, started = Context(model, episode.train, train_labels, rng), perf_counter()
            explanations[explainer.name] = panel = call_explainer(explainer, first, context)
            measures.append({"arm": explainer.name, "ms_per_case": 1000 * (perf_counter() - started) / len(wanted)})
            for name in study.diagnostics if explained is None else []:
                measures.append({"arm": explainer.name, **MEASURES[name](explainer, panel, cases, context, study.show)})
        details = pd.DataFrame(index=cases.index) if episode.details is None else episode.details.iloc[wanted]
        score = _score(model, cases, details) if episode.score is None else episode.score.take(wanted)
        pieces.append(_Piece(truth.iloc[wanted], details, data, score, explanations))
    if not pieces:
        raise SimEvalsError("The task gave no cases. Its generator should yield simevals.Episode objects.")
    by_arm = pd.DataFrame(measures).groupby("arm").mean() if measures else pd.DataFrame()
    return _join(pieces, source, [explainer.name for explainer in explainers], study), by_arm


def _episodes(source: Source, announce: Announce) -> Iterator[Episode]:
    announce("Preparing the model and the cases")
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


def _model(episode: Episode) -> Any:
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
