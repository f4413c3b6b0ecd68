"""Decision thresholds that a two-class estimator carries with it."""

from typing import Any

from scipy.special import expit
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline

from simevals.models.foreign import library_of


def tuned_threshold(estimator: Any, position: int) -> float | None:
    """The probability of the class at `position`, among the estimator's two, above which it predicts that class."""
    estimator = last_step(estimator)
    if isinstance(estimator, FixedThresholdClassifier):
        threshold, tuned_class = estimator.threshold, estimator.pos_label
    elif isinstance(estimator, TunedThresholdClassifierCV):
        threshold = estimator.best_threshold_
        tuned_class = estimator._curve_scorer._get_pos_label()
    elif library_of(estimator) == "catboost" and hasattr(estimator, "get_probability_threshold"):
        threshold = estimator.get_probability_threshold()
        tuned_class = None
        if threshold == 0.5:
            return None
    else:
        return None
    if threshold == "auto":
        return None
    if getattr(estimator, "response_method", None) == "decision_function":
        if not isinstance(last_step(estimator.estimator), LogisticRegression | LogisticRegressionCV):
            return None  # its margin has no known probability
        threshold = expit(threshold)
    tuned_position = 1 if tuned_class is None else list(estimator.classes_).index(tuned_class)
    return float(threshold if position % 2 == tuned_position else 1 - threshold)


def last_step(estimator: Any) -> Any:
    """The estimator that answers for a pipeline, a search or a frozen model."""
    if isinstance(estimator, FrozenEstimator):
        return last_step(estimator.estimator)
    if isinstance(estimator, Pipeline):
        return last_step(estimator[-1])
    return last_step(estimator.best_estimator_) if hasattr(estimator, "best_estimator_") else estimator
