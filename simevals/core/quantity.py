"""A label that is a number. docs/numbers.md gives the reasoning."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr, ndtri

from simevals.core.errors import SimEvalsError
from simevals.core.target import MIN_GROUPS, Target

LEVELS = 100
# The share of every belief that says "anything may happen", so that no one case can cost much.
SURPRISE = 0.01
ENDLESS = 1e3  # as a normal score; it stands for infinity, which would turn slopes into NaN
MIN_CASES = 30
_STRATA = 4
_MIN_UNUSUAL, _MIN_UNUSUAL_GROUPS = 10, 5  # cases and groups that do not have the commonest value
_EXTREME_CASES = 2  # at each end; they are never the answer, since they may be mistakes


@dataclass(frozen=True, eq=False)
class Quantity(Target):
    """A number, judged by its rank among the study's labels, so that its unit, skew and outliers do not matter.

    A value's *normal score* is the standard normal quantile of its rank. A belief is a logistic distribution over
    normal scores, given as its location and its spread. Its log loss is that of the true value's percentile.

    Args:
        values: The distinct labels, in rising order.
        shares: The share of the cases that has each.

    >>> price = Quantity.of([100, 150, 200, 300, 5000, 120, 180, 250, 90])
    >>> price.answers(np.array([[0.0, 0.5]]))  # a belief around the middle rank
    array([180.])
    """

    values: np.ndarray
    shares: np.ndarray

    label_type = "number"
    default_metric = "absolute-error"

    @classmethod
    def of(cls, labels: Iterable[Any], weights: np.ndarray | None = None) -> "Quantity":
        """The quantity that these labels are a sample of, each standing for its `weights` cases."""
        values, positions = np.unique(_as_numbers(labels), return_inverse=True)
        if len(values) < 2:
            raise SimEvalsError("The label is the same number in every case. Give data in which it varies.")
        totals = np.bincount(positions, weights)
        return cls(values, totals / totals.sum())

    def content(self) -> object:
        return self.values, self.shares

    def encode(self, given: Iterable[Any]) -> np.ndarray:
        return _as_numbers(given)

    def decode(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def levels(self, labels: np.ndarray) -> np.ndarray:
        """Percentiles. Equal values share one, so a common value, such as zero, is a level of its own."""
        return self._parts(LEVELS)[self._nearest(labels)]

    def strata(self, labels: np.ndarray) -> np.ndarray:
        """Quarters, as far as ties allow."""
        return self._parts(_STRATA)[self._nearest(labels)]

    def normal_scores(self, labels: np.ndarray) -> np.ndarray:
        """Where each value lies on the scale of beliefs."""
        return np.interp(labels, self.values, ndtri(self._mid_ranks))

    def bounds(self, labels: np.ndarray) -> np.ndarray:
        """For each label, the normal scores at which its level starts and ends."""
        levels = self.levels(labels)
        return np.column_stack([self._cuts[levels], self._cuts[levels + 1]])

    def likelihoods(self, beliefs: np.ndarray, labels: np.ndarray) -> np.ndarray:
        bounds = self.bounds(labels)
        start, end = ((bounds - beliefs[:, :1]) / beliefs[:, 1:]).T
        usual = ndtr(bounds[:, 1]) - ndtr(bounds[:, 0])
        return (1 - SURPRISE) * (expit(end) - expit(start)) + SURPRISE * usual

    def answers(self, beliefs: np.ndarray) -> np.ndarray:
        """The median, which has the least expected absolute error."""
        return self.quantiles(beliefs, 0.5)

    def quantiles(self, beliefs: np.ndarray, level: float) -> np.ndarray:
        """The value that each belief expects not to be exceeded with probability `level`, from 0.02 to 0.98."""
        location, spread = np.asarray(beliefs, dtype=float).T
        normal_scores = location
        for _ in range(3):  # the surprise moves a quantile so little that this settles at once
            normal_scores = location + spread * logit((level - SURPRISE * ndtr(normal_scores)) / (1 - SURPRISE))
        extreme = min((_EXTREME_CASES + 0.5) * self.shares.min(), 0.25)
        ranks = np.clip(ndtr(normal_scores), extreme, 1 - extreme)
        return self.values[np.searchsorted(np.cumsum(self.shares)[:-1], ranks)]

    def belief_columns(self, beliefs: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
        return {
            "answer": self.answers(beliefs),
            "answer_low": self.quantiles(beliefs, 0.1),
            "answer_high": self.quantiles(beliefs, 0.9),
            "likelihood": self.likelihoods(beliefs, labels),
            "location": beliefs[:, 0],
            "spread": beliefs[:, 1],
        }

    def margin(self, share: float, entropy: float) -> float:
        """As for the question "is it above the median?", since a number's entropy depends on how finely it is cut."""
        return share * min(entropy, 1.0)

    def share_removed(self, log_loss: float, entropy: float) -> float:
        """Each bit halves the range that is left. Where most values are tied, the entropy runs out sooner."""
        saved = entropy - log_loss
        return max(1 - 2.0**-saved, saved / entropy)

    def check_enough(self, labels: np.ndarray, groups: np.ndarray, where: str, fix: str) -> None:
        if len(labels) < MIN_CASES:
            raise SimEvalsError(f"Too few cases: {where} number {len(labels)}, and {MIN_CASES} are needed. {fix}")
        values, counts = np.unique(labels, return_counts=True)
        commonest = values[counts.argmax()]
        unusual = labels != commonest
        if unusual.sum() < _MIN_UNUSUAL:
            raise SimEvalsError(
                f"The label hardly varies: {where} hold {unusual.sum()} with another value than {commonest:g}, and at "
                f"least {_MIN_UNUSUAL} are needed. {fix}"
            )
        count = len(np.unique(groups))
        unusual_count = len(np.unique(groups[unusual]))
        if count < MIN_GROUPS or unusual_count < _MIN_UNUSUAL_GROUPS:
            raise SimEvalsError(
                f"Too few independent groups: {where} form {count}, and {unusual_count} of them hold another label "
                f"than {commonest:g}. At least {MIN_GROUPS} and {_MIN_UNUSUAL_GROUPS} are needed. "
                "Give more data or a finer `group`."
            )

    @property
    def _mid_ranks(self) -> np.ndarray:
        return np.cumsum(self.shares) - self.shares / 2

    @cached_property
    def _cuts(self) -> np.ndarray:
        ranks = np.cumsum(np.bincount(self._parts(LEVELS), self.shares))[:-1]
        return np.r_[-ENDLESS, ndtri(ranks), ENDLESS]

    def _parts(self, count: int) -> np.ndarray:
        """For each of `values`, which of at most `count` equal parts of the cases it is in."""
        parts = (self._mid_ranks * count).astype(int)
        return np.cumsum(np.diff(parts, prepend=parts[0]) > 0)

    def _nearest(self, labels: np.ndarray) -> np.ndarray:
        """Positions among `values`. Reserved cases may have labels that are not among them."""
        above = np.clip(np.searchsorted(self.values, labels), 1, len(self.values) - 1)
        return above - (labels - self.values[above - 1] < self.values[above] - labels)


def _as_numbers(given: Iterable[Any]) -> np.ndarray:
    labels = pd.Series(given)
    # As objects, dates do not pass for numbers.
    numeric = labels if labels.dtype.kind in "biuf" else pd.to_numeric(labels.astype(object), errors="coerce")
    numbers = numeric.to_numpy(dtype=float, na_value=np.nan)
    unusable = ~np.isfinite(numbers)
    if unusable.any():
        raise SimEvalsError(
            f"The label should be a finite number, and in {unusable.sum():,} cases it is not, such as "
            f"{labels[unusable].tolist()[0]!r}. Mend those, or empty them to leave them out."
        )
    return numbers
