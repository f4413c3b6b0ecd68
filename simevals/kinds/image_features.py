"""What agents read of pictures and maps, from the features that a pretrained network gave each picture.

Those are an array with a row for the whole picture, and then one for each cell of a square grid over it.
"""

from math import isqrt

import numpy as np


def of_pictures(features: np.ndarray) -> np.ndarray:
    """The whole, and what sets its middle apart. Most maps favour the middle, and must gain nothing by that alone."""
    middle = np.pad(np.ones((2, 2)), 1)
    return np.hstack([features[:, 0], _under(features, np.broadcast_to(middle, (len(features), 4, 4)))])


def of_marked_parts(features: np.ndarray, maps: np.ndarray) -> np.ndarray:
    """How much each map marks for and against, and what lies under each of the two."""
    return np.hstack([amounts(maps), *(_under(features, np.maximum(sign * maps, 0)) for sign in (1, -1))])


def amounts(maps: np.ndarray) -> np.ndarray:
    """The mean of each map's positive part, and of its negative part."""
    return np.column_stack([np.maximum(maps, 0).mean(axis=(1, 2)), np.minimum(maps, 0).mean(axis=(1, 2))])


def likeness(features: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The cosine between whole pictures, whose rows are on the last axis."""
    lengths = np.linalg.norm(features, axis=-1) * np.linalg.norm(others, axis=-1)
    return (features * others).sum(axis=-1) / np.maximum(lengths, 1e-30)


def _cell_means(maps: np.ndarray, side: int) -> np.ndarray:
    """(maps, side * side). A pixel that straddles cells counts towards each by its share."""
    rows, columns = (_overlaps(length, side) for length in maps.shape[-2:])
    return (rows @ maps @ columns.T).reshape(len(maps), -1)


def _under(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean of the cells, less their plain mean. It is zero if nothing is marked, or all alike."""
    cells = features[:, 1:]
    by_cell = _cell_means(weights, isqrt(cells.shape[1]))
    shares = by_cell / np.maximum(by_cell.sum(axis=1, keepdims=True), 1e-30)
    return np.einsum("nc,ncf->nf", shares, cells - cells.mean(axis=1, keepdims=True))


def _overlaps(pixels: int, cells: int) -> np.ndarray:
    """(cells, pixels): the share of each cell's width that each pixel covers."""
    edges = np.arange(pixels + 1) * cells / pixels
    return np.diff(np.clip(edges - np.arange(cells)[:, None], 0, 1), axis=1).astype(np.float32)
