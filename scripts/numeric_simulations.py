"""Small synthetic studies whose label is a number, and whose gains are known in closed form."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from simulations import COLUMNS, World, with_arms, with_hints

# From a signal and an error, both standard normal, to the label and the model's score.
Noise = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def normal(signal: np.ndarray, error: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return 10 + signal + 0.5 * error, 10 + signal


def skewed(signal: np.ndarray, error: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Like prices: the largest of a thousand is over a hundred times the median."""
    return 1000 * np.exp(1.5 * (signal + 0.5 * error)), 1000 * np.exp(1.5 * signal)


def heteroscedastic(signal: np.ndarray, error: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The error is thirteen times as wide at two standard deviations as in the middle."""
    return 10 + signal + _spread(signal) * error, 10 + signal


def heavy_tailed(signal: np.ndarray, error: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return 10 + signal + 0.1 * np.sinh(2 * error), 10 + signal


def mostly_zero(signal: np.ndarray, error: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Counts, about 70% of them zero."""
    return np.floor(np.exp(signal + 0.7 * error - 0.65)), np.exp(signal - 0.65)


def _spread(signal: np.ndarray) -> np.ndarray:
    return 0.1 + 0.6 * np.abs(signal)


def world(rng: np.random.Generator, cases: int, noise: Noise, bits: tuple[float, ...] = ()) -> World:
    """Each hidden cause is a part of the error. Knowing it narrows the error by a factor of 2 ** bits."""
    x = rng.normal(size=(cases, COLUMNS))
    hidden = rng.normal(size=(cases, len(bits)))
    variances = 1 - 4.0 ** -np.array(bits)
    error = hidden @ np.sqrt(variances) + np.sqrt(1 - variances.sum()) * rng.normal(size=cases)
    labels, score = noise(x[:, :4] @ [0.7, -0.5, 0.5, 0.1], error)
    return World(pd.DataFrame(x).add_prefix("x"), labels, score, hidden, label_type="number")


def with_useless_arms(made: World, rng: np.random.Generator) -> World:
    """Noise; the score in parts; its logarithm and its rank; and how the error varies with it."""
    score = made.score[:, None]
    cases = len(made.score)
    signal = (score - np.median(score)) / score.std()
    forms = [
        rng.normal(size=(cases, 4)),
        score * rng.dirichlet(np.ones(4), cases),
        np.hstack([np.log(score), score.argsort(0).argsort(0)]),
        np.hstack([_spread(signal), np.log(_spread(signal))]),
    ]
    return with_arms(made, forms.__getitem__, len(forms))


def number_normal(rng: np.random.Generator) -> World:
    return with_useless_arms(world(rng, 1000, normal), rng)


def number_skewed(rng: np.random.Generator) -> World:
    return with_useless_arms(world(rng, 1000, skewed), rng)


def number_heteroscedastic(rng: np.random.Generator) -> World:
    return with_useless_arms(world(rng, 1000, heteroscedastic), rng)


def number_heavy_tailed(rng: np.random.Generator) -> World:
    return with_useless_arms(world(rng, 1000, heavy_tailed), rng)


def number_mostly_zero(rng: np.random.Generator) -> World:
    return with_useless_arms(world(rng, 1000, mostly_zero), rng)


def number_groups(rng: np.random.Generator) -> World:
    """Groups differ in their level, and each explanation is a group's fingerprint."""
    made = world(rng, 1000, normal)
    groups = np.repeat(np.arange(100), 10)
    made = replace(made, labels=made.labels + rng.normal(0, 0.7, 100)[groups], groups=groups)
    return with_arms(made, lambda _: rng.normal(size=(100, 4))[groups], 3)


def number_faint_gain(rng: np.random.Generator) -> World:
    return with_hints(world(rng, 2000, skewed, (PLANTED_BITS["number_faint_gain"],)), rng)


def number_clear_gain(rng: np.random.Generator) -> World:
    return with_hints(world(rng, 2000, normal, (PLANTED_BITS["number_clear_gain"],)), rng)


PLANTED_BITS = {"number_faint_gain": 0.03, "number_clear_gain": 0.2}
USELESS = [number_normal, number_skewed, number_heteroscedastic, number_heavy_tailed, number_mostly_zero, number_groups]
SCENARIOS = {scenario.__name__: scenario for scenario in [*USELESS, number_faint_gain, number_clear_gain]}
