from typing import Any

import numpy as np

from simevals.models.readers.reading import Reading, margin, positive_trees
from simevals.models.trees import LEAF, Tree


def read(estimator: Any, positive: int) -> Reading | None:
    booster = getattr(estimator, "booster_", estimator)
    header, *blocks = booster.model_to_string().partition("end of trees")[0].split("\nTree=")
    zero_is_missing = str(booster.params.get("zero_as_missing")).lower() in ("true", "1")
    if zero_is_missing or "average_output" in header or any("is_linear=1" in block for block in blocks):
        return None
    outputs = booster.num_model_per_iteration()
    column, sign, _ = positive_trees(estimator, positive, outputs)
    trees = [_tree(block, sign) for block in blocks[column::outputs]]
    logistic = "objective=binary sigmoid:1\n" in header or "objective=cross_entropy\n" in header
    return Reading(
        trees,
        "log-odds" if logistic else "raw",
        lambda inputs: margin(booster.predict(inputs, raw_score=True), positive),
        precision=np.float64,
    )


def _tree(block: str, sign: float) -> Tree:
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
