"""Newton's method with a line search, for the linear models of both kinds of target."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

_TOLERANCE = 1e-3  # nats, over all cases

_Fitted = TypeVar("_Fitted")


def minimise(
    assess: Callable[[np.ndarray], tuple[float, _Fitted]],
    differentiate: Callable[[np.ndarray, _Fitted], tuple[np.ndarray, np.ndarray]],
    coefficients: np.ndarray,
) -> np.ndarray:
    """`assess` gives the loss and the fitted values, from which `differentiate` gives a flat gradient and Hessian."""
    loss, fitted = assess(coefficients)
    for _ in range(50):
        gradient, hessian = differentiate(coefficients, fitted)
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < _TOLERANCE:
            break
        for length in 0.5 ** np.arange(30):
            proposal = coefficients - length * step.reshape(coefficients.shape)
            new_loss, fitted = assess(proposal)
            if new_loss < loss:
                break
        else:
            break
        coefficients, loss = proposal, new_loss
    return coefficients


def linear_hessian(inputs: np.ndarray, outputs: int, curvature: Callable[[int, int], np.ndarray]) -> np.ndarray:
    """Over a linear model's coefficients, given each case's `curvature` for a pair of its outputs."""
    width = inputs.shape[1]
    blocks = np.empty((width, outputs, width, outputs))
    for first in range(outputs):
        for second in range(first + 1):
            block = (inputs.T * curvature(first, second).astype(inputs.dtype)) @ inputs
            blocks[:, first, :, second] = blocks[:, second, :, first] = block
    return blocks.reshape(width * outputs, -1)
