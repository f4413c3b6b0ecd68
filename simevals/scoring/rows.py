"""One agent's rows of the result table."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from simevals.engine.arms import Arm
from simevals.learning.crossfit import Predictions
from simevals.roles import placebo_name
from simevals.scoring.intervals import Scorer
from simevals.scoring.leaks import BASELINE_LIMIT
from simevals.scoring.metrics import Metric
from simevals.scoring.verdicts import Evidence, compare_pairs, judge

Row = dict[str, Any]


def baseline_of(arms: Sequence[Arm]) -> str:
    return next(arm.name for arm in arms if arm.role == "baseline")


def score_arms(
    arms: Sequence[Arm],
    predictions: Mapping[str, Predictions],
    scorer: Scorer,
    metric: Metric,
    margin: float,
    suspects: Collection[str],
    label_is_hidden_score: bool = False,
) -> tuple[list[Row], list[Row]]:
    """A row for each arm, and one for each pair of explanation arms. `suspects` are those that a leak probe caught."""
    baseline, entropy = baseline_of(arms), scorer.outcomes.entropy
    losses = {arm.name: scorer.loss(predictions[arm.name]) for arm in arms}
    scores = {arm.name: scorer.measure(metric, predictions[arm.name]) for arm in arms}
    bits = {name: scorer.bits(loss, losses[baseline]) for name, loss in losses.items()}
    explained = [arm.name for arm in arms if arm.role == "explanation"]
    evidence = {name: Evidence(bits[name], scorer.bits(losses[name], losses[placebo_name(name)])) for name in explained}
    judged = judge(evidence, margin * entropy, len(scorer.cases))
    # A noisy score can cost an agent a little, and an explanation may only win that back.
    stronger = [losses[arm.name] for arm in arms if arm.role == "reference" and bits[arm.name].value > 0]
    rows = []
    for arm in arms:
        gain = scorer.gain(scores[arm.name], scores[baseline], metric)
        differences = gain.columns("gain") | bits[arm.name].columns("bits")
        row: Row = {
            "arm": arm.name,
            "role": arm.role,
            "metric": metric.name,
            **scorer.score(scores[arm.name], metric).columns("score", metric.bounds),
            **(dict.fromkeys(differences, 0.0) if arm.role == "baseline" else differences),
            **judged.get(arm.name, {"p": None, "verdict": None, "cases_needed": None, "flags": []}),
            "detectable": scorer.detectable(bits[arm.name], len(explained)) if arm.name in judged else None,
        }
        if arm.name in evidence:
            row |= evidence[arm.name].over_placebo.columns("over_placebo")
        if arm.name in suspects and (label_is_hidden_score or losses[baseline].value > (1 - BASELINE_LIMIT) * entropy):
            row["flags"].append("encodes-label")
        if arm.name in judged and _metric_disagrees(row["verdict"], gain.value, gain.low, gain.high):
            row["flags"].append("metric-disagrees")
        if row["verdict"] == "helps" and any(scorer.bits(losses[arm.name], loss).low <= 0 for loss in stronger):
            row["flags"].append("not-above-data")
        if arm.role == "oracle" and bits[arm.name].low <= 0:
            row["flags"].append("oracle-failed")
        rows.append(row)
    return rows, compare_pairs(scorer, {name: losses[name] for name in explained})


def _metric_disagrees(verdict: str, gain: float, low: float, high: float) -> bool:
    """Bits are decided and the metric points the other way, or bits see nothing and the metric is sure of a change."""
    if verdict in ("helps", "hurts"):
        return gain <= 0 if verdict == "helps" else gain >= 0
    return low > 0 or (verdict == "equivalent" and high < 0)
