"""Training a small network from a NumPy generator alone."""

import numpy as np
import torch
from torch import nn

BATCH = 32


def trained(
    network: nn.Module, pixels: np.ndarray, labels: np.ndarray, rng: np.random.Generator, steps: int
) -> nn.Module:
    """`network` gives one logit for the second of two classes, or one for each of more. Its weights are drawn anew."""
    parameters: list[torch.Tensor] = list(network.parameters())
    for parameter in parameters:
        spread = np.sqrt(2 * len(parameter) / parameter.numel()) if parameter.ndim > 1 else 0.0
        parameter.data = torch.from_numpy(rng.normal(0, spread, parameter.shape)).float()
    inputs = torch.from_numpy(pixels)
    targets = torch.from_numpy(labels)
    optimiser = torch.optim.Adam(parameters, lr=0.01, betas=(0.9, 0.99), fused=True)
    for batch in torch.from_numpy(rng.integers(len(pixels), size=(steps, BATCH))):
        _loss(network(inputs[batch]), targets[batch]).backward()
        optimiser.step()
        optimiser.zero_grad()
    return network.eval().requires_grad_(False)


def _loss(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    if logits.shape[1] == 1:
        return nn.functional.binary_cross_entropy_with_logits(logits[:, 0], labels.float())
    return nn.functional.cross_entropy(logits, labels)
