"""Nested cross-validation at the price of ten fits.

One learner is trained for each pair of folds, on the other three. A fold is predicted by the four learners that
left it out. Each of those also left out one other fold, and its predictions there choose the stage and fit the
calibration. So a fold's predictions never depend on its own labels.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations

import numpy as np

from simevals.core.folds import FOLDS, CrossValidation, Predictions
from simevals.kinds.observations import Encoded
from simevals.learning.agent import Agent, separate_stages
from simevals.learning.calibration import calibration_on
from simevals.learning.quantity_split import QuantitySplit
from simevals.learning.split import Split

# Training ends after two stages in a row that are this many nats worse than the best, over all validation cases.
_OVERFIT = 8.0


class FoldFit:
    """One fold's view of the four learners that never saw it."""

    def __init__(self, design: CrossValidation, fold: int, training: Split, splits: Sequence[Split]) -> None:
        self.training = training
        self._in_fold = [design.folds[split.held_out] == fold for split in splits]
        self._checks = [
            ~in_fold & design.learned[split.held_out] for in_fold, split in zip(self._in_fold, splits, strict=True)
        ]
        checked = np.concatenate([split.held_out[rows] for split, rows in zip(splits, self._checks, strict=True)])
        self._calibration = calibration_on(design, checked)
        self._anchor = self._divide([split.offset(split.held_out) for split in splits])
        self._stages: list[tuple[np.ndarray, np.ndarray]] = []
        self.losses: list[float] = []

    @property
    def finished(self) -> bool:
        return len(self.losses) > 2 and min(self.losses[-2:]) > min(self.losses) + _OVERFIT

    def add_stage(self, logits: Sequence[np.ndarray]) -> None:
        self._stages.append(self._divide(logits))
        self.losses.append(self._calibration.loss(self._stages[-1][0]))

    def predict(self, agent: Agent) -> Predictions:
        # Averaging stages by their likelihood is steadier than picking the best.
        shares = np.exp(min(self.losses) - np.array(self.losses))
        validation, fold_logits = (
            np.average(np.array(part, dtype=float), axis=0, weights=shares) for part in zip(*self._stages, strict=True)
        )
        correction = self._calibration.fit(validation, self._anchor[0])
        members = fold_logits + self._calibration.inputs(fold_logits, self._anchor[1]) @ correction
        calibrated = self._calibration.beliefs(np.concatenate([members.mean(axis=0, keepdims=True), members]))
        beliefs = agent.final_belief(calibrated, self.training)
        return Predictions(beliefs[0], beliefs[1:].astype(np.float32))

    def _divide(self, logits: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        validation = np.concatenate([part[rows] for part, rows in zip(logits, self._checks, strict=True)])
        fold_logits = np.stack([part[rows] for part, rows in zip(logits, self._in_fold, strict=True)])
        return validation, fold_logits


def fit_folds(
    agent: Agent,
    encoded: Encoded,
    design: CrossValidation,
    seed: int,
    folds: Sequence[int] = range(FOLDS),
    after_stage: Callable[[list[FoldFit]], None] = lambda fits: None,
) -> list[FoldFit]:
    trainings = {fold: split_off(agent, encoded, design, [fold]) for fold in folds}
    if agent.reads_everything:
        return _fit_together(agent, encoded, design, seed, trainings, after_stage)
    # A fold's four learners must read the same items, or together they would read more than the agent may.
    return [
        _fit_together(agent, agent.attend(training), design, seed, {fold: training}, after_stage)[0]
        for fold, training in trainings.items()
    ]


def _fit_together(
    agent: Agent,
    encoded: Encoded,
    design: CrossValidation,
    seed: int,
    trainings: Mapping[int, Split],
    after_stage: Callable[[list[FoldFit]], None],
) -> list[FoldFit]:
    pairs = [pair for pair in combinations(range(FOLDS), 2) if trainings.keys() & pair]
    splits = [split_off(agent, encoded, design, pair) for pair in pairs]
    learners = [[index for index, pair in enumerate(pairs) if fold in pair] for fold in trainings]
    fits = [
        FoldFit(design, fold, training, [splits[index] for index in fold_learners])
        for (fold, training), fold_learners in zip(trainings.items(), learners, strict=True)
    ]
    for logits in separate_stages(agent, splits, seed):
        if not all(np.isfinite(split_logits).all() for split_logits in logits):
            raise FloatingPointError("its logits are not all finite")
        for fit, fold_learners in zip(fits, learners, strict=True):
            if not fit.finished:
                fit.add_stage([logits[index] for index in fold_learners])
        after_stage(fits)
        if all(fit.finished for fit in fits):
            break
    return fits


def gather(fits: Sequence[tuple[Agent, FoldFit]]) -> Predictions:
    order = np.argsort(np.concatenate([fit.training.held_out for _, fit in fits]))
    parts = [fit.predict(agent) for agent, fit in fits]
    return Predictions(
        np.concatenate([part.probabilities for part in parts])[order],
        np.concatenate([part.members for part in parts], axis=1)[:, order],
    )


def crossfit(agent: Agent, encoded: Encoded, design: CrossValidation, seed: int) -> Predictions:
    return gather([(agent, fit) for fit in fit_folds(agent, encoded, design, seed)])


def split_off(agent: Agent, encoded: Encoded, design: CrossValidation, left_out: Sequence[int]) -> Split:
    held_out = np.isin(design.folds, left_out)
    train = np.flatnonzero(design.learned & ~held_out)
    labels, weights = design.labels[train], design.weights[train]
    fields = encoded, train, np.flatnonzero(held_out), labels, weights, design.classes, agent.reads_everything
    return Split(*fields) if design.quantity is None else QuantitySplit(*fields, design.quantity)
