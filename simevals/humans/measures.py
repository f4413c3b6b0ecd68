"""What people did under each arm."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from simevals.core.errors import SimEvalsError
from simevals.humans.answers import ESCALATION_SECONDS
from simevals.humans.confidence import confidence_levels
from simevals.humans.inference import ALPHA, Crossing, Mean
from simevals.humans.trials import Trials
from simevals.scoring.records import EMPTY, Interval, Record
from simevals.scoring.regret import regret_terms
from simevals.scoring.verdicts import holm

MAX_ARMS = 50
ALL_ARMS = "(all arms)"


@dataclass(frozen=True)
class Measure:
    """A ratio of two sums over trials."""

    numerators: np.ndarray
    denominators: np.ndarray
    is_share: bool = True
    higher_is_better: bool = True


class Difference(NamedTuple):
    interval: Interval
    p: float


@dataclass(frozen=True, kw_only=True)
class GainRow(Record):
    """One arm against the baseline, on one measure."""

    measure: str
    arm: str
    difference: Interval
    p: float
    verdict: str


@dataclass(frozen=True, kw_only=True)
class ArmPairRow(Record):
    first: str
    second: str
    difference: Interval
    p: float
    different: bool


@dataclass(frozen=True, kw_only=True)
class ConfidenceRow(Record):
    """An arm's trials at one level of confidence."""

    arm: str
    confidence: str
    trials: int
    accuracy: Interval


class Measurer:
    def __init__(self, trials: Trials) -> None:
        self.frame = frame = trials.frame
        self._from_counts = trials.from_counts
        self.arms: list[str] = list(frame["arm"].unique())
        if len(self.arms) > MAX_ARMS:
            raise SimEvalsError(
                f"The responses have {len(self.arms):,} arms, and the limit is {MAX_ARMS}. "
                "Name the column of conditions with --column arm=NAME."
            )
        alone = pd.Series(np.arange(len(frame)))
        people = frame.get("participant", alone)
        cases = frame.get("group", frame.get("case", alone))
        self._crossing = Crossing(pd.factorize(people)[0], pd.factorize(cases)[0])
        self._in_arm = {arm: (frame["arm"] == arm).to_numpy() for arm in self.arms}
        self.measures = _measures(frame)

    def by_arm(self) -> pd.DataFrame:
        """Its columns depend on what the responses recorded."""
        rows = []
        for arm, trials in self.frame.groupby("arm", sort=False):
            row: dict[str, Any] = {"arm": arm}
            row |= {f"{name}s": trials[name].nunique() for name in ("participant", "case") if name in trials}
            row["trials"] = len(trials)
            for name, measure in self.measures.items():
                row |= _interval(self._mean(measure, self._in_arm[arm]), measure.is_share).columns(name)
            if "seconds" in trials and not self._from_counts:
                row["median_seconds"] = trials["seconds"].median()
            if self._levels is not None and self._levels.cat.ordered:
                row["confidence_auc"] = _auc(self._levels[trials.index].cat.codes, trials["correct"])
            rows.append(row)
        return pd.DataFrame(rows)

    def gains(self, baseline: str) -> pd.DataFrame:
        """Each arm against the baseline on each measure; Holm's correction is over the arms."""
        pairs = [(arm, baseline) for arm in self.arms if arm != baseline]
        rows = [
            GainRow(measure=name, arm=arm, difference=found.interval, p=found.p, verdict=_verdict(found, measure))
            for name, measure in self.measures.items()
            for (arm, _), found in zip(pairs, self._differences(measure, pairs), strict=True)
        ]
        return pd.DataFrame([row.columns() for row in rows])

    def pairs(self, name: str) -> pd.DataFrame:
        pairs = list(combinations(self.arms, 2))
        rows = [
            ArmPairRow(first=first, second=second, difference=interval, p=p, different=bool(p < ALPHA))
            for (first, second), (interval, p) in zip(pairs, self._differences(self.measures[name], pairs), strict=True)
        ]
        return pd.DataFrame([row.columns() for row in rows])

    def by_confidence(self) -> pd.DataFrame:
        if self._levels is None:
            return pd.DataFrame()
        rows = []
        for arm, in_arm in {ALL_ARMS: True, **self._in_arm}.items():
            for level in self._levels.cat.categories:
                among = in_arm & (self._levels == level).to_numpy()
                if among.any():
                    accuracy = _interval(self._mean(self.measures["accuracy"], among), is_share=True)
                    rows.append(
                        ConfidenceRow(arm=arm, confidence=str(level), trials=int(among.sum()), accuracy=accuracy)
                    )
        return pd.DataFrame([row.columns() for row in rows])

    @cached_property
    def _levels(self) -> pd.Series | None:
        return confidence_levels(self.frame["confidence"]) if "confidence" in self.frame else None

    def _mean(self, measure: Measure, among: np.ndarray) -> Mean | None:
        return self._crossing.mean(measure.numerators * among, measure.denominators * among)

    def _differences(self, measure: Measure, pairs: list[tuple[str, str]]) -> list[Difference]:
        means = {arm: self._mean(measure, among) for arm, among in self._in_arm.items()}
        unadjusted = [_difference(means[first], means[second], measure.is_share) for first, second in pairs]
        p_values = np.array([difference.p for difference in unadjusted])
        adjusted = np.where(np.isnan(p_values), np.nan, holm(list(np.nan_to_num(p_values, nan=1.0))))
        return [difference._replace(p=p) for difference, p in zip(unadjusted, adjusted, strict=True)]


