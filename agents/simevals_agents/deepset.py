from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from pydantic import PositiveInt

from simevals.learning import Split, keeps_splits_apart
from simevals_agents.mlp import Mlp, StackedMlp
from simevals_agents.stack import BATCH, DEVICE, StackedCases, as_parameter, train_stack

_MEMBERS_IN_A_BATCH = 4096
_SMALLEST_BATCH = 16


@dataclass(frozen=True)
class DeepSet(Mlp):
    """Reads each member of a set with one network, and decides from their mean, whatever their order and number."""

    member_hidden: PositiveInt = 16

    @keeps_splits_apart
    def stages(self, splits: Sequence[Split], seed: int) -> Iterator[list[np.ndarray]]:
        network = StackedDeepSet(splits, self.hidden, self.member_hidden, seed)
        batch = int(np.clip(_MEMBERS_IN_A_BATCH // network.size, _SMALLEST_BATCH, BATCH))
        return train_stack(
            network,
            splits,
            seed,
            steps=self.steps,
            learning_rate=self.learning_rate,
            sparsity=self.sparsity,
            batch=batch,
        )


class StackedDeepSet:
    """Each member is read beside the case's own inputs. The mean reading is a further input to `mlp`'s network."""

    def __init__(self, splits: Sequence[Split], hidden: int, member_hidden: int, seed: int) -> None:
        whole = splits[0].encoded  # a case without a set is a set of one
        encoded, present = whole.observations.encode_members() or (whole, np.ones((len(whole.values), 1), dtype=bool))
        self.size = present.shape[1]
        places = np.arange(present.size).reshape(present.shape)
        # Members are scaled on those of the training cases alone.
        scaled = [replace(split, encoded=encoded, train=places[split.train][present[split.train]]) for split in splits]
        self._members = StackedCases(scaled, [places.ravel()] * len(splits))
        shares = present / present.mean(axis=1, keepdims=True)
        self._shares = None if present.all() else torch.tensor(shares, dtype=torch.float32, device=DEVICE)
        self._head = StackedMlp(len(splits), splits[0].width, hidden, splits[0].outputs, seed)
        rng = np.random.default_rng([seed, 1])
        (first, *rest) = self._head.parameters
        pooling = rng.normal(0, 0.1, (len(splits), member_hidden, first.shape[2]))
        pooling[..., hidden:] = 0
        bias = rng.normal(0, 0.5, (len(splits), 1, member_hidden))
        reading, context = (
            rng.normal(0, 0.05, (width, len(splits), member_hidden)).swapaxes(0, 1)
            for width in (scaled[0].width, splits[0].width)
        )
        self.parameters = [first, *map(as_parameter, (context, reading, bias, pooling)), *rest]
        # The case's inputs have a second way in, so this one is dearer. A mean over members has less noise.
        self.penalties = [1.0, 3.0, self.size**-0.5]

    def __call__(self, parameters: Sequence[torch.Tensor], inputs: torch.Tensor, cases: np.ndarray) -> torch.Tensor:
        first, context, reading, bias, pooling, *rest = parameters
        members = self._members.inputs((cases[..., None] * self.size + np.arange(self.size)).reshape(len(cases), -1))
        each = torch.bmm(members, reading).view(*cases.shape, self.size, -1)
        each = torch.nn.functional.elu(each + torch.baddbmm(bias, inputs, context)[:, :, None])
        if self._shares is not None:
            each = each * self._shares[torch.from_numpy(cases).to(DEVICE)][..., None]
        mean = each.sum(dim=2) / self.size
        pooled = mean - torch.nn.functional.elu(bias)
        return self._head([torch.cat([first, pooling], dim=1), *rest], torch.cat([inputs, pooled], dim=2), cases)
