"""Judging a learner's outputs on validation cases, and turning them into calibrated beliefs."""

from abc import ABC, abstractmethod

import numpy as np

from simevals.core.folds import CrossValidation
from simevals.core.quantity import Quantity
from simevals.learning.logistic import fit_logistic, log_losses, log_probabilities
from simevals.learning.ordinal import OrdinalLoss, fit_ordinal, to_beliefs

_HELD_AT_ZERO = 1e9


class Calibration(ABC):
    """`validation` and `anchor` are a learner's and its anchor's outputs for the same cases."""

    @abstractmethod
    def loss(self, validation: np.ndarray) -> float:
        """In nats, over all the validation cases."""

    @abstractmethod
    def fit(self, validation: np.ndarray, anchor: np.ndarray) -> np.ndarray:
        """Coefficients on `inputs`, which correct the outputs."""

    @abstractmethod
    def beliefs(self, outputs: np.ndarray) -> np.ndarray: ...

    def inputs(self, outputs: np.ndarray, anchor: np.ndarray) -> np.ndarray:
        return np.concatenate([np.ones_like(outputs[..., :1]), anchor, outputs - anchor], axis=-1)


def calibration_on(design: CrossValidation, cases: np.ndarray) -> Calibration:
    labels, weights = design.labels[cases], design.weights[cases]
    return _OfClasses(labels, weights) if design.quantity is None else _OfQuantity(design.quantity, labels, weights)


class _OfClasses(Calibration):
    def __init__(self, labels: np.ndarray, weights: np.ndarray) -> None:
        self._labels, self._weights = labels, weights

    def loss(self, validation: np.ndarray) -> float:
        return float(self._weights @ log_losses(validation.astype(float), self._labels))

    def fit(self, validation: np.ndarray, anchor: np.ndarray) -> np.ndarray:
        """Each class gets an intercept and two slopes of its own; slopes on other classes are held at zero."""
        same_class = np.eye(validation.shape[1], dtype=bool)
        intercepts = np.full((1, len(same_class)), 4.0)
        slopes = [np.where(same_class, precision, _HELD_AT_ZERO) for precision in (16.0, 2.0)]
        inputs = self.inputs(validation, anchor)
        precision = np.vstack([intercepts, *slopes])
        return fit_logistic(inputs, self._labels, self._weights, offset=validation, precision=precision)

    def beliefs(self, outputs: np.ndarray) -> np.ndarray:
        return np.exp(log_probabilities(outputs))


class _OfQuantity(Calibration):
    # A row for each of `inputs`; a column for the location and one for the log spread.
    _PRECISION = np.array(
        [
            [16.0, 1.0],  # the intercept
            [16.0, _HELD_AT_ZERO],  # the anchor's location
            [_HELD_AT_ZERO, 4.0],  # its log spread
            [2.0, _HELD_AT_ZERO],  # what the learner adds to the location
            [_HELD_AT_ZERO, 2.0],  # and to the log spread
        ]
    )

    def __init__(self, quantity: Quantity, labels: np.ndarray, weights: np.ndarray) -> None:
        self._bounds = quantity.bounds(labels)
        self._weights = weights

    def loss(self, validation: np.ndarray) -> float:
        """After one factor on all the spreads. A close fit is too sure of itself, which calibration mends."""
        if validation.shape[1] != 2:
            raise ValueError("for a number, it should yield a location and a log spread for each held-out case")
        ones = np.ones((len(validation), 1))
        precision = np.array([_HELD_AT_ZERO, 1.0])
        factor = fit_ordinal(ones, self._bounds, self._weights, offset=validation, precision=precision)
        return float(self._weights @ OrdinalLoss(validation + factor, self._bounds).losses)

    def fit(self, validation: np.ndarray, anchor: np.ndarray) -> np.ndarray:
        inputs = self.inputs(validation, anchor)
        return fit_ordinal(inputs, self._bounds, self._weights, offset=validation, precision=self._PRECISION)

    def beliefs(self, outputs: np.ndarray) -> np.ndarray:
        return to_beliefs(outputs)
