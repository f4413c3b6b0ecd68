"""Fitting the model that a study explains."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_regressor
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.validation import check_is_fitted

from simevals.data.columns import Schema
from simevals.data.labels import Classes
from simevals.errors import SimEvalsError, blaming, suggestion
from simevals.models.encoder import TableEncoder
from simevals.models.model import Model


def _lightgbm(seed: int) -> Any:
    from lightgbm import LGBMClassifier

    # Without a penalty on its leaves, LightGBM diverges when positives are very rare.
    return LGBMClassifier(
        learning_rate=0.05,
        reg_lambda=5,
        random_state=seed,
        deterministic=True,
        force_col_wise=True,
        verbose=-1,
    )


def _random_forest(seed: int) -> Any:
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(max_depth=10, random_state=seed, n_jobs=-1)


def _logistic(seed: int) -> Any:
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(max_iter=1000)


def _mlp(seed: int) -> Any:
    from sklearn.neural_network import MLPClassifier

    # Early stopping goes by accuracy, which never moves when positives are rare; a fixed budget does better.
    return MLPClassifier((32,), alpha=0.05, learning_rate_init=0.003, max_iter=30, random_state=seed)


_BUILT_IN = {"lightgbm": _lightgbm, "random-forest": _random_forest, "logistic": _logistic, "mlp": _mlp}


def needs_fitting(model: Any) -> bool:
    if isinstance(model, str):
        if model not in _BUILT_IN:
            raise SimEvalsError(f"There is no model named {model!r}. {suggestion(model, _BUILT_IN)}")
        return True
    if not hasattr(model, "get_params"):
        return False
    try:
        check_is_fitted(model)
    except NotFittedError:
        return True
    return False


def fit_model(model: Any, rows: pd.DataFrame, labels: np.ndarray, classes: Classes, seed: int) -> Model:
    """Fit a built-in model, or a copy of the user's estimator."""
    schema, options = Schema.of(rows), {}
    if isinstance(model, str):
        estimator = make_pipeline(
            TableEncoder(for_trees=model in ("lightgbm", "random-forest")), _BUILT_IN[model](seed)
        )
        if model == "lightgbm":
            options["lgbmclassifier__categorical_feature"] = schema.categorical
    else:
        estimator = clone(model)
        unseeded = [
            name for name, value in estimator.get_params().items() if name.endswith("random_state") and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, seed))
        plain_numbers = all(column.type == "number" for column in schema.columns) and rows.notna().all(axis=None)
        if not plain_numbers and not isinstance(getattr(estimator, "estimator", estimator), Pipeline):
            estimator = make_pipeline(TableEncoder(for_trees=False), estimator)
    # Built-in models learn from class positions, so that respelling the label changes nothing.
    targets = labels if isinstance(model, str) or is_regressor(estimator) else np.asarray(classes.values)[labels]
    with blaming("Fitting the model"), warnings.catch_warnings():
        if model == "mlp":
            warnings.simplefilter("ignore", ConvergenceWarning)
        estimator.fit(rows, targets, **options)
    if model == "random-forest":
        estimator[-1].n_jobs = 1  # threads would add up the trees in a different order each time
    return Model(estimator, list(rows.columns), classes, predicts_codes=isinstance(model, str))
