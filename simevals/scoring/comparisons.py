"""Arms against each other, in whatever an agent's verdicts go by."""

from collections.abc import Callable, Sequence
from itertools import combinations, permutations
from typing import Any

from simevals.core.roles import DATA, placebo_name
from simevals.kinds.observations import Arm
from simevals.scoring.intervals import ALPHA, Estimate
from simevals.scoring.records import CombinationRow, Interval, PairRow, Reading
from simevals.scoring.verdicts import Evidence, holm, judge

Difference = Callable[[str, str], Estimate]  # how much better the first arm is than the second


def baseline_of(arms: Sequence[Arm]) -> str:
    return next(arm.name for arm in arms if arm.role == "baseline")


def compare_with_controls(arms: Sequence[Arm], difference: Difference) -> dict[str, Evidence]:
    """Each explanation arm against the baseline, its placebo and the data alone."""
    baseline = baseline_of(arms)
    return {
        arm.name: Evidence(
            over_baseline=difference(arm.name, baseline),
            over_placebo=difference(arm.name, placebo_name(arm.name)),
            over_data=None if baseline == DATA else difference(arm.name, DATA),
            readable=not arm.observations.unreadable(),
        )
        for arm in arms
        if arm.role == "explanation"
    }


def compare_pairs(agent: str, arms: Sequence[str], difference: Difference, reading: Reading) -> list[PairRow]:
    """Every pair of arms, two-sided and Holm-adjusted."""
    pairs = list(combinations(arms, 2))
    estimates = [difference(first, second) for first, second in pairs]
    adjusted = holm([2 * min(estimate.p_positive, estimate.p_negative) for estimate in estimates])
    return [
        PairRow(
            agent=agent,
            first=first,
            second=second,
            p=float(p),
            different=bool(p < 2 * ALPHA),
            **_column(reading, estimate),
        )
        for (first, second), estimate, p in zip(pairs, estimates, adjusted, strict=True)
    ]


def compare_with_parts(
    agent: str, arms: Sequence[Arm], difference: Difference, reading: Reading, margin: float, cases: int
) -> list[CombinationRow]:
    """Each combination against every arm that it contains. All these tests are one family for Holm's correction."""
    evidence = {}
    for arm, part in permutations(arms, 2):
        if arm.contains(part):
            gain = difference(arm.name, part.name)
            panels = arm.observations.explanations
            added = [panel for name, panel in panels.items() if name not in part.observations.explanations]
            readable = not any(panel.unreadable() for panel in added)
            evidence[arm.name, part.name] = Evidence(over_baseline=gain, over_placebo=gain, readable=readable)
    return [
        CombinationRow(
            agent=agent,
            arm=arm,
            part=part,
            p=judgement.p,
            verdict=judgement.verdict,
            cases_needed=judgement.cases_needed,
            promising=judgement.promising,
            **_column(reading, evidence[arm, part].over_baseline),
        )
        for (arm, part), judgement in judge(evidence, margin, cases).items()
    ]


def _column(reading: Reading, estimate: Estimate) -> dict[str, Any]:
    return {reading: Interval.of(estimate)}
