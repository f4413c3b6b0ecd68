"""Verdicts, pairwise comparisons and the shortlist. All go by bits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import ndtri

from simevals.scoring.intervals import ALPHA, POWER, Estimate, Measured, Scorer


@dataclass(frozen=True)
class Evidence:
    over_baseline: Estimate
    over_placebo: Estimate


def holm(p_values: Sequence[float]) -> np.ndarray:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def judge(evidence: Mapping[str, Evidence], margin: float, cases: int) -> dict[str, dict[str, Any]]:
    """Each explanation arm's `verdict`, `p`, `cases_needed` and `flags`."""
    above = holm([max(own.over_baseline.p_positive, own.over_placebo.p_positive) for own in evidence.values()])
    below = holm([max(own.over_baseline.p_negative, own.over_placebo.p_negative) for own in evidence.values()])
    judged = {}
    for (arm, own), p_above, p_below in zip(evidence.items(), above, below, strict=True):
        if -margin <= own.over_baseline.low and own.over_baseline.high <= margin:
            verdict = "equivalent"
        else:
            verdict = "helps" if p_above < ALPHA else "hurts" if p_below < ALPHA else "undecided"
        shared_loss = own.over_baseline.high < 0 and own.over_placebo.high >= 0
        judged[arm] = {
            "p": float(p_below if verdict == "hurts" else p_above),
            "verdict": verdict,
            "cases_needed": _cases_needed(own, margin, cases, len(evidence)) if verdict == "undecided" else None,
            "flags": ["clutter"] if shared_loss else [],
        }
    return judged


def _cases_needed(evidence: Evidence, margin: float, cases: int, arms: int) -> int | None:
    """Cases for an 80% chance of a verdict, if the estimates held and variances fell in proportion."""
    bits, both = evidence.over_baseline, (evidence.over_baseline, evidence.over_placebo)
    factors = []
    if (room := margin - abs(bits.value)) > 0:
        reach = max(bits.high - bits.value, bits.value - bits.low)
        factors.append((reach * (1 + ndtri(POWER) / ndtri(1 - ALPHA)) / room) ** 2)
    if bits.value * evidence.over_placebo.value > 0:
        critical = (ndtri(1 - ALPHA / arms) + ndtri(POWER)) ** 2
        factors.append(max(critical * own.variance / own.value**2 for own in both))
    return int(float(f"{cases * max(min(factors), 1.2):.2g}")) if factors else None


def compare_pairs(scorer: Scorer, losses: Mapping[str, Measured]) -> list[dict[str, Any]]:
    """Every pair of arms, two-sided and Holm-adjusted. Positive bits favour `first`."""
    pairs = list(combinations(losses, 2))
    differences = [scorer.bits(losses[first], losses[second], both_informed=True) for first, second in pairs]
    adjusted = holm([2 * min(own.p_positive, own.p_negative) for own in differences])
    return [
        {
            "first": first,
            "second": second,
            **own.columns("bits"),
            "p": float(p),
            "different": bool(p < 2 * ALPHA),
        }
        for (first, second), own, p in zip(pairs, differences, adjusted, strict=True)
    ]


def rivals_of_best(rows: Sequence[Mapping[str, Any]], pairs: Sequence[Mapping[str, Any]], verdict: str) -> list[str]:
    """The unleaked arms with this verdict that cannot be told from the best arm that helps, best first."""
    honest = sorted((row for row in rows if "encodes-label" not in row["flags"]), key=lambda row: -row["bits"])
    best = next((row["arm"] for row in honest if row["verdict"] == "helps"), None)
    beaten = {
        pair["second" if pair["bits"] > 0 else "first"]
        for pair in pairs
        if pair["different"] and best == pair["first" if pair["bits"] > 0 else "second"]
    }
    return [row["arm"] for row in honest if best and row["verdict"] == verdict and row["arm"] not in beaten]
