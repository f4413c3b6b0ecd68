"""Breakdowns of the result. They describe; they carry no verdicts."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from simevals.core.episode import Outcomes
from simevals.core.errors import SimEvalsError
from simevals.core.folds import Predictions
from simevals.core.metric import Metric
from simevals.data.columns import column_type
from simevals.kinds.observations import Arm
from simevals.scoring.comparisons import baseline_of
from simevals.scoring.intervals import Scorer
from simevals.scoring.records import ZERO, Interval, RelianceRow, SliceRow

MAX_SUBGROUPS = 50
SEVERAL = ": "  # "subgroup: race" is one of several columns to break results down by
_MIN_GROUPS = 5


def subgroups(values: pd.Series) -> np.ndarray:
    """A quantity with many values, such as age, is cut into quarters."""
    if column_type(values) == "number" and values.nunique() > MAX_SUBGROUPS:
        numbers = values.astype(float)
        ends = numbers.groupby(np.searchsorted(numbers.quantile([0.25, 0.5, 0.75]), numbers))
        low, high = (ends.transform(end).map("{:g}".format) for end in ("min", "max"))
        values = (low + " to " + high).where(numbers.notna())
    count = values.nunique()
    if count > MAX_SUBGROUPS:
        raise SimEvalsError(
            f"The `subgroup` column has {count:,} values, and at most {MAX_SUBGROUPS} are allowed. Bin it first."
        )
    return values.astype(object).where(values.notna(), "(missing)").astype(str).to_numpy(dtype=object)


class Slicer:
    def __init__(
        self, outcomes: Outcomes, scored: np.ndarray, metric: Metric, model_beliefs: np.ndarray | None
    ) -> None:
        self._outcomes, self._scored, self._metric = outcomes, scored, metric
        self._advice = None if model_beliefs is None else metric.decide(model_beliefs, outcomes)
        partitions = {}
        if self._advice is not None:
            partitions["model"] = np.where(self._advice == outcomes.labels, "right", "wrong")
        for name, values in outcomes.details.items():
            by, _, column = str(name).partition(SEVERAL)
            if by == "subgroup":
                prefix = f"{column} = " if column else ""
                partitions[str(name)] = prefix + subgroups(values)
            elif by == "scenario":  # these may overlap, and need not cover every case
                partitions[str(name)] = np.where(values.isna(), "", subgroups(values))
        self._slices = {
            (by.partition(SEVERAL)[0], str(value)): Scorer(outcomes, np.flatnonzero(scored & (values == value)))
            for by, values in partitions.items()
            for value in np.unique(values[scored])
            if value or by == "subgroup"
        }

    def slices(self, agent: str, arms: Sequence[Arm], predictions: Mapping[str, Predictions]) -> list[SliceRow]:
        rows = []
        for (by, value), scorer in self._slices.items():
            baseline = scorer.loss(predictions[baseline_of(arms)])
            for arm in arms:
                loss = scorer.loss(predictions[arm.name])
                bits = ZERO if arm.role == "baseline" else Interval.of(scorer.bits(loss, baseline))
                score = self._score(scorer, predictions[arm.name])
                if scorer.groups < _MIN_GROUPS:
                    bits, score = _without_ends(bits), _without_ends(score)
                cases = len(scorer.cases)
                rows.append(
                    SliceRow(agent=agent, arm=arm.name, by=by, slice=value, cases=cases, bits=bits, score=score)
                )
        return rows

    def reliance(self, agent: str, predictions: Mapping[str, Predictions]) -> list[RelianceRow]:
        if self._advice is None:
            return []
        is_right = self._advice == self._outcomes.labels
        rows = []
        for arm, arm_predictions in predictions.items():
            follows = self._metric.decide(arm_predictions.probabilities, self._outcomes) == self._advice
            over = self._rate(follows, among=~is_right)
            under = self._rate(~follows, among=is_right)
            rows.append(RelianceRow(agent=agent, arm=arm, over_reliance=over, under_reliance=under))
        return rows

    def _score(self, scorer: Scorer, predictions: Predictions) -> Interval:
        with np.errstate(invalid="ignore", divide="ignore"):  # AUC has no value on one class
            measured = scorer.measure(self._metric, predictions)
            return Interval.of(scorer.score(measured, self._metric), self._metric.bounds)

    def _rate(self, event: np.ndarray, among: np.ndarray) -> float:
        weights = self._outcomes.weights * self._scored
        total = weights @ among
        return float(weights @ (event & among) / total) if total else np.nan


def _without_ends(interval: Interval) -> Interval:
    return Interval(interval.value, np.nan, np.nan)
