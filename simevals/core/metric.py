"""The interface of task metrics."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from simevals.core.episode import Outcomes
from simevals.core.labels import Classes


class Metric(ABC):
    name: str
    higher_is_better: bool = True
    bounds: tuple[float, float] = (0.0, 1.0)

    @abstractmethod
    def measure(self, probabilities: np.ndarray, outcomes: Outcomes) -> tuple[float, np.ndarray]:
        """The value, and each case's influence: terms whose sum is, to first order, the value's error."""

    def decide(self, probabilities: np.ndarray, outcomes: Outcomes) -> np.ndarray:
        """The class to act on."""
        return probabilities.argmax(axis=1)

    @property
    def columns(self) -> Mapping[str, Hashable]:
        """Columns that `outcomes.details` must hold, by the name to hold them under."""
        return {}

    def check(self, details: pd.DataFrame, classes: Classes | None) -> None:  # noqa: B027
        """Raise SimEvalsError for data that cannot be scored."""
