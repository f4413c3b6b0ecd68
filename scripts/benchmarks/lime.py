"""Tabular LIME. Agreement is our RMS distance from the package, over that between two of its own seeds."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from lime.lime_tabular import LimeTabularExplainer

import simevals
from benchmarks.timing import Line, described, model, scaled, table, timed

_SETTINGS = [
    ("LightGBM", 30, 5000), ("forest", 30, 5000), ("network", 30, 5000), ("LightGBM", 5, 5000), ("LightGBM", 300, 5000),
    ("LightGBM", 30, 10), ("LightGBM", 30, 100_000),
]  # fmt: skip


def lime_package(fitted: Any, train: pd.DataFrame, seed: int, rows: pd.DataFrame) -> np.ndarray:
    explainer = LimeTabularExplainer(train.to_numpy(), feature_selection="none", random_state=seed)
    weights = [dict(explainer.explain_instance(row, fitted.predict_proba).local_exp[1]) for row in rows.to_numpy()]
    return pd.DataFrame(weights).sort_index(axis=1).to_numpy()


def lines() -> Iterator[Line]:
    for name, features, count in _SETTINGS:
        (train, _, rows) = table(features)
        fitted = model(name, features)
        simevals.explain("lime", fitted, rows[:2], train)
        seconds, ours = timed(partial(simevals.explain, "lime", fitted, rows[:count], train))
        theirs, first, note = scaled(partial(lime_package, fitted, train, 0), rows[:count])
        first = first[:20]
        others = ours.values.to_numpy()[: len(first)], lime_package(fitted, train, 1, rows[: len(first)])
        from_ours, between_seeds = (np.sqrt(np.mean((weights - first) ** 2)) for weights in others)
        yield (
            described(name, features, False, count),
            seconds,
            f"lime{note}",
            theirs,
            f"{from_ours / between_seeds:.2f}",
        )
