from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from simevals.learning import Agent, Split, keeps_splits_apart
from simevals_agents.stack import DEVICE, as_parameter, train_stack

if TYPE_CHECKING:
    from optuna import Trial


@dataclass(frozen=True)
class Mlp(Agent):
    """A small neural network; all folds and seeds train as one PyTorch stack."""

    hidden: PositiveInt = 32
    learning_rate: PositiveFloat = 0.04
    sparsity: NonNegativeFloat = 0.7
    steps: PositiveInt = 200  # at least; large studies take more

    label_types = ("classes", "number")

    @keeps_splits_apart
    def stages(self, splits: Sequence[Split], seed: int) -> Iterator[list[np.ndarray]]:
        network = StackedMlp(len(splits), splits[0].width, self.hidden, splits[0].outputs, seed)
        return train_stack(
            network, splits, seed, steps=self.steps, learning_rate=self.learning_rate, sparsity=self.sparsity
        )

    def content(self) -> object:
        return vars(self), DEVICE.type

    def suggest(self, trial: "Trial") -> Self:
        return replace(
            self,
            hidden=trial.suggest_int("hidden", 8, 128, log=True),
            learning_rate=trial.suggest_float("learning_rate", 0.005, 0.15, log=True),
            sparsity=trial.suggest_float("sparsity", 0.1, 3, log=True),
        )


class StackedMlp:
    """Independent networks with one hidden layer and a linear bypass. Each starts by outputting zero."""

    def __init__(self, networks: int, inputs: int, hidden: int, outputs: int, seed: int) -> None:
        rng = np.random.default_rng(seed)
        bias = rng.normal(0, 0.5, (networks, 1, hidden + outputs))
        second = rng.choice([-1.0, 1.0], (networks, hidden, outputs)) / np.sqrt(hidden)
        # Drawn input by input, so that arms start alike on the inputs they share.
        first = rng.normal(0, 0.02, (inputs, networks, hidden + outputs)).swapaxes(0, 1)
        first[..., hidden:] = bias[..., hidden:] = 0
        self.sizes = [hidden, outputs]
        self.parameters = [*map(as_parameter, (first, bias, second))]
        self.penalties = [1.0]

    def __call__(self, parameters: Sequence[torch.Tensor], inputs: torch.Tensor, cases: np.ndarray) -> torch.Tensor:
        first, bias, second = parameters
        hidden, bypass = torch.baddbmm(bias, inputs, first).split(self.sizes, dim=2)
        return torch.baddbmm(bypass, hidden.relu() - bias[..., : self.sizes[0]].relu(), second)
