"""What agents are asked for: one of some classes, or a number."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

LabelType = Literal["classes", "number"]

MIN_GROUPS = 10


class Target(ABC):
    """All that differs between `Classes` and a `Quantity`.

    `labels` are as `encode` gives them. `beliefs` are an agent's, with a row for each case: a probability for each
    class, or the location and spread of a quantity.
    """

    label_type: ClassVar[LabelType]
    default_metric: ClassVar[str]

    @abstractmethod
    def encode(self, given: Iterable[Any]) -> np.ndarray:
        """Labels as the user spells them, turned into class positions or floats."""

    @abstractmethod
    def decode(self, labels: np.ndarray) -> ArrayLike:
        """Encoded labels as a column of a result's tables."""

    @abstractmethod
    def levels(self, labels: np.ndarray) -> np.ndarray:
        """The outcomes that the log loss tells apart, counted from 0."""

    @abstractmethod
    def strata(self, labels: np.ndarray) -> np.ndarray:
        """A few coarse levels, counted from 0, by which to balance folds and samples and to look for leaks."""

    @abstractmethod
    def likelihoods(self, beliefs: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The probability that each belief gave to its case's true level."""

    @abstractmethod
    def answers(self, beliefs: np.ndarray) -> np.ndarray:
        """The single best answer under each belief, encoded as labels are."""

    @abstractmethod
    def belief_columns(self, beliefs: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
        """Beliefs as columns of a result's `predictions`."""

    @abstractmethod
    def margin(self, share: float, entropy: float) -> float:
        """The smallest gain that matters, in bits, given the study's `margin` and the entropy of the levels."""

    @abstractmethod
    def share_removed(self, log_loss: float, entropy: float) -> float:
        """How much of the uncertainty about the label is gone at this log loss: 0 for none and 1 for all."""

    @abstractmethod
    def check_enough(self, labels: np.ndarray, groups: np.ndarray, where: str, fix: str) -> None:
        """Raise SimEvalsError if these cases are too few to learn from and to score."""
