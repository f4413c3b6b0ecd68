"""Conditions under which the model decides as it does on the case."""

from dataclasses import replace
from typing import Self

from simevals.kinds.panel import Feature, round_significant
from simevals.kinds.statements import Statements
from simevals.study import View

_OVERALL = ("precision", "coverage")


class Rules(Statements):
    """With the rule's `precision` and `coverage`. The decision itself is the score's to show."""

    measures = ("above", "at most")

    def limited(self, view: View) -> Self:
        shown = super().limited(view)
        rounded = {name: round_significant(shown.values[name].to_numpy(), view.digits) for name in _OVERALL}
        return replace(shown, values=shown.values.assign(**rounded))

    def encode(self) -> list[Feature]:
        return [*super().encode(), *(Feature(self.values[name].to_numpy()) for name in _OVERALL)]

    def draw(self, case: int) -> list[tuple[str, str]]:
        precision, coverage = (self.values[name].iloc[case] for name in _OVERALL)
        return [
            *(self.statements(case) or [("conditions", "none")]),
            ("the model then decides the same", f"{100 * precision:g}% of the time"),
            ("the rule covers", f"{100 * coverage:g}% of past cases"),
        ]
