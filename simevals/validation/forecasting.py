"""An agent's forecast for each condition of a replay."""

from dataclasses import dataclass, replace

import numpy as np

from simevals.core import seeds
from simevals.core.errors import BeyondAgent
from simevals.core.folds import CrossValidation, assign_folds
from simevals.engine.prompting import check_arms
from simevals.engine.responding import Responding, responses_to
from simevals.engine.training import Item, Trainer
from simevals.engine.workers import Workers
from simevals.kinds.observations import Arm, Observations
from simevals.learning.prompted import Prompted
from simevals.learning.respondent import Population
from simevals.plugins.registry import Plugin
from simevals.scoring.forecasts import Forecaster, trial_scores
from simevals.scoring.intervals import Estimate
from simevals.validation.replay import Replay
from simevals.validation.staging import stage

FEWEST_TO_TRAIN = 100  # cases


@dataclass(frozen=True)
class Forecast:
    scores: np.ndarray  # (people, trials); a trained agent is one person who answers every test case
    forecaster: Forecaster

    @property
    def level(self) -> Estimate:
        return self.forecaster.level(self.scores)

    def gain_over(self, other: "Forecast") -> Estimate:
        """Over a condition with the same test cases."""
        return self.forecaster.gain(self.scores, other.scores)


def obstacle(replay: Replay, agent: Plugin, seed: int) -> str:
    """Why the agent cannot forecast the replay; empty if it can."""
    if isinstance(agent.instance, Prompted):
        return _beyond_language_model(replay, agent, seed)
    has_too_few = any(screened.can_test.sum() < FEWEST_TO_TRAIN for screened in replay.conditions)
    if has_too_few and not isinstance(agent.instance, Population):
        return f"{replay.name} has fewer than the {FEWEST_TO_TRAIN} cases that {agent.name} needs."
    return ""


def _beyond_language_model(replay: Replay, agent: Plugin, seed: int) -> str:
    if replay.is_number:
        return f"{replay.name} asks for a number, and {agent.name} only chooses among answers."
    names = [f"{replay.name}, for its condition {screened.condition.name!r}" for screened in replay.conditions]
    try:
        check_arms(dict(zip(names, work_of(replay, agent, seed), strict=True)))
    except BeyondAgent as error:
        return str(error)
    return ""


def forecast(replay: Replay, agent: Plugin, seed: int, workers: Workers) -> dict[str, Forecast]:
    """By condition, for a replay with no `obstacle`."""
    method = _by_population if isinstance(agent.instance, Population) else _by_training
    forecasts = method(replay, agent, seed, workers)
    return {screened.condition.name: made for screened, made in zip(replay.conditions, forecasts, strict=True)}


def work_of(replay: Replay, agent: Plugin, seed: int) -> list[Responding]:
    """A population's, for each condition."""
    population = agent.instance.not_fitted_to(replay.digest)
    stagings = [stage(replay, screened, population, seed) for screened in replay.conditions]
    return [
        Responding(replace(agent, instance=staged.population), screened.shown, staged.briefing, staged.deal, seed)
        for screened, staged in zip(replay.conditions, stagings, strict=True)
    ]


def _by_population(replay: Replay, agent: Plugin, seed: int, workers: Workers) -> list[Forecast]:
    work = work_of(replay, agent, seed)
    everyone = responses_to(work, f"Replaying {replay.name}", workers)
    forecasts = []
    for screened, item, responses in zip(replay.conditions, work, everyone, strict=True):
        population, tested = item.agent.instance, item.deal.test
        scores = trial_scores(responses.answers, screened.outcomes.labels[tested], replay.is_number)
        # People met these very cases, so their draw adds no error. But one model's quirks on a case never average out.
        cases = tested if isinstance(population, Prompted) else None
        forecaster = Forecaster(cases, responses.cohorts, replay.is_number, population.allowed_error())
        forecasts.append(Forecast(scores, forecaster))
    return forecasts


def _by_training(replay: Replay, agent: Plugin, seed: int, workers: Workers) -> list[Forecast]:
    """The agent is cross-fitted on all the cases, as in any study, and is scored on the condition's test cases."""
    items, truths = [], []
    for screened in replay.conditions:
        cases = np.flatnonzero(screened.can_test)
        outcomes = screened.outcomes.take(cases)
        shown = screened.shown.take(cases)
        if not screened.condition.explanation_at_test:
            shown = Observations(shown.data, shown.score)
        folds = assign_folds(outcomes.strata, outcomes.groups, seeds.generator(seed, "folds"))
        is_tested = replay.roles[cases] == screened.condition.test
        design = CrossValidation.of(outcomes, folds, np.full(len(cases), True), is_tested)
        items.append(Item(agent, Arm(screened.condition.name, "explanation", shown), design))
        truths.append(outcomes)
    everyone = Trainer(seed, 0, workers).run(items, f"Training {agent.name} on {replay.name}")
    forecasts = []
    for item, outcomes, predictions in zip(items, truths, everyone, strict=True):
        tested = np.flatnonzero(item.design.scored)
        answers = outcomes.target.answers(predictions.probabilities[tested])
        scores = trial_scores(answers, outcomes.labels[tested], replay.is_number)[None]
        forecasts.append(Forecast(scores, Forecaster(tested[None], np.zeros(1, dtype=int), replay.is_number, None)))
    return forecasts
