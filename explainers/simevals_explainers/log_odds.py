import numpy as np
from scipy.special import logit

_MARGIN = 1e-3  # a forest's exact 0 or 1 has no log-odds


def clipped_log_odds(probabilities: np.ndarray) -> np.ndarray:
    """What an additive surrogate of a classifier is fitted to."""
    return logit(np.clip(probabilities, _MARGIN, 1 - _MARGIN))
