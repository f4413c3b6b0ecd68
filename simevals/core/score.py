"""The model's output."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import softmax

from simevals.core.blocks import Card, Pairs
from simevals.core.panel import Feature, Panel
from simevals.core.values import round_significant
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

    def as_score(self) -> Self:
        return self

    def advice(self, model_answers: bool) -> np.ndarray | None:
        """As an answer to the study's question: a probability for each class, or one column for a number."""
        if not model_answers:
            return None
        return self.probabilities() if self.is_probability else self.values.to_numpy(dtype=float)

    def encode(self) -> list[Feature]:
        if not self.is_probability:
            return [Feature(self.values.to_numpy(dtype=float)[:, 0], anchor=True)]
        shown = self.probabilities()
        log_odds = np.log(shown[:, 1:] / shown[:, :1])
        return [Feature(column, anchor=True) for column in log_odds.T] + [Feature(column) for column in shown[:, 1:].T]

    def draw(self, case: int) -> list[tuple[str, str]]:
        if self.about_label and not self.is_probability:
            return [("prediction", text) for _, text in super().draw(case)]
        lines = [(f"score for {name}", text) for name, text in super().draw(case)]
        return lines[-1:] if len(lines) == 2 else lines

    def score_cards(self) -> list[Card]:
        if not self.is_probability:
            lines = self.draw(0) if self.about_label else super().draw(0)
            return [Card("The model", [Pairs(lines)], slot="score")]
        return [Card("The model", [Pairs(self.draw(0))], "From 0 (unlikely) to 1 (likely).", "score")]

    def with_answers(self, answers: Mapping[str, str]) -> Self:
        if not (self.about_label and answers):
            return self
        return replace(self, values=self.values.set_axis(list(answers.values()), axis=1))

    def positive_class(self) -> str:
        return str(self.values.columns[-1]) if self.is_probability else ""

    def headed(self) -> pd.DataFrame:
        """The scores under headings for people. Of two classes, one says it all."""
        values = self.values.reset_index(drop=True)
        if not self.is_probability:
            return values.add_prefix("model's ")
        return (values.iloc[:, -1:] if values.shape[1] == 2 else values).add_prefix("model's score for ")

    def followed_by(self, others: Sequence[Self]) -> Self:
        """An episode's model gives no probability to a class that it never met."""
        joined = super().followed_by(others)
        return replace(joined, values=joined.values.fillna(0.0))


class Affinities(Score):
    """A score for each candidate, on any scale."""

    def probabilities(self) -> np.ndarray:
        """At face value, one standard deviation of all the scores shown is one unit of log-odds."""
        shown = self.values.to_numpy(dtype=float)
        return softmax(shown / (shown.std() or 1.0), axis=1)

    def draw(self, case: int) -> list[tuple[str, str]]:
        return [(f"affinity of {name}", text) for name, text in Panel.draw(self, case)]

    def score_cards(self) -> list[Card]:
        return [Card("The model", [Pairs(self.draw(0))], "Higher is a closer match.", "score")]

    def with_answers(self, answers: Mapping[str, str]) -> Self:
        return self

    def positive_class(self) -> str:
        return ""
