"""Pictures, and a weight for each of their pixels."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from simevals.core.blocks import BLUE, ORANGE, Block, Card, Picture, rgb
from simevals.core.errors import SimEvalsError, blaming
from simevals.core.face_value import Answers, FaceValue
from simevals.core.panel import Feature, Panel
from simevals.core.screen import Screen, SetScreen
from simevals.core.values import as_text, round_significant
from simevals.core.view import View
from simevals.data.rasters import Raster, StoredRaster, as_floats, batch_size, compact
from simevals.kinds import image_features
from simevals.kinds.drawing.members import as_columns, class_note, member_grid
from simevals.kinds.for_class import EXPLAINED, ForClass
from simevals.kinds.sets import Sets
from simevals.kinds.table import Table

PIXELS = "pixels"
FEATURES = "features"  # from the agents' eyes, if they have any; see `image_features`
GRID_EYES = "grid"  # in place of a network's name: agents see averages over a grid
_OUTCOME = "outcome"
_MOST_AT_ONCE = 4096
# A larger map is shown in eight bits, which is all that a screen can tell apart.
_MOST_EXACT_PIXELS = 64 * 64
_ZERO, _STEPS = 128, 127
_SATURATED_ABOVE = 0.99
_GRID = 8  # agents see a picture averaged down to at most this many cells each way
_ALONE, _CAPTIONED, _AMONG_FEW, _AMONG_MANY = 224, 160, 96, 48  # a picture's longer side on screen
_MAP_NOTE = "Blue areas raise the model's score{aim} and orange areas lower it. Stronger colour means more weight."


@dataclass(frozen=True, eq=False)
class Images(Panel):
    """`shape` is channels, height and width. The cells of `values`' first column hold the arrays.

    Another column may hold a pretrained network's features of each, and one the outcomes of past cases.
    """

    shape: list[int]

    sort = "images"
    holds_facts = False

    @classmethod
    def of(cls, pixels: np.ndarray, **fields: Any) -> Self:
        """From (count, *shape). Brightness is in eight bits, or runs from 0 to 1."""
        return cls(_frame(Raster(cls._copy(picture)) for picture in pixels), list(pixels.shape[1:]), **fields)

    @classmethod
    def of_each(cls, pictures: Sequence[np.ndarray]) -> Self:
        """From arrays of one shape, which are not copied, and must not be written to."""
        return cls(_frame(map(Raster, pictures)), list(pictures[0].shape))

    def with_outcomes(self, outcomes: np.ndarray) -> Self:
        """As past cases, each with how it turned out."""
        return replace(self, values=self.values.assign(**{_OUTCOME: outcomes}))

    @property
    def pixels(self) -> np.ndarray:
        """A new array of floats, of (count, *shape). Use `batches` where that would be too large."""
        pixels = np.empty((len(self.values), *self.shape), dtype=np.float32)
        for place, raster in enumerate(self._rasters):
            pixels[place] = self._as_floats(raster.array)
        return pixels

    def batches(self, size: int | None = None) -> Iterator[Self]:
        """The pictures in order, by default as many at a time as take about 16 MB."""
        positions = np.arange(len(self.values))
        size = size or batch_size(self.shape, _MOST_AT_ONCE)
        for start in range(0, len(positions), size):
            yield self.take(positions[start : start + size])

    @property
    def names(self) -> list[Hashable]:
        return []

    def limited(self, view: View) -> Self:
        return self

    def encode(self) -> list[Feature]:
        outcomes = Table(self._outcomes).encode()
        if FEATURES not in self.values:
            return [*self._coarse_features(lambda pixels: pixels), *outcomes]
        return [*_columns([image_features.of_pictures(batch._features) for batch in self.batches()]), *outcomes]

    def encode_explanation(self, explanation: Panel) -> list[Feature]:
        """A map is read over the picture that it is drawn on, a placebo's too, and other pictures beside it."""
        features = explanation.encode()
        if FEATURES not in self.values:
            return features
        if isinstance(explanation, PixelMaps):
            size = batch_size(self.shape, _MOST_AT_ONCE)
            pairs = zip(self.batches(size), explanation.batches(size), strict=True)
            features += _columns(
                [image_features.of_marked_parts(cases._features, maps.pixels) for cases, maps in pairs]
            )
        members = explanation.innermost
        if isinstance(explanation, Sets) and isinstance(members, Images) and FEATURES in members.values:
            alike = image_features.likeness(self._wholes[:, None], members._wholes[explanation.rows])
            present = np.ma.masked_array(alike, explanation.rows < 0)
            features += [Feature(summary.filled(np.nan)) for summary in (present.mean(axis=1), present.max(axis=1))]
        return features

    def explanation_from(self, output: Any, culprit: str) -> Panel:
        with blaming(culprit, "Give a weight for each image and pixel, with or without an axis of channels."):
            weights = np.asarray(output)
            if weights.ndim > 2 and list(weights.shape[1:]) == [*self.shape[1:], self.shape[0]] != self.shape:
                weights = np.moveaxis(weights, -1, 1)
            if weights.ndim > 2 and list(weights.shape[-2:]) != self.shape[1:]:
                raise ValueError(f"weights of shape {weights.shape}, for images of {tuple(self.shape)}")
            by_channel = weights.reshape(len(self.values), -1, *self.shape[1:])
            maps = _frame(Raster(channels.sum(axis=0, dtype=float).astype(np.float32)) for channels in by_channel)
        return PixelMaps(maps.set_axis(self.values.index), self.shape[1:])

    def stored(self) -> pd.DataFrame:
        files = self.values.filter([PIXELS, FEATURES]).map(lambda raster: raster.encoded)
        return pd.concat([files, self._outcomes], axis=1)

    @classmethod
    def restored(cls, stored: pd.DataFrame, description: Mapping[str, Any], data: Panel | None) -> Self:
        shape = description["shape"]
        others = stored.filter([FEATURES, _OUTCOME, EXPLAINED])
        if FEATURES in others:
            others[FEATURES] = others[FEATURES].map(StoredRaster)
        rasters: Iterable[Raster]
        if PIXELS in description["columns"]:
            rasters = (StoredRaster(encoded, shape) for encoded in stored[PIXELS])
        else:  # format 1 had a column for each pixel
            columns = [name for name in description["columns"] if name != EXPLAINED]
            rasters = map(Raster, stored[columns].to_numpy(dtype=np.float32).reshape(-1, *shape))
        table = pd.concat([_frame(rasters).set_axis(stored.index), others], axis=1)
        return super().restored(table, {**description, "columns": list(table.columns)}, data)

    def packed(self) -> dict[str, Any]:
        arrays = [raster.array for raster in self._rasters]
        # One array is quicker to read back, but would be a second copy of large pictures.
        is_small = np.prod(self.shape[-2:]) <= _MOST_EXACT_PIXELS
        pixels = np.stack(arrays) if is_small and len({array.dtype for array in arrays}) == 1 else arrays
        outcomes = {name: column.to_numpy() for name, column in self._outcomes.items()}
        return vars(self) | {"values": pixels, "index": np.asarray(self.values.index), "outcomes": outcomes}

    @classmethod
    def unpacked(cls, packed: dict[str, Any]) -> Self:
        fields = dict(packed)
        pixels = _frame(map(Raster, fields.pop("values"))).set_axis(fields.pop("index"))
        return cls(pixels.assign(**fields.pop("outcomes")), **fields)

    def same_as(self, other: Panel) -> bool:
        if not isinstance(other, Images) or not self.values.index.equals(other.values.index):
            return False
        return self._rasters == other._rasters and self._outcomes.equals(other._outcomes)

    def followed_by(self, others: Sequence[Self]) -> Self:
        if unlike := [panel.shape for panel in others if panel.shape != self.shape]:
            raise SimEvalsError(f"The episodes' images differ in shape: {self.shape}, {unlike[0]}. Resize them alike.")
        return super().followed_by(others)

    def draw(self, case: int) -> list[tuple[str, str]]:
        return [("image", f"{self.shape[-1]} by {self.shape[-2]} pixels"), *Table(self._outcomes).draw(case)]

    def case_cards(self, screen: Screen) -> list[Card]:
        return [Card("The image", _pictures(self._colours()), slot="case")]

    def card(self, screen: Screen) -> Card:
        return Card.explanation(*_pictures(self._colours()))

    def set_card(self, screen: SetScreen) -> Card:
        if _OUTCOME in self.values:
            return Card(screen.title(len(self.values)), self._captioned(), "Each is headed by its true class.")
        blocks = _pictures(self._colours())
        if not (screen.are_explanations or screen.scores.empty):
            blocks.append(member_grid(screen.member, as_columns(screen.scores)))
        return Card(screen.title(len(self.values)), blocks)

    def content_in_words(self) -> str:
        return "its image and outcome" if _OUTCOME in self.values else "its image"

    @property
    def _rasters(self) -> list[Raster]:
        return self.values[PIXELS].tolist()

    @property
    def _outcomes(self) -> pd.DataFrame:
        """Of one column, or none."""
        return self.values.filter([_OUTCOME])

    @property
    def _features(self) -> np.ndarray:
        return np.stack([raster.array for raster in self.values[FEATURES]], dtype=np.float32)

    @property
    def _wholes(self) -> np.ndarray:
        return np.stack([raster.array[0] for raster in self.values[FEATURES]], dtype=np.float32)

    def _captioned(self) -> list[Block]:
        pairs = zip(self.values[_OUTCOME], self._colours().round().astype(np.uint8), strict=True)
        return [Picture(as_text(outcome), colours, _CAPTIONED) for outcome, colours in pairs]

    @staticmethod
    def _copy(picture: np.ndarray) -> np.ndarray:
        return compact(picture)

    @staticmethod
    def _as_floats(array: np.ndarray) -> np.ndarray:
        return as_floats(array)

    def _coarse_features(self, measure: Callable[[np.ndarray], np.ndarray]) -> list[Feature]:
        return _columns([_coarse(measure(batch.pixels)) for batch in self.batches()])

    def _colours(self) -> np.ndarray:
        """(images, height, width, 3), from 0 to 255."""
        pixels = np.moveaxis(self.pixels, 1, -1).clip(0, 1) * 255
        return pixels[..., :3] if pixels.shape[-1] >= 3 else pixels.mean(axis=-1, keepdims=True).repeat(3, axis=-1)


