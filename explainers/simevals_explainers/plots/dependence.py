"""Each case's output as one feature at a time moves along its axis."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from simevals.core import Context
from simevals.data import find_column
from simevals.kinds import Curves
from simevals.models import require_model
from simevals_explainers.changes import CandidateChanges
from simevals_explainers.grid import Axis, axes_of
from simevals_explainers.variables import variable_of_each, variables_of

_CELLS_AT_ONCE = 2**22


class Dependence:
    """Axes come from the training rows. A column that the model does not read gets a flat line."""

    def __init__(self, cases: pd.DataFrame, context: Context, features: Sequence[Any] | None, points: int) -> None:
        self.cases = cases
        self.model = require_model(context)
        self._points = points
        plotted = features or context.domain.shown or cases.columns
        self.plots = [find_column(cases.columns, name, "features") for name in plotted]
        train = cases if context.train is None or context.train.empty else context.train
        self._variables = variables_of(self.model, cases, train, also=self.plots)
        self._variable_of_plot = variable_of_each(self.plots, self._variables)
        axes: dict[Hashable, Axis] = {}
        for place in np.unique(self._variable_of_plot):
            variable = self._variables[place]
            axes |= axes_of(variable, train if variable.columns[0] in train else cases, cases, points)
        self.axes = [axes[name] for name in self.plots]
        self.width = max(points, *(len(axis.x) for axis in self.axes))

    def individual(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Runs of cases, and their heights (cases, plots, points)."""
        tried = {
            self._variables[place]: axis.tried for place, axis in zip(self._variable_of_plot, self.axes, strict=True)
        }
        changes = CandidateChanges(self.model, self.cases, self._variables, tried, self._points)
        starts = np.searchsorted(changes.variable, self._variable_of_plot)
        cells_per_case = max(len(changes), len(self._variables) * self._points, len(self.plots) * self.width)
        size = _CELLS_AT_ONCE // cells_per_case + 1
        for first in range(0, len(self.cases), size):
            run = slice(first, min(first + size, len(self.cases)))
            outputs = changes.outputs(changes.mixer.unmixed(np.arange(run.start, run.stop)))
            heights = np.full((len(outputs), len(self.plots), self.width), np.nan)
            for place, (axis, start) in enumerate(zip(self.axes, starts, strict=True)):
                heights[:, place, : len(axis.x)] = axis.heights(outputs[:, start : start + len(axis.tried)], run)
            yield run, heights

    def averaged(self, members: np.ndarray) -> np.ndarray:
        """(plots, lines, points), where `members` (cases, lines) says which cases each line averages."""
        weights = members.astype(float)
        total = sum(np.tensordot(weights[run], heights, axes=(0, 0)) for run, heights in self.individual())
        return np.swapaxes(total / np.maximum(members.sum(axis=0), 1)[:, None, None], 0, 1)

    def curves(self, heights: np.ndarray, lines: Sequence[str], method: str) -> Curves:
        """`heights` is (plots, lines, points), or has an axis of cases in front."""
        pooled = heights.ndim == 3
        grid = np.full((len(self.axes), self.width), np.nan)
        cells = np.empty((len(self.cases), len(self.axes), 1 + len(lines), self.width + 1))
        for place, axis in enumerate(self.axes):
            grid[place, : len(axis.x)] = axis.x
            cells[:, place, 0, -1] = axis.case_x
            if pooled:
                cells[:, place, 1:, -1] = _read_off(axis, heights[place, :, : len(axis.x)])
        cells[:, :, 0, :-1], cells[:, :, 1:, :-1] = grid, heights
        if not pooled:
            cells[:, :, 1:, -1] = self.model.output(self.cases)[:, None, None]
        levels = {str(name): axis.levels for name, axis in zip(self.plots, self.axes, strict=True) if axis.levels}
        return Curves.of(
            self.cases.index, cells, plots=self.plots, lines=lines, levels=levels, pooled=pooled, method=method
        )


def _read_off(axis: Axis, lines: np.ndarray) -> np.ndarray:
    """(cases, lines): each line's height at each case's value. Beyond the grid's ends, it is not known."""
    heights = np.full((len(axis.case_x), len(lines)), np.nan)
    has_x = ~np.isnan(axis.x)
    if has_x.any():
        placed = ~np.isnan(axis.case_x)
        for place, line in enumerate(lines):
            heights[placed, place] = np.interp(axis.case_x[placed], axis.x[has_x], line[has_x], np.nan, np.nan)
    if not has_x.all():
        heights[axis.case_is_missing] = lines[:, -1]
    return heights
