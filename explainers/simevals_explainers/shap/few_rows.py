"""Path-dependent values from a booster itself, which on a few rows is quicker than reading its trees."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from simevals.kinds.attribution import Attribution, Scale
from simevals.models.foreign import library_of
from simevals.models.model import Model
from simevals.models.pipelines import Unwrapped
from simevals.models.readers.reading import margin

_FEW = {"lightgbm": 16, "xgboost": 400}


def boosters_own_shap(model: Model, cases: pd.DataFrame, method: str) -> Attribution | None:
    inner = model.unwrapped
    if inner is None or len(cases) > _FEW.get(library := library_of(inner.estimator), 0):
        return None
    try:
        inputs = inner.inputs(cases)
        if sparse.issparse(inputs):
            return None
        terms, outputs = (_lightgbm if library == "lightgbm" else _xgboost)(inner, inputs)
    except Exception:  # the general route names whatever is wrong with the model or the rows
        return None
    terms = terms.astype(float).reshape(len(cases), -1, len(inner.sources) + 1)
    sums = terms.sum(axis=2)
    scale: Scale = "raw"
    if terms.shape[1] == 1 and _close(expit(sums[:, 0]), outputs):
        scale = "log-odds"
    elif terms.shape[1] > 1 or not _close(sums[:, 0], outputs):
        return None  # several classes, or another link
    terms = margin(terms.ravel(), model.positive).reshape(len(cases), -1)
    values = pd.DataFrame(inner.by_column(terms[:, :-1]), cases.index, model.column_index, copy=False)
    return Attribution(values, float(terms[0, -1]), scale, method)


def _close(ours: np.ndarray, theirs: np.ndarray) -> bool:
    return bool((np.abs(ours - theirs) <= 1e-5 * np.abs(theirs)).all())


def _lightgbm(inner: Unwrapped, inputs: Any) -> tuple[np.ndarray, np.ndarray]:
    booster, matrix = getattr(inner.estimator, "booster_", inner.estimator), inner.as_matrix(inputs)
    threads = {"num_threads": 1} if len(matrix) < 4 else {}
    return booster.predict(matrix, pred_contrib=True, **threads), booster.predict(matrix, num_threads=1)


def _xgboost(inner: Unwrapped, inputs: Any) -> tuple[np.ndarray, np.ndarray]:
    from xgboost import DMatrix

    booster = inner.estimator.get_booster()
    rounds = (0, int(booster.attr("best_iteration") or -1) + 1)
    rows = DMatrix(inputs, missing=getattr(inner.estimator, "missing", np.nan), enable_categorical=True)
    options = {"iteration_range": rounds, "validate_features": False}
    return booster.predict(rows, pred_contribs=True, **options), booster.predict(rows, **options)
