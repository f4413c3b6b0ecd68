from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from simevals.cases import Context
from simevals.data.columns import as_names, find_column
from simevals.errors import SimEvalsError
from simevals.fit import explains
from simevals.kinds.curves import Curves
from simevals.kinds.panel import as_text
from simevals_explainers.grid import Axis
from simevals_explainers.plots.dependence import Dependence

_MAX_LINES = 6


@dataclass(frozen=True)
class Plots:
    features: list[str | int] | None = None
    points: Annotated[int, Field(ge=2, le=200)] = 10


@explains("tables", needs=("model",))
class Pdp(Plots):
    """Partial dependence: the mean output over all the cases as one feature at a time moves."""

    def __call__(self, cases: pd.DataFrame, context: Context) -> Curves:
        plots = Dependence(cases, context, self.features, self.points)
        heights = plots.averaged(np.ones((len(cases), 1), dtype=bool))
        return plots.curves(heights, ["average"], f"partial dependence, {self.points} points")


@explains("tables", needs=("model",))
class Ice(Plots):
    """Individual conditional expectation: each case's own output as one feature at a time moves."""

    def __call__(self, cases: pd.DataFrame, context: Context) -> Curves:
        plots = Dependence(cases, context, self.features, self.points)
        heights = np.concatenate([own for _, own in plots.individual()])[:, :, None]
        return plots.curves(heights, ["this case"], f"individual conditional expectation, {self.points} points")


@explains("tables", needs=("model", "protected"))
@dataclass(frozen=True)
class ConditionalPdp(Plots):
    """Partial dependence within each group of a column, by default the task's first protected one."""

    by: str | int | None = None

    def __call__(self, cases: pd.DataFrame, context: Context) -> Curves:
        given = next(iter([*as_names(self.by), *context.domain.protected]), None)
        if given is None:
            raise SimEvalsError("it needs a column to condition on. Give it `by`.")
        by = find_column(cases.columns, given, "by")
        plots = Dependence(cases, context, self.features, self.points)
        lines, members = _groups(cases[by], cases[by] if context.train is None else context.train.get(by, cases[by]))
        heights = np.where(members.sum(axis=0)[:, None] > 0, plots.averaged(members), np.nan)
        return plots.curves(heights, lines, f"partial dependence given {by}, {self.points} points")


def _groups(values: pd.Series, train: pd.Series) -> tuple[list[str], np.ndarray]:
    """The commonest categories, or the thirds of a quantity."""
    axis = Axis.of(train, _MAX_LINES)
    place, known = axis.place(values)[:, None], axis.x[~np.isnan(axis.x)]
    if axis.column.type == "category" or train.nunique() <= _MAX_LINES:
        return [f"{values.name} = {name}" for name in axis.levels or map(as_text, known)], place == known
    third = np.searchsorted(np.nanquantile(axis.place(train), [1 / 3, 2 / 3]), place)
    return [f"{name} {values.name}" for name in ("low", "middle", "high")], (third == np.arange(3)) & ~np.isnan(place)
