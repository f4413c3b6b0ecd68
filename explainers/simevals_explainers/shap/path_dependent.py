"""Exact path-dependent tree SHAP by Gauss-Legendre quadrature.

On the way to a leaf, each feature has a factor a*t + b*(1 - t): a is 1 if the row passes all of that feature's
splits and 0 otherwise, and b is the share of training cases that does. The leaf gives a feature
value * (a - b) * the integral over [0, 1] of the other factors. With D features on a path, ceil(D / 2) points
make the integral exact. Products are carried down the tree and summed back up, so each edge costs one pass
over the points, with a block of rows as the vectorised inner loop.
"""

import numpy as np
from numba import njit, prange

from simevals.models.trees import LEAF, Ensemble, Nodes, route
from simevals_explainers.shap.paths import Paths, trace_paths

_BLOCK = 128


def path_dependent_shap(ensemble: Ensemble, matrix: np.ndarray) -> np.ndarray:
    paths = trace_paths(ensemble.nodes)
    points, weights = np.polynomial.legendre.leggauss(max((int(paths.distinct.max()) + 1) // 2, 1))
    return _shap(
        ensemble.nodes,
        paths,
        np.ascontiguousarray(matrix.T),
        ensemble.features,
        (points + 1) / 2,
        weights / 2,
    )


@njit(cache=True, parallel=True)
def _shap(
    nodes: Nodes, paths: Paths, columns: np.ndarray, features: int, points: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    rows = columns.shape[1]
    values = np.empty((rows, features))
    for block in prange((rows + _BLOCK - 1) // _BLOCK):
        chosen = slice(block * _BLOCK, (block + 1) * _BLOCK)
        values[chosen] = _block(nodes, paths, np.ascontiguousarray(columns[:, chosen]), features, points, weights).T
    return values


@njit(cache=True, error_model="numpy", fastmath={"contract"})
def _block(
    nodes: Nodes, paths: Paths, columns: np.ndarray, features: int, points: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    rows, levels = columns.shape[1], paths.depth.max() + 1
    values = np.zeros((features, rows))
    goes_left = np.empty((levels, rows), dtype=np.bool_)
    passes = np.ones(
        (levels, rows)
    )  # a, for the feature of the edge into each level; level 0 stands for "no split yet"
    products = np.ones((levels, len(points), rows))
    sums = np.empty((levels, len(points), rows))
    left, right, share, value = nodes.left, nodes.right, nodes.share, nodes.value
    for step in paths.tour:
        node = step if step >= 0 else ~step
        level, parent = paths.depth[node], paths.parent[node]
        is_leaf = left[node] == LEAF
        if step >= 0 and not is_leaf:
            route(nodes, node, columns[nodes.input[node]], goes_left[level])
        if level == 0:
            continue
        earlier, is_left = paths.earlier[node], left[parent] == node
        before, after = paths.share_before[node], paths.share_before[node] * share[node]
        feature, is_second, leaf_value = nodes.feature[parent], right[parent] == node, value[node]
        if step >= 0:
            for row in range(rows):
                passes[level, row] = passes[earlier, row] * (goes_left[level - 1, row] == is_left)
        for q in range(len(points)):
            t = points[q]
            old, new = t + before * (1 - t), t + after * (1 - t)
            # A row either failed this feature earlier, fails it here, or passes: a + b * passed + c * passes.
            ratio_failed, ratio_fails = share[node], after * (1 - t) / old
            ratio_b, ratio_c = ratio_fails - ratio_failed, new / old - ratio_fails
            # (a - b) / factor for this edge, less what the feature's earlier edge wrongly counts for these leaves.
            gain_b = -weights[q] * (1 / (1 - t) + (1 - before) / old)
            gain_c = weights[q] * (1 / (1 - t) + (1 - after) / new)
            if is_leaf:
                for row in range(rows):
                    passed, still = passes[earlier, row], passes[level, row]
                    below = (
                        leaf_value * products[level - 1, q, row] * (ratio_failed + ratio_b * passed + ratio_c * still)
                    )
                    values[feature, row] += below * (gain_b * passed + gain_c * still)
                    sums[level - 1, q, row] = below + sums[level - 1, q, row] if is_second else below
            elif step >= 0:
                for row in range(rows):
                    ratio = ratio_failed + ratio_b * passes[earlier, row] + ratio_c * passes[level, row]
                    products[level, q, row] = products[level - 1, q, row] * ratio
            else:
                for row in range(rows):
                    below = sums[level, q, row]
                    values[feature, row] += below * (gain_b * passes[earlier, row] + gain_c * passes[level, row])
                    sums[level - 1, q, row] = below + sums[level - 1, q, row] if is_second else below
    return values
