"""PyTorch's fused Adam without its optimiser class, which spends over a second importing the compiler."""

from collections.abc import Sequence

import torch
from torch.optim.adam import adam


class Adam:
    def __init__(self, parameters: list[torch.Tensor]) -> None:
        self._parameters = parameters
        self._means, self._squares = ([torch.zeros_like(own) for own in parameters] for _ in range(2))
        self._counters = [torch.zeros((), device=own.device) for own in parameters]

    @torch.no_grad()
    def step(self, gradients: Sequence[torch.Tensor], learning_rate: float) -> None:
        # The kernel reads memory in order, whatever a tensor's strides say.
        adam(
            self._parameters, [own.contiguous() for own in gradients], self._means, self._squares, [], self._counters,
            fused=True, amsgrad=False, maximize=False,
            lr=learning_rate, beta1=0.9, beta2=0.99, eps=1e-8, weight_decay=0,
        )  # fmt: skip
