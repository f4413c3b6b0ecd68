"""One representation of tree ensembles, for every method that walks them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numba import njit

from simevals.core.predictor import Scale
from simevals.models.blocks import in_blocks
from simevals.models.links import SCALES, Link

LEAF = -1
_BLOCK = 256  # rows that follow one tree before the next


class Nodes(NamedTuple):
    """All trees' nodes. Each tree is contiguous, with every parent before its children."""

    starts: np.ndarray  # each tree's root, and then the total
    left: np.ndarray
    right: np.ndarray
    input: np.ndarray  # the column of the estimator's matrix that is tested
    feature: np.ndarray  # the user's column that it comes from
    threshold: np.ndarray  # left if at or below
    missing_left: np.ndarray
    category_start: np.ndarray  # a categorical split's words in `category_bits`; left if the bit is set
    category_stop: np.ndarray
    category_bits: np.ndarray
    share: np.ndarray  # of the parent's training cases
    value: np.ndarray  # the mean output below the node


@dataclass
class RawTree:
    """One tree as its library gives it, numbered from its own root. Only the leaves' values are used."""

    left: np.ndarray
    right: np.ndarray
    input: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    cover: np.ndarray
    value: np.ndarray
    categories: dict[int, np.ndarray] | None = None
    sizes: np.ndarray | None = None  # if the arrays hold several trees, one after another


@dataclass(frozen=True)
class Ensemble:
    """The margin is `intercept` plus each tree's leaf, and `link` turns it into the output."""

    nodes: Nodes
    intercept: float
    link: Link
    features: int

    @classmethod
    def of(
        cls, trees: Sequence[RawTree], sources: np.ndarray, features: int, intercept: float, link: Link
    ) -> "Ensemble":
        lengths = [len(tree.left) for tree in trees]
        sizes = np.concatenate([[len(tree.left)] if tree.sizes is None else tree.sizes for tree in trees])
        starts = np.cumsum([0, *sizes])

        def joined(field: str, dtype: type) -> np.ndarray:
            return np.concatenate([getattr(tree, field) for tree in trees]).astype(dtype)

        left, right = joined("left", np.int64), joined("right", np.int64)
        splits, first = left != LEAF, np.repeat(starts[:-1], sizes)
        left, right = np.where(splits, left + first, LEAF), np.where(splits, right + first, LEAF)
        inputs = np.where(splits, joined("input", np.int64), 0)
        words, bits = np.zeros(len(left), dtype=np.int64), [np.zeros(0, np.uint32)]
        for start, tree in zip(np.cumsum([0, *lengths]), trees, strict=False):
            for node, bitset in sorted((tree.categories or {}).items()):
                words[start + node] = len(bitset)
                bits.append(bitset)
        value = joined("value", np.float64)
        share = _average_upwards(left, right, joined("cover", np.float64), value)
        nodes = Nodes(
            starts, left, right, inputs, sources[inputs].astype(np.int64), joined("threshold", np.float64),
            joined("missing_left", np.bool_), np.cumsum(words) - words, np.cumsum(words),
            np.concatenate(bits).astype(np.uint32), share, value,
        )  # fmt: skip
        return cls(nodes, intercept, link, features)

    def negated(self) -> "Ensemble":
        return replace(self, nodes=self.nodes._replace(value=-self.nodes.value), intercept=-self.intercept)

    @property
    def scale(self) -> Scale:
        return SCALES[self.link]

    @property
    def trees(self) -> int:
        return len(self.nodes.starts) - 1

    @property
    def magnitude(self) -> float:
        """No margin is further from zero."""
        largest_leaves = np.maximum.reduceat(np.abs(self.nodes.value), self.nodes.starts[:-1])
        return abs(self.intercept) + float(largest_leaves.sum())

    @property
    def expected(self) -> float:
        return self.intercept + float(self.nodes.value[self.nodes.starts[:-1]].sum())

    def path_contributions(self, matrix: np.ndarray) -> np.ndarray:
        """For each row and feature, how far its splits moved the mean output on the way to the leaves."""

        def follow(rows: slice) -> np.ndarray:
            return _path_contributions(self.nodes, np.ascontiguousarray(matrix[rows]), self.features)

        return in_blocks(follow, len(matrix), most=16 * _BLOCK, fewest=_BLOCK)


@njit(cache=True)
def _average_upwards(left: np.ndarray, right: np.ndarray, cover: np.ndarray, value: np.ndarray) -> np.ndarray:
    """Fill in inner nodes' covers and values, and return each node's share of its parent."""
    share = np.ones(len(left))
    for node in range(len(left) - 1, -1, -1):
        low, high = left[node], right[node]
        if low != LEAF:
            cover[node] = cover[low] + cover[high]
            share[low] = cover[low] / cover[node] if cover[node] > 0 else 0.5
            share[high] = 1 - share[low]
            value[node] = share[low] * value[low] + share[high] * value[high]
    return share


@njit(cache=True, inline="always")
def _in_categories(bits: np.ndarray, start: int, stop: int, value: float) -> bool:
    return 0 <= value < 32 * (stop - start) and (bits[start + (int(value) >> 5)] >> (int(value) & 31)) & 1 == 1


@njit(cache=True, inline="always")
def goes_left_at(nodes: Nodes, node: int, value: float) -> bool:
    if np.isnan(value):
        return nodes.missing_left[node]
    if len(nodes.category_bits) and nodes.category_stop[node] > nodes.category_start[node]:
        return _in_categories(nodes.category_bits, nodes.category_start[node], nodes.category_stop[node], value)
    return value <= nodes.threshold[node]


@njit(cache=True, inline="always")
def route(nodes: Nodes, node: int, values: np.ndarray, goes_left: np.ndarray) -> None:
    """Set `goes_left` for a run of values of the input that the node tests."""
    start, stop = nodes.category_start[node], nodes.category_stop[node]
    threshold, missing_left, bits = nodes.threshold[node], nodes.missing_left[node], nodes.category_bits
    if stop == start + 1:  # at most 32 categories, which can be tested without a branch
        word = bits[start]
        for row in range(len(values)):
            known = (values[row] >= 0) & (values[row] < 32)
            listed = word >> np.uint32(np.int32(values[row] if known else 0.0)) & np.uint32(1) != 0
            goes_left[row] = (known & listed) | (missing_left & np.isnan(values[row]))
    elif stop > start:
        for row in range(len(values)):
            goes_left[row] = missing_left if np.isnan(values[row]) else _in_categories(bits, start, stop, values[row])
    else:
        for row in range(len(values)):
            goes_left[row] = (values[row] <= threshold) | (missing_left & np.isnan(values[row]))


@njit(cache=True, nogil=True)
def _path_contributions(nodes: Nodes, matrix: np.ndarray, features: int) -> np.ndarray:
    contributions = np.zeros((len(matrix), features))
    for start in range(0, len(matrix), _BLOCK):
        for root in nodes.starts[:-1]:
            for row in range(start, min(start + _BLOCK, len(matrix))):
                node = root
                while nodes.left[node] != LEAF:
                    goes_left = goes_left_at(nodes, node, matrix[row, nodes.input[node]])
                    child = nodes.left[node] if goes_left else nodes.right[node]
                    contributions[row, nodes.feature[node]] += nodes.value[child] - nodes.value[node]
                    node = child
    return contributions
