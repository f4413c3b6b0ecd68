"""Which rows are the same record."""

import numpy as np
import pandas as pd
from pandas.api import types
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from simevals.data.near_copies import near_copies
from simevals.data.numerals import FEW_VALUES

_CHANCE = 0.01


def row_keys(frame: pd.DataFrame) -> np.ndarray:
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()


def copied_records(frame: pd.DataFrame, labels: np.ndarray) -> np.ndarray:
    """For each row, the position of the first copy of its record. Rows that match by chance stay apart."""
    positions = np.arange(len(frame))
    _, first, pattern, copies = np.unique(row_keys(frame), return_index=True, return_inverse=True, return_counts=True)
    repeated = copies[pattern] > 1
    if not repeated.any():
        return positions
    # How many other rows would match this one, were the columns independent?
    expected = np.full(len(frame), np.log(len(frame)))
    continuous = False
    for _, values in frame.items():
        levels = pd.factorize(values, use_na_sentinel=False)[0]
        counts = np.bincount(levels)
        expected += np.log(np.maximum(counts[levels] - 1, 1) / len(frame))
        continuous |= types.is_float_dtype(values) and len(counts) > max(FEW_VALUES, len(first) / 2)
    copied = repeated & (expected < np.log(_CHANCE))
    later = copied & (first[pattern] != positions)
    if later.any() and not continuous:
        # Columns that restate each other make chance matches look unlikely, but true copies also share a label.
        shares = np.bincount(labels) / len(labels)
        if (labels != labels[first[pattern]])[later].mean() > (1 - shares @ shares) / 3:
            return positions
    return np.where(copied, first[pattern], positions)


def with_near_copies(records: np.ndarray, frame: pd.DataFrame, labels: np.ndarray) -> np.ndarray:
    """`records` from `copied_records`, with rows that are almost the same joined too."""
    _, first, pattern = np.unique(row_keys(frame), return_index=True, return_inverse=True)
    # In the table's order, so that no result depends on how a value is spelled.
    distinct = np.sort(first)
    clusters = near_copies(frame.iloc[distinct], labels[distinct])
    cluster_of_row = clusters[np.searchsorted(distinct, first[pattern])]
    has_company = np.bincount(clusters)[cluster_of_row] > 1
    if not has_company.any():
        return records
    return independent_groups(records, pd.Series(cluster_of_row).where(has_company))


def independent_groups(records: np.ndarray, named: pd.Series | None) -> np.ndarray:
    """Join copies of a record with the user's own groups. Each group is known by its first row's position."""
    if named is None:
        return records
    positions = np.arange(len(records))
    codes = pd.factorize(named)[0]
    leaders = pd.Series(positions).groupby(codes).transform("first").to_numpy()
    leaders = np.where(codes < 0, positions, leaders)
    links = coo_array(
        (np.ones(2 * len(records)), (np.tile(positions, 2), np.r_[records, leaders])), (len(records),) * 2
    )
    component = connected_components(links, directed=False)[1]
    return np.unique(component, return_index=True)[1][component]
