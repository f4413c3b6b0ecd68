import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from simevals.models.links import Link
from simevals.models.readers.reading import TreeReading
from simevals.models.trees import LEAF, RawTree


def read_trees(estimator: Any) -> TreeReading | None:
    """Symmetric trees on numbers. Its splits on categories test combinations of columns, which are not read."""
    if (
        estimator.get_cat_feature_indices()
        or estimator.get_text_feature_indices()
        or estimator.get_embedding_feature_indices()
    ):
        return None
    with TemporaryDirectory() as folder:
        estimator.save_model(f"{folder}/model", format="json")
        model = json.loads(Path(folder, "model").read_bytes())
    if "oblivious_trees" not in model:
        return None
    factor, biases = model["scale_and_bias"]
    features = model["features_info"]["float_features"]

    def trees_of(margin: int) -> list[RawTree]:
        return [
            _tree(tree, features, factor * np.array(tree["leaf_values"][margin :: len(biases)]))
            for tree in model["oblivious_trees"]
        ]

    return TreeReading(trees_of, np.array(biases, dtype=float), _link(estimator, len(biases)))


def _link(estimator: Any, margins: int) -> Link:
    from catboost import CatBoostClassifier, CatBoostRegressor

    loss = estimator.get_all_params().get("loss_function", "").partition(":")[0]
    if isinstance(estimator, CatBoostClassifier):
        return "softmax" if margins > 1 and loss == "MultiClass" else "logistic"
    # The general class, CatBoost, predicts the margin itself whatever the loss.
    return "log" if isinstance(estimator, CatBoostRegressor) and loss in ("Poisson", "Tweedie") else "identity"


def _tree(tree: dict[str, Any], features: list[dict[str, Any]], values: np.ndarray) -> RawTree:
    """A full binary tree in heap order. The last split is the highest bit of a leaf's number, so it is the root."""
    tests = []
    for split in reversed(tree["splits"] or []):
        feature = features[split["float_feature_index"]]
        tests.append((feature["flat_feature_index"], split["border"], feature["nan_value_treatment"] != "AsTrue"))
    tests.append((0, 0, False))  # the leaves test nothing
    inputs, borders, missing_left = np.repeat(tests, 2 ** np.arange(len(tests)), axis=0).T
    nodes = np.arange(len(inputs))
    at_splits = np.zeros(len(values) - 1)
    left = np.where(nodes < len(at_splits), 2 * nodes + 1, LEAF)
    return RawTree(
        left=left,
        right=left + 1,
        input=inputs,
        threshold=borders,
        missing_left=missing_left,
        cover=np.r_[at_splits, tree["leaf_weights"]],
        value=np.r_[at_splits, values],
    )
