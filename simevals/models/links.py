"""How a model's margins, the sums of its leaves or terms, become its output."""

from typing import Literal

import numpy as np
from scipy.special import log_expit, logsumexp

from simevals.core.predictor import Scale

Link = Literal["identity", "probability", "logistic", "log", "softmax", "one-vs-rest"]

SCALES: dict[Link, Scale] = {
    "identity": "raw",
    "probability": "probability",
    "logistic": "log-odds",
    "log": "log",
    "softmax": "raw",
    "one-vs-rest": "raw",
}


def has_rivals(link: Link) -> bool:
    """Whether a class's probability also depends on the other classes' margins."""
    return link in ("softmax", "one-vs-rest")


def needed_margins(link: Link, count: int, explained: int) -> tuple[list[int], float]:
    """Which of `count` margins the explained output depends on, with its own first, and their sign."""
    if count == 1:
        # Two classes share one margin, which is the second class's.
        return [0], -1.0 if link == "logistic" and explained == 0 else 1.0
    explained %= count
    rivals = [position for position in range(count) if position != explained] if has_rivals(link) else []
    return [explained, *rivals], 1.0


def log_odds_against_rivals(margins: np.ndarray, link: Link) -> np.ndarray:
    """Of the class in the first column."""
    scores = log_expit(margins) if link == "one-vs-rest" else margins
    return scores[:, 0] - logsumexp(scores[:, 1:], axis=1)


def linked(margins: np.ndarray, link: Link) -> np.ndarray:
    """The outputs of a link without rivals, in place. NumPy's exponential is several times as fast as `expit`."""
    with np.errstate(over="ignore"):
        if link == "log":
            np.exp(margins, out=margins)
        elif link == "logistic":
            np.exp(np.negative(margins, out=margins), out=margins)
            np.reciprocal(np.add(margins, 1, out=margins), out=margins)
    return margins
