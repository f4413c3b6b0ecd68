from typing import Any

import numpy as np
from scipy import sparse
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.tree import BaseDecisionTree

from simevals.models.links import Link
from simevals.models.readers.reading import LinearReading, TreeReading
from simevals.models.trees import LEAF, RawTree

_FORESTS = (
    BaseDecisionTree,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
)


def read_trees(estimator: Any) -> TreeReading | None:
    if isinstance(estimator, _FORESTS):
        return _forest(estimator)
    if isinstance(estimator, ensemble.GradientBoostingClassifier | ensemble.GradientBoostingRegressor):
        return _gradient_boosting(estimator)
    if isinstance(estimator, ensemble.HistGradientBoostingClassifier | ensemble.HistGradientBoostingRegressor):
        return _histogram_boosting(estimator)
    return None


def read_linear(estimator: Any) -> LinearReading | None:
    if not hasattr(estimator, "coef_") or not hasattr(estimator, "intercept_"):
        return None
    coefficients = np.atleast_2d(estimator.coef_.toarray() if sparse.issparse(estimator.coef_) else estimator.coef_)
    links: tuple[Link, ...] = ("identity", "log")
    if is_classifier(estimator):
        links = ("logistic",) if len(coefficients) == 1 else ("softmax", "one-vs-rest")
    intercepts = np.broadcast_to(estimator.intercept_, len(coefficients))
    return LinearReading(coefficients, intercepts, links, sum_precision=coefficients.dtype.type)


def _forest(estimator: Any) -> TreeReading:
    members = [member.tree_ for member in getattr(estimator, "estimators_", [estimator])]
    # A node holds a value for each target of a regression, or for each class.
    values = [tree.value.reshape(tree.node_count, -1) for tree in members]

    def trees_of(margin: int) -> list[RawTree]:
        return [_tree(tree, value[:, margin] / len(members)) for tree, value in zip(members, values, strict=True)]

    return TreeReading(
        trees_of, np.zeros(values[0].shape[1]), "probability" if is_classifier(estimator) else "identity"
    )


def _gradient_boosting(estimator: Any) -> TreeReading | None:
    if estimator.init not in (None, "zero"):
        return None
    factor = 2.0 if estimator.loss == "exponential" else 1.0  # that loss's margin is half the log-odds

    def trees_of(margin: int) -> list[RawTree]:
        members = [member.tree_ for member in estimator.estimators_[:, margin]]
        return [_tree(tree, factor * estimator.learning_rate * tree.value[:, 0, 0]) for tree in members]

    intercepts = estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_)))[0]
    return TreeReading(trees_of, factor * intercepts, _boosting_link(estimator))


def _histogram_boosting(estimator: Any) -> TreeReading:
    # The estimator moves its categorical inputs to the front.
    order = np.arange(estimator.n_features_in_)
    if estimator.is_categorical_ is not None:
        order = np.argsort(~estimator.is_categorical_, kind="stable")

    def trees_of(margin: int) -> list[RawTree]:
        return [_histogram_tree(predictors[margin], order) for predictors in estimator._predictors]

    def to_matrix(inputs: Any) -> np.ndarray:
        return estimator._preprocess_X(inputs, reset=False)[:, np.argsort(order)]

    intercepts = estimator._baseline_prediction.ravel()
    return TreeReading(trees_of, intercepts, _boosting_link(estimator), input_precision=np.float64, to_matrix=to_matrix)


def _boosting_link(estimator: Any) -> Link:
    if is_classifier(estimator):
        return "logistic" if estimator.n_trees_per_iteration_ == 1 else "softmax"
    return "log" if estimator.loss in ("poisson", "gamma") else "identity"


def _tree(tree: Any, values: np.ndarray) -> RawTree:
    return RawTree(
        left=tree.children_left,
        right=tree.children_right,
        input=tree.feature,
        threshold=tree.threshold,
        missing_left=tree.missing_go_to_left,
        cover=tree.weighted_n_node_samples,
        value=values,
    )


def _histogram_tree(predictor: Any, order: np.ndarray) -> RawTree:
    nodes = predictor.nodes
    categorical_splits = np.flatnonzero(nodes["is_categorical"] > nodes["is_leaf"])
    return RawTree(
        left=np.where(nodes["is_leaf"], LEAF, nodes["left"].astype(int)),
        right=nodes["right"],
        input=order[nodes["feature_idx"]],
        threshold=nodes["num_threshold"],
        missing_left=nodes["missing_go_to_left"],
        cover=nodes["count"],
        value=nodes["value"],
        categories={
            int(node): predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]] for node in categorical_splits
        },
    )
