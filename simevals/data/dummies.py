"""Sets of dummy columns: one category spread over several columns of zeros and ones.

No row has two of a set's columns on. Unrelated flags can look the same in a few rows, so a set is accepted only
where chance does not explain it. A shared name, or standing side by side, lowers the evidence needed.
"""

import heapq
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from math import lgamma, log

import numpy as np
import pandas as pd
from pandas.api import types

# How unlikely a coincidence must be, as -log(chance), before allowing for the number of sets tried.
_NEEDED_WITH_NAMES = log(100)
_NEEDED_WITHOUT = log(10_000)
_GLANCE = 16  # rows; enough to see that most columns are not flags


def dummy_sets(rows: pd.DataFrame) -> list[list[Hashable]]:
    """The columns of each set, in the table's order. A set may lack a level, as after `drop_first`."""
    return [[rows.columns[place] for place in places] for places in _set_positions(rows)]


def column_groups(rows: pd.DataFrame) -> np.ndarray:
    """A number for each column, from 0 up. A set's columns share one, and a made-up row takes them from one row."""
    groups = np.arange(rows.shape[1])
    for places in _set_positions(rows):
        groups[places] = places[0]
    return np.unique(groups, return_inverse=True)[1]


@dataclass(frozen=True)
class _Flag:
    place: int
    name: str
    rows_on: int  # a bit for each row
    count: int


@dataclass(frozen=True)
class _Candidate:
    """Flags of which no two are on together."""

    flags: list[_Flag]
    needed: float

    def surplus(self, rows: int) -> float:
        """The evidence beyond what is needed."""
        covered, evidence = 0, 0.0
        for flag in self.flags:
            evidence += _surprise(flag.count, covered, rows)
            covered += flag.count
        if covered == rows:
            evidence += log(rows)  # that the counts add up exactly is a further coincidence
        return evidence - self.needed


def _set_positions(table: pd.DataFrame) -> list[list[int]]:
    """The best supported candidate is taken first, and the others lose its columns."""
    flags = _flags(table)
    rows = len(table)
    if len(flags) < 2 or rows < 2:
        return []
    candidates = [*_sharing_a_name(flags), *_side_by_side(flags), *_anywhere(flags, rows)]
    queue = [(-candidate.surplus(rows), order, candidate) for order, candidate in enumerate(candidates)]
    heapq.heapify(queue)
    sets: list[list[int]] = []
    taken: set[int] = set()
    while queue and queue[0][0] < 0:
        _, order, candidate = heapq.heappop(queue)
        free = [flag for flag in candidate.flags if flag.place not in taken]
        if len(free) < 2:
            continue
        if len(free) < len(candidate.flags):
            rest = _Candidate(free, candidate.needed)
            heapq.heappush(queue, (-rest.surplus(rows), order, rest))
            continue
        sets.append(sorted(flag.place for flag in free))
        taken.update(sets[-1])
    return sorted(sets)


def _flags(table: pd.DataFrame) -> list[_Flag]:
    flags = []
    for place, (name, values) in enumerate(table.items()):
        if _only_zeros_and_ones(values.array[:_GLANCE]) and _only_zeros_and_ones(values.array):
            is_on = values.to_numpy(dtype=float, na_value=np.nan) == 1
            flags.append(_Flag(place, str(name), int.from_bytes(np.packbits(is_on).tobytes()), int(is_on.sum())))
    return flags


def _only_zeros_and_ones(values: pd.api.extensions.ExtensionArray) -> bool:
    cells = np.asarray(values)
    known = cells[pd.notna(cells)]
    is_numeric = types.infer_dtype(known) in ("boolean", "integer", "floating", "mixed-integer-float")
    return is_numeric and bool(((known == 0) | (known == 1)).all())


def _sharing_a_name(flags: list[_Flag]) -> Iterator[_Candidate]:
    """Names such as city_Rome and city_Oslo, or city=Rome, or C(city)[T.Rome]."""
    families = defaultdict(list)
    for flag in flags:
        for separator in re.finditer(r"[\W_]", flag.name):
            families[flag.name[: separator.end()]].append(flag)
    for family in families.values():
        if len(family) > 1 and len(_exclusive_run(family)) == len(family):
            yield _Candidate(family, _NEEDED_WITH_NAMES)


def _side_by_side(flags: list[_Flag]) -> Iterator[_Candidate]:
    reached = 0
    for start in range(len(flags)):
        run = _exclusive_run(flags[start:])
        if start + len(run) > reached:
            reached = start + len(run)
            yield _Candidate(run, _NEEDED_WITHOUT + log(len(flags)))


def _anywhere(flags: list[_Flag], rows: int) -> Iterator[_Candidate]:
    """Each member could have been any of the flags, so each must bring evidence of its own."""
    needed_each = log(len(flags))
    remaining = sorted((flag for flag in flags if flag.count), key=lambda flag: -flag.count)
    while remaining:
        members, others, rows_on = [], [], 0
        for flag in remaining:
            if flag.rows_on & rows_on:
                others.append(flag)
            else:
                members.append(flag)
                rows_on |= flag.rows_on
        covered = rows_on.bit_count()
        if covered < rows:
            members = [flag for flag in members if _surprise(flag.count, covered - flag.count, rows) > needed_each]
        yield _Candidate(members, _NEEDED_WITHOUT + needed_each * len(members))
        remaining = others


def _exclusive_run(flags: list[_Flag]) -> list[_Flag]:
    """The flags up to the first that is on together with an earlier one."""
    rows_on = 0
    for length, flag in enumerate(flags):
        if flag.rows_on & rows_on:
            return flags[:length]
        rows_on |= flag.rows_on
    return flags


def _surprise(count: int, covered: int, rows: int) -> float:
    """-log of the chance that `count` random rows miss all of `covered` given ones."""
    free = rows - covered
    return lgamma(rows + 1) - lgamma(rows - count + 1) - lgamma(free + 1) + lgamma(free - count + 1)
