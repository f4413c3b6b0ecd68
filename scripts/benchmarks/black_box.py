"""Shapley values of a model that can only be called, at equal error against exact values.

Each peer runs at its smallest budget and at larger ones. For each such run, we take the smallest of our own budgets
(in steps of 1.4) that errs no more. The line is the run on which our lead is least.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import simevals
from benchmarks.timing import Line, described, installed, model, table, timed

Predict = Callable[[Any], np.ndarray]
_BACKGROUND, _ROWS = 100, 20


def _kernel(predict: Predict, background: np.ndarray, rows: np.ndarray, effort: int) -> np.ndarray:
    import shap

    samples = 4 * effort * rows.shape[1]
    return shap.KernelExplainer(predict, background).shap_values(rows, nsamples=samples, l1_reg=False, silent=True)


def _permutation(predict: Predict, background: np.ndarray, rows: np.ndarray, effort: int) -> np.ndarray:
    import shap

    explainer = shap.PermutationExplainer(predict, background, seed=0)
    return explainer(rows, max_evals=effort * (2 * rows.shape[1] + 1), silent=True).values


def _shapiq(predict: Predict, background: np.ndarray, rows: np.ndarray, effort: int) -> np.ndarray:
    import shapiq

    explainer = shapiq.TabularExplainer(predict, background, sample_size=len(background), random_state=0)
    return np.array([explainer.explain(row, budget=4 * effort * len(row)).get_n_order_values(1) for row in rows])


def _lightshap(predict: Predict, background: np.ndarray, rows: np.ndarray, effort: int) -> np.ndarray:
    import lightshap

    options = {"tol": 0.04 / effort**0.5, "random_state": 0, "verbose": False}
    return np.asarray(lightshap.explain_any(predict, rows, background, **options).shap_values)


def lines() -> Iterator[Line]:
    peers = {"shap kernel": _kernel, "shap permutation": _permutation, "shapiq": _shapiq, "lightshap": _lightshap}
    for name, features in (("network", 8), ("network", 12), ("LightGBM", 30), ("LightGBM", 100)):
        (train, _, rows) = table(features)
        fitted = model(name, features)
        rows, background = rows[:_ROWS], train[:_BACKGROUND]

        def predict(values: Any, fitted: Any = fitted) -> np.ndarray:
            if hasattr(fitted, "booster_"):
                return fitted.booster_.predict(np.asarray(values), raw_score=True)
            return fitted.predict_proba(np.asarray(values))[:, 1]

        explain = partial(simevals.explain, "shap", rows=rows, background=background)
        exact = (explain(fitted) if name == "LightGBM" else explain(predict, samples=2**features * _BACKGROUND)).values
        leads = _leads(partial(explain, predict), installed(peers), predict, background, rows, exact.to_numpy())
        _, seconds, peer, theirs, errors = min(leads)
        yield described(name, features, False, _ROWS), seconds, peer, theirs, errors


def _budget(step: int, features: int) -> int:
    return 2 * features * round(4 * 2 ** (step / 2))


def _leads(
    explain: Any, peers: dict[str, Any], predict: Predict, background: pd.DataFrame, rows: pd.DataFrame, exact: Any
) -> Iterator[tuple[float, float, str, float, str]]:
    def measured(work: Callable[[], Any]) -> tuple[float, float]:
        seconds, values = timed(work)
        return seconds, float(np.sqrt(np.mean((np.asarray(values) - exact) ** 2) / np.mean(exact**2)))

    ours = [measured(lambda: explain(samples=_budget(0, rows.shape[1])).values)]
    for peer, call in peers.items():
        call(predict, background.to_numpy(), rows[:1].to_numpy(), 1)
        for effort in (1, 4, 16):
            theirs, error = measured(partial(call, predict, background.to_numpy(), rows.to_numpy(), effort))
            while ours[-1][1] > error + 1e-9 and ours[-1][0] < 3 * theirs:
                ours.append(measured(lambda: explain(samples=_budget(len(ours), rows.shape[1])).values))
            seconds, our_error = next((run for run in ours if run[1] <= error + 1e-9), ours[-1])
            yield theirs / seconds, seconds, peer, theirs, f"RMS error {our_error:.2%}; peer's {error:.2%}"
            if theirs > 5:
                break
