"""Multinomial logistic regression. Logits everywhere are (cases, classes - 1), relative to class 0."""

import numpy as np

from simevals.learning.newton import linear_hessian, minimise


def log_probabilities(logits: np.ndarray) -> np.ndarray:
    top = np.maximum(logits.max(axis=-1, keepdims=True), 0)
    total = top + np.log(np.exp(-top) + np.exp(logits - top).sum(axis=-1, keepdims=True))
    return np.concatenate([-total, logits - total], axis=-1)


def to_logits(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities[:, 1:] / probabilities[:, :1])


def log_losses(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return -log_probabilities(logits)[np.arange(len(labels)), labels]


def fit_logistic(
    inputs: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    *,
    offset: np.ndarray,
    precision: np.ndarray,
    start: np.ndarray | None = None,
) -> np.ndarray:
    """Coefficients for `offset + inputs @ coefficients` under a zero-mean normal prior, by Newton's method.

    `precision` has one entry for each input, or for each input and class. Classes may be absent from `labels`.
    """
    width, classes = inputs.shape[1], offset.shape[1]
    precision = np.broadcast_to(precision.reshape(width, -1), (width, classes))
    targets = labels[:, None] == np.arange(1, classes + 1)
    cases = np.arange(len(labels))

    def assess(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_probabilities(offset + inputs @ coefficients.astype(inputs.dtype))
        return (precision * coefficients**2).sum() / 2 - weights @ logs[cases, labels], logs

    def differentiate(coefficients: np.ndarray, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        fitted = np.exp(logs[:, 1:])
        residuals = ((fitted - targets) * weights[:, None]).astype(inputs.dtype)
        gradient = (inputs.T @ residuals + precision * coefficients).ravel()

        def curvature(first: int, second: int) -> np.ndarray:
            return weights * fitted[:, first] * ((first == second) - fitted[:, second])

        return gradient, linear_hessian(inputs, classes, curvature) + np.diag(precision.ravel())

    return minimise(assess, differentiate, np.zeros((width, classes)) if start is None else start)
