"""One agent's rows of the result table."""

from collections.abc import Mapping, Sequence
from typing import Any

from simevals.core.folds import Predictions
from simevals.core.metric import Metric
from simevals.core.roles import DATA, placebo_name
from simevals.kinds.observations import Arm
from simevals.scoring.intervals import Estimate, Measured, Scorer
from simevals.scoring.verdicts import Evidence, Verdict, compare_pairs, judge

Row = dict[str, Any]


def baseline_of(arms: Sequence[Arm]) -> str:
    return next(arm.name for arm in arms if arm.role == "baseline")


def score_arms(
    arms: Sequence[Arm], predictions: Mapping[str, Predictions], scorer: Scorer, metric: Metric, margin: float
) -> tuple[list[Row], list[Row]]:
    """A row for each arm, and one for each pair of explanation arms. `margin` is a share of the label's entropy."""
    baseline = baseline_of(arms)
    losses = {arm.name: scorer.loss(predictions[arm.name]) for arm in arms}
    scores = {arm.name: scorer.measure(metric, predictions[arm.name]) for arm in arms}
    evidence = {arm.name: _evidence(arm, baseline, losses, scorer) for arm in arms if arm.role == "explanation"}
    judgements = judge(evidence, margin * scorer.outcomes.entropy, len(scorer.cases))
    rows = []
    for arm in arms:
        bits = scorer.bits(losses[arm.name], losses[baseline])
        gain = scorer.gain(scores[arm.name], scores[baseline], metric)
        differences = gain.columns("gain") | bits.columns("bits")
        row: Row = {
            "arm": arm.name,
            "role": arm.role,
            "metric": metric.name,
            **scorer.score(scores[arm.name], metric).columns("score", metric.bounds),
            **(dict.fromkeys(differences, 0.0) if arm.role == "baseline" else differences),
            "log_loss": losses[arm.name].value,
            "p": None,
            "verdict": None,
            "cases_needed": None,
            "flags": [],
            "detectable": None,
        }
        if arm.role == "explanation":
            gains, judgement = evidence[arm.name], judgements[arm.name]
            row |= vars(judgement)
            row["detectable"] = scorer.detectable(bits, len(evidence))
            row |= gains.over_placebo.columns("over_placebo")
            row |= (gains.over_data or bits).columns("over_data")
            if _metric_disagrees(judgement.verdict, gain, bits):
                row["flags"].append("metric-disagrees")
        if arm.role == "oracle" and bits.low <= 0:
            row["flags"].append("oracle-failed")
        rows.append(row)
    return rows, compare_pairs(scorer, {name: losses[name] for name in evidence})


def _evidence(arm: Arm, baseline: str, losses: Mapping[str, Measured], scorer: Scorer) -> Evidence:
    loss = losses[arm.name]
    return Evidence(
        over_baseline=scorer.bits(loss, losses[baseline]),
        over_placebo=scorer.bits(loss, losses[placebo_name(arm.name)]),
        over_data=None if baseline == DATA else scorer.bits(loss, losses[DATA]),
        readable=not arm.observations.unreadable(),
    )


def _metric_disagrees(verdict: Verdict, gain: Estimate, bits: Estimate) -> bool:
    """Bits are decided and the metric points the other way, or bits see nothing and the metric is sure of a change."""
    if verdict == "helps":
        return gain.value <= 0
    if verdict == "hurts":
        return gain.value >= 0
    if bits.low <= 0 < gain.low:
        return True
    return verdict in ("small", "equivalent") and gain.high < 0
