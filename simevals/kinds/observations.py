"""Everything that one arm shows."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simevals.kinds.panel import Feature, Panel
from simevals.kinds.score import Score


@dataclass(frozen=True)
class Observations:
    data: Panel
    score: Score | None = None
    explanation: Panel | None = None

    @property
    def panels(self) -> dict[str, Panel]:
        named = {"data": self.data, "score": self.score, "explanation": self.explanation}
        return {part: panel for part, panel in named.items() if panel is not None}

    def shows_the_same(self, other: "Observations") -> bool:
        ours, theirs = self.panels, other.panels
        return ours.keys() == theirs.keys() and all(ours[part].values.equals(theirs[part].values) for part in ours)

    def encode(self) -> "Encoded":
        return Encoded.of(self, [(part, feature) for part, panel in self.panels.items() for feature in panel.encode()])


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
        rows = len(shown.data.values) if options is None else options.size
        values = np.zeros((rows, len(features)), dtype=np.float32, order="F")
        for index, (_, feature) in enumerate(features):
            values[:, index] = feature.values if feature.indicator else _fit_float32(feature.values)
        # A constant says nothing, but an agent needs at least one column.
        varies = (values != values[:1]).any(axis=0)
        kept = [pair for pair, keep in zip(features, varies, strict=True) if keep]
        return cls(
            observations=shown,
            values=np.ascontiguousarray(values[:, varies]) if kept else np.zeros((rows, 1), np.float32),
            parts=np.array([part for part, _ in kept] or ["data"]),
            items=[feature.item for _, feature in kept] or [None],
            indicator=np.array([feature.indicator for _, feature in kept] or [True]),
            anchor=np.flatnonzero([feature.anchor for _, feature in kept]),
            options=options,
        )

    def columns_of(self, item: Hashable, part: str) -> np.ndarray:
        return np.flatnonzero(np.array([own == item for own in self.items]) & (self.parts == part))


def _fit_float32(values: np.ndarray) -> np.ndarray:
    """Change origin and unit so that timestamps and tiny weights keep their digits. Scaling undoes both."""
    present = values[pd.notna(values)]
    if not len(present):
        return np.zeros(len(values))
    shifted = values - np.median(present)
    return np.ldexp(shifted, -np.frexp(np.nanmax(np.abs(shifted)))[1])
