"""Stelmakh et al.'s loss: a wrong order of two papers costs their difference in rating, and a tie half of it."""

import numpy as np
import pandas as pd

from simevals.core import Metric, Outcomes
from simevals.scoring import ratio


def rated_pairs(ratings: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Positions of the better and the worse of each two papers that one reviewer rated differently."""
    numbered = ratings[["reviewer_id", "expertise"]].assign(position=np.arange(len(ratings)))
    pairs = numbered.merge(numbered, on="reviewer_id").query("expertise_x > expertise_y")
    return pairs["position_x"].to_numpy(), pairs["position_y"].to_numpy()


def ordering_loss(better: np.ndarray, worse: np.ndarray, stakes: np.ndarray) -> tuple[float, np.ndarray]:
    """The loss of the scores given to the better and worse papers, and each pair's influence on it."""
    return ratio(stakes * (1 + np.sign(worse - better)) / 2, stakes)


class ExpertiseLoss(Metric):
    name = "loss"
    higher_is_better = False

    def measure(self, probabilities: np.ndarray, outcomes: Outcomes) -> tuple[float, np.ndarray]:
        cases = np.arange(len(probabilities))
        better = probabilities[cases, outcomes.labels]
        worse = probabilities[cases, 1 - outcomes.labels]
        return ordering_loss(better, worse, outcomes.details["stakes"].to_numpy() * outcomes.weights)
