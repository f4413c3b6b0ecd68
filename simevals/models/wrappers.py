"""Which estimators predict as their library wrote them, and which only hand on another's outputs."""

from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

_LIBRARIES = ("catboost", "imblearn", "lightgbm", "optuna_integration", "sklearn", "xgboost")
_PREDICTING = {"decision_function", "predict", "predict_proba", "transform"}


def predicting_library(estimator: Any) -> str | None:
    """The library whose code makes this estimator's predictions; None if any other code has a say.

    An override may differ from the library only on rows that we never check, so it is never looked through.
    """
    # A classifier's probabilities are what is explained, however its `predict` turns them into a class.
    methods = _PREDICTING - {"predict"} if hasattr(estimator, "predict_proba") else _PREDICTING
    if methods.intersection(getattr(estimator, "__dict__", ())):
        return None
    libraries = []
    for ancestor in type(estimator).__mro__:
        library = ancestor.__module__.partition(".")[0]
        if library in _LIBRARIES:
            libraries.append(library)
        elif methods.intersection(vars(ancestor)):
            return None
    return libraries[0] if libraries else None


def without_wrappers(estimator: Any) -> Any:
    """The estimator inside any freezing, threshold or search, none of which changes its outputs."""
    while predicting_library(estimator):
        if isinstance(estimator, FrozenEstimator):
            estimator = estimator.estimator
        elif isinstance(estimator, FixedThresholdClassifier | TunedThresholdClassifierCV):
            estimator = getattr(estimator, "estimator_", estimator.estimator)
        elif hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        else:
            break
    return estimator
