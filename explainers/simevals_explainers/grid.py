"""The points of a plot's axis, and the values that are tried for each."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simevals.core import as_text
from simevals.data import Column, column_type
from simevals.kinds import MISSING
from simevals_explainers.variables import Variable, is_discrete

OTHERS = "(others)"
_TAILS = (0.05, 0.95)  # scikit-learn's
_MOST_POOLED = 100  # values tried for the point that stands for the rare categories


@dataclass(frozen=True)
class Axis:
    """One value is tried for each point."""

    tried: pd.DataFrame  # in the variable's own columns and types
    x: np.ndarray  # where each point is drawn; NaN for a missing number
    levels: list[str] | None  # names for the positions 0, 1, ..., if x is not the value itself
    case_x: np.ndarray  # where each case lies; NaN for one that is missing a number or is not on the axis
    case_is_missing: np.ndarray

    def heights(self, outputs: np.ndarray, cases: slice) -> np.ndarray:
        """(cases, points), from the outputs on each value tried."""
        return outputs


@dataclass(frozen=True)
class _PoolingAxis(Axis):
    """The last point is the mean over the remaining values tried."""

    shares: np.ndarray

    def heights(self, outputs: np.ndarray, cases: slice) -> np.ndarray:
        single = len(self.x) - 1
        return np.column_stack([outputs[:, :single], outputs[:, single:] @ self.shares])


@dataclass(frozen=True)
class _DummyAxis(Axis):
    """Every level of the set is tried. With the dummy off, a case keeps its level, or else takes any other."""

    shares: np.ndarray  # (tried, points)
    case_level: np.ndarray  # among those tried; -1 where a case cannot keep its level with the dummy off

    def heights(self, outputs: np.ndarray, cases: slice) -> np.ndarray:
        heights = outputs @ self.shares
        level = self.case_level[cases]
        keeping = np.flatnonzero(level >= 0)
        heights[keeping, 0] = outputs[keeping, level[keeping]]
        return heights


def axes_of(variable: Variable, train: pd.DataFrame, cases: pd.DataFrame, points: int) -> dict[Hashable, Axis]:
    """One for each column. Categories and discrete numbers get a point each, up to twice `points`; so does missing."""
    if variable.is_set:
        return _dummy_axes(variable, train, cases)
    name = variable.columns[0]
    values = train[name]
    kind = column_type(train[name])
    if kind == "category" or (variable.is_code and values.nunique() > 2 * points):
        return {name: _category_axis(variable, train, cases, 2 * points)}
    return {name: (_number_axis if kind == "number" else _date_axis)(values, cases[name], points)}


def _number_axis(values: pd.Series, of_cases: pd.Series, points: int) -> Axis:
    column = Column.of(values)
    codes, case_x = column.codes(values), column.codes(of_cases)
    is_missing = np.isnan(codes)
    numbers = np.sort(codes[~is_missing])
    distinct = numbers[np.diff(numbers, prepend=-np.inf) > 0]
    has_gaps = len(distinct) <= points or is_discrete(numbers)
    if has_gaps and len(distinct) <= 2 * points:
        x = distinct
    else:
        low, high = np.quantile(numbers, _TAILS)
        x = np.linspace(low, high, points) if low < high else np.linspace(distinct[0], distinct[-1], points)
    if has_gaps:
        x = np.unique(_nearest(x, distinct))
        tried = values.iloc[[*(np.argmax(codes == value) for value in x), *np.flatnonzero(is_missing)[:1]]].array
    else:
        tried = np.r_[x, codes[is_missing][:1]]
    x = np.r_[x, codes[is_missing][:1]]
    return Axis(pd.DataFrame({values.name: tried}), x, None, case_x, np.isnan(case_x))


def _nearest(wanted: np.ndarray, distinct: np.ndarray) -> np.ndarray:
    return distinct[np.searchsorted((distinct[1:] + distinct[:-1]) / 2, wanted)]


def _date_axis(values: pd.Series, of_cases: pd.Series, points: int) -> Axis:
    column = Column.of(values)
    days, first = np.unique(column.codes(values), return_index=True)  # a missing date sorts last
    known = int(np.sum(~np.isnan(days)))
    kept = np.unique(np.linspace(0, known - 1, min(points, known)).round().astype(int))
    tried = values.iloc[np.r_[first[kept], first[known:]]]
    case_days = column.codes(of_cases)
    case_x = np.interp(case_days, days[kept], np.arange(len(kept))) if known else np.full(len(of_cases), np.nan)
    case_x[np.isnan(case_days)] = len(kept) if len(tried) > len(kept) else np.nan
    levels = [as_text(value) for value in tried]
    return Axis(tried.to_frame(), np.arange(len(levels), dtype=float), levels, case_x, np.isnan(case_days))


def _category_axis(variable: Variable, train: pd.DataFrame, cases: pd.DataFrame, most: int) -> Axis:
    """The commonest categories, then a missing one, then one point for the rest."""
    values, of_cases = variable.values(train), variable.values(cases)
    column = Column.of(values)
    codes, first, counts = np.unique(column.codes(values), return_index=True, return_counts=True)
    known = np.count_nonzero(~np.isnan(codes))
    by_count = np.argsort(-counts[:known], kind="stable")
    named, rare = np.split(by_count, [most if known > most + 1 else known])
    named = np.sort(named)
    if isinstance(values.dtype, pd.CategoricalDtype):
        named = named[np.argsort(values.cat.codes.to_numpy()[first[named]])]
    named = np.r_[named, np.arange(known, len(codes))]
    levels = [as_text(value) for value in values.array.take(first[named])]
    if len(rare):
        levels.append(OTHERS)

    case_codes = column.codes(of_cases)
    case_x = pd.Index(codes[named]).get_indexer(case_codes).astype(float)
    case_x[case_x < 0] = np.nan
    case_x[np.isin(case_codes, codes[rare])] = len(named)
    x = np.arange(len(levels), dtype=float)
    if not len(rare):
        return Axis(pd.DataFrame(variable.taken(train, first[named])), x, levels, case_x, np.isnan(case_codes))
    pooled, weights = rare, counts[rare]
    if len(rare) > _MOST_POOLED:
        steps = (np.arange(_MOST_POOLED) + 0.5) / _MOST_POOLED * weights.sum()
        pooled, weights = np.unique(rare[np.searchsorted(np.cumsum(weights), steps)], return_counts=True)
    tried = pd.DataFrame(variable.taken(train, first[np.r_[named, pooled]]))
    return _PoolingAxis(tried, x, levels, case_x, np.isnan(case_codes), weights / weights.sum())


def _dummy_axes(variable: Variable, train: pd.DataFrame, cases: pd.DataFrame) -> dict[Hashable, Axis]:
    in_train, of_cases = (variable.values(rows).to_numpy(dtype=float) for rows in (train, cases))
    set_levels, first, counts = np.unique(in_train, return_index=True, return_counts=True)
    tried = pd.DataFrame(variable.taken(train, first))
    is_missing = np.isnan(set_levels)
    case_level = pd.Index(set_levels).get_indexer(of_cases)
    axes: dict[Hashable, Axis] = {}
    for place, (name, case_x) in enumerate(zip(variable.columns, variable.cells(cases).T, strict=True)):
        is_on = set_levels == place
        is_off = ~is_on & ~is_missing
        members = np.column_stack([is_off, is_on, is_missing])
        is_drawn = members.any(axis=0)
        weights = members[:, is_drawn] * counts[:, None]
        x = np.array([0, 1, np.nan])
        levels = None
        case_is_missing = np.isnan(case_x)
        if column_type(train[name]) == "category":
            x = np.arange(3.0)
            levels = ["False", "True", MISSING] if is_missing.any() else ["False", "True"]
            case_x = np.where(case_is_missing & is_missing.any(), 2, case_x)
        kept_level = np.where(is_off[case_level], case_level, -1)
        shares = weights / weights.sum(axis=0)
        axes[name] = _DummyAxis(tried, x[is_drawn], levels, case_x, case_is_missing, shares, kept_level)
    return axes
