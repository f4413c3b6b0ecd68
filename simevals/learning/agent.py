"""The interface of agents."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from simevals.kinds.choices import encode_choices
from simevals.kinds.documents import Candidates
from simevals.kinds.observations import Encoded, Observations
from simevals.learning.split import Split

if TYPE_CHECKING:
    from optuna import Trial


class Agent(ABC):
    """Learns the label from observations. Choosing a stage and calibrating are done for it."""

    reads_everything: ClassVar[bool] = True

    @abstractmethod
    def stages(self, splits: Sequence[Split], seed: int) -> Iterator[list[np.ndarray]]:
        """Yield logits for each split's held-out cases, once or several times as the fit grows closer."""

    def suggest(self, trial: "Trial") -> Self:
        """A copy with settings drawn by Optuna."""
        return self

    def encode(self, shown: Observations) -> Encoded:
        return encode_choices(shown) if isinstance(shown.data, Candidates) else shown.encode()

    def attend(self, training: Split) -> Encoded:
        """What is read of each case, if not everything. `training` is all that one fold's agent may learn from."""
        return training.encoded

    def final_belief(self, probabilities: np.ndarray, training: Split) -> np.ndarray:
        """A last word after calibration, for agents that model a bias. The last axes are held-out cases and classes."""
        return probabilities
