"""Everything that one arm shows."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simevals.core.panel import Feature, Panel
from simevals.core.roles import Role
from simevals.core.score import Score
from simevals.kinds.sets import Sets

_COLUMNS_AT_ONCE = 16  # a cache line of the matrix's rows


@dataclass(frozen=True)
class Observations:
    data: Panel
    score: Score | Sets | None = None
    explanation: Panel | None = None

    @property
    def panels(self) -> dict[str, Panel]:
        named = {"data": self.data, "score": self.score, "explanation": self.explanation}
        return {part: panel for part, panel in named.items() if panel is not None}

    def take(self, cases: np.ndarray) -> "Observations":
        score, explanation = self.score, self.explanation
        return Observations(self.data.take(cases), score and score.take(cases), explanation and explanation.take(cases))

    def shows_the_same(self, other: "Observations") -> bool:
        ours, theirs = self.panels, other.panels
        return ours.keys() == theirs.keys() and all(ours[part].same_as(theirs[part]) for part in ours)

    def encode(self) -> "Encoded":
        return Encoded.of(self, [(part, feature) for part, panel in self.panels.items() for feature in panel.encode()])

    def encode_members(self) -> tuple["Encoded", np.ndarray] | None:
        """A row for each place in each case's set, and a mask of those in use. None if no set is shown."""
        sets = {part: panel for part, panel in self.panels.items() if isinstance(panel, Sets)}
        if not sets:
            return None
        present = next(iter(sets.values())).rows >= 0
        features = [(part, feature) for part, panel in sets.items() for feature in panel.encode_members()]
        return Encoded.of(self, features or [("data", Feature(present.ravel(), indicator=True))]), present


@dataclass(frozen=True)
class Arm:
    name: str
    role: Role
    observations: Observations


@dataclass(frozen=True)
class Encoded:
    """Observations as a matrix, with what each column belongs to."""

    observations: Observations
    values: np.ndarray
    parts: np.ndarray
    items: list[Hashable | None]
    indicator: np.ndarray
    anchor: np.ndarray  # positions of the columns that agents start from
    options: np.ndarray | None = None  # in a choice, each case has a row for each of these candidates

    @classmethod
    def of(
        cls, shown: Observations, features: list[tuple[str, Feature]], options: np.ndarray | None = None
    ) -> "Encoded":
        rows = len(features[0][1].values if features else shown.data.values)
        # A constant says nothing, but an agent needs at least one column.
        kept = [
            (part, feature)
            for part, feature in features
            if (feature.values != feature.values[0]).any() and pd.notna(feature.values).any()
        ]
        values = np.zeros((rows, max(len(kept), 1)), dtype=np.float32)
        for start in range(0, len(kept), _COLUMNS_AT_ONCE):
            block = [
                feature.values if feature.indicator else _fit_float32(feature.values)
                for _, feature in kept[start : start + _COLUMNS_AT_ONCE]
            ]
            values[:, start : start + len(block)] = np.array(block, dtype=np.float32).T
        return cls(
            observations=shown,
            values=values,
            parts=np.array([part for part, _ in kept] or ["data"]),
            items=[feature.item for _, feature in kept] or [None],
            indicator=np.array([feature.indicator for _, feature in kept] or [True]),
            anchor=np.flatnonzero([feature.anchor for _, feature in kept]),
            options=options,
        )

    def columns_of(self, item: Hashable, part: str) -> np.ndarray:
        return np.flatnonzero(np.array([column_item == item for column_item in self.items]) & (self.parts == part))


def _fit_float32(values: np.ndarray) -> np.ndarray:
    """Change origin and unit so that timestamps and tiny weights keep their digits. Scaling undoes both."""
    shifted = values - np.median(values[pd.notna(values)])
    return np.ldexp(shifted, -np.frexp(np.nanmax(np.abs(shifted)))[1]).astype(np.float32)
