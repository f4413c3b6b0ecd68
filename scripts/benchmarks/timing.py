"""Clocks, and synthetic tables with models."""

import time
from collections.abc import Callable, Mapping
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

Line = tuple[str, float, str, float, str]  # work, our seconds, peer, its seconds, agreement
TRAINING_ROWS = 10_000


def timed(work: Callable[[], Any], repeats: int = 3, patience: float = 2.0) -> tuple[float, Any]:
    """The best of a few runs, unless they take long."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < patience:
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result


def scaled(work: Callable[[pd.DataFrame], Any], rows: pd.DataFrame, patience: float = 3.0) -> tuple[float, Any, str]:
    """Seconds for all the rows. If that is too long, from the last two of ever larger runs, so set-up counts once."""
    if len(rows) <= 100:
        return *timed(lambda: work(rows), 8), ""
    count, runs = 4, []
    while True:
        seconds, result = timed(lambda count=count: work(rows[:count]), 1)  # type: ignore[misc]
        runs.append((min(count, len(rows)), seconds))
        if count >= len(rows):
            return min(seconds, timed(lambda: work(rows), 2)[0]) if seconds < patience else seconds, result, ""
        if len(runs) > 2 and seconds - runs[1][1] > patience / 2 and seconds > 2 * runs[-2][1]:
            (fewer, quicker), (more, slower) = runs[-2:]
            return slower + (slower - quicker) / (more - fewer) * (len(rows) - more), result, f" (from {more:,} rows)"
        # A peer that is slow on the very first rows is setting up, and more steps would only repeat that.
        count = len(rows) if len(runs) == 2 and patience / 6 < runs[0][1] > seconds / 1.5 else 5 * count


def installed(peers: Mapping[str, Any]) -> dict[str, Any]:
    """Peers are named by their module, and then anything."""
    return {name: peer for name, peer in peers.items() if find_spec(name.split()[0])}


def largest_gap(ours: np.ndarray, theirs: np.ndarray) -> str:
    return f"{np.abs(ours[: len(theirs)] - theirs).max():.0e}"


@cache
def table(features: int, categorical: bool = False) -> tuple[pd.DataFrame, np.ndarray, pd.DataFrame]:
    """Training rows, their labels, and 100,000 other rows. Every third column may be cut into eight categories."""
    values, labels = make_classification(
        TRAINING_ROWS + 100_000, features, n_informative=min(12, features), n_redundant=0, weights=[0.7], random_state=1
    )
    frame = pd.DataFrame(values.astype(np.float32).astype(float)).add_prefix("x")
    for name in frame.columns[::3] if categorical else ():
        frame[name] = pd.Categorical(np.array(list("cfadhbeg"))[pd.qcut(frame[name], 8, labels=False)])
    return frame[:TRAINING_ROWS], labels[:TRAINING_ROWS], frame[TRAINING_ROWS:].reset_index(drop=True)


@cache
def model(name: str, features: int, categorical: bool = False) -> Any:
    from lightgbm import LGBMClassifier
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.neural_network import MLPClassifier
    from xgboost import XGBClassifier

    unfitted = {
        "LightGBM": LGBMClassifier(verbose=-1, random_state=0),
        "XGBoost": XGBClassifier(max_depth=4, random_state=0),
        "forest": RandomForestClassifier(max_depth=10, random_state=0),
        "deep forest": RandomForestClassifier(20, random_state=0),
        "logistic": LogisticRegression(),
        "network": MLPClassifier((64,), max_iter=30, random_state=0),
    }[name]
    train, labels, _ = table(features, categorical)
    return unfitted.fit(train if categorical else train.to_numpy(), labels)


def described(name: str, features: int, categorical: bool, rows: int) -> str:
    kind = "mixed features" if categorical else "features"
    noun = "rows" if rows > 1 else "row"
    return f"{name}, {features} {kind}, {rows:,} {noun}"
