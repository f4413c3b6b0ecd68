from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from simevals.core import Context, as_text, plain
from simevals.data import Column, find_column
from simevals.kinds import Counterfactuals
from simevals.models import require_model
from simevals.plugins import explains
from simevals_explainers.changes import CandidateChanges
from simevals_explainers.deciding import Decider, decider_for
from simevals_explainers.variables import Variable, variables_of

_CELLS_AT_ONCE = 2**21
_KEPT = -1
_USUAL_CATEGORIES = 64
_THOROUGH_POINTS = 1000


@explains("tables", needs=("model", "classes"))
@dataclass(frozen=True)
class Counterfactual:
    """A few small changes, to values seen in training, that turn the model's decision."""

    changes: PositiveInt = 4
    points: Annotated[int, Field(ge=2, le=64)] = 16  # values of each number that are tried first
    immutable: list[str | int] | None = None  # besides those that the task names
    threshold: float | None = None

    def __call__(self, cases: pd.DataFrame, context: Context) -> Counterfactuals:
        model = require_model(context)
        train = context.require_train()
        decider = decider_for(self.threshold, cases, context)
        variables = variables_of(model, cases, train)
        fixed = self._fixed_columns(cases, context)
        free = {variable: variable.values(train) for variable in variables if fixed.isdisjoint(variable.columns)}

        def candidates(points: int, categories: int | None) -> list[np.ndarray]:
            nothing = np.empty(0, dtype=int)
            return [
                _candidates(free[variable], points, categories) if variable in free else nothing
                for variable in variables
            ]

        usual = candidates(self.points, _USUAL_CATEGORIES)
        donors = _Search(decider, cases, train, variables, usual, self.points).run(self.changes)
        # "None found" must not be said of a case that a single change turns, so those get a finer search.
        unflipped = np.flatnonzero((donors == _KEPT).all(axis=1))
        if len(unflipped):
            thorough = candidates(_THOROUGH_POINTS, None)
            typical_count = int(np.median([len(positions) for positions in thorough]))
            donors[unflipped] = _Search(decider, cases.iloc[unflipped], train, variables, thorough, typical_count).run(
                1
            )

        texts, distances = _statements(donors, cases, train, variables)
        method = f"greedy counterfactual search, at most {self.changes} changes, {decider.description}"
        return Counterfactuals.of(
            cases.index, list(cases.columns), texts, distances, method, threshold=decider.imposed_threshold
        )

    def _fixed_columns(self, cases: pd.DataFrame, context: Context) -> set[Hashable]:
        declared = {plain(name) for name in (*context.domain.immutable, *context.domain.protected)}
        fixed = {name for name in cases.columns if plain(name) in declared}
        return fixed | {find_column(cases.columns, name, "immutable") for name in self.immutable or ()}


