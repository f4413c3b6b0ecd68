"""A replay's condition as a study for simulated people to take."""

from dataclasses import dataclass, replace

import numpy as np

from simevals.core import seeds
from simevals.humans.replay_files import POOL, PRACTICE
from simevals.learning.dealing import Deal, Pools
from simevals.learning.respondent import Population
from simevals.learning.sessions import Briefing
from simevals.validation.replay import ANSWERS, Replay, Screened
from simevals.validation.settings import ReplaySettings

# Where a replay does not say how many of the test cases each person saw. Few studies give one person more.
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
        trials=min(settings.test_trials or MOST_TRIALS, *(len(pools.test) for pools in halves)),
        mix="natural",
        explanation_at_test=condition.explanation_at_test,
    )
    share = replace(population, people=-(-population.people // len(halves)))
    rng = seeds.generator(seed, "deal")
    first, *others = (Deal.of(share, screened.outcomes, pools, rng) for pools in halves)
    return Staged(population, _briefing(settings), first.joined_by(others[0]) if others else first)


def _briefing(settings: ReplaySettings) -> Briefing:
    share, odds = settings.expected_share, settings.score_odds
    return Briefing(
        question=_QUESTIONS[settings.question],
        answers=ANSWERS if settings.measure == "accuracy" else None,
        model_answers=settings.model_answers,
        asks_for_model=settings.question != "decide",
        base_rates=0.0 if share is None else np.array([1 - share, share]),
        score_odds=1.0 if odds is None else np.array([1.0, odds]),
    )


def unpractised(replay: Replay) -> list[str]:
    """The conditions for which there is no case to practise on, though people had practice."""
    role = _practice_role(replay)
    return [
        screened.condition.name
        for screened in replay.conditions
        if replay.settings.practice != 0
        and not screened.can_practise[replay.roles == (role or screened.condition.test)].any()
    ]


def _practice_role(replay: Replay) -> str | None:
    """The pool stands in only if it can for every condition, or the others would be forecast without practice."""
    if PRACTICE in replay.roles:
        return PRACTICE
    in_pool = replay.roles == POOL
    is_shown_by_all = all(screened.can_practise[in_pool].any() for screened in replay.conditions)
    return POOL if in_pool.any() and (is_shown_by_all or replay.settings.practice == 0) else None


def _pools(replay: Replay, screened: Screened, rng: np.random.Generator) -> list[Pools]:
    """Without cases for knowledge or for practice, people learn from one half of the test and take the other."""
    pool = np.flatnonzero(replay.roles == POOL)
    test = np.flatnonzero(replay.roles == screened.condition.test)
    role = _practice_role(replay)

    def pools(spare: np.ndarray, tested: np.ndarray) -> Pools:
        known = pool if len(pool) else spare
        lessons = spare if role is None else np.flatnonzero(replay.roles == role)
        return Pools(known, lessons if role == PRACTICE else lessons[screened.can_practise[lessons]], tested)

    if len(pool) and role is not None:
        return [pools(test[:0], test)]
    first, second = np.array_split(rng.permutation(test), 2)
    return [pools(first, second), pools(second, first)]
