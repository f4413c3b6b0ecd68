"""The interface of task metrics."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from simevals.core.episode import Outcomes
from simevals.core.labels import Classes
from simevals.core.target import LabelType


class Metric(ABC):
    """A task's own measure of decisions.

    One that lists "number" in `label_types` gets a `Quantity`'s beliefs as `probabilities`; `decide` turns them
    into answers.

    >>> from simevals.scoring import ratio
    >>> class Brier(simevals.Metric):
    ...     name, higher_is_better = "brier", False
    ...
    ...     def measure(self, probabilities, outcomes):
    ...         errors = (probabilities[:, 1] - outcomes.labels) ** 2
    ...         return ratio(errors * outcomes.weights, outcomes.weights)
    >>> cases = pd.DataFrame({"dose": np.random.default_rng(0).normal(size=200), "cured": [0, 1] * 100})
    >>> task = simevals.Task(cases=cases, label="cured", metric=Brier())
    >>> simevals.run(task, agents=["linear"], jobs=1).table["metric"].iloc[0]
    'brier'
    """

    name: str
    higher_is_better: bool = True
    bounds: tuple[float, float] = (0.0, 1.0)
    label_types: tuple[LabelType, ...] = ("classes",)

    @abstractmethod
    def measure(self, probabilities: np.ndarray, outcomes: Outcomes) -> tuple[float, np.ndarray]:
        """The value, and each case's influence: terms whose sum is, to first order, the value's error."""

    def decide(self, probabilities: np.ndarray, outcomes: Outcomes) -> np.ndarray:
        """The class to act on, or the number to answer."""
        return outcomes.target.answers(probabilities)

    @property
    def columns(self) -> Mapping[str, Hashable]:
        """Columns that `outcomes.details` must hold, by the name to hold them under."""
        return {}

    def check(self, details: pd.DataFrame, classes: Classes | None) -> None:  # noqa: B027
        """Raise SimEvalsError for data that cannot be scored."""
