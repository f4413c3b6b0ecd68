"""Ordinal logistic regression with a varying spread: the loss for a quantity.

Outputs are (cases, 2): a location among normal scores, and the logarithm of a spread. `bounds` are `Quantity.bounds`.
"""

from functools import cached_property

import numpy as np
from scipy.special import expit, ndtr

from simevals.core.quantity import SURPRISE
from simevals.learning.newton import linear_hessian, minimise

# Of the logistic distribution whose variance is 1, as that of normal scores is.
USUAL_LOG_SPREAD = float(np.log(np.sqrt(3) / np.pi))
_LOG_SPREADS = (-7.0, 3.0)


def to_beliefs(outputs: np.ndarray) -> np.ndarray:
    return np.stack([outputs[..., 0], np.exp(np.clip(outputs[..., 1], *_LOG_SPREADS))], axis=-1)


class OrdinalLoss:
    """Each case's log loss in nats, and its derivatives by the two outputs."""

    def __init__(self, outputs: np.ndarray, bounds: np.ndarray) -> None:
        beliefs = to_beliefs(outputs.astype(float))
        location, self._spread = beliefs[..., 0], beliefs[..., 1]
        self._start = (bounds[..., 0] - location) / self._spread
        self._end = (bounds[..., 1] - location) / self._spread
        self._below, self._above = expit(self._start), expit(-self._end)
        self._width = self._end - self._start
        self._inside = -np.expm1(-self._width)
        expected = (1 - SURPRISE) * (1 - self._below) * (1 - self._above) * self._inside
        likelihood = expected + SURPRISE * (ndtr(bounds[..., 1]) - ndtr(bounds[..., 0]))
        self.losses = -np.log(likelihood)
        # A case that is better explained as a surprise pulls less on the fit.
        self._pull = expected / likelihood

    @cached_property
    def slopes(self) -> np.ndarray:
        by_location = (self._above - self._below) / self._spread
        by_width = self._width * (1 - self._inside) / self._inside
        by_spread = self._end * self._above - self._start * self._below + by_width
        return np.stack([by_location, by_spread], axis=-1) * self._pull[..., None]

    @cached_property
    def curvatures(self) -> np.ndarray:
        """Gauss and Newton's, which are never negative: a 2 by 2 matrix for each case."""
        at_start = self._below * (1 - self._below)
        at_end = self._above * (1 - self._above)
        by_location = (at_start + at_end) / self._spread**2
        mixed = (self._start * at_start + self._end * at_end) / self._spread
        by_width = (self._width / self._inside) ** 2 * (1 - self._inside)
        by_spread = self._start**2 * at_start + self._end**2 * at_end + by_width
        entries = np.stack([by_location, mixed, mixed, by_spread], axis=-1) * self._pull[..., None]
        return entries.reshape(*entries.shape[:-1], 2, 2)


def fit_ordinal(
    inputs: np.ndarray,
    bounds: np.ndarray,
    weights: np.ndarray,
    *,
    offset: np.ndarray,
    precision: np.ndarray,
    start: np.ndarray | None = None,
) -> np.ndarray:
    """Coefficients for `offset + inputs @ coefficients` under a zero-mean normal prior.

    `precision` has one entry for each input, or for each input and output.
    """
    width = inputs.shape[1]
    precision = np.broadcast_to(precision.reshape(width, -1), (width, 2))

    def assess(coefficients: np.ndarray) -> tuple[float, OrdinalLoss]:
        loss = OrdinalLoss(offset + inputs @ coefficients.astype(inputs.dtype), bounds)
        return (precision * coefficients**2).sum() / 2 + weights @ loss.losses, loss

    def differentiate(coefficients: np.ndarray, loss: OrdinalLoss) -> tuple[np.ndarray, np.ndarray]:
        residuals = (loss.slopes * weights[:, None]).astype(inputs.dtype)
        gradient = (inputs.T @ residuals + precision * coefficients).ravel()
        hessian = linear_hessian(inputs, 2, lambda first, second: weights * loss.curvatures[:, first, second])
        return gradient, hessian + np.diag(precision.ravel())

    return minimise(assess, differentiate, np.zeros((width, 2)) if start is None else start)
