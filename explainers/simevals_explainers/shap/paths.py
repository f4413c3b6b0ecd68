"""What both exact tree methods need to know about the way to each node."""

from typing import NamedTuple

import numpy as np
from numba import njit

from simevals.models import LEAF, Nodes


# Numba's cache names this class and outlives an upgrade, so renaming or moving it would break installed copies.
class Paths(NamedTuple):
    """A node also stands for the edge into it, whose feature is the one that its parent tests."""

    tour: np.ndarray  # depth first, left first; ~node marks leaving an inner node
    parent: np.ndarray
    depth: np.ndarray
    earlier: np.ndarray  # the depth of the last edge above with the same feature, or 0
    share_before: np.ndarray  # the product of that feature's shares above this edge
    slot: np.ndarray  # the feature's place among the path's features
    distinct: np.ndarray  # how many features the path has so far


@njit(cache=True)
def trace_paths(nodes: Nodes) -> Paths:
    count = len(nodes.left)
    parent, depth, earlier, slot, distinct = np.zeros((5, count), dtype=np.int64)
    share_before = np.ones(count)
    tour, pending = [], [root for root in nodes.starts[-2::-1]]
    while pending:
        node = pending.pop()
        tour.append(node)
        if node < 0 or nodes.left[node] == LEAF:
            continue
        pending.append(~node)
        above = node
        while depth[above] > 0 and nodes.feature[parent[above]] != nodes.feature[node]:
            above = parent[above]
        repeats = depth[above] > 0
        for child in (nodes.right[node], nodes.left[node]):
            pending.append(child)
            parent[child], depth[child], earlier[child] = node, depth[node] + 1, depth[above]
            share_before[child] = share_before[above] * nodes.share[above] if repeats else 1.0
            slot[child] = slot[above] if repeats else distinct[node]
            distinct[child] = distinct[node] + (not repeats)
    return Paths(np.array(tour), parent, depth, earlier, share_before, slot, distinct)
