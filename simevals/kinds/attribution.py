"""A weight for each feature."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from simevals.core.blocks import Bars, Card
from simevals.core.face_value import Answers, FaceValue, are_signs
from simevals.core.panel import Feature, FeatureWeights
from simevals.core.predictor import Scale
from simevals.core.screen import Screen, SetScreen
from simevals.core.values import checked_weights, round_significant, sum_and_selection
from simevals.core.view import View
from simevals.kinds.drawing.members import weights_card
from simevals.kinds.for_class import ForClass

_ROWS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Attribution(ForClass):
    """Zero means "not selected". For additive methods, `base` plus a row's sum is the output on `scale`.

    Args:
        values: A weight for each case and feature.
        method: How they were computed, for the report.
        signed: False if a weight marks a feature without arguing for or against a class.

    >>> weights = simevals.Attribution(pd.DataFrame({"age": [0.5], "debt": [-2.0]}))
    >>> weights.draw(0)
    [('debt', '-2'), ('age', '+0.5')]
    """

    base: float | np.ndarray | None = None  # one for each case, where their classes differ
    scale: Scale = "raw"
    method: str = ""
    signed: bool = True  # False when a weight marks a feature without arguing for or against a class

    def checked(self, cases: pd.DataFrame, culprit: str) -> Self:
        return replace(self, values=checked_weights(self.values, float, culprit))

    def limited(self, view: View) -> Self:
        visible = self.values.drop(columns=view.hidden_among(self.values.columns))
        weights = visible.to_numpy(dtype=float)
        shown = np.empty(visible.shape, order="F")
        for start in range(0, len(weights), _ROWS_AT_ONCE):
            batch = weights[start : start + _ROWS_AT_ONCE].copy()
            if view.top_k != "all":
                order = np.argsort(-np.abs(batch), axis=1, kind="stable")
                np.put_along_axis(batch, order[:, view.top_k :], 0.0, axis=1)
            shown[start : start + len(batch)] = (
                np.sign(batch) if view.sign_only else round_significant(batch, view.digits)
            )
        return replace(self, values=pd.DataFrame(shown, visible.index, visible.columns, copy=False))

    def encode(self) -> list[Feature]:
        features = []
        for name, column in self.values.items():
            weights = column.to_numpy()
            features += [Feature(weights, name), Feature(weights != 0, name, indicator=True)]
        return features + self.encode_explained()

    def draw(self, case: int) -> list[tuple[str, str]]:
        row = self.values.iloc[case]
        selected = row[row != 0].sort_values(key=abs, ascending=False, kind="stable")
        return [(str(name), f"{weight:+g}" if self.signed else f"{weight:g}") for name, weight in selected.items()]

    def card(self, screen: Screen) -> Card:
        if not self.signed:
            return self._bars_card(screen.values, "The longer the bar, the more that feature stands out.")
        aim = self.for_scored_class(screen)
        note = f"Bars to the right (+) raise the model's score{aim}; bars to the left (\N{MINUS SIGN}) lower it."
        return self._bars_card(screen.values, note)

    def _bars_card(self, values: dict[str, str], note: str) -> Card:
        lines = [(f"{name} = {values[name]}" if name in values else name, text) for name, text in self.draw(0)]
        if not lines:
            return Card.explanation(note="No feature has any weight.")
        return Card.explanation(Bars.of([(name, text, float(text)) for name, text in lines]), note=note)

    def set_card(self, screen: SetScreen) -> Card:
        return weights_card(self.values, self.signed, self.explained, screen)

    def feature_weights(self) -> FeatureWeights:
        return FeatureWeights(self.values, self.signed)

    def salience(self) -> pd.DataFrame:
        return self.values.abs()

    def leaning(self, read: pd.DataFrame | None) -> np.ndarray | None:
        if not self.signed:
            return None
        weights = self.values.to_numpy() * (1 if read is None else read[self.values.columns].to_numpy())
        total = np.abs(weights).sum(axis=1)
        leaning = (weights.sum(axis=1) / np.where(total > 0, total, 1.0))[:, None]
        return leaning if self.explained is None else leaning * self.explained_indicators()

    def face_value(self, answers: Answers, rows: pd.DataFrame | None = None) -> FaceValue | None:
        """The bars, added up. The base is not on the screen."""
        weights = self._in_unit_of_output() if answers is None else self.values.to_numpy(dtype=float)
        if not self.signed or weights is None:
            return None
        return FaceValue(weights, self.towards(answers), is_relative=True)

    def _in_unit_of_output(self) -> np.ndarray | None:
        """On a log scale, a bar of 0.1 reads as a tenth of the usual output."""
        weights = self.values.to_numpy(dtype=float)
        if are_signs(weights):
            return None
        if self.scale == "log" and self.base is not None:
            return weights * np.exp(np.reshape(self.base, (-1, 1)))
        return weights if self.scale in ("raw", "probability") else None

    def side_channels(self) -> dict[str, np.ndarray]:
        return sum_and_selection(self.values.to_numpy())

    def take(self, cases: np.ndarray) -> Self:
        taken = super().take(cases)
        return replace(taken, base=self.base[cases]) if isinstance(self.base, np.ndarray) else taken

    def followed_by(self, others: Sequence[Self]) -> Self:
        """A feature that an episode's model does not read has no weight there."""
        if not others:
            return self
        joined = super().followed_by(others)
        every = [self, *others]
        base = None
        if all(panel.base is not None for panel in every):
            base = np.concatenate([np.full(len(panel.values), panel.base) for panel in every])
        return replace(joined, values=joined.values.fillna(0.0), base=base)


class Importance(Attribution):
    """The same weights for every case, since they describe the model."""

    def card(self, screen: Screen) -> Card:
        return self._bars_card({}, "How much the model relies on each feature, over all cases.")

    def about_all(self) -> Self | None:
        return self.take(np.arange(1)) if self.explained is None else None
