"""A replay's condition as a study for simulated people to take."""

from dataclasses import dataclass, replace

import numpy as np

from simevals.core import seeds
from simevals.learning.dealing import Deal, Pools
from simevals.learning.respondent import Population
from simevals.learning.sessions import Briefing
from simevals.validation.replay import ANSWERS, Replay, Screened
from simevals.validation.settings import POOL, PRACTICE

# The format does not say how many of the test cases each person saw, and few studies give one person more.
MOST_TRIALS = 40
_QUESTIONS = {
    "decide": "What is the true outcome of this case?",
    "predict-model": "What will the model say of this case?",
    "predict-change": "Will the model's output rise with this change?",
}


@dataclass(frozen=True)
class Staged:
    population: Population
    briefing: Briefing
    deal: Deal


def stage(replay: Replay, screened: Screened, population: Population, seed: int) -> Staged:
    """The replay sets the protocol, and the agent keeps its other options."""
    settings, condition = replay.settings, screened.condition
    halves = _pools(replay, screened, seeds.generator(seed, "halves"))
    population = replace(
        population,
        practice=population.practice if settings.practice is None else settings.practice,
        feedback=True,
        trials=min(MOST_TRIALS, *(len(pools.test) for pools in halves)),
        mix="natural",
        explanation_at_test=condition.explanation_at_test,
    )
    share = replace(population, people=-(-population.people // len(halves)))
    rng = seeds.generator(seed, "deal")
    first, *others = (Deal.of(share, screened.outcomes, pools, rng) for pools in halves)
    briefing = Briefing(
        question=_QUESTIONS[settings.question],
        answers=None if replay.is_number else ANSWERS,
        model_answers=True,
        asks_for_model=settings.question != "decide",
    )
    return Staged(population, briefing, first.joined_by(others[0]) if others else first)


def _pools(replay: Replay, screened: Screened, rng: np.random.Generator) -> list[Pools]:
    """Prior knowledge comes from the pool. With none, half the people know one half of the test and take the other."""
    pool, practice, test = (np.flatnonzero(replay.roles == role) for role in (POOL, PRACTICE, screened.condition.test))
    divisions = [(pool, test)]
    if not len(pool):
        first, second = np.array_split(rng.permutation(test), 2)
        divisions = [(first, second), (second, first)]
    return [
        Pools(known, practice if len(practice) else known[screened.is_explained[known]], tested)
        for known, tested in divisions
    ]
