"""One agent's rows of the result table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from simevals.core.folds import Predictions
from simevals.core.metric import Metric
from simevals.kinds.observations import Arm
from simevals.scoring.comparisons import baseline_of, compare_pairs, compare_with_controls, compare_with_parts
from simevals.scoring.intervals import Estimate, Scorer
from simevals.scoring.records import ZERO, ArmRow, CombinationRow, Interval, PairRow
from simevals.scoring.verdicts import Evidence, Judgement, judge


@dataclass(frozen=True)
class Scores:
    """A row for each arm, for each pair of explanation arms, and for each part of each combination."""

    rows: list[ArmRow]
    pairs: list[PairRow]
    combinations: list[CombinationRow]


def score_arms(
    agent: str,
    arms: Sequence[Arm],
    predictions: Mapping[str, Predictions],
    scorer: Scorer,
    metric: Metric,
    margin: float,
) -> Scores:
    """`margin` is the smallest gain that matters, in bits."""
    baseline = baseline_of(arms)
    losses = {arm.name: scorer.loss(predictions[arm.name]) for arm in arms}
    scores = {arm.name: scorer.measure(metric, predictions[arm.name]) for arm in arms}
    evidence = compare_with_controls(arms, lambda arm, control: scorer.bits(losses[arm], losses[control]))
    judgements = judge(evidence, margin, len(scorer.cases))
    rows = []
    for arm in arms:
        bits = scorer.bits(losses[arm.name], losses[baseline])
        row = ArmRow(
            agent=agent,
            arm=arm.name,
            role=arm.role,
            metric=metric.name,
            score=Interval.of(scorer.score(scores[arm.name], metric), metric.bounds),
            gain=Interval.of(scorer.gain(scores[arm.name], scores[baseline], metric)),
            bits=Interval.of(bits),
            log_loss=losses[arm.name].value,
        )
        if arm.role == "baseline":
            row = replace(row, gain=ZERO, bits=ZERO)
        elif arm.role == "explanation":
            row = with_verdict(row, evidence[arm.name], judgements[arm.name])
            flags = (*row.flags, "metric-disagrees") if _metric_disagrees(row) else row.flags
            row = replace(row, flags=flags, detectable=scorer.detectable(bits, len(evidence)))
        elif arm.role == "oracle" and bits.low <= 0:
            row = replace(row, flags=("oracle-failed",))
        rows.append(row)

    def difference(first: str, second: str) -> Estimate:
        return scorer.bits(losses[first], losses[second], both_informed=True)

    pairs = compare_pairs(agent, list(evidence), difference, "bits")
    return Scores(rows, pairs, compare_with_parts(agent, arms, difference, "bits", margin, len(scorer.cases)))


def with_verdict(row: ArmRow, evidence: Evidence, judgement: Judgement) -> ArmRow:
    return replace(
        row,
        p=judgement.p,
        verdict=judgement.verdict,
        cases_needed=judgement.cases_needed,
        flags=tuple(judgement.flags),
        promising=judgement.promising,
        over_placebo=Interval.of(evidence.over_placebo),
        over_data=Interval.of(evidence.over_data or evidence.over_baseline),
    )


def _metric_disagrees(row: ArmRow) -> bool:
    """Bits are decided and the metric points the other way, or bits see nothing and the metric is sure of a change."""
    if row.verdict == "helps":
        return row.gain.value <= 0
    if row.verdict == "hurts":
        return row.gain.value >= 0
    if row.bits.low <= 0 < row.gain.low:
        return True
    return row.verdict in ("small", "equivalent") and row.gain.high < 0
