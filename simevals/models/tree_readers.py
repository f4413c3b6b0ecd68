"""Reading libraries' tree models. A reading is used only if it reproduces the model's own predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simevals.kinds.attribution import Scale
from simevals.models.model import Model, unnamed_inputs
from simevals.models.trees import LEAF, Ensemble, Tree

_CHECKED_ROWS = 256


@dataclass(frozen=True)
class _Reading:
    trees: list[Tree]
    scale: Scale
    predict: Callable[[Any], np.ndarray]  # the library's own answer, on that scale
    has_intercept: bool = False
    precision: type = np.float32


def read_trees(model: Model, rows: pd.DataFrame) -> tuple[Ensemble, np.ndarray] | None:
    """The ensemble, and `rows` as the matrix that it tests."""
    inner = model.unwrapped
    reader = inner and _READERS.get(type(inner.estimator).__name__)
    if not inner or not reader or not (reading := reader(inner.estimator, model.positive)):
        return None
    checked = np.arange(0, len(rows), len(rows) // _CHECKED_ROWS + 1)
    model.output(rows.iloc[:1])  # rows that the model rejects are reported as such
    try:
        matrix = inner.matrix(rows).astype(reading.precision).astype(float)
    except ValueError:
        return None  # the estimator encodes text itself
    with unnamed_inputs():
        expected = reading.predict(inner.inputs(rows.iloc[checked]))
    ensemble = Ensemble.of(reading.trees, inner.sources, len(model.columns), 0.0, reading.scale)
    gaps = expected - ensemble.predict(matrix[checked])
    intercept = float(gaps[0]) if reading.has_intercept else 0.0
    if np.abs(gaps - intercept).max() > 1e-9 * max(1, np.abs(expected).max()):
        return None
    return Ensemble(ensemble.nodes, intercept, ensemble.scale, ensemble.features), matrix


def margin(raw: np.ndarray, positive: int) -> np.ndarray:
    """The positive class's raw output. Binary models give one column, for their second class."""
    return raw[:, positive] if raw.ndim == 2 else -raw if positive == 0 else raw


def _scikit_tree(tree: Any, values: np.ndarray) -> Tree:
    return Tree(
        tree.children_left, tree.children_right, tree.feature, tree.threshold,
        tree.missing_go_to_left, tree.weighted_n_node_samples, values,
    )  # fmt: skip


def _forest(estimator: Any, positive: int) -> _Reading:
    members = [member.tree_ for member in getattr(estimator, "estimators_", [estimator])]
    trees = [_scikit_tree(tree, tree.value[:, 0, positive] / len(members)) for tree in members]
    if hasattr(estimator, "classes_"):
        return _Reading(trees, "probability", lambda inputs: estimator.predict_proba(inputs)[:, positive])
    return _Reading(trees, "raw", estimator.predict)


def _boosted(estimator: Any, positive: int, outputs: int) -> tuple[int, float, Scale]:
    """Which of each round's trees is the positive class's, with its sign and scale."""
    if outputs > 1:
        return positive % outputs, 1.0, "raw"
    return 0, -1.0 if positive == 0 else 1.0, "log-odds" if hasattr(estimator, "classes_") else "raw"


def _scikit_margin(estimator: Any, positive: int) -> Callable[[Any], np.ndarray]:
    return lambda inputs: margin(getattr(estimator, "decision_function", estimator.predict)(inputs), positive)


def _gradient_boosting(estimator: Any, positive: int) -> _Reading | None:
    if estimator.init not in (None, "zero"):
        return None
    column, sign, scale = _boosted(estimator, positive, estimator.estimators_.shape[1])
    members = [member.tree_ for member in estimator.estimators_[:, column]]
    trees = [_scikit_tree(tree, sign * estimator.learning_rate * tree.value[:, 0, 0]) for tree in members]
    scale = "raw" if estimator.loss == "exponential" else scale
    return _Reading(trees, scale, _scikit_margin(estimator, positive), has_intercept=True)


