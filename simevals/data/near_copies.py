"""Rows that are almost the same, such as one customer's repeated orders.

An agent that meets one of them in training can recall its label for the others, and any explanation that helps to
recognise a row then seems to help. Near-copies are told from ordinary neighbours by a gap: they are closer than most
rows come by chance, and looking a step further finds hardly any more.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from simevals.data.columns import Column

_ORDERS = 8  # of the rows; rows that end up side by side in one are compared
_CUTS = 36  # by which an order divides the rows
_KNOTS = np.linspace(0, 1, 11)
_MISMATCH = 0.5  # the distance between two categories; numbers lie from 0 to 1
_MISMATCH_ALLOWED_FROM = 4  # columns; with this many, the one in which two rows differ most does not count
_CHANCE = 0.2
_STEP, _STEPS = 1.5, 16
_PLATEAU = 0.85  # of the rows that a step further joins, this share is joined already
_SURVIVING = 0.45  # of the clusters, this share is left a step further
_FEWEST_CLUSTERS = 15
_LARGEST_CLUSTER = 0.25  # of the rows
_RARE_TIES = 0.01  # in a measurement, two rows are equal less often than this
_TIGHT = 0.1  # a measurement's variance within clusters, as a share of its whole variance
_CELLS_AT_ONCE = 2**22


@dataclass(frozen=True)
class _Links:
    """Pairs of rows, each in both directions."""

    row: np.ndarray
    other: np.ndarray
    distance: np.ndarray

    def clusters(self, rows: int, reach: float) -> np.ndarray:
        near = self.distance < reach
        graph = coo_array((np.ones(near.sum(), dtype=bool), (self.row[near], self.other[near])), (rows, rows))
        return connected_components(graph, directed=False)[1]


def near_copies(frame: pd.DataFrame, labels: np.ndarray) -> np.ndarray:
    """A cluster's number for each row. The rows should be distinct; most tables give every row its own."""
    rows = len(frame)
    rng = np.random.default_rng(0)
    apart = np.arange(rows)
    varying = [values for _, values in frame.items() if values.nunique(dropna=False) > 1]
    if rows < 2 * _FEWEST_CLUSTERS or len(varying) < 2:
        return apart
    places = np.array([_places(values) for values in varying], dtype=np.float32)
    links = _links(places, rng)
    reach = _reach_of_chance(places, rng)
    wider = links.clusters(rows, _STEP * reach)
    for _ in range(_STEPS):
        clusters = links.clusters(rows, reach)
        sizes = np.bincount(clusters)
        count = len(sizes)
        count_wider = wider.max() + 1
        if rows - count < _FEWEST_CLUSTERS:
            break
        are_many = np.sum(sizes > 1) >= _FEWEST_CLUSTERS and sizes.max() <= _LARGEST_CLUSTER * rows
        stand_apart = rows - count >= _PLATEAU * (rows - count_wider) and count_wider >= _SURVIVING * count
        if (
            are_many
            and stand_apart
            and (_share_measurements(clusters, places) or _share_labels(clusters, links, labels))
        ):
            return clusters
        wider, reach = clusters, reach / _STEP
    return apart


def _places(values: pd.Series) -> np.ndarray:
    """Numbers spread evenly from 0 to 1. Categories, and a missing number, are whole steps away."""
    column = Column.of(values)
    codes = column.codes(values)
    known = ~np.isnan(codes)
    if column.type != "category":
        knots, first, counts = np.unique(np.quantile(codes[known], _KNOTS), return_index=True, return_counts=True)
        codes = np.interp(codes, knots, (_KNOTS[first] + _KNOTS[first + counts - 1]) / 2)
    return np.where(known, codes, -1.0)


def _links(places: np.ndarray, rng: np.random.Generator) -> _Links:
    """Comparing all pairs would take quadratic time, so only neighbours in a few orders are. `places` is by column."""
    allows_a_mismatch = len(places) >= _MISMATCH_ALLOWED_FROM
    columns = np.arange(len(places))
    # Each order passes over another column, in case that is the one in which copies differ.
    passed_over = np.resize(rng.permutation(columns), _ORDERS) if allows_a_mismatch else np.full(_ORDERS, -1)
    orders = [_random_order(places, columns[columns != column], rng) for column in passed_over]
    first = np.concatenate([order[:-1] for order in orders], dtype=np.int32)
    second = np.concatenate([order[1:] for order in orders], dtype=np.int32)
    by_row = np.ascontiguousarray(places.T)
    step = _CELLS_AT_ONCE // len(places) + 1
    distance = np.empty(len(first), dtype=np.float32)
    for start in range(0, len(first), step):
        batch = slice(start, start + step)
        gaps = np.minimum(np.abs(by_row[first[batch]] - by_row[second[batch]]), _MISMATCH)
        distance[batch] = gaps.sum(axis=1)
        if allows_a_mismatch:
            distance[batch] -= gaps.max(axis=1)
    return _Links(np.r_[first, second], np.r_[second, first], np.tile(distance, 2))


def _random_order(places: np.ndarray, columns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A Z-order: the columns take turns to halve the rows, each time more finely."""
    columns = rng.permutation(columns)
    shifts = rng.random(len(places), dtype=np.float32)
    key = np.zeros(places.shape[1], dtype=np.int64)
    for cut in range(_CUTS):
        depth, turn = divmod(cut, len(columns))
        # Not a whole number of cells, so that neighbouring categories can fall on either side.
        cells = np.float32(2**depth * rng.uniform(1.2, 1.8))
        key <<= 1
        key |= ((places[columns[turn]] + 1 + shifts[turn]) * cells).astype(np.int32) & 1
    return np.argsort(key, kind="stable")


def _reach_of_chance(places: np.ndarray, rng: np.random.Generator) -> float:
    """The distance within which few rows have a neighbour, once each column is shuffled."""
    links = _links(rng.permuted(places, axis=1), rng)
    nearest = np.full(places.shape[1], np.inf, dtype=np.float32)
    np.minimum.at(nearest, links.row, links.distance)
    return float(np.quantile(nearest, _CHANCE, method="lower"))


def _with_leaders(clusters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that are not the first of their cluster, and for each, the one that is."""
    leaders = np.unique(clusters, return_index=True)[1][clusters]
    later = np.flatnonzero(leaders != np.arange(len(clusters)))
    return later, leaders[later]


def _share_measurements(clusters: np.ndarray, places: np.ndarray) -> bool:
    """Rows that merely share their categories also stand apart, but their measurements differ."""
    later, leaders = _with_leaders(clusters)
    tight = []
    for column in places:
        shares = np.unique(column, return_counts=True)[1] / len(column)
        if shares @ shares < _RARE_TIES:
            within = np.mean((column[later] - column[leaders]) ** 2) / 2
            tight.append(within < _TIGHT * column.var())
    return sum(tight) >= 2 and sum(tight) > len(tight) / 2


def _share_labels(clusters: np.ndarray, links: _Links, labels: np.ndarray) -> bool:
    """Like rows have like labels in any table. Copies agree far more than they do with the next nearest row."""
    later, leaders = _with_leaders(clusters)
    outward = np.flatnonzero(np.isin(links.row, later) & (clusters[links.row] != clusters[links.other]))
    outward = outward[np.argsort(links.distance[outward], kind="stable")]
    nearest = outward[np.unique(links.row[outward], return_index=True)[1]]
    if not len(nearest):
        return False
    outside = np.mean(labels[links.row[nearest]] != labels[links.other[nearest]])
    inside = np.mean(labels[later] != labels[leaders])
    return bool(inside < outside / 3 and outside * len(later) >= _FEWEST_CLUSTERS)
