from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from simevals.core import Context, SimEvalsError, as_text
from simevals.data import Column, as_names, find_column
from simevals.kinds import MISSING, Curves
from simevals.plugins import explains
from simevals_explainers.grid import OTHERS
from simevals_explainers.plots.dependence import Dependence

_MOST_GROUPS = 12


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
        heights = np.concatenate([run for _, run in plots.individual()])[:, :, None]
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
    """The names of the lines, and which cases each averages. Every case is in one."""
    column = Column.of(train)
    codes, in_train = column.codes(values), column.codes(train)
    known = np.flatnonzero(~np.isnan(in_train))
    distinct, first, counts = np.unique(in_train[known], return_index=True, return_counts=True)
    if column.type == "category" or len(distinct) <= _MOST_GROUPS:
        kept = np.sort(np.argsort(-counts, kind="stable")[:_MOST_GROUPS])
        if isinstance(train.dtype, pd.CategoricalDtype):
            kept = kept[np.argsort(train.cat.codes.to_numpy()[known[first[kept]]])]
        names = [as_text(value) for value in train.array.take(known[first[kept]])]
        members = [codes == code for code in distinct[kept]]
        is_other = ~np.isin(codes, distinct[kept]) & ~np.isnan(codes)
        if is_other.any():
            names.append(OTHERS)
            members.append(is_other)
        lines = [f"{values.name} = {name}" for name in names]
    else:
        third = np.where(np.isnan(codes), -1, np.searchsorted(np.quantile(in_train[known], [1 / 3, 2 / 3]), codes))
        lines = [f"{name} {values.name}" for name in ("low", "middle", "high")]
        members = [third == place for place in range(3)]
    if np.isnan(codes).any():
        lines.append(f"{values.name} = {MISSING}")
        members.append(np.isnan(codes))
    return lines, np.column_stack(members)
