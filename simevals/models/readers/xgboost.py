import json
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from simevals.models.readers.reading import Reading, margin, positive_trees
from simevals.models.trees import Tree


def read(estimator: Any, positive: int) -> Reading | None:
    booster = estimator.get_booster()
    learner = json.loads(booster.save_raw("json"))["learner"]
    if learner["gradient_booster"]["name"] != "gbtree":
        return None
    model = learner["gradient_booster"]["model"]
    column, sign, _ = positive_trees(estimator, positive, max(model["tree_info"]) + 1)
    # After early stopping, the estimator predicts with its best rounds only.
    used = model["iteration_indptr"][int(learner["attributes"].get("best_iteration", -2)) + 1]
    trees = [
        _tree(tree, sign)
        for tree, output in zip(model["trees"][:used], model["tree_info"], strict=False)
        if output == column
    ]

    def matrix(inputs: Any) -> np.ndarray:
        if sparse.issparse(inputs):  # an absent entry is missing, not zero
            entries, values = inputs.tocoo(), np.full(inputs.shape, np.nan)
            values[entries.row, entries.col] = entries.data
            return values
        if isinstance(inputs, pd.DataFrame) and len(categorical := inputs.select_dtypes("category").columns):
            inputs = inputs.assign(**{name: inputs[name].cat.codes.replace(-1, np.nan) for name in categorical})
        return pd.DataFrame(inputs).to_numpy(dtype=float, na_value=np.nan)

    return Reading(
        trees,
        "log-odds" if learner["objective"]["name"] in ("binary:logistic", "reg:logistic") else "raw",
        lambda inputs: margin(estimator.predict(inputs, output_margin=True).astype(float), positive),
        has_intercept=True,
        tolerance=1e-5,  # it adds up its trees in single precision
        matrix=matrix,
    )


def _tree(tree: dict[str, Any], sign: float) -> Tree:
    left, right, missing_left = (np.array(tree[name]) for name in ("left_children", "right_children", "default_left"))
    conditions, sets = np.array(tree["split_conditions"], dtype=np.float32), {}
    for node, start, size in zip(
        tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True
    ):
        # The listed categories go right.
        members = np.array(tree["categories"][start : start + size])
        sets[node] = np.packbits(np.isin(np.arange((members.max() // 32 + 1) * 32), members), bitorder="little").view(
            "<u4"
        )
        left[node], right[node], missing_left[node] = right[node], left[node], 1 - missing_left[node]
    below = np.nextafter(conditions, np.float32(-np.inf))  # it goes left strictly below the condition
    cover = np.array(tree["sum_hessian"])
    return Tree(left, right, np.array(tree["split_indices"]), below, missing_left, cover, sign * conditions, sets)
