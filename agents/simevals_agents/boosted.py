from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from simevals.learning import Agent, Split, keeps_splits_apart
from simevals_agents.growing import grow

if TYPE_CHECKING:
    from optuna import Trial

_CHECKPOINTS = (0.01, 0.03, 0.07, 0.13, 0.22, 0.35, 0.5, 0.75, 1.0)


@dataclass(frozen=True)
class Boosted(Agent):
    """Gradient-boosted trees (LightGBM)."""

    rounds: PositiveInt = 200
    depth: PositiveInt = 3
    learning_rate: PositiveFloat = 0.1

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
        offset = split.offset(split.train)
        settings = {
            "max_depth": self.depth,
            "learning_rate": self.learning_rate,
            "lambda_l2": 5.0,
            "feature_fraction": 0.5,
        }
        if split.classes == 2:
            settings_of_loss: dict[str, object] = {"objective": "binary"}
        else:
            settings_of_loss = {"objective": "multiclass", "num_class": split.classes}
            offset = np.pad(offset, ((0, 0), (1, 0)))
        rounds = sorted({max(round(share * self.rounds), 1) for share in _CHECKPOINTS})
        anchor = split.offset(split.held_out)
        for raw in grow(split, split.labels, seed, settings | settings_of_loss, rounds, offset.squeeze()):
            yield anchor + (raw if split.classes == 2 else raw[:, 1:] - raw[:, :1])
