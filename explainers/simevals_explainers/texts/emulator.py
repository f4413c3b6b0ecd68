"""A quick imitation of a slow model on the subsets of one text's words."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit, logit

_MOST_LEARNED = 2048  # subsets; the cost grows with their cube
_ROWS_AT_ONCE = 512
_REACH = 2.0  # two subsets that differ in every word have a correlation of exp(-_REACH)
_NOISE = 0.03
_SUREST = 1e-4  # of probabilities, whose log-odds must be finite


class Emulator:
    """Kernel ridge regression on the log-odds, in which a word with a larger effect makes two subsets differ more."""

    def __init__(self, kept: np.ndarray, outputs: np.ndarray, effects: np.ndarray) -> None:
        self._are_probabilities = bool(outputs.min() >= 0 and outputs.max() <= 1)
        step = -(-len(kept) // _MOST_LEARNED)
        targets = outputs[::step]
        if self._are_probabilities:
            targets = logit(targets.clip(_SUREST, 1 - _SUREST))
        relevance = np.sqrt(np.abs(effects)) + 1e-12
        self._relevance = (_REACH * relevance / relevance.sum()).astype(np.float32)
        self._learned = kept[::step].astype(np.float32)
        self._mean = targets.mean()
        kernel = self._kernel(self._learned).astype(float) + _NOISE * np.eye(len(targets))
        self._coefficients = cho_solve(cho_factor(kernel), targets - self._mean).astype(np.float32)

    def __call__(self, kept: np.ndarray) -> np.ndarray:
        blocks = (
            kept[start : start + _ROWS_AT_ONCE].astype(np.float32) for start in range(0, len(kept), _ROWS_AT_ONCE)
        )
        outputs = self._mean + np.concatenate(
            [self._kernel(block) @ self._coefficients for block in blocks], dtype=float
        )
        return expit(outputs) if self._are_probabilities else outputs

    def _kernel(self, kept: np.ndarray) -> np.ndarray:
        # Minus the weighted number of words that one subset has and the other lacks.
        exponents = ((2 * kept - 1) * self._relevance) @ self._learned.T
        exponents -= (kept @ self._relevance)[:, None]
        return np.exp(exponents, out=exponents)
