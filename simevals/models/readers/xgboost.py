import json
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import logit

from simevals.models.links import Link
from simevals.models.readers.reading import LinearReading, TreeReading
from simevals.models.trees import RawTree

_LINKS: dict[str, Link] = {
    "binary:logistic": "logistic",
    "binary:logitraw": "logistic",
    "reg:logistic": "logistic",
    "multi:softmax": "softmax",
    "multi:softprob": "softmax",
    "count:poisson": "log",
    "reg:gamma": "log",
    "reg:tweedie": "log",
    "survival:aft": "log",
    "survival:cox": "log",
}


def read_trees(estimator: Any) -> TreeReading | None:
    learner = _learner(estimator)
    booster = learner["gradient_booster"]
    if booster["name"] == "gblinear":
        return None
    model = booster.get("gbtree", booster)["model"]  # DART holds an ordinary booster, and a weight for each tree
    if any(int(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in model["trees"]):
        return None
    weights = booster.get("weight_drop") or model.get("weight_drop") or [1.0] * len(model["trees"])
    used = len(model["trees"])
    if "best_iteration" in learner["attributes"]:  # after early stopping, the estimator predicts with those rounds only
        used = model["iteration_indptr"][int(learner["attributes"]["best_iteration"]) + 1]

    def trees_of(margin: int) -> list[RawTree]:
        places = [place for place in range(used) if model["tree_info"][place] == margin]
        return [_tree(model["trees"][place], weights[place]) for place in places]

    to_matrix = partial(_matrix, missing=estimator.missing)
    return TreeReading(trees_of, _base_margins(learner), _link(learner), sum_precision=np.float32, to_matrix=to_matrix)


def read_linear(estimator: Any) -> LinearReading | None:
    learner = _learner(estimator)
    if learner["gradient_booster"]["name"] != "gblinear":
        return None
    base_margins = _base_margins(learner)
    weights = np.reshape(learner["gradient_booster"]["model"]["weights"], (-1, len(base_margins)))
    coefficients = weights[:-1].T
    biases = weights[-1]
    intercepts = biases + base_margins[0]  # this booster starts every margin from the first one's base

    def to_matrix(inputs: Any) -> np.ndarray:
        return np.nan_to_num(_matrix(inputs, estimator.missing))  # a missing value adds nothing

    return LinearReading(coefficients, intercepts, (_link(learner),), np.float32, to_matrix)


def _learner(estimator: Any) -> dict[str, Any]:
    return json.loads(estimator.get_booster().save_raw("json"))["learner"]


def _link(learner: dict[str, Any]) -> Link:
    return _LINKS.get(learner["objective"]["name"], "identity")


def _base_margins(learner: dict[str, Any]) -> np.ndarray:
    """The base score is kept as an output, except under a softmax. The output of `binary:logitraw` is a margin."""
    settings = learner["learner_model_param"]
    count = max(int(settings["num_class"]), int(settings["num_target"]))
    scores = np.broadcast_to(np.array(json.loads(settings["base_score"]), dtype=np.float32), count).astype(float)
    if _link(learner) == "logistic" and learner["objective"]["name"] != "binary:logitraw":
        return logit(scores)
    return np.log(scores) if _link(learner) == "log" else scores


def _matrix(inputs: Any, missing: float | None) -> np.ndarray:
    """The inputs as XGBoost reads them, with NaN for whatever it takes as missing."""
    if sparse.issparse(inputs):  # an absent entry is missing, not zero
        entries = inputs.tocoo()
        values = np.full(inputs.shape, np.nan, dtype=np.float32)
        values[entries.row, entries.col] = entries.data
    else:
        table = pd.DataFrame(inputs).copy(deep=False)
        for name in table.select_dtypes("category").columns:
            table[name] = table[name].cat.codes.replace(-1, np.nan)
        values = table.to_numpy(dtype=np.float32, na_value=np.nan)
    return np.where(values == np.float32(missing), np.nan, values).astype(float)


def _tree(tree: dict[str, Any], weight: float) -> RawTree:
    left, right, missing_left = (np.array(tree[name]) for name in ("left_children", "right_children", "default_left"))
    categories = {}
    for node, start, size in zip(
        tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True
    ):
        categories[node] = _bitset(np.array(tree["categories"][start : start + size]))
        # XGBoost sends the listed categories right, and we send them left.
        left[node], right[node], missing_left[node] = right[node], left[node], 1 - missing_left[node]
    conditions = np.array(tree["split_conditions"], dtype=np.float32)  # a leaf's is its value
    return RawTree(
        left=left,
        right=right,
        input=np.array(tree["split_indices"]),
        threshold=np.nextafter(conditions, np.float32(-np.inf)),  # it goes left strictly below the condition
        missing_left=missing_left,
        cover=np.array(tree["sum_hessian"]),
        value=weight * conditions.astype(float),
        categories=categories,
    )


def _bitset(members: np.ndarray) -> np.ndarray:
    bits = np.zeros((members.max() // 32 + 1) * 32, dtype=bool)
    bits[members] = True
    return np.packbits(bits, bitorder="little").view("<u4")
