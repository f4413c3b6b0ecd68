"""Which arms detect which scenarios.

A detection rate alone can mislead: an agent that sees nothing and always says "positive" detects everything. So it
is set against the same arm's false alarms.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from simevals.report.readings import Reading
from simevals.scoring.intervals import ALPHA
from simevals.scoring.metrics import ratio
from simevals.scoring.records import Interval, Record
from simevals.scoring.verdicts import holm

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
    p: float  # one-sided, after Holm's correction over all the rows
    reading: str = UNCLEAR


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
            degrees_of_freedom = counts.min() - 1 if counts.min() >= _MIN_GROUPS else np.nan
            excess, error = hits - alarms, np.sqrt(variance)
            reach = stdtrit(degrees_of_freedom, 1 - ALPHA) * error
            low, high = np.clip([excess - reach, excess + reach], -1, 1)
            rows.append(
                DetectionRow(
                    arm=str(arm),
                    scenario=scenario,
                    detected=hits,
                    false_alarms=alarms,
                    difference=Interval(excess, low, high),
                    p=np.nan_to_num(stdtr(degrees_of_freedom, -excess / error), nan=1.0),
                )
            )
    corrected = holm([row.p for row in rows])
    return pd.DataFrame([_judged(row, p).columns() for row, p in zip(rows, corrected, strict=True)])


def _judged(row: DetectionRow, p: float) -> DetectionRow:
    """Many cells are blind by design, so without a correction one of them would often seem to detect."""
    if p < ALPHA:
        return replace(row, p=p, reading=DETECTS)
    return replace(row, p=p, reading=BLIND if row.difference.high < BLIND_BELOW else UNCLEAR)
