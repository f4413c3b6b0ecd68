"""A small convolutional network, trained from a NumPy generator alone."""

import numpy as np
import torch
from torch import nn
from torch.nn.utils import skip_init

_STEPS, _BATCH, _FILTERS = 40, 32, 8


def train_network(pixels: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> nn.Module:
    network = nn.Sequential(
        skip_init(nn.Conv2d, pixels.shape[1], _FILTERS, 3, padding=1),
        nn.ReLU(),
        skip_init(nn.Conv2d, _FILTERS, _FILTERS, 3, stride=2, padding=1),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(4),
        nn.Flatten(),
        skip_init(nn.Linear, 16 * _FILTERS, 1),
    )
    parameters: list[torch.Tensor] = list(network.parameters())
    for parameter in parameters:
        spread = np.sqrt(2 * len(parameter) / parameter.numel()) if parameter.ndim > 1 else 0.0
        parameter.data = torch.from_numpy(rng.normal(0, spread, parameter.shape)).float()
    inputs = torch.from_numpy(pixels)
    targets = torch.from_numpy(labels).float()
    optimiser = torch.optim.Adam(parameters, lr=0.01, betas=(0.9, 0.99), fused=True)
    for batch in torch.from_numpy(rng.integers(len(pixels), size=(_STEPS, _BATCH))):
        loss = nn.functional.binary_cross_entropy_with_logits(network(inputs[batch])[:, 0], targets[batch])
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    return network.eval().requires_grad_(False)
