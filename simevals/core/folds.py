"""Which cases an agent learns from and which it is scored on, the same for every arm; and its predictions."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from simevals.core.episode import Outcomes
from simevals.core.quantity import Quantity

FOLDS = 5


@dataclass(frozen=True)
class CrossValidation:
    labels: np.ndarray  # class positions, or the values of the `quantity`
    weights: np.ndarray
    groups: np.ndarray
    classes: int  # 0 for a quantity
    folds: np.ndarray
    learned: np.ndarray  # cases that may be trained, tuned and calibrated on
    scored: np.ndarray
    quantity: Quantity | None = None

    @classmethod
    def of(cls, outcomes: Outcomes, folds: np.ndarray, learned: np.ndarray, scored: np.ndarray) -> Self:
        quantity = outcomes.target if isinstance(outcomes.target, Quantity) else None
        classes = 0 if quantity else len(outcomes.classes)
        return cls(outcomes.labels, outcomes.weights, outcomes.groups, classes, folds, learned, scored, quantity)


@dataclass(frozen=True)
class Predictions:
    """An agent's beliefs. For a quantity, the last axis holds a location and a spread in place of the classes."""

    probabilities: np.ndarray  # (cases, classes)
    members: np.ndarray  # (learners, cases, classes): the spread among them is the noise of training


def stratified_order(labels: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each case's group's place in a random order that keeps like groups together.

    Dealing groups out in this order balances classes and sizes.
    """
    _, member_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    commonest_first = np.argsort(-np.bincount(labels), kind="stable")
    counts = [np.bincount(member_of, labels == label, len(sizes)) for label in commonest_first]
    order = np.lexsort([rng.random(len(sizes)), *counts])
    return np.argsort(order)[member_of]


def assign_folds(labels: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    place = stratified_order(labels, groups, rng)
    rounds = rng.permuted(np.tile(np.arange(FOLDS), (place.max() // FOLDS + 1, 1)), axis=1)
    return rounds.ravel()[place]
