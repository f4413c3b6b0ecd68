"""What an explanation says of the answer, to someone who takes it at its word."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

Answers = Sequence[str] | None  # the classes' names, the positive one last; None where the answer is a number


@dataclass(frozen=True)
class FaceValue:
    """Terms to add up. The class with the largest total is the answer; for a number, the total is.

    Args:
        terms: (cases, terms). A negative term speaks against its class, and zero says nothing.
        towards: The position of the class that each term speaks for, in any shape that broadcasts to `terms`.
            For a number it is 0.
        steps: For each case, how many sums, products or comparisons a reader must work through. None means that the
            terms are weighed at a glance, as bars are: in one step, but only roughly.
        is_relative: For a number, whether the total is a distance from the usual answer and not the answer itself.

    Example:
        >>> FaceValue(np.array([[0.5, -0.25]]), towards=1).totals(2).tolist()
        [[0.0, 0.25]]
    """

    terms: np.ndarray
    towards: np.ndarray | int = 0
    steps: np.ndarray | None = None
    is_relative: bool = False

    def totals(self, width: int) -> np.ndarray:
        """(cases, width): the sum of the terms that speak for each class, or one column for a number."""
        return np.stack([(self.terms * (self.towards == place)).sum(axis=-1) for place in range(width)], axis=-1)


def are_signs(weights: np.ndarray) -> bool:
    """Signs can be counted for a class, but add up to no amount."""
    return bool(np.isin(weights, (-1, 0, 1)).all())


def positive_place(answers: Answers) -> int:
    """Where a weight points unless its panel names a class: to the positive class, or to the number."""
    return 0 if answers is None else len(answers) - 1
