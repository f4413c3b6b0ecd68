"""Plots of the model's output against each feature."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Self

import numpy as np
import pandas as pd

from simevals.core.blocks import Card
from simevals.core.face_value import Answers, FaceValue
from simevals.core.panel import Feature
from simevals.core.screen import Screen, SetScreen
from simevals.core.values import as_text, mean_of_known, refuse_faults, round_significant
from simevals.core.view import View
from simevals.kinds.drawing.members import class_note
from simevals.kinds.drawing.sketches import curve_sketches
from simevals.kinds.for_class import ForClass

MISSING = as_text(None)


@dataclass(frozen=True, eq=False)
class Curves(ForClass):
    """Every case shows the same `plots`, each with the same `lines`. A point with no height is not drawn.

    A plot's last point is not on its grid: it marks the case's own value. On an axis with `levels`, x is a position
    among those names. On any other, a point with a height and no x is for a missing value.

    Args:
        pooled: The lines average over all the rows explained.
        method: How they were computed, for the report.

    >>> ages, outputs = [20, 40, 60, 35], [0.1, 0.3, 0.4, 0.25]
    >>> curves = simevals.Curves.of(pd.RangeIndex(1), np.array([[[ages, outputs]]]), plots=["age"], lines=["output"])
    >>> curves.heights.shape  # cases, plots, lines, points
    (1, 1, 1, 4)
    """

    plots: list[Hashable]
    lines: list[str]
    levels: dict[str, list[str]] = field(default_factory=dict)
    pooled: bool = False  # the lines average over all the rows explained
    method: str = ""

    @classmethod
    def of(
        cls,
        index: pd.Index,
        cells: np.ndarray,
        *,
        plots: Sequence[Hashable],
        lines: Sequence[str],
        levels: Mapping[str, list[str]] | None = None,
        pooled: bool = False,
        method: str = "",
    ) -> "Curves":
        """`cells` is (cases, plots, 1 + lines, points): each plot's x, and then each line's heights."""
        return cls(_frame(cells, index, plots, lines), list(plots), list(lines), dict(levels or {}), pooled, method)

    @property
    def x(self) -> np.ndarray:
        return self._cells()[:, :, 0]

    @property
    def heights(self) -> np.ndarray:
        return self._cells()[:, :, 1:]

    @property
    def is_marked(self) -> np.ndarray:
        """(cases, plots): whether the case's own value has a place on the plot."""
        has_levels = np.array([bool(self.levels.get(str(name))) for name in self.plots], dtype=bool)
        has_place = ~np.isnan(self.x[..., -1]) | ~has_levels
        return has_place & ~np.isnan(self.heights[..., -1]).all(axis=-1)

    def checked(self, cases: pd.DataFrame, culprit: str) -> Self:
        refuse_faults(self.values, np.isinf(self.values.to_numpy(dtype=float)), culprit)
        return self

    def limited(self, view: View) -> Self:
        """`top_k` keeps the plots that vary most."""
        hidden = view.hidden_among(self.plots)
        kept = [place for place, name in enumerate(self.plots) if name not in hidden]
        cells = self._cells()[:, kept]
        plots = [self.plots[place] for place in kept]
        if view.top_k != "all":
            order = np.argsort(-self._variation()[:, kept], axis=1, kind="stable")
            cells[np.argsort(order, axis=1) >= view.top_k] = np.nan
        cells[:, :, 1:] = round_significant(cells[:, :, 1:], view.digits)
        return replace(self, values=_frame(cells, self.values.index, plots, self.lines), plots=plots)

    def encode(self) -> list[Feature]:
        """Each line's shape and level, and what shows at a glance: its rise, and the gaps between lines."""
        features = []
        for name, x, heights in zip(self.plots, self.x.swapaxes(0, 1), self.heights.swapaxes(0, 1), strict=True):
            grid = heights[..., :-1]
            level = mean_of_known(grid)
            shape = grid - level[..., None]
            measures = [level, shape, _span(grid, 2), heights[..., -1] - level, x[:, 0], _span(x[:, :-1], 1)]
            if len(self.lines) > 1:
                measures += [mean_of_known(_span(grid, 1)), mean_of_known(_span(shape, 1))]
            features.append(Feature(~np.isnan(x).all(axis=1), name, indicator=True))
            features += [Feature(column, name) for measure in measures for column in measure.reshape(len(x), -1).T]
        return features + self.encode_explained()

    def draw(self, case: int) -> list[tuple[str, str]]:
        one = self.take(np.array([case]))
        lines = []
        for name, x, heights in zip(self.plots, one.x[0, :, :-1], one.heights[0, :, :, :-1], strict=True):
            levels = self.levels.get(str(name))
            for line, line_heights in zip(self.lines, heights, strict=True):
                points = _points_as_text(x, line_heights, levels)
                if points:
                    lines.append((f"{name} ({line})" if len(self.lines) > 1 else str(name), ", ".join(points)))
        return lines

    def card(self, screen: Screen) -> Card:
        output = "average output" if self.pooled else "output"
        note = f"The model's {output}{self.for_explained_class(screen)} as one feature changes."
        if self.is_marked.any():
            note += " A black dot marks this case's value."
        return Card.explanation(*curve_sketches(self), note=note)

    def set_card(self, screen: SetScreen) -> Card:
        note = f"Each line is the model's output for one {screen.member} as one feature changes."
        note += " A dot marks its own value." + class_note(self.explained, screen)
        return Card(screen.explained_title(len(self.values)), [*curve_sketches(self)], note)

    def salience(self) -> pd.DataFrame:
        return pd.DataFrame(self._variation(), self.values.index, self.plots)

    def face_value(self, answers: Answers, rows: pd.DataFrame | None = None) -> FaceValue | None:
        """How far above its curve's middle the case lies, on each plot."""
        above = mean_of_known(self.heights[..., -1] - mean_of_known(self.heights[..., :-1]))
        return FaceValue(np.nan_to_num(above), self.towards(answers), is_relative=True)

    def side_channels(self) -> dict[str, np.ndarray]:
        case_heights = self.heights[..., -1].reshape(len(self.values), -1)
        return {"the height of its curves": np.nan_to_num(mean_of_known(case_heights))}

    def about_all(self) -> Self | None:
        if not self.pooled or self.explained is not None:
            return None
        cells = self.take(np.arange(1))._cells().copy()
        cells[..., -1] = np.nan
        return replace(self, values=_frame(cells, self.values.index[:1], self.plots, self.lines))

    def followed_by(self, others: Sequence[Self]) -> Self:
        """Episodes may have met different categories, and so have other lines and axes."""
        every = [self, *others]
        if all((other.lines, other.levels, other._width) == (self.lines, self.levels, self._width) for other in others):
            return super().followed_by(others)
        lines = list(dict.fromkeys(line for curves in every for line in curves.lines))
        levels = {
            name: list(dict.fromkeys(level for curves in every for level in curves.levels.get(name, [])))
            for name in dict.fromkeys(name for curves in every for name in curves.levels)
        }
        width = max(curves._width for curves in every)
        first, *rest = (curves._with_axes(lines, levels, width) for curves in every)
        return first.followed_by(rest)

    def _with_axes(self, lines: list[str], levels: dict[str, list[str]], width: int) -> Self:
        old = np.insert(self._cells(), [self._width - 1] * (width - self._width), np.nan, axis=3)
        cells = np.full((*old.shape[:2], 1 + len(lines), old.shape[3]), np.nan)
        cells[:, :, [0, *(1 + lines.index(line) for line in self.lines)]] = old
        for place, name in enumerate(map(str, self.plots)):
            if self.levels.get(name):
                moved = [levels[name].index(level) for level in self.levels[name]]
                x = cells[:, place, 0]
                cells[:, place, 0] = np.where(np.isnan(x), np.nan, np.interp(x, np.arange(len(moved)), moved))
        return replace(self, values=_frame(cells, self.values.index, self.plots, lines), lines=lines, levels=levels)

    @property
    def _width(self) -> int:
        """The points of a line, with the case's own."""
        return self.values.shape[1] // max(len(self.plots) * (1 + len(self.lines)), 1) or 2

    def _cells(self) -> np.ndarray:
        shape = (len(self.values), len(self.plots), 1 + len(self.lines), self._width)
        return self.values.to_numpy(dtype=float).reshape(shape)

    def _variation(self) -> np.ndarray:
        return np.nan_to_num(_span(self.heights[..., :-1], (2, 3)))