def _difference(first: Mean | None, second: Mean | None, is_share: bool) -> Difference:
    if first is None or second is None:
        return Difference(EMPTY, np.nan)
    estimate = first.minus(second, shares=is_share)
    low, high = estimate.interval
    if is_share:
        low, high = np.clip([low, high], -1, 1)
    return Difference(Interval(estimate.value, low, high), estimate.p)


def _measures(frame: pd.DataFrame) -> dict[str, Measure]:
    numbers = {name: column.to_numpy(dtype=float) for name, column in frame.select_dtypes(["number", "bool"]).items()}
    correct = numbers["correct"]
    ones = np.ones(len(frame))
    weights = numbers.get("weight", ones)
    measures = {"accuracy": Measure(correct, ones)}
    if not np.allclose(weights, 1, atol=0.1):
        measures["weighted_accuracy"] = Measure(correct * weights, weights)
    if "amount" in numbers:
        measures["pdr"] = _regret(frame, weights)
    if "seconds" in numbers:
        measures["seconds"] = Measure(numbers["seconds"], ones, is_share=False, higher_is_better=False)
        if "escalated" in numbers:
            charged = numbers["seconds"] + ESCALATION_SECONDS * numbers["escalated"]
            measures["seconds_with_escalations"] = Measure(charged, ones, is_share=False, higher_is_better=False)
    if "followed" in numbers:
        right = numbers["model_correct"]
        measures["over_reliance"] = Measure(numbers["followed"] * (1 - right), 1 - right, higher_is_better=False)
        measures["under_reliance"] = Measure((1 - numbers["followed"]) * right, right, higher_is_better=False)
    elif "model_correct" in numbers:
        wrong = 1 - numbers["model_correct"]
        measures["wrong_when_model_wrong"] = Measure((1 - correct) * wrong, wrong, higher_is_better=False)
    return measures


def _regret(frame: pd.DataFrame, weights: np.ndarray) -> Measure:
    """Percent Dollar Regret is a ratio of sums, and fraud adds to the loss but not to the attainable value."""
    is_fraud, declined, amounts = (frame[name].to_numpy() for name in ("is_fraud", "declined", "amount"))
    lost, attainable = regret_terms(is_fraud, declined, amounts, weights)
    return Measure(lost, attainable, is_share=False, higher_is_better=False)


def _interval(mean: Mean | None, is_share: bool) -> Interval:
    if mean is None:
        return EMPTY
    low, high = mean.share_interval() if is_share else mean.size_interval()
    return Interval(mean.value, float(np.maximum(low, 0)), float(high))


def _verdict(difference: Difference, measure: Measure) -> str:
    if not difference.p < ALPHA:
        return "undecided"
    return "helps" if (difference.interval.value > 0) == measure.higher_is_better else "hurts"


def _auc(levels: pd.Series, correct: pd.Series) -> float:
    """The chance that a right answer is given with more confidence than a wrong one, ties counting half."""
    right = correct[levels >= 0].to_numpy() == 1
    if right.all() or not right.any():
        return np.nan
    return float((rankdata(levels[levels >= 0])[right].mean() - (right.sum() + 1) / 2) / (~right).sum())
