"""Fitting the model that a study explains."""

import warnings
from contextlib import suppress
from time import perf_counter
from typing import Any

import joblib
import numba
import numpy as np
import pandas as pd
from sklearn.base import clone, is_regressor
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.validation import check_is_fitted

from simevals.cache.entries import Cache, Entry, as_array
from simevals.cache.keys import Keys, installation
from simevals.core.errors import SimEvalsError, blaming, suggestion
from simevals.core.labels import Classes
from simevals.data.columns import Schema
from simevals.models.encoder import TableEncoder
from simevals.models.files import from_skops, to_skops
from simevals.models.foreign import library_of
from simevals.models.model import Model
from simevals.models.outputs import Stated
from simevals.models.wrappers import without_wrappers

_WORTH_KEEPING = 2.0  # seconds; a quicker fit costs less than loading skops
_WORTH_THREADS = 2_000_000  # cells; on a busy machine, LightGBM's threads can stall a small fit for many seconds


def _lightgbm(seed: int, classifies: bool) -> Any:
    from lightgbm import LGBMClassifier, LGBMRegressor

    # Without a penalty on its leaves, LightGBM diverges when positives are very rare. Zero jobs defers to OpenMP.
    return (LGBMClassifier if classifies else LGBMRegressor)(
        learning_rate=0.05,
        reg_lambda=5,
        random_state=seed,
        deterministic=True,
        force_col_wise=True,
        n_jobs=0,
        verbose=-1,
    )


def _random_forest(seed: int, classifies: bool) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    return (RandomForestClassifier if classifies else RandomForestRegressor)(
        max_depth=10, max_features="sqrt", random_state=seed
    )


def _logistic(seed: int, classifies: bool) -> Any:
    from sklearn.linear_model import LogisticRegression, Ridge

    return LogisticRegression(max_iter=1000) if classifies else Ridge()


def _mlp(seed: int, classifies: bool) -> Any:
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.preprocessing import StandardScaler

    # Early stopping goes by accuracy, which never moves when positives are rare; a fixed budget does better.
    network = (MLPClassifier if classifies else MLPRegressor)(
        hidden_layer_sizes=(32,), alpha=0.05, learning_rate_init=0.003, max_iter=30, random_state=seed
    )
    return network if classifies else TransformedTargetRegressor(network, transformer=StandardScaler())


def _interactions(seed: int, classifies: bool) -> Any:
    from sklearn.preprocessing import PolynomialFeatures

    return make_pipeline(PolynomialFeatures(interaction_only=True, include_bias=False), _logistic(seed, classifies))


def _gam(seed: int, classifies: bool) -> Any:
    """Trees of one split each add up to one shape for each feature."""
    return _lightgbm(seed, classifies).set_params(num_leaves=2, n_estimators=400, learning_rate=0.2)


_BUILT_IN = {
    "lightgbm": _lightgbm,
    "random-forest": _random_forest,
    "logistic": _logistic,
    "interactions": _interactions,
    "mlp": _mlp,
    "gam": _gam,
}
BUILT_IN_MODELS = tuple(_BUILT_IN)
_MAX_INTERACTING = 100  # inputs, whose pairs number 5,000


def model_notes(model: Any) -> list[str]:
    note = "The model is itself a glass box (a GAM). That changes the model in every arm, not only the explanation."
    return [note] if isinstance(model, str) and model == "gam" else []


def needs_fitting(model: Any) -> bool:
    if isinstance(model, str):
        if model not in _BUILT_IN:
            raise SimEvalsError(
                f"There is no model named {model!r}. {suggestion(model, _BUILT_IN)} Or give a model file."
            )
        return True
    if not hasattr(model, "get_params"):
        return False
    if library_of(model) == "catboost":
        return not model.is_fitted()
    try:
        check_is_fitted(without_wrappers(model))
    except NotFittedError:
        return True
    return False


def fit_model(
    model: Any, rows: pd.DataFrame, targets: np.ndarray, classes: Classes | None, seed: int, cache: Cache
) -> Model:
    """Fit a built-in model, or a copy of the user's estimator. `targets` are class positions, or else numbers."""
    schema, options, encoder = Schema.of(rows), {}, None
    if isinstance(model, str):
        # Built-in models learn from class positions, so that respelling the label changes nothing.
        estimator, from_codes = _BUILT_IN[model](seed, classes is not None), True
        encoder = TableEncoder(for_trees=model in ("lightgbm", "random-forest", "gam"))
        if model in ("lightgbm", "gam"):
            options["categorical_feature"] = schema.categorical
            if rows.size < _WORTH_THREADS:
                estimator.set_params(n_jobs=1)
    else:
        estimator = seeded_copy(model, seed)
        from_codes = learns_from_codes(estimator)
        plain_numbers = all(column.type == "number" for column in schema.columns) and rows.notna().all(axis=None)
        prepares_itself = isinstance(
            getattr(estimator, "estimator", estimator), Pipeline
        ) or estimator.get_params().get("cat_features")
        if not plain_numbers and not prepares_itself:
            encoder = TableEncoder(for_trees=False)
    if classes and not from_codes:
        targets = np.asarray(classes.values)[targets]
    with blaming("Fitting the model"):
        inputs = rows if encoder is None else encoder.fit_transform(rows)
        if isinstance(model, str) and model == "interactions" and inputs.shape[1] > _MAX_INTERACTING:
            raise SimEvalsError(
                f"The model 'interactions' takes at most {_MAX_INTERACTING} numbers and categories, and the table has "
                f"{inputs.shape[1]:,}. Drop some columns, or choose another model."
            )
        estimator = fitted_with_cache(estimator, inputs, targets, options, cache, built_in=isinstance(model, str))
    whole = estimator if encoder is None else make_pipeline(encoder, estimator)
    model_classes = classes.values if classes and from_codes else None
    return Model(whole, list(rows.columns), Stated(classes, model_classes=model_classes))


def seeded_copy(model: Any, seed: int) -> Any:
    estimator = clone(model)
    parameters = estimator.get_params()
    unseeded = [name for name, value in parameters.items() if name.endswith("random_state") and value is None]
    estimator.set_params(**dict.fromkeys(unseeded, seed))
    return estimator


def learns_from_codes(estimator: Any) -> bool:
    """Whether it must be given class positions, and not the classes' names."""
    components = (estimator, *estimator.get_params().values())
    return is_regressor(estimator) or any(library_of(component) == "xgboost" for component in components)


def fitted_with_cache(
    estimator: Any, inputs: Any, targets: np.ndarray, options: dict[str, Any], cache: Cache, *, built_in: bool
) -> Any:
    key = Keys().of(installation(), estimator, inputs, targets, options) if cache.enabled else None
    if entry := cache.get("models", key):
        with suppress(Exception):
            return from_skops(entry.arrays["skops"].tobytes())
    started = perf_counter()
    # Threads serve the fit only: in predicting, a forest's would add up the trees in a different order each time.
    with warnings.catch_warnings(), joblib.parallel_config("threading", n_jobs=numba.get_num_threads()):
        if built_in:
            warnings.simplefilter("ignore", ConvergenceWarning)
        estimator.fit(inputs, targets, **options)
    if key and perf_counter() - started > _WORTH_KEEPING:
        with suppress(Exception):  # skops cannot hold every estimator
            content = to_skops(estimator)
            # The copy is used from the start, so that a later run sees the very same model.
            estimator = from_skops(content)
            cache.put("models", key, Entry({"skops": as_array(content)}))
    return estimator
