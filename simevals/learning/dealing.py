"""Who meets which cases. The same people meet the same cases in every arm, so that luck cancels in a comparison."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from simevals.core.episode import Outcomes
from simevals.kinds.observations import Observations
from simevals.learning.respondent import Population
from simevals.learning.sessions import Briefing, Lessons, Sessions

# More different cases than these would cost time in reading and hardly narrow an interval.
_MOST_TEST_CASES = 2000
_MOST_LESSON_CASES = 600


@dataclass(frozen=True)
class Pools:
    """Positions of the cases that may serve each purpose. No test case may share a group with the others."""

    experience: np.ndarray
    practice: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Deal:
    """Each person's cases, as positions among the study's."""

    experience: Lessons
    practice: Lessons
    test: np.ndarray

    @classmethod
    def of(cls, population: Population, outcomes: Outcomes, pools: Pools, rng: np.random.Generator) -> Self:
        people, evenly, mix = population.people, None, None
        if outcomes.target.label_type == "classes":
            evenly = np.ones(outcomes.labels.max() + 1)
            natural = np.bincount(outcomes.labels[pools.test], outcomes.weights[pools.test], len(evenly))
            mix = natural if population.mix == "natural" else evenly
        test = _draw(pools.test, outcomes, mix, (people, population.trials), _MOST_TEST_CASES, rng)
        practice = _draw(pools.practice, outcomes, evenly, (people, population.practice), _MOST_LESSON_CASES, rng)
        past = past_experience(pools.experience, outcomes, (people, population.past_cases()), rng)
        feedback = outcomes.labels[practice] if population.feedback else None
        return cls(past, Lessons(practice, feedback), test)

    def joined_by(self, other: Self) -> Self:
        """These people and the other's."""
        experience, practice = (
            Lessons(np.vstack([ours.cases, theirs.cases]), _stacked(ours.answers, theirs.answers))
            for ours, theirs in ((self.experience, other.experience), (self.practice, other.practice))
        )
        return type(self)(experience, practice, np.vstack([self.test, other.test]))

    def sessions(self, shown: Observations, briefing: Briefing, explanation_at_test: bool) -> Sessions:
        """An arm's screens for these cases, and for no others."""
        dealt = (self.experience.cases, self.practice.cases, self.test)
        used = np.unique(np.concatenate([cases.ravel() for cases in dealt]))
        experience, practice, test = (np.searchsorted(used, cases) for cases in dealt)
        screens = shown.take(used)
        return Sessions(
            briefing=briefing,
            screens=screens,
            test_screens=screens if explanation_at_test else Observations(screens.data, screens.score),
            experience=replace(self.experience, cases=experience),
            practice=replace(self.practice, cases=practice),
            test=test,
        )


def past_experience(pool: np.ndarray, outcomes: Outcomes, shape: tuple[int, int], rng: np.random.Generator) -> Lessons:
    """(people, cases) from the pool, with as many of each class."""
    evenly = np.ones(outcomes.labels.max() + 1) if outcomes.target.label_type == "classes" else None
    cases = _draw(pool, outcomes, evenly, shape, _MOST_LESSON_CASES, rng)
    return Lessons(cases, outcomes.labels[cases])


def _stacked(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    return None if first is None or second is None else np.vstack([first, second])


def _draw(
    pool: np.ndarray,
    outcomes: Outcomes,
    mix: np.ndarray | None,
    shape: tuple[int, int],
    most: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """(people, trials) of cases from the pool, each person's in the given mix of classes and in a random order."""
    people, trials = shape
    if not trials or not len(pool):
        return np.empty((people, 0), dtype=int)
    strata = np.zeros(len(pool), dtype=int) if mix is None else outcomes.labels[pool]
    shares = np.ones(1) if mix is None else mix * (np.bincount(strata, minlength=len(mix)) > 0)
    shares = shares / shares.sum()
    wanted = _evenly_spaced(shares, rng.random((people, 1)), trials)
    cases = np.empty(shape, dtype=int)
    for stratum in np.unique(wanted):
        members = rng.permutation(pool[strata == stratum])
        weights = outcomes.weights[members]
        # A case that stands for several is drawn as often, so that answers need no weights.
        count = min(int(weights.sum() / weights.min() + 0.5), int(most * shares[stratum]) + 1)
        deck = rng.permutation(members[_evenly_spaced(weights / weights.sum(), rng.random(1), count)])
        # Dealing one deck round and round uses its cases equally, and repeats none for a person while it lasts.
        places = wanted == stratum
        cases[places] = np.resize(deck, places.sum())
    return rng.permuted(cases, axis=1)


def _evenly_spaced(shares: np.ndarray, start: np.ndarray, count: int) -> np.ndarray:
    """Systematic sampling: `count` positions, in which each occurs within one of its share."""
    points = (start + np.arange(count)) / count
    return np.minimum(np.searchsorted(np.cumsum(shares), points, side="right"), np.flatnonzero(shares)[-1])
