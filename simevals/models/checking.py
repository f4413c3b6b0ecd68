"""Whether our reading of a model gives the model's own outputs, and the rows that would show it if not."""

import numpy as np
import pandas as pd

from simevals.data.dummies import column_groups
from simevals.models.links import Link, has_rivals, linked, log_odds_against_rivals

_LEAST_EPSILON = 1e-11  # libraries export their numbers as text, and add them up in another order
_RAREST_LEVELS = 32
_MADE_UP_ROWS = 256


def rounding_error(magnitude: float, terms: int, precision: type) -> float:
    """How far rounding alone may move a sum of `terms` numbers whose sizes add up to `magnitude`."""
    epsilon = max(float(np.finfo(precision).eps), _LEAST_EPSILON)
    return magnitude * epsilon * (16 + 2 * np.sqrt(terms))


def reproduces(outputs: np.ndarray, margins: np.ndarray, link: Link, error: float) -> bool:
    """Whether each of the model's `outputs` follows from our margins, give or take `error` in them.

    `margins` has a row for each output, and holds the explained margin and then any rivals'.
    """
    margins = margins.reshape(len(outputs), -1)
    margin = margins[:, 0]
    if has_rivals(link):
        margin = log_odds_against_rivals(margins, link)
        link = "logistic"
        error = 2 * error
    lowest = linked(margin - error, link)
    highest = linked(margin + error, link)
    if link in ("logistic", "log"):
        # The link rounds too, perhaps in single precision, and one class's probability may be 1 less the other's.
        link_error = 2 * np.finfo(np.float32).eps * (1.0 if link == "logistic" else outputs)
        lowest, highest = lowest - link_error, highest + link_error
    return bool(np.all((lowest <= outputs) & (outputs <= highest)))


def same_outputs(outputs: np.ndarray, ours: np.ndarray) -> bool:
    """For two ways to an output, of which either may work in single precision."""
    return reproduces(outputs, ours, "identity", rounding_error(np.abs(outputs).max(), 1000, np.float32))


def unusual_rows(values: pd.Series) -> np.ndarray:
    """Positions of the values that libraries treat specially: missing ones, zero, the extremes and rare levels."""
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "fiu":
        numbers = values.to_numpy()
        missing = np.isnan(numbers)
        filled = np.where(missing, 0, numbers)
        return np.array([missing.argmax(), (numbers == 0).argmax(), filled.argmin(), filled.argmax()])
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    _, first_rows, counts = np.unique(codes, return_index=True, return_counts=True)
    rarest = first_rows[np.argsort(counts, kind="stable")[:_RAREST_LEVELS]]
    return np.append(rarest, values.isna().to_numpy().argmax())


def revealing_picks(rows: pd.DataFrame) -> np.ndarray:
    """Hybrids of `rows` in which unusual values are common, so that they meet splits that no real row takes them to."""
    rng = np.random.default_rng(0)
    groups = column_groups(rows)  # a set of dummies is taken from one row
    picks = rng.integers(len(rows), size=(_MADE_UP_ROWS, rows.shape[1]))
    for group, (_, values) in zip(groups, rows.items(), strict=True):
        chosen = rng.permutation(_MADE_UP_ROWS)[: _MADE_UP_ROWS // 2]
        picks[chosen, group] = np.resize(unusual_rows(values), len(chosen))
    return picks[:, groups]


def revealing_rows(rows: pd.DataFrame) -> np.ndarray:
    """Positions spread over a table, and those of each column's unusual values."""
    spread = np.arange(0, len(rows), len(rows) // _MADE_UP_ROWS + 1)
    return np.unique(np.concatenate([spread, *(unusual_rows(values) for _, values in rows.items())]))
