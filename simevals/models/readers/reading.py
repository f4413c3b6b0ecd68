"""What a library's reader returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from simevals.kinds.attribution import Scale
from simevals.models.trees import Tree


@dataclass(frozen=True)
class Reading:
    trees: list[Tree]
    scale: Scale
    predict: Callable[[Any], np.ndarray]  # the library's own answer, on that scale
    has_intercept: bool = False
    precision: type = np.float32  # in which inputs are compared with thresholds
    tolerance: float = 1e-9
    matrix: Callable[[Any], np.ndarray] | None = None  # for a library that recodes its inputs itself


def margin(raw: np.ndarray, positive: int) -> np.ndarray:
    """The positive class's raw output. Binary models give one column, for their second class."""
    return raw[:, positive] if raw.ndim == 2 else -raw if positive == 0 else raw


def positive_trees(estimator: Any, positive: int, outputs: int) -> tuple[int, float, Scale]:
    """Which of each round's trees is the positive class's, with its sign and scale."""
    if outputs > 1:
        return positive % outputs, 1.0, "raw"
    return 0, -1.0 if positive == 0 else 1.0, "log-odds" if hasattr(estimator, "classes_") else "raw"
