from typing import Any

import numpy as np

from simevals.models.readers.reading import Reading, margin, positive_trees
from simevals.models.trees import LEAF, Tree


def read(estimator: Any, positive: int) -> Reading | None:
    booster = getattr(estimator, "booster_", estimator)
    text = booster.model_to_string().partition("end of trees")[0]
    header, *blocks = text.split("\nTree=")
    zero_is_missing = str(booster.params.get("zero_as_missing")).lower() in ("true", "1")
    if zero_is_missing or "average_output" in header or "is_linear=1" in text:
        return None
    outputs = booster.num_model_per_iteration()
    column, sign, _ = positive_trees(estimator, positive, outputs)
    logistic = "objective=binary sigmoid:1\n" in header or "objective=cross_entropy\n" in header
    return Reading(
        [_trees(blocks[column::outputs], sign)],
        "log-odds" if logistic else "raw",
        lambda inputs: margin(booster.predict(inputs, raw_score=True), positive),
        precision=np.float64,
    )


def _trees(blocks: list[str], sign: float) -> Tree:
    """All the trees in one pass, since a study may have to read thousands of models."""

    def texts(name: str) -> list[str]:
        key = f"\n{name}="
        return [own[(at := own.find(key) + len(key)) : own.find("\n", at)] if key in own else "" for own in blocks]

    def numbers(name: str, dtype: type = int) -> np.ndarray:
        return np.fromstring(" ".join(texts(name)).strip(), dtype=dtype, sep=" ")

    leaves, thresholds, decisions = numbers("num_leaves"), numbers("threshold", float), numbers("decision_type")
    sizes = 2 * leaves - 1
    # Leaves are written as negative children; here they follow their tree's splits.
    is_split = np.arange(sizes.sum()) < np.repeat(np.cumsum(sizes) - leaves, sizes)
    left, right = (
        np.where(child < 0, np.repeat(leaves - 1, leaves - 1) + ~child, child)
        for child in map(numbers, ("left_child", "right_child"))
    )

    def spread(at_splits: Any, at_leaves: Any = 0) -> np.ndarray:
        values = np.empty(len(is_split), dtype=np.result_type(at_splits, at_leaves))
        values[is_split], values[~is_split] = at_splits, at_leaves
        return values

    # `decision_type` holds: 1, categorical; 2, missing goes left; 8, NaN is missing (otherwise it counts as zero).
    categorical = decisions & 1 > 0
    missing_left = ~categorical & np.where(decisions & 8, decisions & 2, thresholds >= 0).astype(bool)
    categories = None
    if categorical.any():
        # Sets are listed in the order of their splits, and each tree's boundaries start again from zero.
        lengths = np.diff(numbers("cat_boundaries"))
        words, ends = numbers("cat_threshold"), np.cumsum(lengths := lengths[lengths > 0])
        owners = np.flatnonzero(is_split)[categorical].tolist()
        categories = {node: words[end - length : end] for node, end, length in zip(owners, ends, lengths, strict=True)}
    cover = np.fromstring(" ".join(own or "1" for own in texts("leaf_count")), dtype=int, sep=" ")
    return Tree(
        spread(left, LEAF), spread(right, LEAF), spread(numbers("split_feature")), spread(thresholds),
        spread(missing_left), spread(0, cover), spread(0, sign * numbers("leaf_value", float)), categories, sizes,
    )  # fmt: skip
