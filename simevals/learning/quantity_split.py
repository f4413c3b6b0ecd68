"""One training set whose label is a number."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from simevals.core.quantity import Quantity
from simevals.learning.ordinal import USUAL_LOG_SPREAD, OrdinalLoss, fit_ordinal
from simevals.learning.split import Split

_START = np.array([0, USUAL_LOG_SPREAD])
# The anchor's bumps: triangles over ranks, and the normal scores at which ramps begin.
_CENTRES, _HALF_WIDTHS = np.array(
    [(place / count, 1 / count) for count in (2, 4, 8, 16, 32) for place in range(1, count)], dtype=np.float32
).T
_TAILS = np.array([-2.0, -1.5, -1.0, 1.0, 1.5, 2.0], dtype=np.float32)
# Priors, for the location and for the log spread: two precisions, and a bump's height (the location's, in spreads).
_INTERCEPT, _SLOPE = (0.1, 0.5), (0.25, 4.0)
_USUAL_BUMP = np.array([0.12, 0.07])
_GROWTH_STEPS = 4
# A step in the location that tells as much about a case as a unit of log-odds does at even odds, in spreads.
_LOCATION_UNIT = np.sqrt(3) / 2
# Half of such a step, since spreads are less often predictable than locations.
_LOG_SPREAD_UNIT = 0.2


@dataclass
class QuantitySplit(Split):
    """`labels` are numbers. An agent's two outputs are a location among normal scores and a log spread.

    The simplest agent adds to the first column of `offset` what it can predict of the `residuals`.
    """

    quantity: Quantity

    @property
    def outputs(self) -> int:
        return 2

    @cached_property
    def units(self) -> np.ndarray:
        usual_spread = np.exp(np.median(self.offset(self.train)[:, 1]))
        return np.array([_LOCATION_UNIT * usual_spread, _LOG_SPREAD_UNIT])

    @cached_property
    def bounds(self) -> np.ndarray:
        """The normal scores between which each training label lies."""
        return self.quantity.bounds(self.labels)

    @property
    def residuals(self) -> np.ndarray:
        """The training labels' normal scores, less the anchor's location."""
        return self.quantity.normal_scores(self.labels) - self.offset(self.train)[:, 0]

    def offset(self, cases: np.ndarray) -> np.ndarray:
        """Location and log spread are each a curve over the anchor's ranks.

        So no explanation gains by restating the score, on any scale, or by saying how the error grows with it.
        """
        return super().offset(cases) + _START

    def loss(self, outputs: np.ndarray) -> OrdinalLoss:
        """Of outputs for the training cases."""
        return OrdinalLoss(outputs, self.bounds)

    def fit_linear(
        self, inputs: np.ndarray, *, offset: np.ndarray, precision: np.ndarray, start: np.ndarray | None = None
    ) -> np.ndarray:
        return fit_ordinal(inputs, self.bounds, self.weights, offset=offset, precision=precision, start=start)

    def _targets(self) -> np.ndarray:
        return self.quantity.normal_scores(self.labels)[:, None]

    @cached_property
    def _anchor_ranks(self) -> np.ndarray:
        """From 0 to 1, among all the cases, as the label's are. They owe nothing to any label."""
        columns = pd.DataFrame(self.encoded.values[:, self._anchor])
        return ((columns.rank() - 0.5) / columns.count()).fillna(0.5).to_numpy(dtype=np.float32)

    def _anchor_inputs(self, cases: np.ndarray) -> np.ndarray:
        ranks = self._anchor_ranks[cases]
        curves = [_bumps(column) for column in ranks.T[~self.encoded.indicator[self._anchor]]]
        return np.column_stack([np.ones(len(cases), np.float32), ndtri(ranks), *curves])

    @cached_property
    def _anchor_coefficients(self) -> np.ndarray:
        """A straight line first. Then bumps, each of which may grow as far as the cases demand it."""
        inputs = self._anchor_inputs(self.train)
        straight = 1 + len(self._anchor)
        precision = np.repeat([_INTERCEPT, _SLOPE], [1, inputs.shape[1] - 1], axis=0)
        coefficients = np.zeros_like(precision)
        coefficients[:straight] = self.fit_linear(inputs[:, :straight], offset=_START, precision=precision[:straight])
        usual_spread = np.exp(USUAL_LOG_SPREAD + coefficients[0, 1])
        usual_bump = _USUAL_BUMP * np.array([usual_spread, 1])
        for _ in range(_GROWTH_STEPS):
            precision[straight:] = 1 / (usual_bump**2 + coefficients[straight:] ** 2)
            coefficients = self.fit_linear(inputs, offset=_START, precision=precision, start=coefficients)
        return coefficients


def _bumps(ranks: np.ndarray) -> np.ndarray:
    """Triangles of several widths, and ramps in the tails, whose sums follow both broad curves and sharp turns."""
    triangles = np.maximum(1 - np.abs(ranks[:, None] - _CENTRES) / _HALF_WIDTHS, 0)
    ramps = np.maximum((ndtri(ranks)[:, None] - _TAILS) * np.sign(_TAILS), 0)
    return np.hstack([triangles, 2 * ramps], dtype=np.float32)
