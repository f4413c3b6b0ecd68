"""Going through a task's episodes once: scoring and explaining each, then letting its model go."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from simevals.core.domain import Domain
from simevals.core.episode import Outcomes
from simevals.core.errors import SimEvalsError, blaming, listing
from simevals.core.labels import Classes
from simevals.core.quantity import Quantity
from simevals.core.score import Score
from simevals.core.target import Target
from simevals.core.task import Source
from simevals.data.label_types import label_type_notes, target_of
from simevals.engine.arms import Material
from simevals.engine.batches import Recipe, make_pieces
from simevals.engine.explainer_work import ExplainerWork
from simevals.engine.pieces import Opened, Piece, reserved_groups, stop_if_hopeless
from simevals.engine.workers import Workers
from simevals.plugins.compatibility import require_sort
from simevals.plugins.registry import Plugin
from simevals.plugins.study import Study


@dataclass(frozen=True)
class Gathered:
    material: Material
    measures: pd.DataFrame  # each explainer's cost and diagnostics
    failures: dict[str, str]


def gather(
    source: Source,
    domain: Domain,
    explainers: Sequence[Plugin],
    study: Study,
    workers: Workers,
    *,
    explained: int | None = None,
) -> Gathered:
    """A dry run has only the first few cases `explained`."""
    # The user's own explainers go first: they are the ones that may turn out not to fit.
    working = sorted(explainers, key=lambda explainer: explainer.installed)
    domain = replace(domain, threshold=source.threshold) if domain.threshold is None else domain
    pieces: list[Piece] = []
    recipes: dict[int, Recipe] = {}
    for number, episode in enumerate(_episodes(source, workers)):
        if callable(episode) and (explained is None or not working):
            recipes[number] = episode
            continue
        with blaming("The task"):
            opened = Opened(episode() if callable(episode) else episode, number, study, domain)
        if opened.piece is not None:
            _explain(opened, working, workers, explained)
            pieces.append(opened.piece)
            stop_if_hopeless(opened.piece.failures, len(working) if explained is None else 1)
            working = [explainer for explainer in working if explainer.name not in opened.piece.failures]
            # A dry run explains two episodes if the first is small, so that a placebo has another to borrow from.
            if explained is not None and (len(pieces) > 1 or opened.count > explained):
                working = []
    pieces += make_pieces(recipes, working, study, domain, workers)
    if not pieces:
        raise SimEvalsError("The task gave no cases. Its generator should yield simevals.Episode objects.")
    whole = pieces[0].followed_by(pieces[1:])
    stop_if_hopeless(whole.failures, len(explainers))
    arms = [explainer.name for explainer in explainers if explainer.name not in whole.failures]
    measures = pd.DataFrame({arm: pd.DataFrame(whole.measures[arm]).mean() for arm in arms}).T
    return Gathered(_material(whole, source, arms, study), measures, whole.failures)


def _episodes(source: Source, workers: Workers) -> Iterator[Any]:
    workers.report("Preparing the model and the cases", 0, 0)
    with blaming("The task"):
        yield from source.episodes


def _explain(opened: Opened, explainers: Sequence[Plugin], workers: Workers, explained: int | None) -> None:
    whole = opened.explained
    for explainer in explainers:
        require_sort(explainer, whole.sort)
    first = whole if explained is None else whole.take(np.arange(len(whole.values))[:explained])
    items = [
        ExplainerWork(
            explainer,
            whole if opened.has_examples or hasattr(explainer.instance, "needs_every_case") else first,
            context,
        )
        for explainer, context in zip(explainers, map(opened.context, explainers), strict=True)
    ]
    stages = [f"Explaining with {explainer.name}" for explainer in explainers]
    for explainer, done in zip(explainers, workers.run(items, stages, "in turn"), strict=True):
        opened.add(explainer, done, diagnose=explained is None)


def _material(whole: Piece, source: Source, arms: Sequence[str], study: Study) -> Material:
    given = pd.Series(whole.truth.labels, name="label")
    groups = whole.truth.groups
    weights = whole.truth.weights
    if given.isna().any():
        raise SimEvalsError(f"{given.isna().sum():,} cases have no label. Give each one, or leave them out.")
    reserved = reserved_groups(groups, study.holdout)
    weights = weights.astype(float)
    case_score = None if whole.score is None else whole.score.as_score()
    target = source.target or _target(given.rename(None), source, case_score)
    labels = target.encode(given)
    groups = groups if groups.dtype.kind in "iu" else pd.factorize(groups)[0]
    target.check_enough(labels[~reserved], groups[~reserved], "the agents' cases", "Give more data.")
    if study.confirm:
        target.check_enough(labels[reserved], groups[reserved], "the reserved cases", "Raise `holdout`.")
    if isinstance(target, Quantity):
        # Ranks are among the cases that agents learn from, so that a confirmation has the same scale as its study.
        target = Quantity.of(labels[~reserved], weights[~reserved])
    # A case of the most fully sampled class counts as one, so that sums of weights measure evidence.
    strata = target.strata(labels)
    weights = weights / (np.bincount(strata, weights) / np.bincount(strata)).min()
    score = whole.score
    if case_score is not None:
        outputs = len(target) if isinstance(target, Classes) else 1
        score = replace(case_score, about_label=source.model_predicts_label and case_score.values.shape[1] == outputs)
    outcomes = Outcomes(target, labels, weights, groups, whole.details)
    explanations = {arm: whole.explanations[arm] for arm in arms}
    positive = _hidden_positive(source, case_score)
    if positive:
        explanations = {arm: panel.about_positive(positive) for arm, panel in explanations.items()}
    return Material(outcomes, whole.data, score, explanations, reserved)


def _hidden_positive(source: Source, score: Score | None) -> str:
    """The class that explanations are for, where the score that would name it is the answer and is not shown."""
    if source.ask != "model-output" or score is None:
        return ""
    return score.positive_class() if score.values.shape[1] == 2 or source.positive is not None else ""


def _target(labels: pd.Series, source: Source, score: Score | None) -> Target:
    """For labels that were not known until every episode was made."""
    if source.relabelled and score is not None:
        target = target_of(labels, "classes" if score.is_probability else "number", source.positive)
    else:
        target = target_of(labels, source.label_type, source.positive)
        source.notes.extend(note for note in label_type_notes(labels, source.label_type) if note not in source.notes)
    return _in_score_order(target, source, score) if isinstance(target, Classes) else target


def _in_score_order(classes: Classes, source: Source, score: Score | None) -> Classes:
    """Where the model answers the question, the classes follow its score, so that both have the same positive one."""
    if not source.model_answers or score is None or not score.is_probability:
        return classes
    positions = classes.codes(score.values.columns)
    if sorted(positions) == list(range(len(classes))):
        return replace(classes, values=tuple(classes.values[position] for position in positions))
    if source.model_predicts_label:
        raise SimEvalsError(
            f"`model_predicts_label` is set, but the model predicts {listing(score.values.columns)} and the labels "
            f"are {listing(classes.names)}. Name the model's outputs with the episode's `model_classes`."
        )
    return classes
