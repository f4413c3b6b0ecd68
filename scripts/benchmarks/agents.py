"""Thirty networks, as three arms of ten learners, at equal held-out loss.

The loss to reach is the worse of the two sides' best. Each is timed for the least training that reaches it, found with
hindsight: the loop's epochs, and our `steps`. Ours includes encoding, choosing the stage and calibration.
"""

import time
from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import torch
from scipy.special import expit
from torch import nn

import simevals
from benchmarks.timing import Line, table, timed
from simevals.core.folds import FOLDS, CrossValidation, assign_folds
from simevals.engine.training import Item, Trainer
from simevals.engine.workers import open_workers
from simevals.kinds.observations import Arm, Observations
from simevals.kinds.sets import Sets
from simevals.kinds.table import Table

_ARMS, _MOST_EPOCHS = 3, 60
_STEPS = (5, 7, 10, 14, 20, 28, 40, 56, 80, 112, 160, 200)


class PlainNetwork(nn.Module):
    """Inputs are (cases, features), or (cases, members, features) for a DeepSet."""

    def __init__(self, inputs: torch.Tensor) -> None:
        super().__init__()
        self.member = nn.Sequential(nn.Linear(inputs.shape[-1], 16), nn.ELU()) if inputs.ndim == 3 else None
        self.head = nn.Sequential(nn.Linear(16 if self.member else inputs.shape[-1], 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.head(self.member(inputs).mean(dim=1) if self.member else inputs)[:, 0]


def standardised(inputs: np.ndarray) -> torch.Tensor:
    rows = inputs.reshape(-1, inputs.shape[-1])
    return torch.tensor((inputs - rows.mean(axis=0)) / (rows.std(axis=0) + 1e-9), dtype=torch.float32)


def plain_epochs(inputs: torch.Tensor, labels: np.ndarray, train: np.ndarray) -> Iterator[nn.Module]:
    network = PlainNetwork(inputs)
    targets = torch.tensor(labels, dtype=torch.float32)
    optimiser = torch.optim.Adam(network.parameters(), 0.01)
    while True:
        for batch in torch.tensor(train)[torch.randperm(len(train))].split(256 if inputs.ndim == 2 else 64):
            optimiser.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(network(inputs[batch]), targets[batch]).backward()
            optimiser.step()
        yield network


def pytorch_loop(inputs: np.ndarray, labels: np.ndarray, epochs: int = 20) -> list[torch.Tensor]:
    """Five folds, as a study by hand would have."""
    scaled = standardised(inputs)
    folds = np.arange(len(labels)) % FOLDS
    predictions = []
    for fold in range(FOLDS):
        training = plain_epochs(scaled, labels, np.flatnonzero(folds != fold))
        predictions.append([next(training) for _ in range(epochs)][-1](scaled[folds == fold]).detach())
    return predictions


def _bits(chances: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return -np.log2(np.where(labels, chances, 1 - chances).clip(1e-12)).mean(axis=-1)


def _loop(inputs: np.ndarray, design: CrossValidation) -> np.ndarray:
    """Seconds and the ensemble's loss after each epoch. One arm is trained, and the seconds are for three."""
    scaled = standardised(inputs)
    seconds = np.zeros(_MOST_EPOCHS)
    logits = np.zeros((_MOST_EPOCHS, len(inputs)))
    next(plain_epochs(scaled, design.labels, np.arange(10)))
    for pair in combinations(range(FOLDS), 2):
        held_out = np.isin(design.folds, pair)
        training = plain_epochs(scaled, design.labels, np.flatnonzero(~held_out))
        for epoch in range(_MOST_EPOCHS):
            started = time.perf_counter()
            network = next(training)
            seconds[epoch] += time.perf_counter() - started
            logits[epoch, held_out] += network(scaled[held_out]).detach().numpy() / (FOLDS - 1)
    return np.column_stack([_ARMS * seconds.cumsum(), _bits(expit(logits), design.labels)])


def _contest(work: str, agent: str, inputs: np.ndarray, labels: np.ndarray) -> Line:
    cases = np.arange(len(labels))
    rows = Table(pd.DataFrame(inputs.reshape(-1, inputs.shape[-1])))
    places = np.arange(len(rows.values)).reshape(len(labels), -1)
    arm = Arm(
        "arm", "baseline", Observations(Sets(pd.DataFrame(index=cases), rows, places) if inputs.ndim == 3 else rows)
    )
    folds = assign_folds(labels, cases, np.random.default_rng(0))
    design = CrossValidation(labels, np.ones(len(cases)), cases, 2, folds, cases >= 0, cases >= 0)
    runs = []
    with open_workers(lambda *_: None, cache=False) as workers:
        for steps in _STEPS:
            items = [Item(simevals.get_agent(agent, steps=steps), arm, design, draw) for draw in range(_ARMS)]
            seconds, predictions = timed(partial(Trainer(0, 0, workers).run, items, ""), 2, 1)
            runs.append(
                (seconds, np.mean([_bits(prediction.probabilities[:, 1], labels) for prediction in predictions]))
            )
    sides = np.array(runs), _loop(inputs, design)
    enough = max(side[:, 1].min() for side in sides)
    ours, theirs = (side[side[:, 1] <= enough, 0].min() for side in sides)
    defaults = f"{enough:.3f} bits; our defaults reach {runs[-1][1]:.3f} in {runs[-1][0]:.2g} s"
    return work, ours, "PyTorch loop", theirs, defaults


def lines() -> Iterator[Line]:
    torch.manual_seed(0)
    for cases, features in ((1000, 30), (10_000, 30), (10_000, 300)):
        train, labels, _ = table(features)
        yield _contest(
            f"30 MLPs, {cases:,} cases, {features} features", "mlp", train[:cases].to_numpy(), labels[:cases]
        )
    rng = np.random.default_rng(0)
    for cases, size in ((1000, 10), (400, 100)):
        labels = rng.integers(2, size=cases)
        members = rng.normal(size=(cases, size, 20))
        members[..., 1] += (labels[:, None] - 0.5) * members[..., 0] * 0.8  # a correlation tells the label
        yield _contest(f"30 DeepSets, {cases:,} sets of {size}", "deepset", members, labels)
