"""Trains one network for each split, all in the same tensors."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Protocol, cast

import numpy as np
import torch
from torch.optim.adam import adam

from simevals.learning import OrdinalLoss, QuantitySplit, Split
from simevals.pretrained import best_device

_CHECKPOINTS = (0.04, 0.1, 0.2, 0.35, 0.55, 0.75, 1.0)
BATCH = 256
_SMALL_STUDY = 1500  # training cases; beyond it, steps grow with their square root
_PREDICTED_BATCHES = 32
_MAX_STORED = 2**26  # floats; beyond this, inputs are scaled as they are needed


DEVICE = best_device()


class StackedNetwork(Protocol):
    parameters: list[torch.Tensor]  # each leads with the network
    penalties: list[float]  # for the first parameters, which are (networks, inputs, units): how hard to silence inputs

    def __call__(self, parameters: Sequence[torch.Tensor], inputs: torch.Tensor, cases: np.ndarray) -> torch.Tensor: ...


class StackedCases:
    """The same number of rows from each split, as one tensor."""

    def __init__(self, splits: Sequence[Split], cases: Sequence[np.ndarray]) -> None:
        self.splits, self.cases = splits, cases
        self.starts = np.cumsum([0, *map(len, cases)])[:-1, None]
        self._joined = np.concatenate(cases)
        self.stored = None
        if len(self._joined) * splits[0].width <= _MAX_STORED:
            self.stored = _tensor([split.inputs(split_cases) for split, split_cases in zip(splits, cases, strict=True)])

    @cached_property
    def offsets(self) -> torch.Tensor:
        return _tensor([split.offset(split_cases) for split, split_cases in zip(self.splits, self.cases, strict=True)])

    @cached_property
    def _units(self) -> torch.Tensor:
        return _tensor([split.units[None, None] for split in self.splits])

    def through(self, network: StackedNetwork, parameters: Sequence[torch.Tensor], rows: np.ndarray) -> torch.Tensor:
        return network(parameters, self.inputs(rows), self._joined[rows + self.starts])

    def outputs(self, correction: torch.Tensor, rows: np.ndarray) -> torch.Tensor:
        """The anchor's outputs, with a network's correction of them."""
        return torch.addcmul(self.pick(self.offsets, rows), correction, self._units)

    def inputs(self, rows: np.ndarray) -> torch.Tensor:
        if self.stored is not None:
            return self.pick(self.stored, rows)
        picked = zip(self.splits, self.cases, rows, strict=True)
        return _tensor([split.inputs(split_cases[chosen])[None] for split, split_cases, chosen in picked])

    def pick(self, values: torch.Tensor, rows: np.ndarray) -> torch.Tensor:
        return values.index_select(0, torch.from_numpy((rows + self.starts).ravel()).to(DEVICE)).view(*rows.shape, -1)


class _ClassLoss:
    def __init__(self, train: StackedCases) -> None:
        self._train = train
        self._targets = _tensor([np.eye(split.classes)[split.labels, 1:] for split in train.splits])

    def slopes(self, logits: torch.Tensor, rows: np.ndarray) -> torch.Tensor:
        """Of each case's loss, by the network's outputs."""
        return _probabilities(logits) - self._train.pick(self._targets, rows)

    def gradient_noise(self, split: Split) -> float:
        shares = np.bincount(split.labels, split.weights) / split.weights.sum()
        return float(np.sqrt((1 - shares @ shares) / 2 / split.weights.sum()))


class _QuantityLoss:
    def __init__(self, train: StackedCases) -> None:
        self._starts = train.starts
        self._bounds = np.concatenate([cast(QuantitySplit, split).bounds for split in train.splits])
        self._units = np.stack([split.units for split in train.splits])[:, None]

    def slopes(self, outputs: torch.Tensor, rows: np.ndarray) -> torch.Tensor:
        loss = OrdinalLoss(outputs.cpu().numpy(), self._bounds[rows + self._starts])
        return _tensor([loss.slopes * self._units])

    def gradient_noise(self, split: Split) -> float:
        slopes = cast(QuantitySplit, split).loss(split.offset(split.train)).slopes * split.units
        return float(np.sqrt(split.weights @ (slopes**2).sum(axis=1)) / split.weights.sum())


def train_stack(
    network: StackedNetwork,
    splits: Sequence[Split],
    seed: int,
    *,
    steps: int,
    learning_rate: float,
    sparsity: float,
    batch: int = BATCH,
) -> Iterator[list[np.ndarray]]:
    """Yield held-out logits at a few checkpoints. No network's result depends on another's cases."""
    steps = round(steps * max(len(splits[0].train) / _SMALL_STUDY, 1) ** 0.5)
    train = StackedCases(splits, [split.train for split in splits])
    held_out = StackedCases(splits, [split.held_out for split in splits])
    loss = _QuantityLoss(train) if isinstance(splits[0], QuantitySplit) else _ClassLoss(train)
    weights = _tensor([(split.weights / split.weights.mean() / batch)[:, None] for split in splits])
    # A penalty at the level of the gradient's sampling noise silences inputs that only fit that noise.
    penalty = sparsity * _tensor([np.full((1, 1, 1), loss.gradient_noise(split)) for split in splits])
    penalties = [penalty * share for share in network.penalties]
    batches = np.stack([_shuffled(len(split.train), steps * batch, seed, index) for index, split in enumerate(splits)])

    parameters = network.parameters
    averages = [parameter.detach().clone() for parameter in parameters]
    # Adam's state. Its optimiser class would first spend most of a second importing PyTorch's compiler.
    means = [torch.zeros_like(parameter) for parameter in parameters]
    squares = [torch.zeros_like(parameter) for parameter in parameters]
    step_counts = [torch.zeros((), device=parameter.device) for parameter in parameters]
    checkpoints = {max(round(share * steps), 1) for share in _CHECKPOINTS}
    for step, rows in enumerate(np.split(batches, steps, axis=1), start=1):
        correction = train.through(network, parameters, rows)
        with torch.no_grad():
            residuals = loss.slopes(train.outputs(correction, rows), rows) * train.pick(weights, rows)
        gradients = torch.autograd.grad(correction, parameters, residuals)
        with torch.no_grad():
            for weights_in, gradient, layer_penalty in zip(parameters, gradients, penalties, strict=False):
                gradient.addcmul_(weights_in, layer_penalty / (weights_in.norm(dim=2, keepdim=True) + 1e-6))
            # The fused kernel reads memory in order, whatever a tensor's strides say.
            contiguous = [gradient.contiguous() for gradient in gradients]
            adam(
                parameters, contiguous, means, squares, [], step_counts, fused=True, amsgrad=False, maximize=False,
                lr=learning_rate * min(1, step / 10), beta1=0.9, beta2=0.99, eps=1e-8, weight_decay=0,
            )  # fmt: skip
            for average, parameter in zip(averages, parameters, strict=True):
                average.lerp_(parameter, 4 / (step + 4))
        if step in checkpoints:
            yield _predict(network, averages, held_out, _PREDICTED_BATCHES * batch)


def _predict(
    network: StackedNetwork, parameters: Sequence[torch.Tensor], cases: StackedCases, step: int
) -> list[np.ndarray]:
    sizes = np.array([len(split_cases) for split_cases in cases.cases])
    parts = []
    for start in range(0, sizes.max(), step):
        rows = np.minimum(np.arange(start, min(start + step, sizes.max())), sizes[:, None] - 1)
        parts.append(cases.outputs(cases.through(network, parameters, rows), rows))
    return [logits[:size] for logits, size in zip(torch.cat(parts, dim=1).cpu().numpy(), sizes, strict=True)]


def _probabilities(logits: torch.Tensor) -> torch.Tensor:
    if logits.shape[-1] == 1:
        return logits.sigmoid()
    return torch.nn.functional.pad(logits, (1, 0)).softmax(dim=-1)[..., 1:]


def _shuffled(cases: int, length: int, *seed: int) -> np.ndarray:
    epochs = np.tile(np.arange(cases), (length // cases + 1, 1))
    return np.random.default_rng(seed).permuted(epochs, axis=1).ravel()[:length]


def as_parameter(values: np.ndarray) -> torch.Tensor:
    return torch.tensor(np.ascontiguousarray(values), dtype=torch.float32, device=DEVICE, requires_grad=True)


def _tensor(parts: Sequence[np.ndarray]) -> torch.Tensor:
    return torch.from_numpy(np.concatenate(parts, dtype=np.float32)).to(DEVICE)
