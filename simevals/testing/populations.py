"""The contract of agents that meet cases in order."""

from dataclasses import replace

import numpy as np
import pandas as pd

from simevals.core.episode import Outcomes
from simevals.core.labels import Classes
from simevals.kinds.observations import Observations
from simevals.kinds.table import Table
from simevals.learning.dealing import Deal, Pools
from simevals.learning.respondent import Population
from simevals.learning.sessions import Briefing, Lessons, Sessions
from simevals.testing.rules import require

_PEOPLE = 6


def check_population(population: Population) -> None:
    """It answers every trial, repeats itself, and nobody learns from the answers that others were given."""
    sessions = _sessions(replace(population, people=_PEOPLE))
    first, again = (np.asarray(population.respond(sessions, 0).answers) for _ in range(2))
    require(
        first.shape == sessions.test.shape and bool(np.isin(first, (0, 1)).all()),
        "An agent should answer every test trial with a class's position.",
    )
    require(
        np.array_equal(first, again),
        "An agent should draw all its randomness from its `rng`, and remember nothing from one study to the next.",
    )
    misled = replace(sessions, experience=_misled(sessions.experience), practice=_misled(sessions.practice))
    require(
        np.array_equal(first[-1], population.respond(misled, 0).answers[-1]),
        "A person should learn from their own practice alone, and share nothing with the others.",
    )


def _sessions(population: Population) -> Sessions:
    rng = np.random.default_rng(0)
    cases = np.arange(200)
    inputs = pd.DataFrame(rng.normal(size=(len(cases), 3)))
    outcomes = Outcomes(Classes((0, 1)), (inputs[0] > 0).to_numpy(dtype=int), np.ones(len(cases)), cases, inputs[[]])
    deal = Deal.of(population, outcomes, Pools(cases[:100], cases[:100], cases[100:]), rng)
    briefing = Briefing("Is the first number positive?", ["no", "yes"], model_answers=False)
    return deal.sessions(Observations(Table(inputs)), briefing, explanation_at_test=True)


def _misled(lessons: Lessons) -> Lessons:
    """With wrong answers for everyone but the last person."""
    if lessons.answers is None:
        return lessons
    return replace(lessons, answers=np.vstack([1 - lessons.answers[:-1], lessons.answers[-1:]]))
