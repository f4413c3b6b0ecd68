from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from simevals.learning import Agent, QuantitySplit, Split, keeps_splits_apart
from simevals_agents.growing import grow

if TYPE_CHECKING:
    from optuna import Trial

_CHECKPOINTS = (0.01, 0.03, 0.07, 0.13, 0.22, 0.35, 0.5, 0.75, 1.0)
_DAMPING = np.array([1.0, 4.0])  # spreads are learned more slowly than locations


@dataclass(frozen=True)
class Boosted(Agent):
    """Gradient-boosted trees (LightGBM)."""

    rounds: PositiveInt = 200
    depth: PositiveInt = 3
    learning_rate: PositiveFloat = 0.1

    label_types = ("classes", "number")

    @keeps_splits_apart
    def stages(self, splits: Sequence[Split], seed: int) -> Iterator[list[np.ndarray]]:
        paths = [self._path(split, seed + index) for index, split in enumerate(splits)]
        return map(list, zip(*paths, strict=True))

    def suggest(self, trial: "Trial") -> Self:
        return replace(
            self,
            depth=trial.suggest_int("depth", 1, 6),
            learning_rate=trial.suggest_float("learning_rate", 0.03, 0.3, log=True),
        )

    def _path(self, split: Split, seed: int) -> Iterator[np.ndarray]:
        settings = {
            "max_depth": self.depth,
            "learning_rate": self.learning_rate,
            "lambda_l2": 5.0,
            "feature_fraction": 0.5,
        }
        rounds = sorted({max(round(share * self.rounds), 1) for share in _CHECKPOINTS})
        anchor = split.offset(split.held_out)
        if isinstance(split, QuantitySplit):
            corrections = _for_quantity(split, seed, settings, rounds)
        else:
            corrections = _for_classes(split, seed, settings, rounds)
        return (anchor + correction for correction in corrections)


def _for_classes(split: Split, seed: int, settings: Mapping[str, object], rounds: list[int]) -> Iterator[np.ndarray]:
    offset = split.offset(split.train)
    if split.classes == 2:
        return grow(split, split.labels, seed, {**settings, "objective": "binary"}, rounds, offset.squeeze())
    settings = {**settings, "objective": "multiclass", "num_class": split.classes}
    stages = grow(split, split.labels, seed, settings, rounds, np.pad(offset, ((0, 0), (1, 0))))
    return (raw[:, 1:] - raw[:, :1] for raw in stages)


def _for_quantity(
    split: QuantitySplit, seed: int, settings: Mapping[str, object], rounds: list[int]
) -> Iterator[np.ndarray]:
    offset = split.offset(split.train)
    weights = split.weights[:, None]

    def derivatives(raw: np.ndarray, _: object) -> tuple[np.ndarray, np.ndarray]:
        loss = split.loss(offset + raw * split.units)
        curvatures = np.diagonal(loss.curvatures, axis1=1, axis2=2) * _DAMPING
        return weights * loss.slopes * split.units, weights * curvatures * split.units**2

    settings = {**settings, "objective": "none", "num_class": 2}
    unused_labels = np.zeros(len(offset))
    stages = grow(split, unused_labels, seed, settings, rounds, np.zeros_like(offset), derivatives)
    return (raw * split.units for raw in stages)
