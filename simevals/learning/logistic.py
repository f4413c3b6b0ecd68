"""Multinomial logistic regression. Logits everywhere are (cases, classes - 1), relative to class 0."""

import numpy as np

_TOLERANCE = 1e-3  # nats, over all cases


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

    coefficients = np.zeros((width, classes)) if start is None else start
    loss, logs = assess(coefficients)
    for _ in range(50):
        fitted = np.exp(logs[:, 1:])
        residuals = ((fitted - targets) * weights[:, None]).astype(inputs.dtype)
        gradient = (inputs.T @ residuals + precision * coefficients).ravel()
        hessian = _hessian(inputs, fitted, weights) + np.diag(precision.ravel())
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < _TOLERANCE:
            break
        for length in 0.5 ** np.arange(30):
            proposal = coefficients - length * step.reshape(width, classes)
            new_loss, logs = assess(proposal)
            if new_loss < loss:
                break
        else:
            break
        coefficients, loss = proposal, new_loss
    return coefficients


def _hessian(inputs: np.ndarray, fitted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    width, classes = inputs.shape[1], fitted.shape[1]
    blocks = np.empty((width, classes, width, classes))
    for first in range(classes):
        for second in range(first + 1):
            curvature = weights * fitted[:, first] * ((first == second) - fitted[:, second])
            block = (inputs.T * curvature.astype(inputs.dtype)) @ inputs
            blocks[:, first, :, second] = blocks[:, second, :, first] = block
    return blocks.reshape(width * classes, -1)
