from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from simevals.cases import Context
from simevals.data.columns import Column, find_column, plain
from simevals.fit import explains
from simevals.kinds.counterfactuals import Counterfactuals
from simevals.kinds.panel import as_text
from simevals.models.mixing import Mixer
from simevals.models.model import Model
from simevals_explainers.deciding import decision_threshold

_CELLS_AT_ONCE = 2**21
_KEPT = -1


@explains("tables", needs=("model",))
@dataclass(frozen=True)
class Counterfactual:
    """A few small changes, to values seen in training, that turn the model's decision."""

    changes: PositiveInt = 4
    points: Annotated[int, Field(ge=2, le=64)] = 16  # values tried for each feature
    immutable: list[str | int] | None = None  # besides those that the task names
    threshold: float | None = None

    def __call__(self, cases: pd.DataFrame, context: Context) -> Counterfactuals:
        model, domain = context.require_model(), context.domain
        declared = {plain(name) for name in (*domain.immutable, *domain.protected)}
        fixed = [name for name in cases.columns if plain(name) in declared]
        fixed += [find_column(cases.columns, name, "immutable") for name in self.immutable or ()]
        search = _Search(model, cases, context.require_train(), self.points, fixed)
        threshold = decision_threshold(self.threshold, cases, context)
        size = _CELLS_AT_ONCE // (len(model.columns) * self.points) + 1
        runs = np.split(np.arange(len(cases)), np.arange(size, len(cases), size))
        chosen = np.concatenate([search.run(own, threshold, self.changes) for own in runs])
        method = f"greedy counterfactual search, at most {self.changes} changes, threshold {threshold:g}"
        return search.statements(chosen, cases, method)


class _Search:
    """Each case's state is, for each feature, a position in the grid or _KEPT."""

    def __init__(self, model: Model, cases: pd.DataFrame, train: pd.DataFrame, points: int, fixed: list) -> None:
        self._model, self._cases = model, cases[model.columns]
        self._grid = pd.DataFrame({name: _candidates(train[name], points) for name in model.columns})
        self._free = np.array([name not in fixed for name in model.columns])
        rows = model.stack(self._cases, self._grid)
        columns = [Column.of(values) for _, values in rows.items()]
        codes = np.column_stack([own.codes(rows[own.name]) for own in columns])
        self._codes, self._grid_codes = codes[: len(cases)], codes[len(cases) :].T
        self._ordered = np.array([own.type != "category" for own in columns])
        self._spread = np.array([pd.Series(own.codes(train[own.name])).std() for own in columns])
        self._mixer = Mixer(model, rows)

    def run(self, cases: np.ndarray, threshold: float, most: int) -> np.ndarray:
        costs, state = self._costs(cases), np.full((len(cases), len(self._free)), _KEPT)
        side = self._mixer.whole(cases) > threshold

        def progress(outputs: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            own = side[among].reshape(-1, *[1] * (outputs.ndim - 1))
            return np.where(own, -outputs, outputs), (outputs > threshold) != own

        # Take the cheapest change that turns the decision or, if none does, the one that comes closest.
        searching, found = np.arange(len(cases)), np.zeros(len(cases), dtype=bool)
        for _ in range(min(most, self._free.sum())):
            closeness, turns = progress(self._varied(cases[searching], state[searching]), searching)
            price = np.where((state[searching] == _KEPT)[..., None], costs[searching], np.inf)
            turns &= price < np.inf
            done = turns.sum(axis=(1, 2)) > 0
            worth = np.where(done[:, None, None], np.where(turns, -price, -np.inf), closeness - 1e-12 * price)
            feature, point = np.divmod(worth.reshape(len(searching), -1).argmax(axis=1), price.shape[2])
            possible = np.isfinite(price[np.arange(len(searching)), feature, point])
            state[searching[possible], feature[possible]], found[searching[done]] = point[possible], True
            if not len(searching := searching[~done & possible]):
                break
        state[~found] = _KEPT

        # Earlier changes went as far as they could. Undo each, or take back as much of it as the decision allows.
        changed = state != _KEPT
        several, order = changed.sum(axis=1) * (changed.sum(axis=1) > 1), np.argsort(~changed, axis=1, kind="stable")
        for turn in range(several.max()):
            among = np.flatnonzero(several > turn)
            feature, options = order[among, turn], np.r_[_KEPT, np.arange(costs.shape[2])]
            trials = np.repeat(state[among, None], len(options), axis=1)
            trials[np.arange(len(among)), :, feature] = options
            outputs = self._mixer(self._picks(cases[among, None], trials).reshape(-1, state.shape[1]))
            turns = progress(outputs.reshape(len(among), -1), among)[1]
            price = np.pad(costs[among, feature], ((0, 0), (1, 0)))
            state[among, feature] = options[np.where(turns, price, np.inf).argmin(axis=1)]
        return state

    def statements(self, state: np.ndarray, cases: pd.DataFrame, method: str) -> Counterfactuals:
        texts, changes = np.full(cases.shape, None), np.full((*cases.shape, 1), np.nan)
        for place, name in enumerate(self._model.columns):
            changed, column = np.flatnonzero(state[:, place] != _KEPT), cases.columns.get_loc(name)
            points = state[changed, place]
            texts[changed, column] = np.array([as_text(value) for value in self._grid[name]], dtype=object)[points]
            if self._ordered[place]:
                changes[changed, column, 0] = self._grid_codes[place, points] - self._codes[changed, place]
        return Counterfactuals.of(cases.index, list(cases.columns), texts, changes, method)

    def _costs(self, cases: np.ndarray) -> np.ndarray:
        """(cases, features, points): standard deviations moved, or 1 for another category."""
        gaps = np.abs(self._grid_codes - self._codes[cases, :, None])
        costs = np.where(self._ordered[:, None], gaps / np.fmax(self._spread, 1e-300)[:, None], 1.0)
        allowed = self._free[:, None] & (gaps != 0) & ~np.isnan(self._grid_codes)
        return np.where(allowed, np.nan_to_num(costs, nan=1.0), np.inf)

    def _picks(self, cases: np.ndarray, state: np.ndarray) -> np.ndarray:
        return np.where(state == _KEPT, cases[..., None], len(self._cases) + state)

    def _varied(self, cases: np.ndarray, state: np.ndarray) -> np.ndarray:
        return self._mixer.varied(self._picks(cases, state), len(self._cases) + np.arange(len(self._grid)))


def _candidates(values: pd.Series, points: int) -> pd.api.extensions.ExtensionArray:
    """The commonest categories; or numbers that occur, at even steps of rank and of size, and so out to the ends."""
    column = Column.of(values)
    codes = column.codes(values)
    known = np.flatnonzero(~np.isnan(codes))
    distinct, first, counts = np.unique(codes[known], return_index=True, return_counts=True)
    if not len(known):
        return values.array.take([0] * points)
    if column.type == "category" or len(distinct) <= points:
        kept = np.argsort(-counts, kind="stable")[:points]
    else:
        by_rank = np.searchsorted(np.cumsum(counts), np.linspace(0, len(known), points // 2 + 2)[1:-1])
        by_size = np.searchsorted(distinct, np.linspace(distinct[0], distinct[-1], points - points // 2))
        kept = np.unique(np.r_[by_rank, by_size].clip(max=len(distinct) - 1))
    return values.array.take(known[first[np.resize(kept, points)]])
