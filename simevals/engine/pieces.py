"""What is kept of an episode once its model is let go."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from simevals.core import seeds
from simevals.core.domain import Domain
from simevals.core.episode import Context, Episode
from simevals.core.errors import SimEvalsError, Unsuited, blaming
from simevals.core.panel import Panel
from simevals.core.score import Score
from simevals.core.view import View
from simevals.engine.diagnostics import MEASURES
from simevals.engine.explainer_work import Explained
from simevals.kinds.sets import Sets, joined_episodes
from simevals.modalities.episodes import adapted, as_cases, model_inputs, score_of
from simevals.plugins.registry import Plugin
from simevals.plugins.study import Study


@dataclass(frozen=True)
class Truth:
    """Each case's label, weight and group, as the task gave them."""

    labels: np.ndarray
    weights: np.ndarray
    groups: np.ndarray

    def take(self, cases: np.ndarray) -> "Truth":
        return Truth(self.labels[cases], self.weights[cases], self.groups[cases])

    def followed_by(self, others: Sequence["Truth"]) -> "Truth":
        every = [self, *others]
        return Truth(
            _concatenated([truth.labels for truth in every]),
            _concatenated([truth.weights for truth in every]),
            _concatenated([truth.groups for truth in every]),
        )


@dataclass
class Piece:
    """The cases of one or more episodes."""

    truth: Truth
    details: pd.DataFrame
    data: Panel
    score: Score | Sets | None
    explanations: dict[str, Panel] = field(default_factory=dict)
    measures: dict[str, list[dict[str, float]]] = field(default_factory=dict)  # each episode's cost and diagnostics
    failures: dict[str, str] = field(default_factory=dict)

    def followed_by(self, others: Sequence["Piece"]) -> "Piece":
        every = [self, *others]
        if any(piece.data.names != self.data.names for piece in others):
            raise SimEvalsError("The episodes' cases have different columns. Give them all the same.")
        failures = {arm: message for piece in reversed(every) for arm, message in piece.failures.items()}
        arms = [arm for arm in self.explanations if arm not in failures]
        return Piece(
            self.truth.followed_by([piece.truth for piece in others]),
            pd.concat([piece.details for piece in every]),
            _joined([piece.data for piece in every]),
            _joined(_lined_up([piece.score for piece in every])),
            {arm: _joined([piece.explanations.get(arm) for piece in every]) for arm in arms},
            {arm: [row for piece in every for row in piece.measures.get(arm, [])] for arm in arms},
            failures,
        )


def _joined(panels: Sequence[Any]) -> Any:
    present = [panel for panel in panels if panel is not None]
    return joined_episodes(present) if present else None


def _lined_up(scores: list[Any]) -> list[Any]:
    """Models that each spell their two classes in another way go by position. Any others go by name."""
    tables = [score.innermost.values for score in scores if score is not None]
    spellings = {tuple(table.columns) for table in tables}
    names = {name for spelling in spellings for name in spelling}
    are_respelled = len(spellings) > 1 and len(names) == 2 * len(spellings) and set(map(len, spellings)) == {2}
    return [score and _by_position(score) for score in scores] if are_respelled else scores


def _by_position(score: Panel) -> Panel:
    each = score.innermost
    return score.with_innermost(replace(each, values=each.values.set_axis(["0", "1"], axis=1)))


def _concatenated(parts: Sequence[np.ndarray]) -> np.ndarray:
    """NumPy would turn numbers beside strings into strings."""
    return np.concatenate(parts, dtype=None if len({part.dtype.kind for part in parts}) == 1 else object)


