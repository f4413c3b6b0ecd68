"""A tree ensemble's output on many rows, and with one feature at a time changed."""

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

from simevals.models.blocks import in_blocks
from simevals.models.trees import LEAF, Ensemble, Nodes, goes_left_at, route

MAX_POINTS = 64
_BLOCK = 512  # rows that stay in the cache together
_ROWS_PER_CALL = 16_384
_VARIED_AT_ONCE = 64
_LARGEST_SWEPT = 2500  # nodes in a tree; beyond it, following each row's own path is quicker


def predict(ensemble: Ensemble, matrix: np.ndarray) -> np.ndarray:
    if np.diff(ensemble.nodes.starts).max() > _LARGEST_SWEPT:
        return ensemble.expected + ensemble.path_contributions(matrix).sum(axis=1)

    def sweep(rows: slice) -> np.ndarray:
        return _sweep(ensemble.nodes, np.ascontiguousarray(matrix[rows].T))

    return ensemble.intercept + in_blocks(sweep, len(matrix), most=_ROWS_PER_CALL, fewest=_BLOCK)


def varied(ensemble: Ensemble, matrix: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """(rows, features, points): each row's output with one feature taken from each row of `grid`."""
    left_points = _left_points(ensemble.nodes, np.ascontiguousarray(grid))

    def vary(rows: slice) -> np.ndarray:
        return _varied(ensemble.nodes, left_points, np.ascontiguousarray(matrix[rows]), ensemble.features, len(grid))

    changes = in_blocks(vary, len(matrix), most=_BLOCK, fewest=_VARIED_AT_ONCE)
    changes += predict(ensemble, matrix)[:, None, None]
    return changes


@njit(cache=True, nogil=True)
def _sweep(nodes: Nodes, columns: np.ndarray) -> np.ndarray:
    outputs = np.zeros(columns.shape[1])
    for start in range(0, len(outputs), _BLOCK):
        _sweep_block(nodes, columns, start, outputs[start : start + _BLOCK])
    return outputs


@njit(cache=True)
def _sweep_block(nodes: Nodes, columns: np.ndarray, start: int, outputs: np.ndarray) -> None:
    """Every split tests every row. That wastes tests, but they are vectorised and no branch is mispredicted."""
    rows = len(outputs)
    lefts, rights, inputs, values = nodes.left, nodes.right, nodes.input, nodes.value
    at = np.empty(rows, dtype=np.uint16)
    goes_left = np.empty(rows, dtype=np.bool_)
    for tree in range(len(nodes.starts) - 1):
        root = nodes.starts[tree]
        at[:] = 0
        for node in range(root, nodes.starts[tree + 1]):
            if lefts[node] != LEAF:
                route(nodes, node, columns[inputs[node]][start : start + rows], goes_left)
                here, left, right = (
                    np.uint16(node - root),
                    np.uint16(lefts[node] - root),
                    np.uint16(rights[node] - root),
                )
                for row in range(rows):
                    child = left if goes_left[row] else right
                    at[row] = child if at[row] == here else at[row]
        leaves = values[root:]
        for row in range(rows):
            outputs[row] += leaves[at[row]]


@njit(cache=True)
def _left_points(nodes: Nodes, grid: np.ndarray) -> np.ndarray:
    """For each node, the points of the grid that go left there, as bits."""
    left_points = np.zeros(len(nodes.left), dtype=np.uint64)
    for node in range(len(nodes.left)):
        for point in range(len(grid)):
            goes_left = goes_left_at(nodes, node, grid[point, nodes.input[node]])
            left_points[node] |= np.uint64(goes_left) << np.uint64(point)
    return left_points


@njit(cache=True, nogil=True)
def _varied(nodes: Nodes, left_points: np.ndarray, matrix: np.ndarray, features: int, points: int) -> np.ndarray:
    changes = np.zeros((len(matrix), features, points))
    for start in range(0, len(matrix), _VARIED_AT_ONCE):
        stop = start + _VARIED_AT_ONCE
        _vary_block(nodes, left_points, matrix[start:stop], changes[start:stop])
    return changes


@njit(cache=True)
def _vary_block(nodes: Nodes, left_points: np.ndarray, matrix: np.ndarray, changes: np.ndarray) -> None:
    """Only features on a row's own path can change its leaf. Sets of grid points are held as bits."""
    left, right, feature_of, input_of, value = nodes.left, nodes.right, nodes.feature, nodes.input, nodes.value
    every, most = ~np.uint64(0) >> np.uint64(64 - changes.shape[2]), np.diff(nodes.starts).max()
    following = np.full(changes.shape[1], every)
    pending, varying, reaching = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most, np.uint64)
    for root in nodes.starts[:-1]:
        for row in range(len(matrix)):
            node, count = root, 0
            while left[node] != LEAF:
                feature, is_left = feature_of[node], goes_left_at(nodes, node, matrix[row, input_of[node]])
                elsewhere = ~left_points[node] if is_left else left_points[node]
                pending[count], varying[count] = right[node] if is_left else left[node], feature
                reaching[count] = following[feature] & elsewhere
                following[feature] &= ~elsewhere
                count += reaching[count] != 0
                node = left[node] if is_left else right[node]
            reached = value[node]
            while count:
                count -= 1
                node, feature, points = pending[count], varying[count], reaching[count]
                following[feature] = every
                while left[node] != LEAF:
                    if feature_of[node] != feature:
                        node = left[node] if goes_left_at(nodes, node, matrix[row, input_of[node]]) else right[node]
                    elif points & left_points[node] == 0:
                        node = right[node]
                    else:
                        pending[count], varying[count] = right[node], feature
                        reaching[count] = points & ~left_points[node]
                        count += reaching[count] != 0
                        node, points = left[node], points & left_points[node]
                _add(changes[row, feature], points, value[node] - reached)


@njit(cache=True)
def _add(changes: np.ndarray, points: np.uint64, amount: float) -> None:
    while points:
        changes[trailing_zeros(points)] += amount  # type: ignore[call-arg]
        points &= points - np.uint64(1)
