"""One training set, as an agent receives it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simevals.kinds.observations import Encoded
from simevals.learning.logistic import fit_logistic

_CLIP = 5.0
_SCALING_CASES = 2000


@dataclass
class Split:
    """Labels and weights are those of the `train` cases. The agent predicts the `held_out` cases."""

    encoded: Encoded
    train: np.ndarray
    held_out: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    classes: int
    may_anchor_on_data: bool

    @property
    def width(self) -> int:
        return self.encoded.values.shape[1]

    @property
    def outputs(self) -> int:
        """How many numbers the agent gives for each case: a logit for each class but the first."""
        return self.classes - 1

    @cached_property
    def units(self) -> np.ndarray:
        """For each output, the size of a notable change."""
        return np.ones(self.outputs)

    def inputs(self, cases: np.ndarray) -> np.ndarray:
        """Standardised on the training cases, with missing values at the centre."""
        centre, scale = self._scaling
        scaled = self.encoded.values[cases]
        scaled -= centre
        scaled /= scale
        np.clip(scaled, -_CLIP, _CLIP, out=scaled)
        scaled[np.isnan(scaled)] = 0
        return scaled

    def offset(self, cases: np.ndarray) -> np.ndarray:
        """Logits from the anchor alone. Agents learn a correction, so none gains by finding the score twice."""
        return self._anchor_inputs(cases) @ self._anchor_coefficients

    def fit_linear(
        self, inputs: np.ndarray, *, offset: np.ndarray, precision: np.ndarray, start: np.ndarray | None = None
    ) -> np.ndarray:
        """Coefficients on the training cases' `inputs` to add to `offset`, under a normal prior of this `precision`."""
        return fit_logistic(inputs, self.labels, self.weights, offset=offset, precision=precision, start=start)

    def usefulness(self) -> np.ndarray:
        """Each input's squared correlation with the training label, summed over classes."""
        share = self.weights / self.weights.sum()
        inputs = self.inputs(self.train)
        inputs = inputs - share @ inputs
        targets = self._targets()
        covariance = inputs.T @ ((targets - share @ targets) * share[:, None])
        return (covariance**2).sum(axis=1) / (share @ inputs**2 + 1e-12)

    def _targets(self) -> np.ndarray:
        return np.eye(self.classes)[self.labels]

    @cached_property
    def _scaling(self) -> tuple[np.ndarray, np.ndarray]:
        numeric = ~self.encoded.indicator
        sample = self.encoded.values[self.train[:: len(self.train) // _SCALING_CASES + 1]]
        centre = (np.nansum(sample, axis=0) / np.maximum((~np.isnan(sample)).sum(axis=0), 1)).astype(np.float32)
        # A balanced indicator gets unit spread, or an explanation could win by restating a category as a number.
        scale = np.full_like(centre, 0.5)
        ordered = np.sort(sample[:, numeric].astype(float), axis=0)
        present = np.maximum((~np.isnan(ordered)).sum(axis=0), 1)
        # The outer hundredths are pulled in first, so that one wild value does not flatten a column.
        low, high = np.take_along_axis(ordered, np.stack([present // 100, present - 1 - present // 100]), 0)
        trimmed = np.where(low < high, np.clip(ordered, low, high), ordered)
        centre[numeric] = mean = np.nansum(trimmed, axis=0) / present
        spread = np.sqrt(np.nansum((trimmed - mean) ** 2, axis=0) / present)
        scale[numeric] = np.where(spread > 1e-30, spread, 1.0)
        return centre, scale

    @cached_property
    def _anchor(self) -> np.ndarray:
        """The score's log-odds or, with no score, the strongest data column, which may be one in disguise."""
        if self.encoded.observations.score is not None:
            return self.encoded.anchor
        data = self.encoded.parts == "data"
        if not (self.may_anchor_on_data and data.any()):
            return np.empty(0, dtype=int)
        strongest = int(np.argmax(np.where(data, self.usefulness(), -1)))
        return self.encoded.columns_of(self.encoded.items[strongest], "data")

    def _anchor_inputs(self, cases: np.ndarray) -> np.ndarray:
        centre, scale = (part[self._anchor] for part in self._scaling)
        scaled = np.nan_to_num((self.encoded.values[np.ix_(cases, self._anchor)] - centre) / scale)
        # Log-odds are linear all the way out, which matters most where positives are rare.
        limit = np.where(self.encoded.parts[self._anchor] == "score", np.inf, _CLIP)
        return np.column_stack([np.ones(len(cases)), np.clip(scaled, -limit, limit)])

    @cached_property
    def _anchor_coefficients(self) -> np.ndarray:
        inputs = self._anchor_inputs(self.train)
        offset = np.zeros((len(inputs), self.outputs))
        precision = np.r_[0.1, np.ones(len(self._anchor))]
        return self.fit_linear(inputs, offset=offset, precision=precision)
