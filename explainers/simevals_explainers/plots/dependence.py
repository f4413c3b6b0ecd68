"""Each case's output as one feature at a time moves along its axis."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from simevals.cases import Context
from simevals.data.columns import find_column
from simevals.kinds.curves import Curves
from simevals.models.mixing import Mixer, outputs_on
from simevals_explainers.grid import Axis, grid_rows

_CELLS_AT_ONCE = 2**22


class Dependence:
    """Axes come from the training rows. A column that the model does not read gets a flat line."""

    def __init__(self, cases: pd.DataFrame, context: Context, features: Sequence[Any] | None, points: int) -> None:
        self.cases, self.model, self._points = cases, context.require_model(), points
        self.plots = [find_column(cases.columns, name, "features") for name in features or cases.columns]
        train = cases if context.train is None or context.train.empty else context.train
        self.axes = {
            name: Axis.of((train if name in train else cases)[name], points)
            for name in dict.fromkeys([*self.plots, *self.model.columns])
        }

    def individual(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Runs of cases, and their heights (cases, plots, points)."""
        model, points = self.model, self._points
        grid = grid_rows([self.axes[name] for name in model.columns], model.columns)
        mixer, size = Mixer(model, model.stack(self.cases, grid)), _CELLS_AT_ONCE // (len(self.axes) * points) + 1
        places = np.array([model.columns.index(name) if name in model.columns else -1 for name in self.plots])
        for first in range(0, len(self.cases), size):
            run = np.arange(first, min(first + size, len(self.cases)))
            heights = mixer.varied(mixer.unmixed(run), len(self.cases) + np.arange(points))
            heights = heights if self.plots == model.columns else heights[:, places]
            if (places < 0).any():
                heights[:, places < 0] = mixer.whole(run)[:, None, None]
            yield slice(first, first + size), heights

    def averaged(self, members: np.ndarray) -> np.ndarray:
        """(plots, lines, points), where `members` (cases, lines) says which cases each line averages."""
        total = sum(np.tensordot(members[run].astype(float), own, axes=(0, 0)) for run, own in self.individual())
        return np.swapaxes(total / np.maximum(members.sum(axis=0), 1)[:, None, None], 0, 1)

    def curves(self, heights: np.ndarray, lines: Sequence[str], method: str) -> Curves:
        """`heights` is (plots, lines, points), or has an axis of cases in front."""
        axes, pooled = [self.axes[name] for name in self.plots], heights.ndim == 3
        grid, cells = (
            np.array([axis.x for axis in axes]),
            np.empty((len(self.cases), len(axes), 1 + len(lines), self._points + 1)),
        )
        cells[:, :, 0, :-1], cells[:, :, 1:, :-1] = grid, heights
        for place, (name, axis) in enumerate(zip(self.plots, axes, strict=True)):
            cells[:, place, 1:, np.count_nonzero(~np.isnan(axis.x)) : -1] = np.nan
            cells[:, place, 0, -1] = own = axis.place(self.cases[name])
            if pooled:
                cells[:, place, 1:, -1] = _read_off(axis.x, heights[place], own)
        if not pooled:
            cells[:, :, 1:, -1] = outputs_on(self.model, self.cases)[:, None, None]
        levels = {str(name): axis.levels for name, axis in zip(self.plots, axes, strict=True) if axis.levels}
        return Curves.of(
            self.cases.index, cells, plots=self.plots, lines=lines, levels=levels, pooled=pooled, method=method
        )


def _read_off(grid: np.ndarray, lines: np.ndarray, x: np.ndarray) -> np.ndarray:
    """(cases, lines): each line's height at each case's x. Beyond the grid's ends, it is not known."""
    drawn = ~np.isnan(grid)
    if not drawn.any():
        return np.full((len(x), len(lines)), np.nan)
    heights = np.transpose([np.interp(x, grid[drawn], line[drawn], left=np.nan, right=np.nan) for line in lines])
    return np.where(np.isnan(x)[:, None], np.nan, heights)
