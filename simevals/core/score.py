"""The model's output."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import softmax

from simevals.core.panel import Feature, Panel, round_significant
from simevals.core.view import View

# A score is never shown with fewer digits than this, or an explanation could win by refining it.
MIN_DIGITS = 3


@dataclass(frozen=True, eq=False)
class Score(Panel):
    """A probability for each of the model's classes, or one column of raw output."""

    about_label: bool = False  # the model predicts the very label that the agent must

    @property
    def is_probability(self) -> bool:
        return self.values.shape[1] > 1

    def limited(self, view: View) -> Self:
        # Each class is rounded apart, which keeps the digits that matter near 1 as well as near 0.
        rounded = round_significant(self.values.to_numpy(dtype=float), max(view.digits, MIN_DIGITS))
        return replace(self, values=pd.DataFrame(rounded, self.values.index, self.values.columns))

    def probabilities(self) -> np.ndarray:
        shown = self.values.to_numpy(dtype=float)
        # Forests give exact zeros; treat one as a little below the smallest score that is shown.
        shown = np.maximum(shown, max(shown[shown > 0].min() / 2, 1e-15))
        return shown / shown.sum(axis=1, keepdims=True)

    def encode(self) -> list[Feature]:
        if not self.is_probability:
            return [Feature(self.values.to_numpy(dtype=float)[:, 0], anchor=True)]
        shown = self.probabilities()
        log_odds = np.log(shown[:, 1:] / shown[:, :1])
        return [Feature(column, anchor=True) for column in log_odds.T] + [Feature(column) for column in shown[:, 1:].T]

    def draw(self, case: int) -> list[tuple[str, str]]:
        lines = [(f"score for {name}", text) for name, text in super().draw(case)]
        return lines[-1:] if len(lines) == 2 else lines


class Affinities(Score):
    """A score for each candidate, on any scale."""

    def probabilities(self) -> np.ndarray:
        """At face value, one standard deviation of all the scores shown is one unit of log-odds."""
        shown = self.values.to_numpy(dtype=float)
        return softmax(shown / (shown.std() or 1.0), axis=1)

    def draw(self, case: int) -> list[tuple[str, str]]:
        return [(f"affinity of {name}", text) for name, text in Panel.draw(self, case)]
