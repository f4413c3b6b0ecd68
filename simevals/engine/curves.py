"""Learning curves: bits against the number of cases that an agent learns from."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from simevals.core import seeds
from simevals.core.folds import FOLDS, CrossValidation, Predictions
from simevals.engine.training import Item, Trainer
from simevals.kinds.observations import Arm
from simevals.plugins.registry import Plugin
from simevals.scoring.intervals import Measured, Scorer
from simevals.scoring.rows import Row, baseline_of

_DRAWS = 5
_DEFAULT_SIZES = [base * 10**power for power in range(1, 7) for base in (1, 3)]


def training_size(design: CrossValidation) -> int:
    return int(design.learned.sum()) * (FOLDS - 1) // FOLDS


def learning_curve(
    trainer: Trainer,
    agent: Plugin,
    arms: Sequence[Arm],
    headline: Mapping[str, Predictions],
    design: CrossValidation,
    scorer: Scorer,
    sizes: Sequence[int] | None,
) -> list[Row]:
    """The last point is the `headline` fit. A small training set is mostly luck, so each is drawn several times."""
    full, baseline = training_size(design), baseline_of(arms)
    shown = [arm for arm in arms if arm.role != "reference"]
    rows = []
    for size in sorted(size for size in set(sizes or _DEFAULT_SIZES) if size < (full if sizes else 0.8 * full)):
        draws = [
            _learning_from(design, size, seeds.generator(trainer.seed, "curve", size, draw)) for draw in range(_DRAWS)
        ]
        items = [Item(agent, arm, subsample, draw + 1) for arm in shown for draw, subsample in enumerate(draws)]
        drawn = map(scorer.loss, trainer.run(items, f"Learning curve at {size:,} cases"))
        by_arm = {arm.name: [next(drawn) for _ in draws] for arm in shown}
        reference = by_arm.pop(baseline)
        for arm in (arm for arm in shown if arm.name != baseline):
            arm_losses = by_arm[arm.name]
            bits = scorer.bits(_mean(arm_losses), _mean(reference))
            luck = (
                np.var([theirs.value - ours.value for ours, theirs in zip(arm_losses, reference, strict=True)], ddof=1)
                / _DRAWS
            )
            total = bits.variance + luck
            freedom = total**2 / (bits.variance**2 / bits.freedom + luck**2 / (_DRAWS - 1))
            point = replace(bits, variance=total, freedom=freedom).columns("bits")
            rows.append(_point(arm, size, point, _mean(arm_losses).value))
    losses = {arm.name: scorer.loss(headline[arm.name]) for arm in shown}
    reference_loss = losses.pop(baseline)
    for arm in (arm for arm in shown if arm.name != baseline):
        point = scorer.bits(losses[arm.name], reference_loss).columns("bits")
        rows.append(_point(arm, full, point, losses[arm.name].value))
    return rows


def _point(arm: Arm, size: int, bits: Row, log_loss: float) -> Row:
    return {"arm": arm.name, "role": arm.role, "training_cases": size, **bits, "log_loss": log_loss}


def _mean(draws: Sequence[Measured]) -> Measured:
    return Measured(float(np.mean([draw.value for draw in draws])), np.mean([draw.influence for draw in draws], axis=0))


def _learning_from(design: CrossValidation, size: int, rng: np.random.Generator) -> CrossValidation:
    """Keep the same number of learned cases in each fold, whole groups first, so that any four folds hold `size`."""
    member_of = np.unique(design.groups, return_inverse=True)[1]
    order = np.lexsort([rng.random(len(member_of)), rng.random(member_of.max() + 1)[member_of]])
    learned = np.zeros_like(design.learned)
    for fold, quota in enumerate(np.array_split(np.arange(round(size * FOLDS / (FOLDS - 1))), FOLDS)):
        learned[order[(design.learned & (design.folds == fold))[order]][: len(quota)]] = True
    return replace(design, learned=learned)
