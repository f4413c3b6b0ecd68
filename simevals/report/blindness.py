"""Which arms detect which scenarios.

A detection rate alone can mislead: an agent that sees nothing and always says "positive" detects everything. So it
is set against the same arm's false alarms.
"""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from simevals.report.readings import Reading
from simevals.scoring.intervals import ALPHA
from simevals.scoring.metrics import ratio

DETECTS, BLIND, UNCLEAR = "detects", "blind", "unclear"
BLIND_BELOW = 0.2
_MIN_GROUPS = 5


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
        positive, weights = (cases["label"] == classes[-1]).to_numpy(), cases["weight"].to_numpy()
        groups, scenarios = pd.factorize(cases["group"])[0], cases["scenario"].astype(str).to_numpy()
        for scenario in np.unique(scenarios[positive]):
            inside = scenarios == scenario
            sides = inside & positive, (inside if (inside & ~positive).any() else True) & ~positive
            (hits, first), (alarms, second) = (ratio(called * weights * side, weights * side) for side in sides)
            counts = np.array([len(np.unique(groups[side])) for side in sides])
            # The last term allows for one group that differs, since all alike is not certainty.
            variance = (np.bincount(groups, first - second) ** 2).sum() + (1 / counts**2).sum()
            reach = stdtrit(counts.min() - 1, 1 - ALPHA) * np.sqrt(variance) if counts.min() >= _MIN_GROUPS else np.nan
            low, high = np.clip([hits - alarms - reach, hits - alarms + reach], -1, 1)
            rows.append(
                {
                    "arm": arm,
                    "scenario": scenario,
                    "detected": hits,
                    "false_alarms": alarms,
                    "difference": hits - alarms,
                    "difference_low": low,
                    "difference_high": high,
                    "reading": DETECTS if low > 0 else BLIND if high < BLIND_BELOW else UNCLEAR,
                }
            )
    return pd.DataFrame(rows)
