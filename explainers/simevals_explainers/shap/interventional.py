"""Exact interventional tree SHAP over every background row.

For one leaf, a row matters only through the set of path features whose splits it fails. A hybrid of a case and a
background row can reach the leaf only if their sets are disjoint, and the Shapley values then depend on the two
sizes alone. Rows with the same set are kept together as a pattern, and each pair of patterns is worked out once.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros
from scipy.special import beta

from simevals.models import LEAF, Ensemble, Nodes, in_blocks, route
from simevals_explainers.shap.paths import Paths, trace_paths

_BLOCK = 8192


class _Patterns(NamedTuple):
    """For each level of the current path: the rows' patterns, and each pattern's failed slots as bits."""

    of_row: np.ndarray
    failed: np.ndarray
    size: np.ndarray
    total: np.ndarray
    goes_left: np.ndarray


def interventional_shap(ensemble: Ensemble, cases: np.ndarray, background: np.ndarray) -> np.ndarray:
    paths = trace_paths(ensemble.nodes)
    sizes = np.arange(int(paths.distinct.max()) + 1)
    # weights[s, t]: the value of each of s features that must be present, when t others must be absent.
    weights = beta(np.maximum(sizes, 1)[:, None], sizes + 1) / len(background)
    foils = np.ascontiguousarray(background.T)

    def explain(rows: slice) -> np.ndarray:
        return _block(ensemble.nodes, paths, np.ascontiguousarray(cases[rows].T), foils, ensemble.features, weights)

    return in_blocks(explain, len(cases), most=_BLOCK)


@njit(cache=True, nogil=True)
def _block(
    nodes: Nodes, paths: Paths, columns: np.ndarray, foils: np.ndarray, features: int, weights: np.ndarray
) -> np.ndarray:
    rows, levels, slots = columns.shape[1], paths.depth.max() + 1, len(weights)
    cases, background = _new_patterns(levels, rows, slots), _new_patterns(levels, foils.shape[1], slots)
    values = np.zeros((rows, features))
    owed, feature_in = np.empty(rows * slots), np.empty(slots, dtype=np.int64)
    for node in paths.tour[paths.tour >= 0]:
        level, parent, width = paths.depth[node], paths.parent[node], paths.distinct[node]
        if level > 0:
            feature_in[paths.slot[node]] = nodes.feature[parent]
            _refine(cases, level, paths.slot[node], nodes.left[parent] == node)
            _refine(background, level, paths.slot[node], nodes.left[parent] == node)
        if nodes.left[node] != LEAF:
            route(nodes, node, columns[nodes.input[node]], cases.goes_left[level])
            route(nodes, node, foils[nodes.input[node]], background.goes_left[level])
            continue
        owed[: cases.total[level] * width] = 0
        _settle_leaf(cases, background, level, width, nodes.value[node], weights, owed)
        pattern_of, targets = cases.of_row[level], feature_in[:width].astype(np.uint64)
        for row in range(rows):
            first = np.uint64(pattern_of[row] * width)
            for slot in range(width):
                values[row, targets[slot]] += owed[first + np.uint64(slot)]
    return values


@njit(cache=True)
def _new_patterns(levels: int, rows: int, slots: int) -> _Patterns:
    return _Patterns(
        np.zeros((levels, rows), dtype=np.uint32),
        np.zeros((levels, rows, slots // 64 + 1), dtype=np.uint64),
        np.zeros((levels, rows), dtype=np.int64),
        np.ones(levels, dtype=np.int64),
        np.empty((levels, rows), dtype=np.bool_),
    )


@njit(cache=True)
def _refine(patterns: _Patterns, level: int, slot: int, is_left: bool) -> None:
    """Split the patterns of the level above by whether their rows follow this edge."""
    word, bit = slot // 64, np.uint64(1) << np.uint64(slot % 64)
    failed, size, before, after = (
        patterns.failed,
        patterns.size,
        patterns.of_row[level - 1],
        patterns.of_row[level],
    )
    goes_left, successor, count = patterns.goes_left[level - 1], np.full(2 * patterns.total[level - 1], -1), 0
    for row in range(len(before)):
        key = np.uint64(2 * before[row] + (goes_left[row] != is_left))
        if successor[key] < 0:
            old, fails = before[row], goes_left[row] != is_left
            already = failed[level - 1, old, word] & bit != 0
            for each in range(failed.shape[2]):
                failed[level, count, each] = failed[level - 1, old, each]
            if fails:
                failed[level, count, word] |= bit
            size[level, count] = size[level - 1, old] + (fails and not already)
            successor[key] = count
            if already:
                successor[2 * old] = successor[2 * old + 1] = count
            count += 1
        after[row] = successor[key]
    patterns.total[level] = count


@njit(cache=True)
def _settle_leaf(
    cases: _Patterns,
    background: _Patterns,
    level: int,
    width: int,
    value: float,
    weights: np.ndarray,
    owed: np.ndarray,
) -> None:
    ours, theirs, their_sizes = cases.failed[level], background.failed[level], background.size[level]
    members = np.zeros(background.total[level])
    for foil in background.of_row[level]:
        members[foil] += value
    for pattern in range(cases.total[level]):
        absent, loss, first = cases.size[level, pattern], 0.0, pattern * width
        for foil in range(len(members)):
            clash = ours[pattern, 0] & theirs[foil, 0]
            if clash:
                continue
            for word in range(1, ours.shape[1]):
                clash |= ours[pattern, word] & theirs[foil, word]
            if not clash:
                loss += members[foil] * weights[absent, their_sizes[foil]]
                gain = members[foil] * weights[their_sizes[foil], absent]
                for word in range(ours.shape[1]):
                    _credit(owed, first + 64 * word, theirs[foil, word], gain)
        for word in range(ours.shape[1]):
            _credit(owed, first + 64 * word, ours[pattern, word], -loss)


@njit(cache=True, inline="always")
def _credit(owed: np.ndarray, first: int, slots: np.uint64, amount: float) -> None:
    while slots:
        owed[np.uint64(first) + trailing_zeros(slots)] += amount  # type: ignore[call-arg]
        slots &= slots - np.uint64(1)
