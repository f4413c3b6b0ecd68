"""An agent's forecast for each condition of a replay."""

from dataclasses import dataclass, replace

import numpy as np

from simevals.core import seeds
from simevals.core.folds import CrossValidation, assign_folds
from simevals.engine.responding import Responding
from simevals.engine.training import Item, Trainer
from simevals.engine.workers import Workers
from simevals.kinds.observations import Arm, Observations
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


def forecast(replay: Replay, agent: Plugin, seed: int, workers: Workers) -> dict[str, Forecast]:
    """By condition. It is empty for a trained agent if the replay has too few cases."""
    if isinstance(agent.instance, Population):
        forecasts = _by_population(replay, agent, seed, workers)
    elif all(screened.can_test.sum() >= FEWEST_TO_TRAIN for screened in replay.conditions):
        forecasts = _by_training(replay, agent, seed, workers)
    else:
        return {}
    return {screened.condition.name: made for screened, made in zip(replay.conditions, forecasts, strict=True)}


def _by_population(replay: Replay, agent: Plugin, seed: int, workers: Workers) -> list[Forecast]:
    population = agent.instance.not_fitted_to(replay.digest)
    stagings = [stage(replay, screened, population, seed) for screened in replay.conditions]
    work = [
        Responding(replace(agent, instance=staged.population), screened.shown, staged.briefing, staged.deal, seed)
        for screened, staged in zip(replay.conditions, stagings, strict=True)
    ]
    everyone = workers.run(work, [f"Replaying {replay.name}"] * len(work), "threads")
    forecasts = []
    for screened, staged, responses in zip(replay.conditions, stagings, everyone, strict=True):
        tested = staged.deal.test
        scores = trial_scores(responses.answers, screened.outcomes.labels[tested], replay.is_number)
        # People met these very cases, so their draw adds no error.
        forecaster = Forecaster(None, responses.cohorts, replay.is_number, population.track_record())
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