class Opened:
    """An episode while it is being explained. Its `piece` is None if this run may see none of its cases."""

    def __init__(self, episode: Any, number: int, study: Study, domain: Domain) -> None:
        episode = adapted(episode)
        self._episode = episode
        self._number = number
        self._study = study
        self._domain = domain
        truth, wanted = wanted_cases(episode, number, study)
        self.count = len(wanted)
        whole = len(wanted) == len(truth.labels)
        cases = as_cases(episode.cases) if whole else as_cases(episode.cases).take(wanted)
        self.has_examples = episode.examples is not None
        self.explained = model_inputs(episode, cases if episode.examples is None else as_cases(episode.examples))
        self.piece = None
        if self.count:
            details = pd.DataFrame(index=cases.values.index) if episode.details is None else episode.details
            details = details if whole or episode.details is None else details.iloc[wanted]
            self.piece = Piece(truth.take(wanted), details, *self._shown(cases, details, wanted))

    def context(self, explainer: Plugin) -> Context:
        rng = seeds.generator(self._study.seed, "explainer", explainer.name, self._number)
        episode = self._episode
        labels = None if episode.train_labels is None else np.asarray(episode.train_labels)
        return Context(episode.model, episode.train, labels, rng, domain=self._domain, classes=episode.classes)

    def add(self, explainer: Plugin, done: Explained, *, diagnose: bool = True) -> None:
        assert self.piece is not None
        if done.panel is None:
            self.piece.failures[explainer.name] = done.failure
            return
        measures = {"ms_per_case": 1000 * done.seconds / self.count} | done.panel.diagnostics()
        for name in self._study.diagnostics if diagnose else ():
            context = self.context(explainer)
            measures |= MEASURES[name](explainer, done.panel, self.explained.values, context, self._study.show)
        self.piece.measures[explainer.name] = [measures]
        self.piece.explanations[explainer.name] = self._placed(self._narrowed(done.panel), self.piece.data.values)

    def _narrowed(self, panel: Panel) -> Panel:
        """To the domain's `shown` columns. The study's own limits come later."""
        if not self._domain.shown:
            return panel
        others = [str(name) for name in self.explained.names if name not in self._domain.shown]
        return panel.limited(View(top_k="all", digits=15, hidden=others))

    def _shown(self, cases: Panel, details: pd.DataFrame, wanted: np.ndarray) -> tuple[Panel, Score | Sets | None]:
        episode = self._episode
        if episode.examples is not None and not episode.show_examples:
            return cases, None
        if episode.examples is not None:
            score = episode.score or score_of(episode, self.explained)
            examples = Sets.shared(cases.values, as_cases(episode.examples))
            return examples, score and self._as_sets(score, cases.values.index)
        if episode.score is not None:
            return cases, episode.score.take(wanted)
        if "score" in details:
            given = details["score"].astype(float)
            return cases, Score(pd.DataFrame({"negative": 1 - given, "positive": given}))
        return cases, score_of(episode, cases)

    def _placed(self, panel: Panel, cases: pd.DataFrame) -> Panel:
        if not self.has_examples:
            return panel
        summary = panel.about_all()
        if summary is None:
            return self._as_sets(panel, cases.index)
        return summary.take(np.zeros(len(cases), dtype=int)).with_index(cases.index).applied_to(cases)

    @staticmethod
    def _as_sets(members: Panel, index: pd.Index) -> Sets:
        return Sets.shared(pd.DataFrame(np.empty((len(index), 0)), index), members)


def stop_if_hopeless(failures: dict[str, str], enough: int) -> None:
    if failures and len(failures) >= enough:
        raise Unsuited("\n".join(failures.values()), failures, failed=True)


def reserved_groups(groups: np.ndarray, share: float) -> np.ndarray:
    """The study's seed plays no part, so that trying seeds never shows a reserved case."""
    if groups.dtype.kind in "iu":
        groups = groups + 1
    elif groups.dtype.kind == "U":
        groups = groups.astype(object)
    return pd.util.hash_array(groups) / 2.0**64 < share


def wanted_cases(episode: Episode, number: int, study: Study) -> tuple[Truth, np.ndarray]:
    """An episode's labels, weights and groups, and the positions of the cases that this run may see."""
    weights = 1.0 if episode.weights is None else episode.weights
    groups = number if episode.groups is None else episode.groups
    count = len(as_cases(episode.cases).values)
    with blaming(f"Episode {number}", "Give one label for the episode, or one for each case."):
        truth = Truth(*(np.broadcast_to(np.asarray(given), count) for given in (episode.labels, weights, groups)))
    return truth, np.flatnonzero(study.confirm | ~reserved_groups(truth.groups, study.holdout))