@dataclass(frozen=True, eq=False)
class PixelMaps(Images, ForClass):
    """A weight for each pixel. `shape` is height and width, and positive weights argue for the class explained.

    Args:
        method: How they were computed, for the report.

    >>> simevals.PixelMaps.of(np.ones((3, 8, 8)), method="occlusion").pixels.shape
    (3, 8, 8)
    """

    method: str = ""

    @classmethod
    def by_batch(
        cls, images: Images, weigh: Callable[[Images], np.ndarray], size: int | None = None, method: str = ""
    ) -> Self:
        """Call `weigh` on a few images at a time, for weights of (images, height, width)."""
        # One block, which goes back to the system whole. Thousands of small arrays would leave the heap in pieces.
        weights = np.empty((len(images.values), *images.shape[1:]), dtype=np.float32)
        start = 0
        for batch in images.batches(size):
            weights[start : start + len(batch.values)] = weigh(batch)
            start += len(batch.values)
        return cls(_frame(map(Raster, weights)).set_axis(images.values.index), images.shape[1:], method)

    def checked(self, cases: pd.DataFrame, culprit: str) -> Self:
        if len(self.shape) != 2:
            raise SimEvalsError(f"{culprit} gave maps of shape {self.shape}. Add up the channels' weights.")
        if faulty := sum(not np.isfinite(raster.array).all() for raster in self._rasters):
            raise SimEvalsError(
                f"{culprit} gave NaN or infinite values for {faulty:,} of {len(cases):,} cases. Give finite numbers."
            )
        return self

    def limited(self, view: View) -> Self:
        """A map shows only how its pixels compare, so its strongest one sets the scale."""
        return replace(self, values=self.values.map(lambda raster: self._shown(raster, view)))

    def encode(self) -> list[Feature]:
        return [*super().encode(), *self._coarse_features(np.abs), *self.encode_explained()]

    def face_value(self, answers: Answers, rows: pd.DataFrame | None = None) -> FaceValue | None:
        """The amount of blue against the amount of orange. That adds up to no number."""
        if answers is None:
            return None
        return FaceValue(self._amounts(), self.towards(answers))

    def side_channels(self) -> dict[str, np.ndarray]:
        return {"sum": self._amounts().sum(axis=1)}

    def stored(self) -> pd.DataFrame:
        return self.with_explained_column(super().stored())

    def draw(self, case: int) -> list[tuple[str, str]]:
        row, column = divmod(int(np.abs(self._as_floats(self._rasters[case].array)).argmax()), self.shape[-1])
        lines = [("strongest pixel", f"row {row + 1}, column {column + 1}")]
        name = None if self.explained is None else self.explained[case]
        return lines if pd.isna(name) else [("weights are for", str(name)), *lines]

    def card(self, screen: Screen) -> Card:
        note = _MAP_NOTE.format(aim=self.for_scored_class(screen))
        return Card.explanation(*_pictures(self._laid_over(screen.data)), note=note)

    def set_card(self, screen: SetScreen) -> Card:
        note = _MAP_NOTE.format(aim="") + class_note(self.explained, screen)
        return Card(screen.explained_title(len(self.values)), _pictures(self._laid_over(screen.examples)), note)

    def content_in_words(self) -> str:
        return "a map of its pixels"

    @staticmethod
    def _copy(picture: np.ndarray) -> np.ndarray:
        return np.array(picture, dtype=np.float32)

    @staticmethod
    def _as_floats(array: np.ndarray) -> np.ndarray:
        return (array - np.float32(_ZERO)) / np.float32(_STEPS) if array.dtype == np.uint8 else array

    def _amounts(self) -> np.ndarray:
        return np.concatenate([image_features.amounts(batch.pixels) for batch in self.batches()])

    def _shown(self, raster: Raster, view: View) -> Raster:
        weights = self._as_floats(raster.array).astype(float)
        weights /= max(np.abs(weights).max(), 1e-30)
        is_exact = weights.size <= _MOST_EXACT_PIXELS
        if view.sign_only:
            weights = np.sign(weights)
        elif is_exact or view.digits < 3:  # eight bits keep fewer than three digits
            weights = round_significant(weights, view.digits)
        return Raster(weights.astype(np.float32) if is_exact else np.rint(_ZERO + _STEPS * weights).astype(np.uint8))

    def _laid_over(self, under: Panel | None) -> np.ndarray:
        """On a pale grey copy of each image, so that only weights have colour."""
        weights = np.stack([np.clip(each / _full_colour(each), -1, 1) for each in self.pixels])[..., None]
        grey: float | np.ndarray = 255.0
        if isinstance(under, Images) and list(under.shape[-2:]) == list(self.shape):
            grey = under._colours().mean(axis=-1, keepdims=True)
        cover = 0.9 * np.abs(weights)
        return (1 - cover) * (130 + grey * 0.49) + cover * np.where(weights > 0, rgb(BLUE), rgb(ORANGE))