class _Search:
    """A case's state is, for each variable, one of the `Changes` or _KEPT."""

    def __init__(
        self,
        decider: Decider,
        cases: pd.DataFrame,
        train: pd.DataFrame,
        variables: Sequence[Variable],
        donors: Sequence[np.ndarray],
        usual_count: int,
    ) -> None:
        self._decider = decider
        self._held = decider.decisions(cases)
        self._donors = np.concatenate(donors)
        tried = {
            variable: pd.DataFrame(variable.taken(train, positions), copy=False)
            for variable, positions in zip(variables, donors, strict=True)
        }
        self._changes = CandidateChanges(decider.model, cases, variables, tried, usual_count)
        case_codes, tried_codes, spreads = [], [], []
        for variable, positions in zip(variables, donors, strict=True):
            values = variable.values(train)
            column = Column.of(values)
            train_codes = column.codes(values)
            case_codes.append(column.codes(variable.values(cases)))
            tried_codes.append(train_codes[positions])
            has_size = column.type != "category" and len(positions) > 1
            spreads.append(np.nanstd(train_codes, ddof=1) if has_size else np.nan)
        self._case_codes = np.column_stack(case_codes)
        self._tried_codes = np.concatenate(tried_codes)
        self._spreads = np.array(spreads)[self._changes.variable]

    def run(self, most_changes: int) -> np.ndarray:
        """(cases, variables): the training row whose value each variable takes, or _KEPT."""
        states = np.full(self._case_codes.shape, _KEPT)
        if not len(self._changes):
            return states
        size = _CELLS_AT_ONCE // len(self._changes) + 1
        for first in range(0, len(states), size):
            cases = np.arange(first, min(first + size, len(states)))
            costs = self._costs(cases)
            states[cases] = self._taken_back(cases, self._turned(cases, costs, most_changes), costs)
        return np.where(states == _KEPT, _KEPT, self._donors[states])

    def _turned(self, cases: np.ndarray, costs: np.ndarray, most_changes: int) -> np.ndarray:
        """Take the cheapest change that turns the decision or, if none does, the one that comes closest."""
        states = np.full((len(cases), self._case_codes.shape[1]), _KEPT)
        searching = np.arange(len(cases))
        is_found = np.zeros(len(cases), dtype=bool)
        for _ in range(most_changes):
            cost = costs[searching]
            is_open = (states[searching] == _KEPT)[:, self._changes.variable] & np.isfinite(cost)
            picks = self._picks(cases[searching], states[searching])
            held = self._held[cases[searching]]
            turns, nearness = self._decider.after_changes(self._changes, picks, held, is_open)
            cheapest = np.where(turns, cost, np.inf).argmin(axis=1)
            nearest = np.where(is_open, nearness - 1e-12 * cost, -np.inf).argmax(axis=1)
            is_turned, can_move = turns.any(axis=1), is_open.any(axis=1)
            chosen = np.where(is_turned, cheapest, nearest)[can_move]
            states[searching[can_move], self._changes.variable[chosen]] = chosen
            is_found[searching[is_turned]] = True
            searching = searching[can_move & ~is_turned]
            if not len(searching):
                break
        states[~is_found] = _KEPT
        return states

    def _taken_back(self, cases: np.ndarray, states: np.ndarray, costs: np.ndarray) -> np.ndarray:
        """Earlier changes went as far as they could. Undo each, or take back as much of it as the decision allows."""
        counts = (states != _KEPT).sum(axis=1)
        changed_first = np.argsort(states == _KEPT, axis=1, kind="stable")
        for step in range(counts.max() if counts.max() > 1 else 0):
            among = np.flatnonzero(counts > max(step, 1))
            variable = changed_first[among, step]
            # The last column stands for _KEPT, which costs nothing.
            cost = np.pad(costs[among], ((0, 0), (0, 1)))
            options = np.append(np.arange(len(self._changes)), _KEPT)
            is_tried = np.pad(self._changes.variable == variable[:, None], ((0, 0), (0, 1)), constant_values=True)
            case, option = np.nonzero(is_tried & np.isfinite(cost))
            trials = states[among[case]]
            trials[np.arange(len(trials)), variable[case]] = options[option]
            picks = self._picks(cases[among[case]], trials)
            decisions = self._decider.on_hybrids(self._changes.mixer, self._changes.rows, picks)
            turns = np.zeros(cost.shape, dtype=bool)
            turns[case, option] = decisions != self._held[cases[among[case]]]
            turns[np.arange(len(among)), states[among, variable]] = True
            states[among, variable] = options[np.where(turns, cost, np.inf).argmin(axis=1)]
        return states

    def _costs(self, cases: np.ndarray) -> np.ndarray:
        """(cases, changes): standard deviations moved, 1 for another category, and infinite for no change at all."""
        gaps = np.abs(self._tried_codes - self._case_codes[cases][:, self._changes.variable])
        costs = gaps / self._spreads
        costs[np.isnan(costs)] = 1.0
        costs[gaps == 0] = np.inf
        return costs

    def _picks(self, cases: np.ndarray, states: np.ndarray) -> np.ndarray:
        by_column = states[:, self._changes.variable_of_column]
        return np.where(by_column == _KEPT, cases[:, None], self._changes.row[by_column])


def _candidates(values: pd.Series, points: int, categories: int | None) -> np.ndarray:
    """Rows with the commonest categories; or with numbers at even steps of rank and of size, and so out to the ends."""
    column = Column.of(values)
    codes = column.codes(values)
    known = np.flatnonzero(~np.isnan(codes))
    distinct, first, counts = np.unique(codes[known], return_index=True, return_counts=True)
    if column.type == "category":
        kept = np.argsort(-counts, kind="stable")[:categories]
    elif len(distinct) <= points:
        kept = np.argsort(-counts, kind="stable")
    else:
        by_rank = np.searchsorted(np.cumsum(counts), np.linspace(0, len(known), points // 2 + 2)[1:-1])
        by_size = np.searchsorted(distinct, np.linspace(distinct[0], distinct[-1], points - points // 2))
        kept = np.unique(np.r_[by_rank, by_size].clip(max=len(distinct) - 1))
    return known[first[kept]]


def _statements(
    donors: np.ndarray, cases: pd.DataFrame, train: pd.DataFrame, variables: Sequence[Variable]
) -> tuple[np.ndarray, np.ndarray]:
    """For each case and column, the new value as text and how far a number or a date moves."""
    texts = np.full(cases.shape, None)
    distances = np.full((*cases.shape, 1), np.nan)
    for variable, donor in zip(variables, donors.T, strict=True):
        changed = np.flatnonzero(donor != _KEPT)
        for name in variable.columns if len(changed) else ():
            before = cases[name].iloc[changed]
            after = train[name].iloc[donor[changed]]
            column = Column.of(after)
            place = cases.columns.get_loc(name)
            distance = column.codes(after) - column.codes(before)
            differs = distance != 0  # most columns of a set stay off
            texts[changed[differs], place] = [as_text(value) for value in after.array[differs]]
            if column.type != "category":
                distances[changed[differs], place, 0] = distance[differs]
    return texts, distances
