"""A simulated population's rows of the result. They go by the study's own measure, and have no bits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import nan

import numpy as np

from simevals.core.episode import Outcomes
from simevals.core.metric import Metric
from simevals.kinds.observations import Arm
from simevals.scoring.comparisons import (
    Difference,
    baseline_of,
    compare_pairs,
    compare_with_controls,
    compare_with_parts,
)
from simevals.scoring.forecasts import Forecaster, trial_scores
from simevals.scoring.records import ZERO, ArmRow, Flag, Interval, PeopleRow
from simevals.scoring.rows import Scores, with_verdict
from simevals.scoring.verdicts import Evidence, is_small, judge

# A rise in the share of answers that follow the model, or are right, that is worth a remark.
_NOTABLE = 0.02
# These need beliefs, or say no more than the study's own measure does.
_NOT_FOR_ANSWERS = ("accuracy", "auc", "log-loss", "absolute-error")


@dataclass(frozen=True)
class PeopleScorer:
    """Arrays have a row for each person and a column for each test trial."""

    agent: str
    outcomes: Outcomes  # of all the study's cases
    tested: np.ndarray
    advice: np.ndarray | None  # the model's answer on each trial, where people could follow it
    forecaster: Forecaster

    def scores(self, arms: Sequence[Arm], answers: Mapping[str, np.ndarray], margin: float) -> Scores:
        """`margin` is the smallest gain that matters: in accuracy, or as a share of the baseline's error."""
        forecaster = self.forecaster
        baseline = baseline_of(arms)
        scores = {arm.name: self._scores(answers[arm.name]) for arm in arms}
        difference = _difference(forecaster, scores)
        simulated_difference = _difference(forecaster.at_its_word(), scores)
        evidence = compare_with_controls(arms, difference)
        margin = margin * forecaster.unit(scores[baseline])
        cases = len(np.unique(self.tested))
        judgements = judge(evidence, margin, cases)
        best_bets = _best_bets(compare_with_controls(arms, simulated_difference), margin, cases)
        rows = []
        for arm in arms:
            row = ArmRow(
                agent=self.agent,
                arm=arm.name,
                role=arm.role,
                metric=forecaster.measure,
                score=Interval.of(forecaster.level(scores[arm.name]), forecaster.bounds),
                gain=ZERO if arm.role == "baseline" else Interval.of(difference(arm.name, baseline)),
            )
            if arm.role == "explanation":
                row = with_verdict(row, evidence[arm.name], judgements[arm.name])
                row = replace(
                    row,
                    cases_needed=None,
                    flags=(*row.flags, *self._reliance_flags(answers[arm.name], answers[baseline])),
                    promising=arm.name in best_bets,
                )
            rows.append(row)

        forecast = compare_with_parts(self.agent, arms, difference, "gain", margin, cases)
        simulated = compare_with_parts(self.agent, arms, simulated_difference, "gain", margin, cases)
        # More cases would not mend the forecast's own error, so none are asked for.
        combinations = [
            replace(row, cases_needed=None, promising=as_simulated.verdict == "helps")
            for row, as_simulated in zip(forecast, simulated, strict=True)
        ]
        return Scores(rows, compare_pairs(self.agent, list(evidence), difference, "gain"), combinations)

    def spreads(self, arms: Sequence[Arm], answers: Mapping[str, np.ndarray], metric: Metric) -> list[PeopleRow]:
        """How people differ under each arm. The spreads are those of a real sample, so they include trial noise."""
        rows = []
        for arm in arms:
            by_person = self._scores(answers[arm.name]).mean(axis=1)
            low, high = np.quantile(by_person, [0.1, 0.9])
            over, under = self._misreliance(answers[arm.name]) if arm.observations.score is not None else (None, None)
            rows.append(
                PeopleRow(
                    agent=self.agent,
                    arm=arm.name,
                    metric=self.forecaster.measure,
                    score=float(by_person.mean()),
                    score_sd=float(by_person.std(ddof=1)),
                    score_p10=float(low),
                    score_p90=float(high),
                    over_reliance=_overall(over),
                    over_reliance_sd=_spread(over),
                    under_reliance=_overall(under),
                    under_reliance_sd=_spread(under),
                    task_metric=None if metric.name in _NOT_FOR_ANSWERS else metric.name,
                    task_score=nan if metric.name in _NOT_FOR_ANSWERS else self._task_score(answers[arm.name], metric),
                )
            )
        return rows

    def _scores(self, answers: np.ndarray) -> np.ndarray:
        return trial_scores(answers, self.outcomes.labels[self.tested], self.forecaster.is_number)

    def _misreliance(self, answers: np.ndarray) -> tuple[np.ndarray | None, np.ndarray | None]:
        """Following the model where it is wrong, and overruling it where it is right. Other trials are NaN."""
        if self.advice is None:
            return None, None
        follows = answers == self.advice
        is_right = self.advice == self.outcomes.labels[self.tested]
        return np.where(is_right, nan, follows), np.where(is_right, ~follows, nan)

    def _reliance_flags(self, answers: np.ndarray, baseline: np.ndarray) -> tuple[Flag, ...]:
        """People follow the model more, even where it is wrong, and that accounts for most of their gain."""
        if self.advice is None:
            return ()
        followed, followed_before = (np.mean(given == self.advice) for given in (answers, baseline))
        over, over_before = (_overall(self._misreliance(given)[0]) for given in (answers, baseline))
        if not (followed - followed_before > _NOTABLE and over > over_before):
            return ()
        accuracy_before = self._scores(baseline).mean()
        gain = self._scores(answers).mean() - accuracy_before
        # As much more following would gain this, if it were on trials picked at random.
        share_won_over = (followed - followed_before) / (1 - followed_before)
        blind_gain = share_won_over * (self._scores(self.advice).mean() - accuracy_before)
        return ("raises-reliance",) if gain - blind_gain < max(abs(blind_gain), _NOTABLE) else ()

    def _task_score(self, answers: np.ndarray, metric: Metric) -> float:
        """The task's own metric, such as dollar regret, with the trials weighted back to the task's mix."""
        if self.forecaster.is_number:
            return nan
        trials = self.outcomes.take(self.tested.ravel())
        shares = self.outcomes.shares
        counts = np.bincount(trials.labels, minlength=len(shares))
        weighted = replace(trials, weights=shares[trials.labels] / counts[trials.labels])
        with np.errstate(all="ignore"):
            value, _ = metric.measure(np.eye(len(shares))[answers.ravel()], weighted)
        return value if np.isfinite(value) else nan


def _difference(forecaster: Forecaster, scores: Mapping[str, np.ndarray]) -> Difference:
    return lambda first, second: forecaster.gain(scores[first], scores[second])


def _best_bets(simulated: Mapping[str, Evidence], margin: float, cases: int) -> set[str]:
    """The arms that help the simulated people themselves, whatever real ones may do.

    Any explanation raises trust in the model, a placebo too. So the gain over the placebo must also matter.
    """
    judgements = judge(simulated, margin, cases)
    helpful = {arm: gains.over_placebo for arm, gains in simulated.items() if judgements[arm].verdict == "helps"}
    return {arm for arm, gain in helpful.items() if not is_small(gain.value, gain.high, margin)}


def _overall(events: np.ndarray | None) -> float:
    return nan if events is None or np.isnan(events).all() else float(np.nanmean(events))


def _spread(events: np.ndarray | None) -> float:
    """Over the people who met such a trial."""
    met = np.empty((0, 1)) if events is None else events[~np.isnan(events).all(axis=1)]
    return float(np.nanmean(met, axis=1).std(ddof=1)) if len(met) > 1 else nan
