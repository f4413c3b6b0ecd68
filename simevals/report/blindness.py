"""Which arms detect which scenarios.

A detection rate alone can mislead: an agent that sees nothing and always says "positive" detects everything. So it
is set against the same arm's false alarms.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from simevals.report.readings import Reading
from simevals.scoring.intervals import ALPHA
from simevals.scoring.metrics import ratio
from simevals.scoring.records import Interval, Record

DETECTS, BLIND, UNCLEAR = "detects", "blind", "unclear"
BLIND_BELOW = 0.2
_MIN_GROUPS = 5


@dataclass(frozen=True, kw_only=True)
class DetectionRow(Record):
    """One arm on one scenario."""

    arm: str
    scenario: str
    detected: float
    false_alarms: float
    difference: Interval
    reading: str


def detection(reading: Reading, arms: list[str]) -> pd.DataFrame:
    """For two classes: how much more often each scenario's positives are called positive than negatives are."""
    result = reading.result
    classes = result.facts["classes"]
    if "scenario" not in result.cases or len(classes) != 2 or result.facts["is_choice"]:
        return pd.DataFrame()
    rows = []
    for arm, predictions in reading.part(result.predictions, arms).groupby("arm", sort=False):
        cases = result.cases.iloc[predictions["case"]]
        called = predictions[f"p_{classes[-1]}"].to_numpy() > 0.5
        positive = (cases["label"] == classes[-1]).to_numpy()
        weights = cases["weight"].to_numpy()
        groups = pd.factorize(cases["group"])[0]
        scenarios = cases["scenario"].astype(str).to_numpy()
        for scenario in np.unique(scenarios[positive]):
            inside = scenarios == scenario
            # A scenario with no negatives is set against those of all scenarios.
            negatives = inside & ~positive if (inside & ~positive).any() else ~positive
            sides = inside & positive, negatives
            (hits, first), (alarms, second) = (ratio(called * weights * side, weights * side) for side in sides)
            counts = np.array([len(np.unique(groups[side])) for side in sides])
            # The last term allows for one group that differs, since all alike is not certainty.
            variance = (np.bincount(groups, first - second) ** 2).sum() + (1 / counts**2).sum()
            reach = stdtrit(counts.min() - 1, 1 - ALPHA) * np.sqrt(variance) if counts.min() >= _MIN_GROUPS else np.nan
            low, high = np.clip([hits - alarms - reach, hits - alarms + reach], -1, 1)
            rows.append(
                DetectionRow(
                    arm=str(arm),
                    scenario=scenario,
                    detected=hits,
                    false_alarms=alarms,
                    difference=Interval(hits - alarms, low, high),
                    reading=_in_a_word(low, high),
                )
            )
    return pd.DataFrame([row.columns() for row in rows])


def _in_a_word(low: float, high: float) -> str:
    if low > 0:
        return DETECTS
    return BLIND if high < BLIND_BELOW else UNCLEAR
