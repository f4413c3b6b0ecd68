"""Running a compiled kernel on blocks of rows, side by side."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np


def in_blocks(compute: Callable[[slice], np.ndarray], rows: int, *, most: int, fewest: int = 1) -> np.ndarray:
    """The results for blocks of `fewest` to `most` rows, as one array. Ctrl-C is heard between blocks.

    The kernel must release Python's lock (`nogil`). Numba's own `prange` would take far longer to compile.
    """
    threads = numba.get_num_threads()
    size = max(min(most, -(-rows // threads)), fewest)
    if rows <= size:
        return compute(slice(rows))
    # This also compiles the kernel in the caller's thread, whose stopwatch leaves that out.
    of_no_rows = compute(slice(0))
    results = np.empty((rows, *of_no_rows.shape[1:]), of_no_rows.dtype)

    def fill(start: int) -> None:
        block = slice(start, start + size)
        results[block] = compute(block)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(fill, range(0, rows, size)))
    return results
