"""Exact path-dependent tree SHAP by Gauss-Legendre quadrature.

On the way to a leaf, each feature has a factor a*t + b*(1 - t): a is 1 if the row passes all of that feature's
splits and 0 otherwise, and b is the share of training cases that does. The leaf gives a feature
value * (a - b) * the integral over [0, 1] of the other factors. With D features on a path, ceil(D / 2) points
make the integral exact. Products are carried down the tree and summed back up, so each edge costs one pass
over the points, with a block of rows as the vectorised inner loop.
"""

from functools import cache

import numpy as np
from numba import njit

from simevals.models import LEAF, Ensemble, Nodes, in_blocks, route
from simevals_explainers.shap.paths import Paths, trace_paths

_BLOCK = 512


def path_dependent_shap(ensemble: Ensemble, matrix: np.ndarray) -> np.ndarray:
    paths = trace_paths(ensemble.nodes)
    # Each tree gets as few points as its own longest path needs.
    counts = np.maximum((np.maximum.reduceat(paths.distinct, ensemble.nodes.starts[:-1]) + 1) // 2, 1)
    needed = np.repeat(counts, np.diff(ensemble.nodes.starts))
    rules = _quadratures(int(counts.max()))

    def explain(rows: slice) -> np.ndarray:
        columns = np.ascontiguousarray(matrix[rows].T)
        return _block(ensemble.nodes, paths, columns, ensemble.features, needed, rules).T

    return np.ascontiguousarray(in_blocks(explain, len(matrix), most=_BLOCK))


@cache
def _quadratures(most: int) -> np.ndarray:
    """For each count of points up to `most`: the points on [0, 1], and their weights."""
    rules = np.zeros((most + 1, 2, most))
    for count in range(1, most + 1):
        points, weights = np.polynomial.legendre.leggauss(count)
        rules[count, :, :count] = (points + 1) / 2, weights / 2
    return rules


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
def _block(
    nodes: Nodes, paths: Paths, columns: np.ndarray, features: int, needed: np.ndarray, rules: np.ndarray
) -> np.ndarray:
    rows, levels = columns.shape[1], paths.depth.max() + 1
    values, goes_left = np.zeros((features, columns.shape[1])), np.empty((levels, columns.shape[1]), dtype=np.bool_)
    # a, for the feature of the edge into each level. Level 0 stands for "no split yet".
    passes = np.ones((levels, columns.shape[1]))
    products, sums = np.ones((levels, rules.shape[2], rows)), np.zeros((levels, rules.shape[2], rows))
    left, right, share, value = nodes.left, nodes.right, nodes.share, nodes.value
    for step in paths.tour:
        node = step if step >= 0 else ~step
        level, parent, is_leaf = paths.depth[node], paths.parent[node], left[node] == LEAF
        if step >= 0 and not is_leaf:
            route(nodes, node, columns[nodes.input[node]], goes_left[level])
        if level == 0:
            continue
        is_left, is_second = left[parent] == node, right[parent] == node
        before, after = paths.share_before[node], paths.share_before[node] * share[node]
        # Unsigned, so that no index is checked for counting from the end, which would stop vectorisation.
        here, above, earlier = np.uint64(level), np.uint64(level - 1), np.uint64(paths.earlier[node])
        feature, leaf_value = np.uint64(nodes.feature[parent]), value[node]
        if step >= 0:
            for row in range(rows):
                passes[here, row] = passes[earlier, row] * (goes_left[above, row] == is_left)
        for q in range(np.uint64(needed[node])):
            t, weight = rules[needed[node], 0, q], rules[needed[node], 1, q]
            old, new = t + before * (1 - t), t + after * (1 - t)
            # A row either failed this feature earlier, fails it here, or passes: a + b * passed + c * passes.
            ratio_failed, ratio_fails = share[node], after * (1 - t) / old
            ratio_b, ratio_c = ratio_fails - ratio_failed, new / old - ratio_fails
            # (a - b) / factor for this edge, less what the feature's earlier edge wrongly counts for these leaves.
            gain_b = -weight * (1 / (1 - t) + (1 - before) / old)
            gain_c = weight * (1 / (1 - t) + (1 - after) / new)
            kept = 1.0 if is_second else 0.0
            if is_leaf:
                for row in range(rows):
                    passed, still = passes[earlier, row], passes[here, row]
                    below = leaf_value * products[above, q, row] * (ratio_failed + ratio_b * passed + ratio_c * still)
                    values[feature, row] += below * (gain_b * passed + gain_c * still)
                    sums[above, q, row] = below + kept * sums[above, q, row]
            elif step >= 0:
                for row in range(rows):
                    ratio = ratio_failed + ratio_b * passes[earlier, row] + ratio_c * passes[here, row]
                    products[here, q, row] = products[above, q, row] * ratio
            else:
                for row in range(rows):
                    below = sums[here, q, row]
                    values[feature, row] += below * (gain_b * passes[earlier, row] + gain_c * passes[here, row])
                    sums[above, q, row] = below + kept * sums[above, q, row]
    return values