def _points_as_text(x: np.ndarray, heights: np.ndarray, levels: list[str] | None) -> list[str]:
    """Every level; or a quantity's two ends, its middle and its missing value."""
    drawn = np.flatnonzero(~np.isnan(heights))
    if levels:
        return [f"{heights[point]:g} at {levels[int(x[point])]}" for point in drawn]
    placed = drawn[~np.isnan(x[drawn])]
    missing = drawn[np.isnan(x[drawn])]
    if len(placed):
        placed = placed[sorted({0, len(placed) // 2, len(placed) - 1})]
    texts = [f"{heights[point]:g} at {x[point]:.4g}" for point in placed]
    return texts + [f"{heights[point]:g} at {MISSING}" for point in missing]


def _span(values: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    return np.fmax.reduce(values, axis) - np.fmin.reduce(values, axis)


def _frame(cells: np.ndarray, index: pd.Index, plots: Sequence[Hashable], lines: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(
        cells.reshape(len(index), -1), index, _columns(tuple(plots), tuple(lines), cells.shape[-1]), copy=False
    )


@cache
def _columns(plots: tuple[Hashable, ...], lines: tuple[str, ...], points: int) -> pd.Index:
    places = [*range(points - 1), "own"]
    return pd.Index([f"{plot}/{line}/{place}" for plot in plots for line in ("at", *lines) for place in places])
