from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from pydantic import Field, PositiveInt

from simevals.learning import Agent, QuantitySplit, Split, keeps_splits_apart, to_logits
from simevals_agents.growing import grow

if TYPE_CHECKING:
    from optuna import Trial


@dataclass(frozen=True)
class Forest(Agent):
    """A random forest (LightGBM's). Four of `trees` trees each vote on every case."""

    trees: PositiveInt = 25
    leaves: Annotated[int, Field(ge=2)] = 48
    feature_share: Annotated[float, Field(gt=0, le=1)] = 0.33

    label_types = ("classes", "number")

    @keeps_splits_apart
    def stages(self, splits: Sequence[Split], seed: int) -> Iterator[list[np.ndarray]]:
        yield [self._outputs(split, seed + index) for index, split in enumerate(splits)]

    def suggest(self, trial: "Trial") -> Self:
        return replace(
            self,
            leaves=trial.suggest_int("leaves", 4, 256, log=True),
            feature_share=trial.suggest_float("feature_share", 0.1, 0.9),
        )

    def _outputs(self, split: Split, seed: int) -> np.ndarray:
        return self._corrected_anchor(split, seed) if isinstance(split, QuantitySplit) else self._logits(split, seed)

    def _means(self, split: Split, targets: Iterable[np.ndarray], seed: int) -> np.ndarray:
        """A forest's prediction of each target. With too few cases to split on, it is NaN."""
        settings = {
            "boosting": "rf",
            "objective": "regression",
            "num_leaves": self.leaves,
            "feature_fraction_bynode": self.feature_share,
            "bagging_fraction": 0.632,
            "bagging_freq": 1,
        }
        return np.hstack([next(grow(split, target, seed, settings, [self.trees])) for target in targets])

    def _corrected_anchor(self, split: QuantitySplit, seed: int) -> np.ndarray:
        """One Newton step from the anchor, along the slopes that the forest expects."""
        loss = split.loss(split.offset(split.train))
        curvatures = np.average(loss.curvatures, axis=0, weights=split.weights).diagonal()
        slopes = np.nan_to_num(self._means(split, loss.slopes.T, seed))
        return split.offset(split.held_out) - slopes / curvatures

    def _logits(self, split: Split, seed: int) -> np.ndarray:
        votes = self._means(split, (split.labels == label for label in range(1, split.classes)), seed)
        counts = np.bincount(split.labels, split.weights, split.classes) + 0.5
        votes = np.where(np.isnan(votes), counts[1:] / counts.sum(), votes)
        votes = np.clip(np.column_stack([1 - votes.sum(axis=1), votes]), 0, 1)
        # A few votes at the base rate keep a unanimous forest from claiming certainty.
        return to_logits(votes + counts / counts.sum() / self.trees)
