"""Intervals that respect groups and include the noise of training. docs/verdicts.md gives the reasoning."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from simevals.core.episode import Outcomes
from simevals.core.folds import Predictions
from simevals.core.metric import Metric
from simevals.scoring.metrics import LogLoss, ratio

ALPHA = 0.025  # on each side
POWER = 0.8


@dataclass(frozen=True)
class Estimate:
    """The variance at a rival value grows by `growth_above` or `growth_below` for each unit of distance."""

    value: float
    variance: float
    degrees_of_freedom: float
    growth_above: float = 0.0
    growth_below: float = 0.0

    @property
    def low(self) -> float:
        return self.value - self._reach(self.growth_below)

    @property
    def high(self) -> float:
        return self.value + self._reach(self.growth_above)

    @property
    def p_positive(self) -> float:
        """One-sided, against a true value of zero or less."""
        return self._tail(self.value, self.growth_below)

    @property
    def p_negative(self) -> float:
        return self._tail(-self.value, self.growth_above)

    def _reach(self, growth: float) -> float:
        """The distance d to the interval's end, which solves d ** 2 = t ** 2 * (variance + growth * d)."""
        critical = stdtrit(self.degrees_of_freedom, 1 - ALPHA) ** 2
        shift = critical * growth / 2
        return float(shift + np.sqrt(shift**2 + critical * self.variance))

    def _tail(self, distance: float, growth: float) -> float:
        variance_at_zero = self.variance + growth * max(distance, 0)
        t_statistic = distance / np.sqrt(variance_at_zero + 1e-300)
        return float(stdtr(self.degrees_of_freedom, -t_statistic))


@dataclass(frozen=True)
class Measured:
    """A metric's value, and each group's influence on it: for the agent (row 0), then for each of its learners."""

    value: float
    influence: np.ndarray

    def __sub__(self, other: "Measured") -> "Measured":
        return Measured(self.value - other.value, self.influence - other.influence)


class Scorer:
    """Measures predictions on a fixed set of cases."""

    def __init__(self, outcomes: Outcomes, cases: np.ndarray) -> None:
        self.cases = cases
        self.outcomes = outcomes.take(cases)
        self._member_of = np.unique(self.outcomes.groups, return_inverse=True)[1]
        self.groups = int(self._member_of.max()) + 1
        # What one coefficient fitted to this many independent cases costs or gains, in bits.
        self.resolution = self._design_effect() / (self.outcomes.weights.sum() * np.log(2))

    def measure(self, metric: Metric, predictions: Predictions) -> Measured:
        value, influence = metric.measure(predictions.probabilities[self.cases], self.outcomes)
        of_learners = [metric.measure(member[self.cases], self.outcomes)[1] for member in predictions.members]
        by_group = [np.bincount(self._member_of, by_case) for by_case in (influence, *of_learners)]
        return Measured(value, np.stack(by_group))

    def loss(self, predictions: Predictions) -> Measured:
        return self.measure(LogLoss(), predictions)

    def score(self, measured: Measured, metric: Metric) -> Estimate:
        # As in Wilson's interval, a share near 0 or 1 is less certain towards the middle.
        slope = (1 - 2 * measured.value) / self.groups if metric.bounds == (0, 1) else 0.0
        return self._estimate(measured, above=max(slope, 0), below=max(-slope, 0))

    def gain(self, arm: Measured, baseline: Measured, metric: Metric) -> Estimate:
        # Two arms may happen to decide alike on every case; that is not certainty, so allow for one case that differs.
        squares = baseline.influence[0] ** 2
        one_case = squares @ squares / max(squares.sum(), 1e-300)
        if self.outcomes.target.label_type == "number":
            # The largest errors are those of outliers, which would cancel between any two arms.
            one_case = np.median((baseline.influence[0] - np.median(baseline.influence[0])) ** 2)
        improvement = arm - baseline if metric.higher_is_better else baseline - arm
        return self._estimate(improvement, floor=one_case)

    def bits(self, loss: Measured, reference: Measured, *, both_informed: bool = False) -> Estimate:
        """An agent ignores a signal that its sample happened to hide, and the loss then varies too little to show
        that. So the interval reaches further towards any arm that might hold one."""
        below = self.resolution if both_informed else 0.0
        return self._estimate(reference - loss, floor=self.resolution**2 / 4, above=self.resolution, below=below)

    def detectable(self, bits: Estimate, comparisons: int) -> float:
        """The smallest true gain found with 80% power. A real gain of g bits adds 2 g * resolution to the variance."""
        critical = (stdtrit(bits.degrees_of_freedom, 1 - ALPHA / comparisons) + ndtri(POWER)) ** 2
        noise = max(bits.variance - 2 * self.resolution * max(bits.value, 0), self.resolution**2)
        shift = critical * self.resolution
        return float(shift + np.sqrt(shift**2 + critical * noise))

    def _estimate(self, measured: Measured, floor: float = 0.0, above: float = 0.0, below: float = 0.0) -> Estimate:
        squares = measured.influence[0] ** 2
        correction = self.groups / max(self.groups - 1, 1)
        from_cases = correction * squares.sum()
        from_learners = correction * measured.influence[1:].var(axis=0, ddof=1).sum()
        # A case also trains the learners that predict the others, which can count its noise a second time.
        variance = from_cases + from_learners + min(from_cases, 2 * from_learners) + floor
        return Estimate(measured.value, float(variance), self._degrees_of_freedom(variance, squares), above, below)

    def _degrees_of_freedom(self, variance: float, squares: np.ndarray) -> float:
        """Satterthwaite's: when a few groups carry the variance, as rare positives do, it is known only roughly."""
        variance_of_variance = len(squares) * squares.var()
        matched = 2 * variance**2 / variance_of_variance if variance_of_variance > 1e-300 else np.inf
        return float(np.clip(matched, 1, max(self.groups - 1, 1)))

    def _design_effect(self) -> float:
        """How many cases count as one, going by how alike the labels in a group are."""
        weights, labels = self.outcomes.weights, self.outcomes.strata
        residuals = [ratio(weights * (labels == label), weights)[1] for label in np.unique(labels)]
        grouped = sum((np.bincount(self._member_of, residual) ** 2).sum() for residual in residuals)
        independent = sum(residual @ residual for residual in residuals)
        return max(grouped / max(independent, 1e-300), 1.0)
