"""The twelve numbers that describe the population, and the people drawn from them."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy.special import expit, ndtri

from simevals.core import generator

MOST_LAY_CASES = 60


@dataclass(frozen=True)
class Parameters:
    """Each is a number, or a column with a row for each person."""

    attention: np.ndarray  # how many features are read on a trial
    salience: np.ndarray  # the share of attention that goes where the explanation points
    knowledge: np.ndarray  # how many past cases a lay person's prior knowledge is worth
    memory: np.ndarray  # the share of a practice case that is still remembered one trial later
    noise: np.ndarray  # the relative error in anything judged by eye
    slip: np.ndarray  # the chance of losing the thread at each step of reading an explanation
    reliance: np.ndarray  # the odds of going with the model and not with one's own view
    persuasion: np.ndarray  # how much any explanation multiplies those odds
    deference: np.ndarray  # how much they are multiplied when the model's own output is what is asked
    learning: np.ndarray  # how far the log odds move with each remembered success or failure in practice
    lapse: np.ndarray  # the share of trials answered at random
    spread: np.ndarray  # the standard deviation over people of the log odds of reliance, slips and lapses

    @classmethod
    def from_unbounded(cls, values: np.ndarray) -> Self:
        """From the scale on which they are fitted: log odds for shares, and logs for the rest."""
        columns = np.atleast_2d(values).T[:, :, None]
        return cls(
            *(expit(column) if name in SHARES else np.exp(column) for name, column in zip(NAMES, columns, strict=True))
        )


NAMES = tuple(field.name for field in fields(Parameters))
SHARES = ("salience", "memory", "slip", "lapse")


def draw_people(parameters: np.ndarray, seed: int) -> Parameters:
    """Each person's own parameters, around the unbounded ones in their row."""
    values = parameters.copy()
    spread = np.exp(values[:, NAMES.index("spread")])
    rng = generator(seed, "people")
    # Those who slip in reading are those who lapse, as both come of taking little care.
    trust, carelessness = (_normal_scores(len(values), rng) for _ in range(2))
    for name, trait in (("reliance", trust), ("slip", carelessness), ("lapse", carelessness)):
        values[:, NAMES.index(name)] += spread * trait
    return Parameters.from_unbounded(values)


def _normal_scores(count: int, rng: np.random.Generator) -> np.ndarray:
    """Evenly spaced quantiles in a random order, so that even a small population is a typical one."""
    return rng.permutation(ndtri((np.arange(count) + 0.5) / count))
