"""Exact tree SHAP against the fastest peer that gives the same values, and Saabas's method."""

import io
from collections.abc import Iterator
from contextlib import redirect_stderr, suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import simevals
from benchmarks.timing import Line, described, installed, largest_gap, model, scaled, table, timed

# Model, features, whether some are categories, rows, background rows.
_SETTINGS = [
    ("LightGBM", 30, False, 10_000, 0), ("LightGBM", 30, False, 100_000, 0), ("LightGBM", 5, False, 10_000, 0),
    ("LightGBM", 300, False, 10_000, 0), ("LightGBM", 30, True, 10_000, 0), ("XGBoost", 30, False, 10_000, 0),
    ("forest", 30, False, 10_000, 0), ("deep forest", 30, False, 10_000, 0),
    *((name, 30, False, 10_000, size) for name in ("LightGBM", "forest") for size in (100, 1000)),
]  # fmt: skip


def woodelf(fitted: Any, background: pd.DataFrame | None, rows: pd.DataFrame) -> np.ndarray:
    from woodelf import WoodelfExplainer

    values = WoodelfExplainer(fitted, background).shap_values(rows, verbose=False)
    return -values if hasattr(fitted, "estimators_") else values  # of a forest, it explains the first class


def shap_package(fitted: Any, background: pd.DataFrame | None, rows: pd.DataFrame) -> np.ndarray:
    import shap

    masker = None if background is None else shap.maskers.Independent(background, max_samples=len(background))
    values = shap.TreeExplainer(fitted, masker).shap_values(rows, check_additivity=False)
    return values[..., -1] if values.ndim == 3 else values


def shapiq_package(fitted: Any, background: pd.DataFrame | None, rows: pd.DataFrame) -> np.ndarray:
    import shapiq

    foil = {} if background is None else {"mode": "interventional", "reference_dataset": background.to_numpy()}
    values = shapiq.TreeExplainer(fitted, class_index=1, **foil).explain_X(rows.to_numpy()).values
    return np.transpose([values.get((place,), np.zeros(len(rows))) for place in range(rows.shape[1])])


def boosters_own(fitted: Any, background: pd.DataFrame | None, rows: pd.DataFrame) -> np.ndarray:
    if background is not None:
        raise NotImplementedError
    if hasattr(fitted, "booster_"):
        return fitted.predict(rows, pred_contrib=True)[:, :-1]
    from xgboost import DMatrix

    return fitted.get_booster().predict(DMatrix(rows), pred_contribs=True, validate_features=False)[:, :-1]


def saabas(fitted: Any, rows: pd.DataFrame) -> np.ndarray:
    from treeinterpreter import treeinterpreter

    return treeinterpreter.predict(fitted, rows.to_numpy())[2][..., -1]


def _ours(name: str, fitted: Any, rows: pd.DataFrame, background: Any = None) -> tuple[float, np.ndarray]:
    simevals.explain(name, fitted, rows[:100], background)
    return timed(lambda: simevals.explain(name, fitted, rows, background).values.to_numpy(), 7)


def lines() -> Iterator[Line]:
    peers = installed({"woodelf": woodelf, "shapiq": shapiq_package, "shap": shap_package})
    for name, features, categorical, count, size in _SETTINGS:
        (train, _, rows) = table(features, categorical)
        fitted = model(name, features, categorical)
        rows = rows[:count]
        background = train[:size] if size else None
        finished = []
        seconds, values = _ours("shap", fitted, rows, background)
        for peer, call in (peers | {"the booster's own": boosters_own}).items():
            # Woodelf's work grows as 2 to the depth, and shapiq hands large jobs to it.
            if name == "deep forest" and peer in ("woodelf", "shapiq"):
                continue
            with suppress(Exception), redirect_stderr(io.StringIO()):  # it may not be able to do this job
                theirs, reference, note = scaled(partial(call, fitted, background), rows)
                if np.allclose(values[: len(reference)], reference, atol=1e-3):
                    finished.append((theirs, peer + note, largest_gap(values, reference)))
        theirs, peer, gap = min(finished)
        method = f"Interventional, {size:,} background" if size else "Path-dependent"
        yield f"{method}: {described(name, features, categorical, count)}", seconds, peer, theirs, gap
    with suppress(ImportError):  # it needs distutils
        rows = table(30)[2][:10_000]
        seconds, values = _ours("treeinterpreter", model("forest", 30), rows)
        theirs, reference, note = scaled(partial(saabas, model("forest", 30)), rows)
        work = f"Saabas: {described('forest', 30, False, 10_000)}"
        yield work, seconds, f"treeinterpreter{note}", theirs, largest_gap(values, reference)
