"""A small convolutional network, trained from a NumPy generator alone."""

import numpy as np
from torch import nn
from torch.nn.utils import skip_init

from simevals_tasks.images.training import trained

_STEPS, _FILTERS = 40, 8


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
    return trained(network, pixels, labels, rng, _STEPS)
