"""What a library's reader returns. A model has one margin, or one for each class or target."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from simevals.models.links import Link
from simevals.models.trees import RawTree


@dataclass(frozen=True)
class TreeReading:
    trees_of: Callable[[int], list[RawTree]]  # a margin's trees, given its position
    intercepts: np.ndarray  # one for each margin
    link: Link
    input_precision: type = np.float32  # in which inputs are compared with thresholds
    sum_precision: type = np.float64  # in which leaves are added up
    to_matrix: Callable[[Any], np.ndarray] | None = None  # for a library that recodes its inputs itself


@dataclass(frozen=True)
class LinearReading:
    coefficients: np.ndarray  # (margins, inputs)
    intercepts: np.ndarray
    links: tuple[Link, ...]  # those that it may have; its outputs tell which
    sum_precision: type
    to_matrix: Callable[[Any], np.ndarray] | None = None
