"""Pictures, and a weight for each of their pixels."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from simevals.core.panel import Feature, Panel, round_significant
from simevals.core.view import View
from simevals.kinds.for_class import ForClass

_GRID = 8  # agents see a picture averaged down to at most this many cells each way


@dataclass(frozen=True, eq=False)
class Images(Panel):
    """`shape` is channels, height and width. Brightness runs from 0 to 1."""

    shape: list[int]

    @classmethod
    def of(cls, pixels: np.ndarray, **fields: Any) -> Self:
        flat = np.asarray(pixels, dtype=np.float32).reshape(len(pixels), -1)
        return cls(pd.DataFrame(flat), list(pixels.shape[1:]), **fields)

    @property
    def pixels(self) -> np.ndarray:
        return self.values.to_numpy(dtype=np.float32, copy=True).reshape(-1, *self.shape)

    @property
    def names(self) -> list[Hashable]:
        return []

    def limited(self, view: View) -> Self:
        return self

    def encode(self) -> list[Feature]:
        return [Feature(column) for column in _coarse(self.pixels).T]

    def draw(self, case: int) -> list[tuple[str, str]]:
        return [("image", f"{self.shape[-1]} by {self.shape[-2]} pixels")]


@dataclass(frozen=True, eq=False)
class PixelMaps(Images, ForClass):
    """`shape` is height and width. Positive weights argue for the class explained."""

    method: str = ""

    def limited(self, view: View) -> Self:
        """As in any drawing of a map, its strongest pixel sets the scale."""
        weights = self.values.to_numpy(dtype=float)
        weights = weights / np.maximum(np.abs(weights).max(axis=1, keepdims=True), 1e-30)
        shown = np.sign(weights) if view.sign_only else round_significant(weights, view.digits)
        return replace(self, values=pd.DataFrame(shown.astype(np.float32), self.values.index))

    def encode(self) -> list[Feature]:
        strengths = [Feature(column) for column in _coarse(np.abs(self.pixels)).T]
        return [*super().encode(), *strengths, *self.encode_explained()]

    def draw(self, case: int) -> list[tuple[str, str]]:
        row, column = divmod(int(self.values.iloc[case].abs().argmax()), self.shape[-1])
        lines = [("strongest pixel", f"row {row + 1}, column {column + 1}")]
        name = None if self.explained is None else self.explained[case]
        return lines if pd.isna(name) else [("weights are for", str(name)), *lines]


def _coarse(pixels: np.ndarray) -> np.ndarray:
    for axis in (-2, -1):
        starts = np.unique(np.arange(_GRID) * pixels.shape[axis] // _GRID)
        pixels = np.add.reduceat(pixels, starts, axis=axis)
    return pixels.reshape(len(pixels), -1)
