"""Small models and readings that these tests share."""

import numpy as np
import torch


def totals(explanation):
    return explanation.values.sum(axis=1).to_numpy() + explanation.base


def linear_network(weights, *ending):
    layer = torch.nn.Linear(*np.shape(weights)[::-1], bias=False)
    layer.weight.data = torch.tensor(weights, dtype=torch.float32)
    return torch.nn.Sequential(layer, *ending)
