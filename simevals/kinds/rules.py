"""Conditions under which the model decides as it does on the case."""

from dataclasses import replace
from typing import Self

import numpy as np

from simevals.core.blocks import Card, Pairs
from simevals.core.panel import Feature
from simevals.core.screen import Screen
from simevals.core.values import round_significant
from simevals.core.view import View
from simevals.kinds.statements import Statements

_OVERALL = ("precision", "coverage")


class Rules(Statements):
    """A rule that each case meets, with its `precision` and `coverage`. The decision is the score's to show.

    `of` takes the cases' index, the features, each case's conditions as text, and their lower and upper bounds.

    >>> texts, bounds = np.array([["above 40", None]]), np.array([[[40.0, np.nan], [np.nan, np.nan]]])
    >>> quality = {"precision": np.array([0.97]), "coverage": np.array([0.2])}
    >>> simevals.Rules.of(pd.RangeIndex(1), ["age", "income"], texts, bounds, overall=quality).statements(0)
    [('age', 'above 40')]
    """

    measures = ("above", "at most")

    def limited(self, view: View) -> Self:
        shown = super().limited(view)
        rounded = {name: _rounded_share(shown.values[name].to_numpy(), view.digits) for name in _OVERALL}
        return replace(shown, values=shown.values.assign(**rounded))

    def encode(self) -> list[Feature]:
        return [*super().encode(), *(Feature(self.values[name].to_numpy()) for name in _OVERALL)]

    def draw(self, case: int) -> list[tuple[str, str]]:
        if self.withheld[case]:
            return [("rule", "not shown, as it involves something hidden")]
        precision, coverage = (self.values[name].iloc[case] for name in _OVERALL)
        return [
            *(self.statements(case) or [("conditions", "none")]),
            ("the model then decides the same", f"{100 * precision:g}% of the time"),
            ("the rule covers", f"{100 * coverage:g}% of past cases"),
        ]

    def card(self, screen: Screen) -> Card:
        if self.withheld[0]:
            return super().card(screen)
        lines = self.draw(0)
        for place, (name, text) in enumerate(self.statements(0)):
            lines[place] = (f"{'and' if place else 'if'} {name}", text)
        return Card.explanation(Pairs(lines), note="A rule that this case meets." + self._decision_note())


def _rounded_share(shares: np.ndarray, digits: int) -> np.ndarray:
    """100% means always, so nothing less is rounded up to it."""
    rounded = round_significant(shares, digits)
    return np.where((shares < 1) & (rounded >= 1), 1 - 10.0**-digits, rounded)
