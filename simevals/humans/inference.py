"""Intervals over both participants and cases. docs/human-study.md gives the formula and its measured coverage.

Arrays may have a last axis of simulated studies, so that a plan's power is that of this very test.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

ALPHA = 0.05


@dataclass(frozen=True)
class Clusters:
    """One way to group an arm's trials: each cluster's influence on the arm's mean, and its share of the weight."""

    influence: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, sums: np.ndarray, sizes: np.ndarray) -> "Clusters":
        total = sizes.sum()
        shares = sizes / total
        column = shares.reshape(-1, *[1] * (sums.ndim - 1))
        # A cluster pulls the mean towards itself. With equal sizes, this is the usual G / (G - 1).
        leverage = np.sqrt(np.where(column < 1 - 1e-9, 1 - column, np.nan))
        return cls((sums - sums.sum(axis=0) * column) / (total * leverage), shares)

    @property
    def count(self) -> float:
        """Kish's effective number, which is smaller when a few clusters hold most trials."""
        return float(1 / (self.shares @ self.shares))

    @property
    def variance(self) -> Any:
        return (self.influence**2).sum(axis=0)

    def is_apart_from(self, other: "Clusters") -> bool:
        return not self.shares @ other.shares

    def against(self, other: "Clusters") -> tuple[Any, float]:
        """The variance of a difference, and its degrees of freedom: Welch's if no cluster is in both arms."""
        variance = ((self.influence - other.influence) ** 2).sum(axis=0)
        counts = np.maximum([self.count, other.count], 2)
        if self.is_apart_from(other):
            return variance, (1 / counts).sum() ** 2 / (1 / (counts**2 * (counts - 1))).sum()
        return variance, counts.min() - 1


@dataclass(frozen=True)
class ClusteredEstimate:
    value: Any
    variance: Any
    degrees_of_freedom: Any

    @property
    def p(self) -> Any:
        """Two-sided, against zero."""
        return 2 * stdtr(self.degrees_of_freedom, -np.abs(self.value) / np.sqrt(self.variance + 1e-300))

    @property
    def critical(self) -> Any:
        return stdtrit(self.degrees_of_freedom, 1 - ALPHA / 2)

    @property
    def interval(self) -> tuple[float, float]:
        reach = self.critical * np.sqrt(self.variance)
        return self.value - reach, self.value + reach


@dataclass(frozen=True)
class Mean:
    """An arm's weighted mean. A cell is one participant on one case."""

    value: Any
    people: Clusters
    cases: Clusters
    cells: Clusters

    def estimate(self) -> ClusteredEstimate:
        people, cases = ((clusters.variance, max(clusters.count - 1, 1)) for clusters in (self.people, self.cases))
        return _crossed(self.value, people, cases, self.cells.variance, self._hidden(self.cases, self.people))

    def share_interval(self) -> tuple[float, float]:
        """Wilson's interval, for the number of independent trials that would give the same variance."""
        estimate = self.estimate()
        share = self.value
        if np.isnan(estimate.variance):
            return np.nan, np.nan
        # Where every answer is alike the data show no variance, so allow for wholly alike people or cases.
        varies = estimate.variance > 1e-20
        trials = share * (1 - share) / estimate.variance if varies else min(self.people.count, self.cases.count)
        pull = estimate.critical**2 / trials
        reach = np.sqrt(pull * max(share * (1 - share), 0) + pull**2 / 4)
        return (share + pull / 2 - reach) / (1 + pull), (share + pull / 2 + reach) / (1 + pull)

    def size_interval(self) -> tuple[float, float]:
        """For a time or a loss, which is skewed and never negative: symmetric on the log scale."""
        if not self.value > 0:
            return np.nan, np.nan
        low, high = self.estimate().interval
        with np.errstate(over="ignore"):
            return self.value * np.exp(low / self.value - 1), self.value * np.exp(high / self.value - 1)

    def minus(self, other: "Mean", *, shares: bool) -> ClusteredEstimate:
        """With `shares`, arms that happen to answer alike throughout are not certain: one trial might differ."""
        hidden = 0.0
        if self.people.is_apart_from(other.people):
            hidden += sum(mean._hidden(mean.cases, mean.people) for mean in (self, other))
        if self.cases.is_apart_from(other.cases):
            hidden += sum(mean._hidden(mean.people, mean.cases) for mean in (self, other))
        cells = self.cells.against(other.cells)[0]
        least = sum(1 / mean.cells.count**2 for mean in (self, other)) if shares else 0.0
        people = self.people.against(other.people)
        cases = self.cases.against(other.cases)
        return _crossed(self.value - other.value, people, cases, cells, hidden, least)

    def _hidden(self, source: Clusters, centred: Clusters) -> Any:
        """People who see the same cases share their luck, and centring on the arm's mean hides it; and vice versa."""
        return np.maximum(source.variance - self.cells.variance, 0) / max(centred.count - 1, 1)


def _crossed(
    value: Any, people: tuple[Any, float], cases: tuple[Any, float], cells: Any, hidden: Any, least: float = 0.0
) -> ClusteredEstimate:
    """Two-way cluster-robust, but never below any one-way variance, with Satterthwaite's degrees of freedom."""
    by_people, people_degrees = people
    by_cases, case_degrees = cases
    by_people = np.maximum(by_people, least)
    by_cases = np.maximum(by_cases, least)
    variance = np.maximum.reduce([by_people + by_cases - np.maximum(cells, least) + hidden, by_people, by_cases, cells])
    denominator = np.maximum(by_people, cells) ** 2 / people_degrees + np.maximum(by_cases, cells) ** 2 / case_degrees
    fewest, most = sorted([people_degrees, case_degrees])
    degrees_of_freedom = np.clip(variance**2 / (denominator + 1e-300), fewest, most)
    return ClusteredEstimate(value, variance, degrees_of_freedom)


class Crossing:
    """Who answered each trial, and on which case."""

    def __init__(self, people: np.ndarray, cases: np.ndarray) -> None:
        person, case = (np.unique(ids, return_inverse=True)[1] for ids in (people, cases))
        self._members = person, case, np.unique(person * (case.max() + 1) + case, return_inverse=True)[1]

    def mean(self, numerators: np.ndarray, denominators: np.ndarray) -> Mean | None:
        """The ratio of their sums, over the trials where both are known. None if there are none."""
        known = ~np.isnan(numerators + denominators)
        above = np.where(known, numerators, 0.0)
        below = np.where(known, denominators, 0.0)
        if not below.any():
            return None
        clusters = (Clusters.of(np.bincount(members, above), np.bincount(members, below)) for members in self._members)
        return Mean(float(above.sum() / below.sum()), *clusters)
