"""Pictures, and a weight for each of their pixels."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from simevals.core.blocks import BLUE, ORANGE, Block, Card, Picture, rgb
from simevals.core.panel import Feature, Panel, checked_weights, round_significant
from simevals.core.screen import Screen, SetScreen
from simevals.core.view import View
from simevals.kinds.drawing.members import as_columns, class_note, member_grid
from simevals.kinds.for_class import ForClass

_GRID = 8  # agents see a picture averaged down to at most this many cells each way
_ALONE, _AMONG_FEW, _AMONG_MANY = 224, 96, 48  # a picture's longer side on screen
_MAP_NOTE = "Blue areas raise the model's score{aim} and orange areas lower it. Stronger colour means more weight."


@dataclass(frozen=True, eq=False)
class Images(Panel):
    """`shape` is channels, height and width. Brightness runs from 0 to 1."""

    shape: list[int]

    holds_facts = False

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

    def case_cards(self, screen: Screen) -> list[Card]:
        return [Card("The image", _pictures(self._colours()), slot="case")]

    def card(self, screen: Screen) -> Card:
        return Card.explanation(*_pictures(self._colours()))

    def set_card(self, screen: SetScreen) -> Card:
        blocks = _pictures(self._colours())
        if not (screen.are_explanations or screen.scores.empty):
            blocks.append(member_grid(screen.member, as_columns(screen.scores)))
        return Card(screen.title(len(self.values)), blocks)

    def content_in_words(self) -> str:
        return "its image"

    def _colours(self) -> np.ndarray:
        """(images, height, width, 3), from 0 to 255."""
        pixels = np.moveaxis(self.pixels, 1, -1).clip(0, 1) * 255
        return pixels[..., :3] if pixels.shape[-1] >= 3 else pixels.mean(axis=-1, keepdims=True).repeat(3, axis=-1)


@dataclass(frozen=True, eq=False)
class PixelMaps(Images, ForClass):
    """`shape` is height and width. Positive weights argue for the class explained."""

    method: str = ""

    def checked(self, cases: pd.DataFrame, culprit: str) -> Self:
        return replace(self, values=checked_weights(self.values, np.float32, culprit))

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

    def card(self, screen: Screen) -> Card:
        note = _MAP_NOTE.format(aim=self.for_explained_class(screen))
        return Card.explanation(*_pictures(self._laid_over(screen.data)), note=note)

    def set_card(self, screen: SetScreen) -> Card:
        note = _MAP_NOTE.format(aim="") + class_note(self.explained, screen)
        return Card(screen.explained_title(len(self.values)), _pictures(self._laid_over(screen.examples)), note)

    def content_in_words(self) -> str:
        return "a map of its pixels"

    def _laid_over(self, under: Panel | None) -> np.ndarray:
        """On a pale grey copy of each image, so that only weights have colour."""
        weights = self.pixels[..., None]
        weights = weights / np.maximum(np.abs(weights).max(axis=(1, 2, 3), keepdims=True), 1e-30)
        grey: float | np.ndarray = 255.0
        if isinstance(under, Images) and list(under.shape[-2:]) == list(self.shape):
            grey = under._colours().mean(axis=-1, keepdims=True)
        cover = 0.9 * np.abs(weights)
        return (1 - cover) * (130 + grey * 0.49) + cover * np.where(weights > 0, rgb(BLUE), rgb(ORANGE))


def _pictures(colours: np.ndarray) -> list[Block]:
    count = len(colours)
    side = _ALONE if count == 1 else _AMONG_FEW if count <= 24 else _AMONG_MANY
    return [
        Picture(str(number) if count > 1 else "", pixels.round().astype(np.uint8), side)
        for number, pixels in enumerate(colours, 1)
    ]


def _coarse(pixels: np.ndarray) -> np.ndarray:
    for axis in (-2, -1):
        starts = np.unique(np.arange(_GRID) * pixels.shape[axis] // _GRID)
        pixels = np.add.reduceat(pixels, starts, axis=axis)
    return pixels.reshape(len(pixels), -1)
