"""The model's decision, shown with its score where the question is whether it is right."""

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import logit

from simevals.core.panel import Feature
from simevals.core.score import Score
from simevals.core.view import View


class Decision(Score):
    """The first column names the class that the model decides on. The others are its probabilities."""

    @classmethod
    def of(cls, score: Score, decided: np.ndarray, heading: str) -> Self:
        """`decided` holds positions among the score's columns."""
        names = pd.DataFrame({heading: score.values.columns.to_numpy()[decided]}, score.values.index)
        return cls(pd.concat([names, score.values], axis=1))

    @property
    def decided(self) -> pd.Series:
        return self.values.iloc[:, 0]

    @property
    def score(self) -> Score:
        return Score(self.values.iloc[:, 1:])

    def limited(self, view: View) -> Self:
        return replace(self, values=pd.concat([self.decided, self.score.limited(view).values], axis=1))

    def probabilities(self) -> np.ndarray:
        return self.score.probabilities()

    def confidence(self) -> np.ndarray:
        """The probability that the model gives to its own decision."""
        return self.probabilities()[self._is_decided()]

    def advice(self, model_answers: bool) -> np.ndarray:
        """The model's own chances of being right, and wrong."""
        confidence = self.confidence()
        return np.column_stack([confidence, np.maximum(1 - confidence, 1e-15)])

    def encode(self) -> list[Feature]:
        """Confidence is plain to see, so an explanation must not win by spelling it out."""
        confidence = Feature(logit(np.minimum(self.confidence(), 1 - 1e-15)), anchor=True)
        decisions = [Feature(column, indicator=True, anchor=True) for column in self._is_decided().T[1:]]
        return [confidence, *decisions, *(replace(feature, anchor=False) for feature in self.score.encode())]

    def draw(self, case: int) -> list[tuple[str, str]]:
        return [(str(self.decided.name), str(self.decided.iloc[case])), *self.score.draw(case)]

    def _is_decided(self) -> np.ndarray:
        return self.decided.to_numpy(dtype=object)[:, None] == self.values.columns.to_numpy(dtype=object)[1:]
