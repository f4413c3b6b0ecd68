from collections.abc import Callable
from typing import Any

import numpy as np

from simevals.models.readers.reading import Reading, margin, positive_trees
from simevals.models.trees import LEAF, Tree


def _scikit_tree(tree: Any, values: np.ndarray) -> Tree:
    return Tree(
        tree.children_left, tree.children_right, tree.feature, tree.threshold,
        tree.missing_go_to_left, tree.weighted_n_node_samples, values,
    )  # fmt: skip


def _forest(estimator: Any, positive: int) -> Reading:
    members = [member.tree_ for member in getattr(estimator, "estimators_", [estimator])]
    trees = [_scikit_tree(tree, tree.value[:, 0, positive] / len(members)) for tree in members]
    if hasattr(estimator, "classes_"):
        return Reading(trees, "probability", lambda inputs: estimator.predict_proba(inputs)[:, positive])
    return Reading(trees, "raw", estimator.predict)


def _scikit_margin(estimator: Any, positive: int) -> Callable[[Any], np.ndarray]:
    return lambda inputs: margin(getattr(estimator, "decision_function", estimator.predict)(inputs), positive)


def _gradient_boosting(estimator: Any, positive: int) -> Reading | None:
    if estimator.init not in (None, "zero"):
        return None
    column, sign, scale = positive_trees(estimator, positive, estimator.estimators_.shape[1])
    members = [member.tree_ for member in estimator.estimators_[:, column]]
    trees = [_scikit_tree(tree, sign * estimator.learning_rate * tree.value[:, 0, 0]) for tree in members]
    scale = "raw" if estimator.loss == "exponential" else scale
    return Reading(trees, scale, _scikit_margin(estimator, positive), has_intercept=True)


def _histogram_boosting(estimator: Any, positive: int) -> Reading | None:
    if estimator.loss in ("poisson", "gamma"):
        return None
    column, sign, scale = positive_trees(estimator, positive, estimator.n_trees_per_iteration_)
    # The estimator moves its categorical inputs to the front.
    categorical = (
        np.zeros(estimator.n_features_in_, bool) if estimator.is_categorical_ is None else estimator.is_categorical_
    )
    order, trees = np.argsort(~categorical, kind="stable"), []
    for predictor in (predictors[column] for predictors in estimator._predictors):
        nodes = predictor.nodes
        sets = {
            int(node): predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]]
            for node in np.flatnonzero(nodes["is_categorical"] > nodes["is_leaf"])
        }
        left = np.where(nodes["is_leaf"], LEAF, nodes["left"].astype(int))
        tested = order[nodes["feature_idx"]], nodes["num_threshold"], nodes["missing_go_to_left"]
        trees.append(Tree(left, nodes["right"], *tested, nodes["count"], sign * nodes["value"], sets))

    def matrix(inputs: Any) -> np.ndarray:
        return estimator._preprocess_X(inputs, reset=False)[:, np.argsort(order)]

    return Reading(trees, scale, _scikit_margin(estimator, positive), True, np.float64, matrix=matrix)


def read(estimator: Any, positive: int) -> Reading | None:
    family = type(estimator).__name__.removesuffix("Classifier").removesuffix("Regressor")
    if family in ("DecisionTree", "ExtraTree", "ExtraTrees", "RandomForest"):
        return _forest(estimator, positive)
    reader = {"GradientBoosting": _gradient_boosting, "HistGradientBoosting": _histogram_boosting}.get(family)
    return reader(estimator, positive) if reader else None