def _histogram_boosting(estimator: Any, positive: int) -> _Reading | None:
    if estimator.is_categorical_ is not None or estimator.loss in ("poisson", "gamma"):
        return None
    column, sign, scale = _boosted(estimator, positive, estimator.n_trees_per_iteration_)
    trees = [
        Tree(
            np.where(nodes["is_leaf"], LEAF, nodes["left"].astype(int)), nodes["right"], nodes["feature_idx"],
            nodes["num_threshold"], nodes["missing_go_to_left"], nodes["count"], sign * nodes["value"],
        )
        for nodes in (predictors[column].nodes for predictors in estimator._predictors)
    ]  # fmt: skip
    return _Reading(trees, scale, _scikit_margin(estimator, positive), has_intercept=True, precision=np.float64)


def _lightgbm(estimator: Any, positive: int) -> _Reading | None:
    booster = getattr(estimator, "booster_", estimator)
    if not hasattr(booster, "model_to_string"):
        return None  # XGBoost's class has the same name
    header, *blocks = booster.model_to_string().partition("end of trees")[0].split("\nTree=")
    zero_is_missing = str(booster.params.get("zero_as_missing")).lower() in ("true", "1")
    if zero_is_missing or "average_output" in header or any("is_linear=1" in block for block in blocks):
        return None
    outputs = booster.num_model_per_iteration()
    column, sign, _ = _boosted(estimator, positive, outputs)
    trees = [_lightgbm_tree(block, sign) for block in blocks[column::outputs]]
    logistic = "objective=binary sigmoid:1\n" in header or "objective=cross_entropy\n" in header
    return _Reading(
        trees,
        "log-odds" if logistic else "raw",
        lambda inputs: margin(booster.predict(inputs, raw_score=True), positive),
        precision=np.float64,
    )


def _lightgbm_tree(block: str, sign: float) -> Tree:
    fields = dict(line.split("=", 1) for line in block.splitlines() if "=" in line)

    def numbers(name: str, dtype: type = int) -> np.ndarray:
        return np.array(fields[name].split(), dtype=dtype)

    values, thresholds, decisions = (
        numbers("leaf_value", float),
        numbers("threshold", float),
        numbers("decision_type"),
    )
    splits = len(decisions)

    def padded(inner: np.ndarray, fill: int = 0) -> np.ndarray:
        return np.concatenate([inner, np.full(len(values), fill)])

    # Leaves are written as negative children; here they follow the splits.
    left, right = (np.where(child < 0, splits + ~child, child) for child in map(numbers, ("left_child", "right_child")))
    # `decision_type` holds: 1, categorical; 2, missing goes left; 8, NaN is missing (otherwise it counts as zero).
    categorical = decisions & 1 > 0
    missing_left = ~categorical & np.where(decisions & 8, decisions & 2, thresholds >= 0).astype(bool)
    categories = None
    if categorical.any():
        sets = np.split(numbers("cat_threshold"), numbers("cat_boundaries")[1:-1])
        categories = {int(node): sets[int(thresholds[node])] for node in np.flatnonzero(categorical)}
    cover = numbers("leaf_count", float) if splits else np.ones(1)
    return Tree(
        padded(left, LEAF), padded(right, LEAF), padded(numbers("split_feature")), padded(thresholds),
        padded(missing_left), np.r_[np.zeros(splits), cover], np.r_[np.zeros(splits), sign * values], categories,
    )  # fmt: skip


_READERS: dict[str, Callable[[Any, int], _Reading | None]] = {
    f"{family}{job}": reader
    for family, reader in {
        "DecisionTree": _forest,
        "ExtraTree": _forest,
        "ExtraTrees": _forest,
        "RandomForest": _forest,
        "GradientBoosting": _gradient_boosting,
        "HistGradientBoosting": _histogram_boosting,
        "LGBM": _lightgbm,
    }.items()
    for job in ("Classifier", "Regressor")
} | {"Booster": _lightgbm}
