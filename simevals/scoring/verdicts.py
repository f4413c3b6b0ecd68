"""Verdicts. A trained agent's go by bits, and simulated people's by the study's own measure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy.special import ndtri

from simevals.scoring.intervals import ALPHA, POWER, Estimate
from simevals.scoring.records import Flag, Verdict

Key = TypeVar("Key")

# In margins. A gain is called small only if its interval rules out one this large.
CLEARLY_MATTERS = 1.5
# An undecided arm joins the shortlist if its own one-sided p-values, before any correction, are below this.
PROMISING = 0.1


@dataclass(frozen=True)
class Evidence:
    """An explanation arm's gains over the arms that it must beat."""

    over_baseline: Estimate
    over_placebo: Estimate
    over_data: Estimate | None = None  # where the baseline shows a score
    readable: bool = True

    @property
    def over_better_baseline(self) -> Estimate:
        """A noisy score can cost an agent a little, and an explanation that only wins that back adds nothing."""
        if self.over_data is not None and self.over_data.value < self.over_baseline.value:
            return self.over_data
        return self.over_baseline

    @property
    def hurdles(self) -> tuple[Estimate, ...]:
        return self.over_baseline, self.over_better_baseline, self.over_placebo

    @property
    def p_above(self) -> float:
        return max(gain.p_positive for gain in self.hurdles)

    @property
    def p_below(self) -> float:
        return max(self.over_baseline.p_negative, self.over_placebo.p_negative)

    @property
    def largest_gain(self) -> float:
        """The most that the arm may add to the better baseline."""
        return min(self.over_baseline.high, self.over_better_baseline.high)


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    p: float
    cases_needed: int | None
    flags: list[Flag]
    promising: bool  # it shows a gain when judged alone and leniently


def holm(p_values: Sequence[float]) -> np.ndarray:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def judge(evidence: Mapping[Key, Evidence], margin: float, cases: int) -> dict[Key, Judgement]:
    """`margin` is the smallest gain that matters, in the unit of the evidence."""
    adjusted_above = holm([gains.p_above for gains in evidence.values()])
    adjusted_below = holm([gains.p_below for gains in evidence.values()])
    judgements = {}
    for (arm, gains), p_above, p_below in zip(evidence.items(), adjusted_above, adjusted_below, strict=True):
        verdict = _verdict(gains, p_above, p_below, margin)
        judgements[arm] = Judgement(
            verdict=verdict,
            p=float(p_below if verdict == "hurts" else p_above),
            cases_needed=_cases_needed(gains, margin, cases, len(evidence)) if verdict == "undecided" else None,
            flags=_flags(gains),
            promising=gains.p_above < PROMISING,
        )
    return judgements


def is_small(gain: float, largest_gain: float, margin: float) -> bool:
    return gain < margin and largest_gain < CLEARLY_MATTERS * margin


def _verdict(gains: Evidence, p_above: float, p_below: float, margin: float) -> Verdict:
    if p_above < ALPHA and not is_small(gains.over_better_baseline.value, gains.largest_gain, margin):
        return "helps"
    # What agents did read may prove a gain, but never the lack of one.
    if not gains.readable:
        return "unreadable"
    if p_above < ALPHA:
        return "small"
    if -margin <= gains.over_baseline.low and gains.largest_gain <= margin:
        return "equivalent"
    if p_below < ALPHA:
        return "hurts"
    return "undecided"


def _flags(gains: Evidence) -> list[Flag]:
    flags: list[Flag] = []
    if gains.over_baseline.high < 0 <= gains.over_placebo.high:
        flags.append("clutter")
    if gains.over_better_baseline.low <= 0 < gains.over_baseline.low:
        flags.append("not-above-data")
    return flags


def _cases_needed(gains: Evidence, margin: float, cases: int, arms: int) -> int | None:
    """Cases for an 80% chance of a verdict, if the estimates held and variances fell in proportion."""
    bits = gains.over_better_baseline
    factors = []
    room = margin - abs(bits.value)
    if room > 0:
        reach = max(bits.high - bits.value, bits.value - bits.low)
        factors.append((reach * (1 + ndtri(POWER) / ndtri(1 - ALPHA)) / room) ** 2)
    if all(gain.value * bits.value > 0 for gain in gains.hurdles):
        critical = (ndtri(1 - ALPHA / arms) + ndtri(POWER)) ** 2
        factors.append(max(critical * gain.variance / gain.value**2 for gain in gains.hurdles))
    if not factors:
        return None
    needed = cases * max(min(factors), 1.2)
    return int(float(f"{needed:.2g}"))
