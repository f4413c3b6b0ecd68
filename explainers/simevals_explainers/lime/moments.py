"""The weighted sums that LIME's regressions need, for many rows at once."""

import numpy as np
from numba import njit

from simevals.models import in_blocks

_RUN = 512  # samples at a time: they stay in cache, and single precision is enough for so short a sum
_ROWS_PER_CALL = 256


def weighted_moments(
    pool: np.ndarray,
    outputs: np.ndarray,
    bins: np.ndarray,
    own_outputs: np.ndarray,
    starts: np.ndarray,
    window: int,
    root_weights: np.ndarray,
) -> np.ndarray:
    """For each row, the weighted Gram matrix of (feature differs from the row's bin..., output less the row's, 1).

    `pool` is features by samples, and `root_weights[k]` is the root of the weight of a sample with k differences.
    """

    def compute(rows: slice) -> np.ndarray:
        return _moments(pool, outputs, bins[rows], own_outputs[rows], starts[rows], window, root_weights)

    return in_blocks(compute, len(bins), most=_ROWS_PER_CALL)


@njit(cache=True, nogil=True)
def _moments(
    pool: np.ndarray,
    outputs: np.ndarray,
    bins: np.ndarray,
    own_outputs: np.ndarray,
    starts: np.ndarray,
    window: int,
    root_weights: np.ndarray,
) -> np.ndarray:
    rows, features = bins.shape
    moments = np.empty((rows, features + 2, features + 2))
    for row in range(rows):
        lower = _one_row(pool, outputs, bins[row], own_outputs[row], starts[row], window, root_weights)
        for i in range(features + 2):
            for j in range(i + 1):
                moments[row, i, j] = moments[row, j, i] = lower[i, j]
    return moments


@njit(cache=True, fastmath=True)
def _one_row(
    pool: np.ndarray,
    outputs: np.ndarray,
    bins: np.ndarray,
    own_output: float,
    start: int,
    window: int,
    root_weights: np.ndarray,
) -> np.ndarray:
    features = len(bins)
    padded = (features + 5) // 4 * 4
    gram, design = np.zeros((padded, padded)), np.zeros((padded, _RUN), dtype=np.float32)
    differences, roots = np.empty(_RUN, dtype=np.uint32), np.empty(_RUN, dtype=np.float32)
    for first in range(start, start + window, _RUN):
        length = min(_RUN, start + window - first)
        differences[:] = 0
        for feature in range(features):
            drawn, row_bin = pool[feature, first : first + length], bins[feature]
            for sample in range(length):
                differences[sample] += drawn[sample] != row_bin
        scored = outputs[first : first + length]
        for sample in range(length):
            roots[sample] = design[features + 1, sample] = root_weights[differences[sample]]
            design[features, sample] = roots[sample] * (scored[sample] - own_output)
        for feature in range(features):
            drawn, row_bin = pool[feature, first : first + length], bins[feature]
            for sample in range(length):
                design[feature, sample] = roots[sample] * np.float32(drawn[sample] != row_bin)
        design[:, length:] = 0
        _add_gram(design, gram)
    return gram


@njit(cache=True, fastmath=True)
def _add_gram(design: np.ndarray, gram: np.ndarray) -> None:
    """The lower triangle, in tiles of two by four whose sums stay in registers."""
    for i in range(0, len(design), 2):
        for j in range(0, i + 1, 4):
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = np.float32(0)
            for sample in range(_RUN):
                a, b = design[i, sample], design[i + 1, sample]
                c0, c1, c2, c3 = (
                    design[j, sample],
                    design[j + 1, sample],
                    design[j + 2, sample],
                    design[j + 3, sample],
                )
                a0, a1, a2, a3 = a0 + a * c0, a1 + a * c1, a2 + a * c2, a3 + a * c3
                b0, b1, b2, b3 = b0 + b * c0, b1 + b * c1, b2 + b * c2, b3 + b * c3
            for offset, (upper, lower) in enumerate(((a0, b0), (a1, b1), (a2, b2), (a3, b3))):
                gram[i, j + offset] += upper
                gram[i + 1, j + offset] += lower
