"""The interface of agents."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from copy import copy, deepcopy
from itertools import zip_longest
from typing import TYPE_CHECKING, ClassVar, Self, TypeVar

import numpy as np

from simevals.core import seeds
from simevals.core.target import LabelType
from simevals.kinds.observations import Encoded, Observations
from simevals.kinds.reading import encode_whole
from simevals.learning.split import Split

if TYPE_CHECKING:
    from optuna import Trial

_Any = TypeVar("_Any")
_Stages = TypeVar("_Stages", bound=Callable[..., Iterator[list[np.ndarray]]])


class Agent(ABC):
    """Learns the label from observations. Choosing a stage and calibrating are done for it.

    A subclass writes `stages`, which yields logits for each split's held-out cases, at one or more stages of training.

    >>> class Correlation(simevals.Agent):
    ...     def stages(self, splits, seed):
    ...         yield [self.logits(split) for split in splits]
    ...
    ...     def logits(self, split):
    ...         members = np.eye(split.classes)[split.labels]
    ...         scores = split.inputs(split.held_out) @ split.inputs(split.train).T @ members / len(members)
    ...         return scores[:, 1:] - scores[:, :1]
    >>> rows = np.random.default_rng(0).normal(size=(200, 2))
    >>> result = simevals.evaluate(rows, rows[:, 0] > rows[:, 1], {}, agents=[Correlation()], jobs=1)
    >>> bool(result.table["score"].iloc[0] > 0.9)
    True
    """

    reads_everything: ClassVar[bool] = True

    @property
    def label_types(self) -> tuple[LabelType, ...]:
        """What it can be asked for. With "number", it may get a `QuantitySplit`, and yields that one's two outputs."""
        return ("classes",)

    @abstractmethod
    def stages(self, splits: Sequence[Split], seed: int) -> Iterator[list[np.ndarray]]:
        """Yield logits for each split's held-out cases, once or several times as the fit grows closer.

        One split's held-out cases are another's training cases. So each call gets a single split, on a copy of the
        agent, unless this method is marked with `keeps_splits_apart`.
        """

    def suggest(self, trial: "Trial") -> Self:
        """A copy with settings drawn by Optuna."""
        return self

    def encode(self, shown: Observations) -> Encoded:
        return encode_whole(shown)

    def attend(self, training: Split) -> Encoded:
        """What is read of each case, if not everything. `training` is all that one fold's agent may learn from."""
        return training.encoded

    def final_belief(self, probabilities: np.ndarray, training: Split) -> np.ndarray:
        """A last word after calibration, for agents that model a bias. The last axes are held-out cases and classes."""
        return probabilities


def keeps_splits_apart(stages: _Stages) -> _Stages:
    """Mark `stages` as able to take all the splits at once, for speed, with none learning from another's labels.

    The mark is the method's, so a subclass that overrides it loses it. `check_agent` tests the promise.

    >>> class Undecided(simevals.Agent):
    ...     @simevals.keeps_splits_apart
    ...     def stages(self, splits, seed):
    ...         yield [np.zeros((len(split.held_out), split.classes - 1)) for split in splits]
    """
    stages.keeps_splits_apart = True  # type: ignore[attr-defined]
    return stages


def separate_stages(agent: Agent, splits: Sequence[Split], seed: int) -> Iterator[list[np.ndarray]]:
    """`agent.stages`, with no way for a split's labels to reach another split's predictions."""
    if getattr(agent.stages, "keeps_splits_apart", False):
        yield from agent.stages(splits, seed)
        return
    paths = [
        separate_copy(agent).stages([split], seeds.derive(seed, "split", place)) for place, split in enumerate(splits)
    ]
    latest: dict[int, np.ndarray] = {}
    # A learner that stops early keeps its last answer.
    for stage in zip_longest(*paths):
        for place, logits in enumerate(stage):
            if logits is not None:
                (latest[place],) = logits
        yield [latest[place] for place in range(len(splits))]


def separate_copy(agent: _Any) -> _Any:
    """A copy that shares no memory of labels with the original."""
    try:
        return deepcopy(agent)
    except TypeError:  # it holds a lock or a connection
        return copy(agent)
