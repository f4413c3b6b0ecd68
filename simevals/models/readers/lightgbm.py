from typing import Any

import numpy as np

from simevals.models.links import Link
from simevals.models.readers.reading import TreeReading
from simevals.models.trees import LEAF, RawTree

_LINKS: dict[str, Link] = {
    "binary": "logistic",
    "cross_entropy": "logistic",
    "multiclassova": "logistic",
    "multiclass": "softmax",
    "gamma": "log",
    "poisson": "log",
    "tweedie": "log",
}
# The bits of a split's `decision_type`. Where nothing counts as missing, NaN is read as zero.
_CATEGORICAL = 1
_MISSING_GOES_LEFT = 2
_ZERO_IS_MISSING = 4
_NAN_IS_MISSING = 8


def read_trees(estimator: Any) -> TreeReading | None:
    booster = getattr(estimator, "booster_", estimator)
    # After early stopping, this holds the best rounds only, which are those that it predicts with.
    text = booster.model_to_string().partition("end of trees")[0]
    header, *blocks = text.split("\nTree=")
    if "is_linear=1" in text or (_numbers(blocks, "decision_type") & _ZERO_IS_MISSING).any():
        return None
    margins = booster.num_model_per_iteration()
    objective, _, settings = _field(header, "objective").partition(" ")
    factor = float(settings.partition("sigmoid:")[2] or 1)  # the margin times this is the log-odds
    if "\naverage_output\n" in header:  # a random forest
        factor /= len(blocks) // margins
    return TreeReading(
        lambda margin: [_trees(blocks[margin::margins], factor)] if blocks else [],
        np.zeros(margins),
        _LINKS.get(objective, "identity"),
        input_precision=np.float64,
    )


def _field(block: str, name: str) -> str:
    key = f"\n{name}="
    start = block.find(key)
    return "" if start < 0 else block[start + len(key) : block.find("\n", start + 1)]


def _numbers(blocks: list[str], name: str, dtype: type = int, if_empty: str = "") -> np.ndarray:
    text = " ".join(_field(block, name) or if_empty for block in blocks)
    return np.fromstring(text.strip(), dtype=dtype, sep=" ")


def _trees(blocks: list[str], factor: float) -> RawTree:
    """All the trees in one pass, since a study may have to read thousands of models."""
    leaves = _numbers(blocks, "num_leaves")
    sizes = 2 * leaves - 1
    # Leaves are written as negative children; here they follow their tree's splits.
    is_split = np.arange(sizes.sum()) < np.repeat(np.cumsum(sizes) - leaves, sizes)
    first_leaf = np.repeat(leaves - 1, leaves - 1)

    def spread(at_splits: Any, at_leaves: Any = 0) -> np.ndarray:
        values = np.empty(len(is_split), dtype=np.result_type(at_splits, at_leaves))
        values[is_split], values[~is_split] = at_splits, at_leaves
        return values

    def children(name: str) -> np.ndarray:
        written = _numbers(blocks, name)
        return spread(np.where(written < 0, first_leaf + ~written, written), LEAF)

    thresholds = _numbers(blocks, "threshold", float)
    decisions = _numbers(blocks, "decision_type")
    categorical = decisions & _CATEGORICAL > 0
    missing_left = np.where(decisions & _NAN_IS_MISSING, decisions & _MISSING_GOES_LEFT > 0, thresholds >= 0)
    return RawTree(
        left=children("left_child"),
        right=children("right_child"),
        input=spread(_numbers(blocks, "split_feature")),
        threshold=spread(thresholds),
        missing_left=spread(missing_left & ~categorical),
        cover=spread(0, _numbers(blocks, "leaf_count", if_empty="1")),
        value=spread(0, factor * _numbers(blocks, "leaf_value", float)),
        categories=_categories(blocks, np.flatnonzero(is_split)[categorical]) if categorical.any() else None,
        sizes=sizes,
    )


def _categories(blocks: list[str], splits: np.ndarray) -> dict[int, np.ndarray]:
    """Sets are listed in the order of their splits, and each tree's boundaries start again from zero."""
    steps = np.diff(_numbers(blocks, "cat_boundaries"))
    lengths = steps[steps > 0]
    words = _numbers(blocks, "cat_threshold")
    ends = np.cumsum(lengths)
    return {node: words[end - length : end] for node, end, length in zip(splits.tolist(), ends, lengths, strict=True)}
