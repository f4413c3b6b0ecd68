"""Percent Dollar Regret (Amarasinghe et al. 2022): the share of attainable value that decisions lose."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simevals.core.episode import Outcomes
from simevals.core.errors import SimEvalsError
from simevals.core.labels import Classes
from simevals.core.metric import Metric
from simevals.data.columns import column_type
from simevals.scoring.metrics import ratio

AMOUNT_CAP = 2000.0
# Value as a multiple of the amount. Rows: legitimate, fraud. Columns: approved, declined.
PAYOFF = np.array([[4.0, 3.2], [-3.0, 0.0]])


def regret_terms(
    is_fraud: np.ndarray, declined: np.ndarray, amounts: np.ndarray, weights: np.ndarray | float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """For each decision, 100 times the value lost, and the value attainable. The regret is the ratio of their sums."""
    stakes = np.minimum(amounts, AMOUNT_CAP) * weights
    truth = np.asarray(is_fraud, dtype=int)
    attainable = PAYOFF.max(axis=1)[truth] * stakes
    attained = PAYOFF[truth, np.asarray(declined, dtype=int)] * stakes
    return 100 * (attainable - attained), attainable


def percent_dollar_regret(
    is_fraud: np.ndarray, declined: np.ndarray, amounts: np.ndarray, weights: np.ndarray | float = 1.0
) -> tuple[float, np.ndarray]:
    """The regret in percent, and each decision's influence on it."""
    return ratio(*regret_terms(is_fraud, declined, amounts, weights))


@dataclass
class PercentDollarRegret(Metric):
    amount: Hashable
    name = "pdr"
    higher_is_better = False
    bounds = (0.0, np.inf)

    @property
    def columns(self) -> Mapping[str, Hashable]:
        return {"amount": self.amount}

    def decide(self, probabilities: np.ndarray, outcomes: Outcomes) -> np.ndarray:
        return (probabilities @ PAYOFF).argmax(axis=1)

    def measure(self, probabilities: np.ndarray, outcomes: Outcomes) -> tuple[float, np.ndarray]:
        amounts = outcomes.details["amount"].to_numpy(dtype=float)
        return percent_dollar_regret(outcomes.labels, self.decide(probabilities, outcomes), amounts, outcomes.weights)

    def check(self, details: pd.DataFrame, classes: Classes | None) -> None:
        amounts = details["amount"]
        if column_type(amounts) != "number":
            raise SimEvalsError(
                f"The amount column {self.amount!r} should hold numbers; it starts with {amounts.iloc[0]!r}."
            )
        if unusable := int((amounts.isna() | (amounts < 0)).sum()):
            raise SimEvalsError(
                f"The amount column {self.amount!r} is empty or negative in {unusable:,} rows. "
                "Mend or remove them, or leave `amount` out to score by AUC."
            )
        if not amounts.any():
            raise SimEvalsError(f"The amount column {self.amount!r} is all zero. Leave `amount` out to score by AUC.")