def _frame(rasters: Iterable[Raster]) -> pd.DataFrame:
    return pd.DataFrame({PIXELS: np.fromiter(rasters, dtype=object)})


def _full_colour(weights: np.ndarray) -> float:
    """In a large map, a few extreme pixels would otherwise leave all the rest too faint to see."""
    sizes = np.abs(weights[weights != 0])
    if not sizes.size:
        return 1.0
    return float(np.quantile(sizes, _SATURATED_ABOVE) if weights.size > _MOST_EXACT_PIXELS else sizes.max())


def _columns(batches: list[np.ndarray]) -> list[Feature]:
    return [Feature(column) for column in np.concatenate(batches).T]


def _pictures(colours: np.ndarray) -> list[Block]:
    count = len(colours)
    if count == 1:
        side = _ALONE
    elif count <= 24:
        side = _AMONG_FEW
    else:
        side = _AMONG_MANY
    return [
        Picture(str(number) if count > 1 else "", pixels.round().astype(np.uint8), side)
        for number, pixels in enumerate(colours, 1)
    ]


def _coarse(pixels: np.ndarray) -> np.ndarray:
    for axis in (-2, -1):
        starts = np.unique(np.arange(_GRID) * pixels.shape[axis] // _GRID)
        pixels = np.add.reduceat(pixels, starts, axis=axis)
    return pixels.reshape(len(pixels), -1)
