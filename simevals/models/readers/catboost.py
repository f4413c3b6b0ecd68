import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from simevals.models.readers.reading import Reading, margin, positive_trees
from simevals.models.trees import LEAF, Tree


def read(estimator: Any, positive: int) -> Reading | None:
    """Symmetric trees on numbers. Its splits on categories test combinations of columns, which are not read."""
    if estimator.get_cat_feature_indices() or estimator.get_text_feature_indices():
        return None
    with TemporaryDirectory() as folder:
        estimator.save_model(f"{folder}/model", format="json")
        model = json.loads(Path(folder, "model").read_bytes())
    if "oblivious_trees" not in model:
        return None
    factor, biases = model["scale_and_bias"]
    column, sign, _ = positive_trees(estimator, positive, len(biases))
    features = model["features_info"]["float_features"]
    return Reading(
        [
            _tree(tree, features, sign * factor * np.array(tree["leaf_values"][column :: len(biases)]))
            for tree in model["oblivious_trees"]
        ],
        "log-odds" if len(estimator.classes_) == 2 and len(biases) == 1 else "raw",
        lambda inputs: margin(estimator.predict(inputs, prediction_type="RawFormulaVal"), positive),
        has_intercept=True,
    )


def _tree(tree: dict[str, Any], features: list[dict[str, Any]], values: np.ndarray) -> Tree:
    """A full binary tree in heap order. The last split is the highest bit of a leaf's number, so it is the root."""
    splits = [(features[split["float_feature_index"]], split["border"]) for split in reversed(tree["splits"] or [])]
    tests = [(own["flat_feature_index"], border, own["nan_value_treatment"] != "AsTrue") for own, border in splits]
    inputs, borders, missing_left = np.repeat([*tests, (0, 0, 0)], 2 ** np.arange(len(splits) + 1), axis=0).T
    nodes, inner = np.arange(len(inputs)), np.zeros(len(values) - 1)
    left = np.where(nodes < len(inner), 2 * nodes + 1, LEAF)
    return Tree(left, left + 1, inputs, borders, missing_left, np.r_[inner, tree["leaf_weights"]], np.r_[inner, values])
