"""Curves, and the members of a large set, as small plots."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from simevals.core.blocks import BLUE, INK, PALETTE, RULE, SOFT, Label, Sketch, Stroke
from simevals.core.values import as_text
from simevals.data.columns import Column

if TYPE_CHECKING:
    from simevals.kinds.curves import Curves

_WIDTH, _HEIGHT = 230, 140
_LEFT = 44
_RIGHT = 222
_TOP = 8
_BOTTOM = 118
_ROW = 14  # for each category
_LEVELS_LEFT = 104
_MOST_LEVELS = 16
_LETTERS_ACROSS = 27
_MISSING_ROOM = 44  # at the right of a quantity's axis
_DASHES = ((), (7, 4), (2, 3), (9, 3, 2, 3), (4, 4), (12, 4))

Range = tuple[float, float]


def span_of(values: np.ndarray) -> Range:
    known = values[np.isfinite(values)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
    if high > low:
        return low, high
    padding = abs(low) / 10 or 1.0
    return low - padding, high + padding


def _ticks(span: Range, is_date: bool = False) -> list[str]:
    if is_date:
        return [f"{pd.Timestamp(end, unit='D'):%Y-%m-%d}" for end in span]
    places = int(np.clip(2 - np.floor(np.log10(span[1] - span[0])), 0, 12))
    texts = [f"{end:z,.{places}f}" for end in span]
    texts = [text.rstrip("0").rstrip(".") if places else text for text in texts]
    return texts if max(map(len, texts)) <= 7 else [f"{end:.3g}" for end in span]


class _Axes:
    """A quantity runs along the bottom. So do a few categories; more run down the side, where their names fit."""

    def __init__(
        self,
        title: str,
        x: Range,
        y: Range | None,
        levels: Sequence[str],
        is_date: bool = False,
        has_missing: bool = False,
    ) -> None:
        self._right = _RIGHT - _MISSING_ROOM if has_missing else _RIGHT
        across: Sequence[str] = []
        if levels and max(map(len, levels)) * len(levels) <= _LETTERS_ACROSS:
            x = (-0.5, len(levels) - 0.5)
            across = levels
            levels = []
        self._x = x
        self._y = y or (-0.5, 0.5)
        self._levels = levels
        self._bottom = _BOTTOM if y else 44
        self._left = _LEFT if y else 8
        if levels:
            self._bottom = _TOP + _ROW * len(levels)
            self._left = _LEVELS_LEFT
        self.sketch = Sketch(title, (_WIDTH, self._bottom + _HEIGHT - _BOTTOM))
        corner = [(self._left, _TOP - 3), (self._left, self._bottom + 3), (self._right + 3, self._bottom + 3)]
        self.sketch.strokes.append(Stroke(np.array(corner if y or levels else corner[1:]) - [3, 0], SOFT))
        for place, level in enumerate(levels):
            name = level if len(level) <= 16 else level[:15] + "…"
            self.sketch.labels.append(Label(self._left - 7, _TOP + _ROW * place + 11, name, "end"))
        if y and not levels:
            low, high = _ticks(y)
            self.sketch.labels.extend([Label(_LEFT - 6, _BOTTOM + 2, low, "end"), Label(_LEFT - 6, 13, high, "end")])
        height = self._bottom + 17
        for place, level in enumerate(across):
            self.sketch.labels.append(Label(round(np.interp(place, x, (self._left, self._right)), 1), height, level))
        along: list[str] = []  # the labels at the ends of the horizontal axis
        if levels and y:
            along = _ticks(y)
        elif not levels and not across:
            along = _ticks(x, is_date)
        if along:
            self.sketch.labels.append(Label(self._left - 3, height, along[0], "start"))
            self.sketch.labels.append(Label(self._right + 3, height, along[1], "end"))
            if not (levels or is_date):
                self._middle_ticks(height)
        if has_missing:
            ends = np.array([[_WIDTH - _MISSING_ROOM + 6, self._bottom + 3], [_WIDTH - 4, self._bottom + 3]])
            self.sketch.strokes.append(Stroke(ends, SOFT))
            self.sketch.labels.append(Label(_WIDTH, height, "missing", "end"))
        if y and y[0] < 0 < y[1]:
            ends = np.array([-0.5, len(levels) - 0.5] if levels else x)
            self.sketch.strokes.append(Stroke(self.points(ends, np.zeros(2)), RULE))

    def _middle_ticks(self, height: int) -> None:
        """Round values, away from the labels at the ends."""
        from matplotlib.ticker import MaxNLocator  # slow to import, and a run needs none

        for tick in MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(*self._x):
            place = round(float(np.interp(tick, self._x, (self._left, self._right))), 1)
            text = f"{tick:z,.6g}"
            if self._left + 45 < place < self._right - 45 and len(text) <= 6:
                self.sketch.labels.append(Label(place, height, text))
                self.sketch.strokes.append(Stroke(np.array([[place, height - 14], [place, height - 11]]), SOFT))

    def missing_points(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Those with a height and no x, in the room kept for them."""
        heights = np.interp(y[np.isnan(x) & np.isfinite(y)], self._y, (self._bottom, _TOP))
        return np.column_stack([np.full(len(heights), _WIDTH - _MISSING_ROOM / 2 + 1), heights])

    def points(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        known = np.isfinite(x) & np.isfinite(y)
        x, y = x[known], y[known]
        if self._levels:
            return np.column_stack([np.interp(y, self._y, (self._left, self._right)), _TOP + _ROW * (x + 0.5)])
        return np.column_stack(
            [np.interp(x, self._x, (self._left, self._right)), np.interp(y, self._y, (self._bottom, _TOP))]
        )


def curve_sketches(curves: "Curves") -> list[Sketch]:
    """All the rows of `curves` overlaid, every plot on one scale, with a key if there are several lines."""
    every_x = curves.x
    every_height = curves.heights
    many = len(curves.values) > 1
    scale = span_of(every_height)
    sketches = []
    width, opacity = (1.0, float(np.clip(8 / len(every_x), 0.2, 0.7))) if many else (2.0, 1.0)
    for place, name in enumerate(map(str, curves.plots)):
        x = every_x[:, place]
        heights = every_height[:, place]
        levels = curves.levels.get(name, [])
        if np.isnan(heights[..., :-1]).all():
            continue
        has_missing = not levels and bool((np.isnan(x)[:, None] & ~np.isnan(heights)).any())
        axes = _Axes(name, span_of(x), scale, levels, has_missing=has_missing)
        for line in range(len(curves.lines)):
            colour, dashes = _style(line)
            for grid, curve in zip(x[:, :-1], heights[:, line, :-1], strict=True):
                points = axes.points(np.sort(grid), curve[np.argsort(grid)])
                if len(points):
                    axes.sketch.strokes.append(Stroke(points, colour, width, opacity, dashes))
                    if (levels and not many) or len(points) == 1:
                        axes.sketch.strokes.append(Stroke(points, colour, 5, opacity, dots=True))
            marked = axes.points(x[:, -1], heights[:, line, -1])
            if has_missing:
                missing = axes.missing_points(x[:, :-1], heights[:, line, :-1])
                axes.sketch.strokes.append(Stroke(missing, colour, 4 if many else 6, opacity, dots=True))
                marked = np.vstack([marked, axes.missing_points(x[:, -1], heights[:, line, -1])])
            axes.sketch.strokes.append(Stroke(marked, INK, 3 if many else 8, 0.7 if many else 1.0, dots=True))
        sketches.append(axes.sketch)
    if len(curves.lines) == 1 or not sketches:
        return sketches
    drawn = np.flatnonzero(~np.isnan(every_height).all(axis=(0, 1, 3)))
    return [*sketches, _key({line: curves.lines[line] for line in drawn.tolist()})]


def _style(line: int) -> tuple[str, tuple[int, ...]]:
    """A colour comes round again with other dashes."""
    lap, colour = divmod(line, len(PALETTE))
    return PALETTE[colour], _DASHES[(colour + lap) % len(_DASHES)]


def _key(lines: Mapping[int, str]) -> Sketch:
    key = Sketch("Lines", (_WIDTH, 18 * len(lines) + 6))
    for place, (line, name) in enumerate(lines.items()):
        colour, dashes = _style(line)
        key.strokes.append(Stroke(np.array([[2, 0], [36, 0]]) + np.array([0, 18 * place + 10]), colour, 2, 1, dashes))
        key.labels.append(Label(44, 18 * place + 14, name, "start"))
    return key


def scatter(values: pd.Series, heights: np.ndarray | None, scale: Range | None) -> Sketch:
    """A dot for each member: its value of one feature against `heights`, or spread along a strip."""
    column = Column.of(values)
    title = str(values.name)
    spread = _spread(len(values))
    if column.type == "category":
        names = pd.Series([as_text(value) for value in values])
        common = sorted(names.value_counts().index[:_MOST_LEVELS])
        levels = [*common, "(others)"] if names.nunique() > len(common) else common
        x = pd.Index(common).get_indexer(names) % len(levels) + spread / 2
        if heights is None:
            heights = names.groupby(names).cumcount().to_numpy() + 1.0
            scale = (0, heights.max())
            title = f"{title} (count)"
        axes = _Axes(title, (0, 1), scale, levels)
    else:
        x = column.codes(values)
        if missing := np.isnan(x).sum():
            title += f" ({missing} missing)"
        axes = _Axes(title, span_of(x), None if heights is None else scale, [], column.type == "date")
    axes.sketch.strokes.append(Stroke(axes.points(x, spread if heights is None else heights), BLUE, 4, 0.6, dots=True))
    return axes.sketch


def strip(weights: pd.Series, scale: Range) -> Sketch:
    """A dot for each member's weight, on a `scale` that other strips share, with a line at zero."""
    axes = _Axes(str(weights.name), scale, None, [])
    axes.sketch.strokes.append(Stroke(axes.points(np.zeros(2), np.array([-0.5, 0.5])), SOFT))
    dots = axes.points(weights.to_numpy(), _spread(len(weights)))
    axes.sketch.strokes.append(Stroke(dots, BLUE, 4, 0.6, dots=True))
    return axes.sketch


def _spread(count: int) -> np.ndarray:
    """Even, and the same for every set. It keeps equal values from hiding each other."""
    return np.arange(count) * 0.618 % 1 - 0.5
