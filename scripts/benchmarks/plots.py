"""PDP and ICE over all features, on the same grid as scikit-learn's."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.inspection import partial_dependence

import simevals
from benchmarks.timing import Line, described, largest_gap, model, scaled, table, timed

_SETTINGS = [
    ("LightGBM", 30, 10), ("LightGBM", 30, 10_000), ("LightGBM", 5, 100_000), ("LightGBM", 300, 1000),
    ("forest", 30, 1000), ("deep forest", 30, 1000), ("logistic", 30, 10_000), ("network", 30, 10_000),
]  # fmt: skip


def _scikit(fitted: Any, grids: np.ndarray, rows: pd.DataFrame) -> np.ndarray:
    matrix = rows.to_numpy()
    each = [
        partial_dependence(fitted, matrix, [place], kind="both", custom_values={place: grid})["individual"][0]
        for place, grid in enumerate(grids)
    ]
    return np.stack(each, axis=1)


def _ours(fitted: Any, rows: pd.DataFrame, train: pd.DataFrame) -> simevals.Curves:
    """The mean of these lines is the PDP, as it is in scikit-learn's one pass."""
    return simevals.explain("ice", fitted, rows, train, points=20)


def lines() -> Iterator[Line]:
    for name, features, count in _SETTINGS:
        (train, _, rows) = table(features)
        fitted = model(name, features)
        _ours(fitted, rows[:2], train)
        seconds, curves = timed(partial(_ours, fitted, rows[:count], train))
        theirs, reference, note = scaled(partial(_scikit, fitted, curves.x[0, :, :-1]), rows[:count], 10)
        gap = largest_gap(curves.heights[:, :, 0, :-1], reference)
        yield described(name, features, False, count), seconds, f"scikit-learn{note}", theirs, gap
