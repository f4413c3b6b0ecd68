"""Intervals for what people would score. docs/participants.md gives the reasoning."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from simevals.core.track_record import ForecastError, TrackRecord
from simevals.scoring.intervals import Estimate


@dataclass(frozen=True)
class Forecaster:
    """Each array, here and in the methods, has a row for each person and a column for each trial."""

    groups: np.ndarray | None  # None if the figures are for these very cases
    cohorts: np.ndarray  # one for each person
    is_number: bool
    track_record: TrackRecord | None

    @property
    def measure(self) -> str:
        return "absolute-error" if self.is_number else "accuracy"

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, np.inf if self.is_number else 1.0

    def at_its_word(self) -> Self:
        """With only the noise of the people and cases drawn, as if the simulation were known to be right."""
        return replace(self, track_record=None, cohorts=np.zeros_like(self.cohorts))

    def unit(self, scores: np.ndarray) -> float:
        """What errors and margins are shares of: all the trials, or the size of the absolute error."""
        return float(scores.mean()) if self.is_number else 1.0

    def level(self, scores: np.ndarray) -> Estimate:
        """The study's measure under one arm."""
        error = self._error
        missed = 0.0 if error is None else (error.study**2 + error.condition**2) * self.unit(scores) ** 2
        return self._estimate(scores, missed, self.unit(scores))

    def gain(self, scores: np.ndarray, reference: np.ndarray) -> Estimate:
        """How much better people do under one arm than under another."""
        error = self._error
        unit = (self.unit(scores) + self.unit(reference)) / 2
        missed = 0.0 if error is None else 2 * (error.condition * unit) ** 2
        return self._estimate(reference - scores if self.is_number else scores - reference, missed, unit)

    @property
    def _error(self) -> ForecastError | None:
        if self.track_record is None:
            return None
        return self.track_record.absolute_error if self.is_number else self.track_record.accuracy

    def _estimate(self, values: np.ndarray, missed: float, unit: float) -> Estimate:
        """`missed` is the variance of the agent's error in validation. No number of simulated people shrinks it."""
        influence = (values - values.mean()) / values.size
        people = np.broadcast_to(np.arange(len(values))[:, None], values.shape)
        parts = [_clustered(influence, people), self._from_parameters(values)]
        if self.groups is not None:
            parts.append(_clustered(influence, self.groups))
        if self._error is not None:
            parts.append((missed, self._error.degrees_of_freedom))
        # Two arms may happen to agree on every trial; that is not certainty, so allow for one trial that differs.
        floor = (unit / values.size) ** 2
        variance = sum(part for part, _ in parts) + floor
        roughness = sum(part**2 / degrees_of_freedom for part, degrees_of_freedom in parts)  # Satterthwaite
        return Estimate(
            float(values.mean()), float(variance), float(np.clip(variance**2 / max(roughness, 1e-300), 1, 1e6))
        )

    def _from_parameters(self, values: np.ndarray) -> tuple[float, float]:
        """The variance among cohorts that their people's differences do not account for."""
        means = values.mean(axis=1)
        sizes = np.bincount(self.cohorts)
        if len(sizes) < 2 or len(means) <= len(sizes):
            return 0.0, 1.0
        cohort_means = np.bincount(self.cohorts, means) / sizes
        within = ((means - cohort_means[self.cohorts]) ** 2).sum() / (len(means) - len(sizes))
        return max(cohort_means.var(ddof=1) - within * (1 / sizes).mean(), 0.0), len(sizes) - 1


def trial_scores(answers: np.ndarray, truth: np.ndarray, is_number: bool) -> np.ndarray:
    """Each trial's absolute error, or whether it was right."""
    return np.abs(answers - truth) if is_number else (answers == truth).astype(float)


def _clustered(influence: np.ndarray, clusters: np.ndarray) -> tuple[float, float]:
    """A mean's variance from the draw of these clusters, and its degrees of freedom."""
    totals = np.bincount(np.unique(clusters, return_inverse=True)[1].ravel(), influence.ravel())
    degrees_of_freedom = max(len(totals) - 1, 1)
    return float(totals @ totals) * len(totals) / degrees_of_freedom, degrees_of_freedom
