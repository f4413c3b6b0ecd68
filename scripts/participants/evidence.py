"""Human results as figures to fit, each with a way to predict it from the parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from simevals.scoring.forecasts import trial_scores
from simevals.validation.people import read_people
from simevals.validation.replay import Replay
from simevals.validation.staging import stage
from simevals_agents.participant.agent import Participant, Stimuli
from simevals_agents.participant.parameters import draw_people

PEOPLE = 240
SEED = 1  # not the one that `simevals validate` uses by default

# How far a simple model should be expected to miss, beyond sampling noise: by study, and by condition within it.
# They weigh the studies against each other and against the priors. The errors that intervals use are measured.
_ALLOWANCE = {"accuracy": (0.04, 0.025), "absolute-error": (0.15, 0.08), "spread": (0.4, 0.2), "advice": (0.1, 0.05)}


@dataclass(frozen=True)
class Figures:
    """Figures that share one study's error. Absolute errors and spreads are given as logarithms."""

    family: str
    measure: str
    observed: np.ndarray
    standard_errors: np.ndarray

    @property
    def covariance(self) -> np.ndarray:
        by_study, by_condition = _ALLOWANCE[self.measure]
        return by_study**2 + np.diag(by_condition**2 + self.standard_errors**2)


@dataclass(frozen=True)
class Source:
    """`predict` takes unbounded parameters, and gives an array for each of `figures`."""

    family: str
    figures: list[Figures]
    predict: Callable[[np.ndarray], list[np.ndarray]]


def from_replay(replay: Replay) -> Source:
    """Each condition's mean, and the standard deviation of people's own means."""
    people = read_people(replay)
    conditions = [screened for screened in replay.conditions if screened.condition.name in people]
    participant = Participant(people=PEOPLE)
    trials = []
    for screened in conditions:
        staged = stage(replay, screened, participant, SEED)
        sessions = staged.deal.sessions(screened.shown, staged.briefing, screened.condition.explanation_at_test)
        trials.append((Stimuli.of(sessions), screened.outcomes.labels[staged.deal.test]))

    def predict(parameters: np.ndarray) -> list[np.ndarray]:
        everyone = np.tile(parameters, (PEOPLE, 1))
        answers = [(participant.simulate(stimuli, everyone, SEED), truth) for stimuli, truth in trials]
        scores = np.array([trial_scores(said, truth, replay.is_number).mean(axis=1) for said, truth in answers])
        means = scores.mean(axis=1)
        return [np.log(means) if replay.is_number else means, np.log(scores.std(axis=1, ddof=1))]

    observed = [people[screened.condition.name] for screened in conditions]
    counts, means, errors = np.array([(one.people, one.mean, one.standard_error) for one in observed]).T
    levels = (np.log(means), errors / means) if replay.is_number else (means, errors)
    figures = [
        Figures(replay.family, replay.settings.measure, *levels),
        Figures(replay.family, "spread", np.log(errors * np.sqrt(counts)), 1 / np.sqrt(2 * (counts - 1))),
    ]
    return Source(replay.family, figures, predict)


def from_advice_taking(trials_file: Path) -> Source:
    """A study in which people answered alone and then with advice, without feedback. Its stimuli are not needed.

    Those who disagreed with the advice show reliance, with and without an explanation. Those who agreed, and then
    answered otherwise, show lapses.
    """
    trials = pd.read_csv(trials_file)
    follows = trials["response"] == trials["ai_advice"]
    agreed = trials["initial_response"] == trials["ai_advice"]
    is_explained = trials["condition"] != "control"

    def rate(among: pd.Series) -> tuple[float, float]:
        by_person = follows[among].groupby(trials["participant"]).mean()
        return float(follows[among].mean()), float(by_person.sem())

    switching = np.array([rate(~agreed & ~is_explained), rate(~agreed & is_explained)])
    staying, staying_error = rate(agreed)

    def predict(parameters: np.ndarray) -> list[np.ndarray]:
        people = draw_people(np.tile(parameters, (PEOPLE, 1)), SEED)
        relying = expit(np.log(np.hstack([people.reliance, people.reliance * people.persuasion])))
        switches = (1 - people.lapse) * relying + people.lapse / 2
        return [switches.mean(axis=0), np.log([people.lapse.mean() / 2])]

    family = trials_file.parent.name
    figures = [
        Figures(family, "advice", *switching.T),
        Figures(family, "spread", np.log([1 - staying]), np.array([staying_error / (1 - staying)])),
    ]
    return Source(family, figures, predict)
