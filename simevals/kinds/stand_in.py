"""A plugin's kind, in a run folder that is opened without the plugin."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from simevals.core.blocks import Card
from simevals.core.errors import SimEvalsError, blaming
from simevals.core.panel import Feature, Panel
from simevals.core.screen import Screen
from simevals.core.view import View
from simevals.kinds.drawing.saved import card_from_json

DRAWING = "<drawing>"  # the stored column


@dataclass(frozen=True, eq=False)
class StandIn(Panel):
    """The stored values, and each case's card as the kind itself drew it during the run."""

    cards: pd.Series | None = None

    def limited(self, view: View) -> Self:
        return self

    def encode(self) -> list[Feature]:
        raise SimEvalsError(
            "An arm shows a kind of your own, and a run keeps only its drawings, which agents cannot read. Install the "
            "kind as a plugin (the entry-point group `simevals.kinds`), or leave that arm out with --arms."
        )

    def draw(self, case: int) -> list[tuple[str, str]]:
        row = self.values.iloc[[case]].map(lambda cell: cell if pd.api.types.is_scalar(cell) else str(cell))
        return Panel.draw(replace(self, values=row), 0)

    def card(self, screen: Screen) -> Card:
        if self.cards is None:
            return super().card(screen)
        with blaming("Reading a stored drawing", "The run folder is damaged; run the study again."):
            return card_from_json(self.cards.iloc[0])

    def facts(self) -> list[pd.DataFrame]:
        """The members of a set are stored as lists."""
        return [column.explode().infer_objects().reset_index(drop=True).to_frame() for _, column in self.values.items()]

    def take(self, cases: np.ndarray) -> Self:
        return replace(super().take(cases), cards=None if self.cards is None else self.cards.iloc[cases])
