"""Learning curves: bits against the number of cases that an agent learns from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from simevals.core import seeds
from simevals.core.folds import FOLDS, CrossValidation, Predictions
from simevals.engine.training import Item, Trainer
from simevals.kinds.observations import Arm
from simevals.plugins.registry import Plugin
from simevals.scoring.comparisons import baseline_of
from simevals.scoring.intervals import Estimate, Measured, Scorer
from simevals.scoring.records import CurveRow, Interval

_DRAWS = 5
_DEFAULT_SIZES = [base * 10**power for power in range(1, 7) for base in (1, 3)]


def training_size(design: CrossValidation) -> int:
    return int(design.learned.sum()) * (FOLDS - 1) // FOLDS


@dataclass(frozen=True)
class LearningCurve:
    trainer: Trainer
    agent: Plugin
    arms: Sequence[Arm]
    design: CrossValidation
    scorer: Scorer

    def rows(self, headline: Mapping[str, Predictions], sizes: Sequence[int] | None) -> list[CurveRow]:
        """A point for each arm and size. The last is the `headline` fit."""
        full = training_size(self.design)
        limit = full if sizes else 0.8 * full
        rows = []
        for size in sorted(set(sizes or _DEFAULT_SIZES)):
            if size < limit:
                rows += self._points(size, self._drawn_losses(size))
        losses = {arm.name: [self.scorer.loss(headline[arm.name])] for arm in self._trained_arms}
        return rows + self._points(full, losses)

    @property
    def _trained_arms(self) -> list[Arm]:
        return [arm for arm in self.arms if arm.role != "reference"]

    def _drawn_losses(self, size: int) -> dict[str, list[Measured]]:
        """A small training set is mostly luck, so it is drawn several times."""
        generators = [seeds.generator(self.trainer.seed, "curve", size, draw) for draw in range(_DRAWS)]
        subsamples = [_learning_from(self.design, size, rng) for rng in generators]
        items = [
            Item(self.agent, arm, subsample, draw)
            for arm in self._trained_arms
            for draw, subsample in enumerate(subsamples, start=1)
        ]
        trained = self.trainer.run(items, f"Learning curve at {size:,} cases")
        losses: dict[str, list[Measured]] = {arm.name: [] for arm in self._trained_arms}
        for item, predictions in zip(items, trained, strict=True):
            losses[item.arm.name].append(self.scorer.loss(predictions))
        return losses

    def _points(self, size: int, losses: Mapping[str, Sequence[Measured]]) -> list[CurveRow]:
        baseline = losses[baseline_of(self.arms)]
        return [
            CurveRow(
                agent=self.agent.name,
                arm=arm.name,
                role=arm.role,
                training_cases=size,
                bits=Interval.of(self._bits(losses[arm.name], baseline)),
                log_loss=_mean(losses[arm.name]).value,
            )
            for arm in self._trained_arms
            if arm.role != "baseline"
        ]

    def _bits(self, losses: Sequence[Measured], baseline: Sequence[Measured]) -> Estimate:
        """The mean gain over draws. Its variance includes their spread, with Satterthwaite's degrees of freedom."""
        bits = self.scorer.bits(_mean(losses), _mean(baseline))
        draws = len(losses)
        if draws == 1:
            return bits
        gains = [before.value - after.value for after, before in zip(losses, baseline, strict=True)]
        from_draws = float(np.var(gains, ddof=1)) / draws
        variance = bits.variance + from_draws
        roughness = bits.variance**2 / bits.degrees_of_freedom + from_draws**2 / (draws - 1)
        return replace(bits, variance=variance, degrees_of_freedom=variance**2 / roughness)


def _mean(draws: Sequence[Measured]) -> Measured:
    value = np.mean([draw.value for draw in draws])
    influence = np.mean([draw.influence for draw in draws], axis=0)
    return Measured(float(value), influence)


def _learning_from(design: CrossValidation, size: int, rng: np.random.Generator) -> CrossValidation:
    """Keep the same number of learned cases in each fold, whole groups first, so that any four folds hold `size`."""
    member_of = np.unique(design.groups, return_inverse=True)[1]
    place_in_group = rng.random(len(member_of))
    place_of_group = rng.random(member_of.max() + 1)[member_of]
    order = np.lexsort([place_in_group, place_of_group])
    total = round(size * FOLDS / (FOLDS - 1))
    quotas = [len(share) for share in np.array_split(np.arange(total), FOLDS)]
    learned = np.zeros_like(design.learned)
    for fold, quota in enumerate(quotas):
        is_available = design.learned & (design.folds == fold)
        available = order[is_available[order]]
        learned[available[:quota]] = True
    return replace(design, learned=learned)
