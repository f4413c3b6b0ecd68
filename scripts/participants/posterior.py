"""The most probable parameters, and a normal approximation around them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag
from scipy.special import logit

from participants.evidence import Figures, Source
from simevals_agents.participant.parameters import NAMES, SHARES

# Each parameter's likely value, and the standard deviation of its logarithm or log odds.
PRIORS = {
    "attention": (2.5, 0.35),
    "salience": (0.5, 1.0),
    "knowledge": (10.0, 0.8),
    "memory": (0.9, 0.7),
    "noise": (0.2, 0.6),
    "slip": (0.03, 0.8),
    "reliance": (1.0, 1.0),
    "persuasion": (1.5, 0.7),
    "deference": (5.0, 1.0),
    "learning": (0.3, 0.8),
    "lapse": (0.08, 0.7),
    "spread": (1.0, 0.4),
}
_CENTRE = np.array([(logit if name in SHARES else np.log)(PRIORS[name][0]) for name in NAMES])
_WIDTH = np.array([PRIORS[name][1] for name in NAMES])

_ROUNDS = 5
# In prior standard deviations. Simulated answers are discrete, so slopes are taken over a wide step.
_STEP = 0.5
# Slopes that noisy make full Gauss-Newton steps wander.
_DAMPING = 0.7


@dataclass(frozen=True)
class Linearised:
    """The predictions at `point`, and their slopes, for each of `figures`."""

    point: np.ndarray
    figures: list[Figures]
    predicted: list[np.ndarray]
    slopes: list[np.ndarray]

    def posterior(self, without: str | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The mean and covariance if the predictions were linear, `without` one family."""
        kept = [place for place, figures in enumerate(self.figures) if figures.family != without]
        slopes = np.vstack([self.slopes[place] for place in kept])
        misses = np.concatenate([self.figures[place].observed - self.predicted[place] for place in kept])
        weighted = np.linalg.solve(block_diag(*(self.figures[place].covariance for place in kept)), slopes).T
        covariance = np.linalg.inv(weighted @ slopes + np.diag(_WIDTH**-2))
        return self.point + covariance @ (weighted @ misses + (_CENTRE - self.point) / _WIDTH**2), covariance


def fit(sources: Sequence[Source]) -> Linearised:
    """Damped Gauss-Newton steps from the priors, so that a family left out has no say even in the start."""
    linearised = _linearise(sources, _CENTRE)
    for _ in range(_ROUNDS - 1):
        target, _ = linearised.posterior()
        linearised = _linearise(sources, linearised.point + _DAMPING * (target - linearised.point))
    return linearised


def predict(sources: Sequence[Source], point: np.ndarray) -> list[np.ndarray]:
    return [predicted for source in sources for predicted in source.predict(point)]


def _linearise(sources: Sequence[Source], point: np.ndarray) -> Linearised:
    columns = []
    for step in np.diag(_STEP * _WIDTH):
        above = predict(sources, point + step)
        below = predict(sources, point - step)
        columns.append([(high - low) / (2 * step.sum()) for high, low in zip(above, below, strict=True)])
    figures = [figures for source in sources for figures in source.figures]
    slopes = [np.column_stack(by_parameter) for by_parameter in zip(*columns, strict=True)]
    return Linearised(point, figures, predict(sources, point), slopes)
