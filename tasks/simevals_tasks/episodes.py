"""What the tasks with a model for each episode share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, ClassVar, TypeVar

import numpy as np
import pandas as pd
from pydantic import Field

from simevals.cache import Cache
from simevals.core import Classes, Episode, SimEvalsError, Source
from simevals.models import Model, fit_model, model_notes, needs_fitting

CaseCount = Annotated[int, Field(ge=20, le=1_000_000)]
Share = Annotated[float, Field(gt=0, le=1)]
Band = tuple[Share, Share]
T = TypeVar("T")
_ATTEMPTS = 40


@dataclass(frozen=True, kw_only=True)
class Episodes(ABC):
    """Makes each episode from a seed of its own, so that they can be made in any order and anywhere."""

    count: int
    model: Any = None

    classes: ClassVar[Classes | None] = None

    def __post_init__(self) -> None:
        if self.model is not None and not needs_fitting(self.model):
            raise SimEvalsError("This task fits a model for each episode. Name one, or give an unfitted estimator.")

    @abstractmethod
    def episode(self, rng: np.random.Generator) -> Episode: ...

    def notes(self) -> list[str]:
        return model_notes(self.model)

    def source(self, recipes: list[Callable[[], Episode]]) -> Source:
        return Source(recipes, self.classes, self.notes(), {"episodes": self.count})

    def __call__(self, rng: np.random.Generator) -> Source:
        return self.source([partial(self._from_seed, int(seed)) for seed in rng.integers(2**63, size=self.count)])

    def fit(self, rows: pd.DataFrame, targets: np.ndarray, classes: Classes | None, rng: np.random.Generator) -> Model:
        return fit_model(self.model, rows, targets, classes, int(rng.integers(2**31)), Cache(enabled=False))

    def _from_seed(self, seed: int) -> Episode:
        return self.episode(np.random.default_rng(seed))


def one_case(**shown: str) -> pd.DataFrame:
    """The case of an episode that is judged as a whole."""
    return pd.DataFrame(shown, index=range(1))


def twin_details(scenario: str, sound: str | None, **others: float) -> pd.DataFrame:
    """A scenario counts its sound episodes too, or an agent that accused everyone would seem to detect it."""
    return pd.DataFrame({"scenario": [scenario], "scenario: sound": pd.array([sound], dtype="str"), **others})


def either_twin(twin: Callable[[], Callable[[bool], tuple[T, float]]], band: Band, rng: np.random.Generator) -> T:
    """One of two episodes that differ only in a fault, which measures above the `band` in one and below in the other.

    Both must be clear of the band before a coin picks one. Otherwise, whatever makes the fault easy to plant would
    be commoner among faulty episodes, and would give them away.
    """
    if band[0] > band[1]:
        raise SimEvalsError(f"`band` should go from low to high. Got {list(band)}.")
    for _ in range(_ATTEMPTS):
        make = twin()
        faulty, faulty_strength = make(True)
        if faulty_strength >= band[1]:
            sound, sound_strength = make(False)
            if sound_strength <= band[0]:
                return faulty if rng.random() < 0.5 else sound
    raise SimEvalsError(
        f"In {_ATTEMPTS} attempts, no pair of models fell on both sides of `band` = {list(band)}. Narrow or move it."
    )
