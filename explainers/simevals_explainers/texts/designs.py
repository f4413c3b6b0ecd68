"""Which subsets of a text's words to try, and the regression that turns their outputs into weights.

SHAP and LIME are both least-squares fits of the output to the words kept. They differ in how much the subsets of each
size count, so the sizes are sampled apart, and each then counts exactly as it should.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from math import comb
from typing import ClassVar

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from simevals.core import generator

Fit = Callable[[np.ndarray], np.ndarray]  # from the output on each subset to the weight of each word

_LISTED = 1024  # subsets of one size; more are drawn at random
LIME_SAMPLES = 5000  # the package's, against which its ridge penalty of 1 is weighed


class Regression(ABC):
    is_paired: ClassVar[bool]  # each subset is tried with its complement

    @abstractmethod
    def effort(self, count: int) -> np.ndarray:
        """In proportion to the samples spent on each size, from none of `count` words to all."""

    @abstractmethod
    def solver(self, kept: np.ndarray) -> Fit:
        """`kept` has a row for each subset, from the smallest to the largest, and some of every size."""


class Shapley(Regression):
    is_paired = True

    def effort(self, count: int) -> np.ndarray:
        return np.ones(count + 1)

    def solver(self, kept: np.ndarray) -> Fit:
        count = kept.shape[1]
        sizes = kept.sum(axis=1)
        weights = 1 / np.maximum(sizes * (count - sizes), 1) / np.bincount(sizes)[sizes]
        # The weights must add up to the whole text's gain, so only departures from an even share of it are fitted.
        shares = sizes / count
        centred = kept - shares[:, None]
        weighted = centred.T * weights
        gram = cho_factor(weighted @ centred + 1 / count + 1e-12 * np.eye(count))

        def fit(outputs: np.ndarray) -> np.ndarray:
            gain = outputs[-1] - outputs[0]
            return cho_solve(gram, weighted @ (outputs - outputs[0] - shares * gain)) + gain / count

        return fit


@dataclass(frozen=True)
class LocalRidge(Regression):
    """What the `lime` package's text explainer gives on average."""

    kernel_width: float

    is_paired = False

    def effort(self, count: int) -> np.ndarray:
        # Small subsets count for little, but are cheap, and their outputs vary most.
        return np.sqrt(self._mass(count))

    def solver(self, kept: np.ndarray) -> Fit:
        count = kept.shape[1]
        sizes = kept.sum(axis=1)
        weights = self._mass(count)[sizes] / np.bincount(sizes)[sizes]
        centred = kept - weights @ kept / weights.sum()
        weighted = centred.T * weights
        gram = cho_factor(weighted @ centred + np.eye(count))
        return lambda outputs: cho_solve(gram, weighted @ outputs)

    def _mass(self, count: int) -> np.ndarray:
        """The package removes from one word to all, each number as often, and takes the whole text once."""
        kernel = lime_kernel(np.arange(count) / count, self.kernel_width)
        return np.r_[kernel * (LIME_SAMPLES - 1) / count, 1]


def lime_kernel(shares_kept: np.ndarray, width: float) -> np.ndarray:
    distances = 100 * (1 - np.sqrt(shares_kept))  # cosine distance from the whole document
    return np.exp(-(distances**2) / (2 * width**2))


@dataclass(frozen=True)
class Subsets:
    kept: np.ndarray  # (subsets, words), all different
    fit: Fit

    @classmethod
    def of(cls, regression: Regression, count: int, samples: int, seed: int) -> "Subsets":
        """About `samples` subsets. With the same seed, a larger design holds all those of a smaller one."""
        if 2**count <= samples:
            strata = [_every_subset(count, size) for size in range(count + 1)]
        else:
            numbers = _allocation(regression.effort(count), samples)
            strata = [_stratum(regression, count, size, number, seed) for size, number in enumerate(numbers)]
        kept = np.vstack(strata)
        return cls(kept, regression.solver(kept))

    @property
    def is_complete(self) -> bool:
        return len(self.kept) == 2 ** self.kept.shape[1]


def _allocation(effort: np.ndarray, samples: int) -> list[int]:
    """What a size with few subsets cannot use goes to the others."""
    count = len(effort) - 1
    available = np.array([min(comb(count, size), samples) for size in range(count + 1)])
    effort = np.maximum(effort / effort.max(), 1e-6)
    low, high = 0.0, 1e6 * samples
    for _ in range(50):
        middle = (low + high) / 2
        if np.clip(middle * effort, 1, available).sum() > samples:
            high = middle
        else:
            low = middle
    return np.clip(low * effort, 1, available).round().astype(int).tolist()


def _stratum(regression: Regression, count: int, size: int, number: int, seed: int) -> np.ndarray:
    if not regression.is_paired or 2 * size < count:
        return _subsets(count, size, number, seed)
    if 2 * size > count:
        return ~_subsets(count, count - size, number, seed)
    # Of each pair of halves, the one without the first word stands for both.
    halves = np.pad(_subsets(count - 1, size, (number + 1) // 2, seed), ((0, 0), (1, 0)))
    return np.vstack([halves, ~halves])


def _subsets(count: int, size: int, number: int, seed: int) -> np.ndarray:
    rng = generator(seed, size)
    if comb(count, size) <= _LISTED:
        return rng.permutation(_every_subset(count, size))[:number]
    draws = rng.random((number, count))
    drawn = draws <= np.partition(draws, size - 1, axis=1)[:, size - 1, None]
    if comb(count, size) > 1000 * number**2:  # too many for two draws to meet
        return drawn
    return drawn[list({row.tobytes(): place for place, row in enumerate(drawn)}.values())]


def _every_subset(count: int, size: int) -> np.ndarray:
    if 2 * size > count:
        return ~_every_subset(count, count - size)
    members = np.array(list(combinations(range(count), size)), dtype=int)
    kept = np.zeros((len(members), count), dtype=bool)
    np.put_along_axis(kept, members, True, axis=1)
    return kept
