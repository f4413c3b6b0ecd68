"""LightGBM, set up alike for the tree agents."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import lightgbm
import numpy as np

from simevals.learning import Split

# From the raw output on the training cases to the weighted slopes and curvatures of a loss that LightGBM lacks.
Derivatives = Callable[[np.ndarray, lightgbm.Dataset], tuple[np.ndarray, np.ndarray]]


def grow(
    split: Split,
    targets: np.ndarray,
    seed: int,
    settings: Mapping[str, object],
    rounds: Sequence[int],
    start: np.ndarray | None = None,
    derivatives: Derivatives | None = None,
) -> Iterator[np.ndarray]:
    """Yield the trees' raw output on the held-out cases after each number of rounds."""
    parameters = {
        "seed": seed % 2**31,
        "min_data_in_leaf": int(np.clip(len(split.train) // 20, 2, 10)),
        "min_data_in_bin": 1,
        "max_bin": 63,
        "feature_pre_filter": False,
        "force_col_wise": True,
        "deterministic": True,
        "num_threads": 1,
        "verbose": -1,
        **settings,
    }
    data = lightgbm.Dataset(
        split.inputs(split.train), targets, weight=split.weights, init_score=start, params=parameters
    )
    booster = lightgbm.Booster(parameters, data)
    held_out = split.inputs(split.held_out)
    for more in np.diff(rounds, prepend=0):
        for _ in range(more):
            booster.update(fobj=derivatives)
        yield np.reshape(booster.predict(held_out, raw_score=start is not None, num_threads=1), (len(held_out), -1))
