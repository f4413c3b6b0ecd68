"""Rules over a table's quartiles and categories, and how often the model keeps its decision under them.

A rule is an array (variables, 2): the lowest and highest bin allowed. Every rule is tested on the same random
numbers, so cases that try the same rule share one measurement, and no case's result depends on its batch.
"""

import numpy as np
import pandas as pd
from numba import njit

from simevals.core import as_text, seeds
from simevals.data import Column
from simevals.kinds import Rules
from simevals.models import Mixer
from simevals_explainers.deciding import Decider
from simevals_explainers.variables import variable_of_each, variables_of

_CELLS_AT_ONCE = 2**21


class Conditions:
    def __init__(self, decider: Decider, cases: pd.DataFrame, train: pd.DataFrame, seed: int) -> None:
        model = decider.model
        self._decider, self._count, self._seed = decider, len(train), seed
        self._rows = model.stack(train, cases)
        self._mixer, self._held = Mixer(model, self._rows), decider.decisions(cases).astype(int)
        self._variables = variables_of(model, cases[model.columns], train)
        self._variable_of_column = variable_of_each(model.columns, self._variables)
        self._columns = [_Binned(variable.values(self._rows), len(train)) for variable in self._variables]
        self._bins = np.column_stack([column.bins for column in self._columns])
        self._bottom, self._top = self._bins.min(axis=0), self._bins.max(axis=0)
        # Training rows in order of each feature's bin. A bin that only cases have is filled by the first of them.
        self._donors = np.zeros((len(self._top), len(train) + self._top.max() + 1), dtype=np.int64)
        self._starts = np.zeros((len(self._top), self._top.max() + 2), dtype=np.int64)
        for place, bins in enumerate(self._bins.T):
            first = np.unique(bins, return_index=True)[1]
            donors = np.r_[np.arange(len(train)), first[first >= len(train)]]
            self._donors[place, : len(donors)] = donors[np.argsort(bins[donors], kind="stable")]
            self._starts[place, 1:] = np.bincount(bins[donors], minlength=self._top.max() + 1).cumsum()

    def empty(self, count: int) -> np.ndarray:
        return np.tile(np.column_stack([self._bottom, self._top]), (count, 1, 1)).astype(np.int32)

    def narrowed(self, rules: np.ndarray, cases: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each rule with each further condition that its case meets, and a mask of those that do narrow it."""
        tests = [(place, edge) for place, column in enumerate(self._columns) for edge in column.tests]
        candidates = np.repeat(rules[:, None], len(tests), axis=1)
        new = np.zeros(candidates.shape[:2], dtype=bool)
        for index, (place, edge) in enumerate(tests):
            bins, (low, high) = self._bins[self._count + cases, place], rules[:, place].T
            low, high = self._columns[place].narrowed(bins, edge, low, high)
            candidates[:, index, place] = np.column_stack([low, high])
            new[:, index] = (candidates[:, index, place] != rules[:, place]).any(axis=1)
            if index:
                new[:, index] &= (candidates[:, index] != candidates[:, index - 1]).any(axis=(1, 2))
        return candidates, new

    def precision(self, rules: np.ndarray, cases: np.ndarray, samples: int, purpose: str) -> np.ndarray:
        """Training rows are made to meet the rule, by taking any value that breaks it from a row that does not."""
        distinct, inverse = _distinct(rules)
        rng = seeds.generator(self._seed, purpose, samples)
        bases, draws = rng.integers(self._count, size=samples), rng.random((len(self._top), samples))
        classes, size = np.arange(self._held.max() + 1), _CELLS_AT_ONCE // (samples * self._rows.shape[1]) + 1
        shares = np.empty((len(distinct), len(classes)))
        for first in range(0, len(distinct), size):
            picks = _meeting(distinct[first : first + size], self._bins, self._donors, self._starts, bases, draws)
            if len(picks) < len(self._variable_of_column):
                picks = picks[self._variable_of_column]
            decisions = self._decider.on_hybrids(self._mixer, self._rows, picks.T).reshape(-1, 1, samples)
            shares[first : first + size] = (decisions == classes[:, None]).mean(axis=2)
        return shares[inverse, self._held[cases]]

    def coverage(self, rules: np.ndarray) -> np.ndarray:
        distinct, inverse = _distinct(rules)
        return _covered(distinct, np.ascontiguousarray(self._bins[: self._count].T), self._top)[inverse]

    def statements(self, rules: np.ndarray, cases: pd.DataFrame, precision: np.ndarray, method: str) -> Rules:
        texts, bounds = np.full(cases.shape, None), np.full((*cases.shape, 2), np.nan)
        for place, (variable, binned) in enumerate(zip(self._variables, self._columns, strict=True)):
            is_limited = (rules[:, place] != (self._bottom[place], self._top[place])).any(axis=1)
            if variable.is_set:
                for name, is_telling in zip(variable.columns, variable.telling(cases).T, strict=True):
                    told = is_limited & is_telling
                    texts[told, cases.columns.get_loc(name)] = [_equality(value) for value in cases[name].array[told]]
                continue
            column = cases.columns.get_loc(variable.columns[0])
            distinct, inverse = _distinct(rules[:, place])
            for index in np.unique(inverse[is_limited]):
                texts[inverse == index, column], bounds[inverse == index, column] = binned.condition(*distinct[index])
        overall = {"precision": precision, "coverage": self.coverage(rules)}
        threshold = self._decider.imposed_threshold
        return Rules.of(cases.index, list(cases.columns), texts, bounds, method, overall, threshold)


class _Binned:
    """Bin 0 is a missing value. The others are categories, or the spans between quartiles that occur in the data."""

    def __init__(self, values: pd.Series, training: int) -> None:
        self._column = Column.of(values)
        codes = self._column.codes(values)
        known = np.flatnonzero(~np.isnan(codes[:training]))
        self._ordered = self._column.type != "category"
        ranked = known[np.argsort(codes[known], kind="stable")]
        marks = ranked[(len(ranked) - 1) * np.arange(1, 4) // 4] if self._ordered and len(ranked) else ranked[:0]
        if len(marks):
            marks = _with_top_apart(marks, ranked, codes)
        self._edges, first = np.unique(codes[marks], return_index=True)
        self._names = [
            as_text(value) for value in (values.iloc[marks[first]] if self._ordered else self._column.levels)
        ]
        inner = np.searchsorted(self._edges, codes) if self._ordered else np.nan_to_num(codes)
        self.bins = np.where(np.isnan(codes), 0, inner + 1).astype(np.int32)
        self.tests = list(range(1, len(self._edges) + 1)) or [0]

    def narrowed(self, bins: np.ndarray, edge: int, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not edge:
            return bins, bins
        below = bins <= edge
        return (
            np.where(bins == 0, 0, np.maximum(low, np.where(below, 1, edge + 1))),
            np.where(bins == 0, 0, np.where(below, np.minimum(high, edge), high)),
        )

    def condition(self, low: int, high: int) -> tuple[str, tuple[float, float]]:
        if not self._ordered or high == 0:
            return f"is {self._names[high - 1] if high else 'missing'}", (np.nan, np.nan)
        ends = {"above": low - 2 if low > 1 else None, "at most": high - 1 if high <= len(self._edges) else None}
        text = " and ".join(f"{word} {self._names[end]}" for word, end in ends.items() if end is not None)
        above, at_most = (np.nan if end is None else self._edges[end] for end in ends.values())
        return text or "is known", (above, at_most)


def _with_top_apart(marks: np.ndarray, ranked: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """A quartile at the largest value divides nothing, as in a flag that is mostly on. The value below it does."""
    is_lower = codes[ranked] < codes[ranked[-1]]
    return np.where(codes[marks] == codes[ranked[-1]], ranked[is_lower][-1], marks) if is_lower.any() else marks


def _equality(value: object) -> str:
    return "is missing" if pd.isna(value) else f"is {as_text(value)}"


def _distinct(rules: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    flat = np.ascontiguousarray(rules).reshape(len(rules), int(np.prod(rules.shape[1:])))
    _, first, inverse = np.unique(flat.view(f"V{flat.shape[1] * flat.itemsize}")[:, 0], True, True)
    return rules[first], inverse


@njit(cache=True)
def _meeting(
    rules: np.ndarray, bins: np.ndarray, donors: np.ndarray, starts: np.ndarray, bases: np.ndarray, draws: np.ndarray
) -> np.ndarray:
    picks = np.empty((rules.shape[1], len(rules) * len(bases)), dtype=np.int64)
    for feature in range(rules.shape[1]):
        base_bins = bins[bases, feature]
        for index in range(len(rules)):
            low, high = rules[index, feature]
            first, stop = starts[feature, low], starts[feature, high + 1]
            for sample in range(len(bases)):
                donor = donors[feature, first + int(draws[feature, sample] * (stop - first))]
                meets = low <= base_bins[sample] <= high
                picks[feature, index * len(bases) + sample] = bases[sample] if meets else donor
    return picks


@njit(cache=True)
def _covered(rules: np.ndarray, bins: np.ndarray, top: np.ndarray) -> np.ndarray:
    shares = np.empty(len(rules))
    for index in range(len(rules)):
        meets = np.ones(bins.shape[1], dtype=np.bool_)
        for feature in range(len(top)):
            low, high = rules[index, feature]
            if low > 0 or high < top[feature]:
                meets &= (bins[feature] >= low) & (bins[feature] <= high)
        shares[index] = meets.mean()
    return shares
