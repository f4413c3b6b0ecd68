"""Putting a population of simulated people through a study's arms."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np
import pandas as pd

from simevals.core import seeds
from simevals.core.episode import Outcomes
from simevals.core.folds import CrossValidation
from simevals.core.metric import Metric
from simevals.core.track_record import kind_shown
from simevals.engine.misreading import Misreading
from simevals.engine.responding import Responding
from simevals.kinds.observations import Arm
from simevals.learning.dealing import Deal, Pools
from simevals.learning.prompted import Prompted
from simevals.learning.sessions import Briefing, Responses
from simevals.plugins.registry import Plugin
from simevals.scoring.comparisons import baseline_of
from simevals.scoring.forecasts import Forecaster
from simevals.scoring.people import PeopleScorer
from simevals.scoring.records import ArmRow, CombinationRow, PeopleRow
from simevals.scoring.rows import Scores
from simevals.scoring.wording import in_words

_Row = TypeVar("_Row", ArmRow, CombinationRow)


@dataclass(frozen=True)
class Simulation:
    agent: Plugin
    outcomes: Outcomes
    briefing: Briefing
    deal: Deal
    advice: np.ndarray | None  # the model's answer on each test trial, if it is shown
    seed: int

    @classmethod
    def of(
        cls, agent: Plugin, told: Briefing, arms: Sequence[Arm], outcomes: Outcomes, design: CrossValidation, seed: int
    ) -> Self:
        """`told` is what the task says. What the study adds about its mix of cases is worked out here."""
        pools = _pools(design)
        population = agent.instance
        deal = Deal.of(population, outcomes, pools, seeds.generator(seed, "deal"))
        baseline = next(arm.observations for arm in arms if arm.name == baseline_of(arms))
        briefing = told
        if told.answers is not None:
            briefing = told.in_mix(population.mix, outcomes.take(pools.practice).shares, baseline, outcomes.weights)
        advice = briefing.advice(baseline) if briefing.model_answers and briefing.answers is not None else None
        followed = None if advice is None else advice.argmax(axis=1)[deal.test]
        return cls(agent, outcomes, briefing, deal, followed, seeds.derive(seed, "agent", agent.source))

    def work(self, arm: Arm) -> Responding:
        """The seed is the same for every arm, so that the same people take each."""
        screens = self._misreading.with_no_class_assumed(arm.observations)
        return Responding(self.agent, screens, self.briefing, self.deal, self.seed)

    def scores(self, arms: Sequence[Arm], responses: Mapping[str, Responses], margin: float) -> Scores:
        scores = self._scorer(responses).scores(arms, _answers(responses), margin)
        differences, untested = self._outside_validation(arms)
        rows = [
            replace(row, flags=(*row.flags, "not-validated"))
            if row.role == "explanation" and (differences or row.arm in untested)
            else row
            for row in scores.rows
        ]
        scores = replace(scores, rows=rows)
        if isinstance(self.agent.instance, Prompted):
            return _without_best_bets(scores)
        return self._allowing_for_words(scores, arms)

    def _allowing_for_words(self, scores: Scores, arms: Sequence[Arm]) -> Scores:
        """People who do not understand sentences may still learn from them, but cannot show that real people won't."""
        unread = {arm.name: self._unread(arm) for arm in arms if arm.role == "explanation"}
        rows = [_unreadable_unless_helpful(row) if unread.get(row.arm) else row for row in scores.rows]
        combinations = [
            _unreadable_unless_helpful(row) if unread[row.arm] - unread[row.part] else row
            for row in scores.combinations
        ]
        return replace(scores, rows=rows, combinations=combinations)

    def _unread(self, arm: Arm) -> set[str]:
        if self.agent.instance.understands_words:
            return set()
        return {name for name, panel in arm.observations.explanations.items() if panel.innermost.is_in_sentences}

    def spreads(self, arms: Sequence[Arm], responses: Mapping[str, Responses], metric: Metric) -> list[PeopleRow]:
        return self._scorer(responses).spreads(arms, _answers(responses), metric)

    def notes(self, arms: Sequence[Arm]) -> Iterator[str]:
        name = self.agent.name
        if self.agent.instance.track_record() is None:
            yield f"{name} has not been validated against people, so its intervals hold only for the agent itself."
        differences, untested = self._outside_validation(arms)
        if differences:
            yield (
                f"{name} was validated on no study with {in_words(differences, 'or')}. "
                "Its forecasts here may be further off than their intervals say."
            )
        elif untested:
            yield f"{name} was validated on no explanation like {in_words(untested, 'or')}."
        in_sentences = [arm.name for arm in arms if arm.role == "explanation" and self._unread(arm)]
        if in_sentences:
            yield (
                f"{name} does not understand sentences, so its figures for {in_words(in_sentences)} count only what "
                "could be learned of their wording in practice. Real people would read them, for better or worse."
            )
        yield from self._misreading.notes(arms, name)

    @property
    def _misreading(self) -> Misreading:
        return Misreading(self.briefing, self.outcomes)

    def _outside_validation(self, arms: Sequence[Arm]) -> tuple[list[str], list[str]]:
        """How the study differs from those that the agent was validated on, and the arms whose kinds do."""
        population, briefing, data = self.agent.instance, self.briefing, arms[0].observations.data
        record = population.track_record()
        if record is None:
            return [], []
        differences = {
            "a question that the model's output does not answer": not briefing.model_answers,
            "more than two answers": briefing.width > 2,
            "cases other than single rows of a table": kind_shown(data) != data.kind_name() or data.sort != "tables",
            **dict.fromkeys(population.untested_options(), True),
        }
        kinds = {arm.name: set(map(kind_shown, arm.observations.explanations.values())) for arm in arms}
        untested = [
            arm.name
            for arm in arms
            if arm.role == "explanation"
            and (len(arm.observations.explanations) > 1 or not kinds[arm.name] <= set(record.kinds))
        ]
        return [difference for difference, holds in differences.items() if holds], untested

    def response_table(self, arm: str, responses: Responses) -> pd.DataFrame:
        person, trial = np.indices(self.deal.test.shape, dtype=np.int32).reshape(2, -1)
        cases = self.deal.test.ravel()
        decode = self.outcomes.target.decode
        trials = {"arm": arm, "agent": self.agent.name, "person": person, "trial": trial, "case": cases}
        answers = {"label": decode(self.outcomes.labels[cases]), "answer": decode(responses.answers.ravel())}
        beliefs = {}
        if responses.beliefs is not None:
            by_trial = responses.beliefs.reshape(len(cases), -1)
            beliefs = self.outcomes.target.belief_columns(by_trial, self.outcomes.labels[cases])
        return pd.DataFrame(trials | answers | beliefs)

    def _scorer(self, responses: Mapping[str, Responses]) -> PeopleScorer:
        is_number = self.briefing.answers is None
        groups = self.outcomes.groups[self.deal.test]
        cohorts = next(iter(responses.values())).cohorts
        forecaster = Forecaster(groups, cohorts, is_number, self.agent.instance.allowed_error())
        return PeopleScorer(self.agent.name, self.outcomes, self.deal.test, self.advice, forecaster)


def _without_best_bets(scores: Scores) -> Scores:
    """A best bet takes a simulation at its word, and a language model has not earned that."""
    rows = [replace(row, promising=False) for row in scores.rows]
    return replace(scores, rows=rows, combinations=[replace(row, promising=False) for row in scores.combinations])


def _unreadable_unless_helpful(row: _Row) -> _Row:
    return row if row.verdict == "helps" else replace(row, verdict="unreadable", promising=False)


def _answers(responses: Mapping[str, Responses]) -> dict[str, np.ndarray]:
    return {arm: given.answers for arm, given in responses.items()}


def _pools(design: CrossValidation) -> Pools:
    """Practice and past cases come from groups that nobody is tested on: one fold, or those outside a confirmation."""
    lessons = design.learned & ~design.scored
    if not lessons.any():
        lessons = design.learned & (design.folds == 0)
    return Pools(np.flatnonzero(lessons), np.flatnonzero(lessons), np.flatnonzero(design.scored & ~lessons))
