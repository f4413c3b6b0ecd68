"""The small network that is trained where the user brings none."""

from collections import OrderedDict

import numpy as np
import torch
from torch import nn
from torch.nn.utils import skip_init

from simevals.core import Classes
from simevals.kinds import Images
from simevals.modalities import ImageClassifier
from simevals_tasks.images.training import BATCH, trained

_MOST_SIDE = 48  # larger pictures are averaged down by its first layer
_EPOCHS, _MOST_STEPS = 20, 600


class _Centred(nn.Module):
    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return 2 * pixels - 1


def small_network(train: Images, labels: np.ndarray, classes: Classes, rng: np.random.Generator) -> ImageClassifier:
    shrink = nn.Sequential(nn.AvgPool2d(-(-max(train.shape[1:]) // _MOST_SIDE), ceil_mode=True), _Centred())
    pixels = torch.cat([shrink(torch.from_numpy(batch.pixels)) for batch in train.batches()]).numpy()
    features = nn.Sequential(*_stage(train.shape[0], 8, 2), *_stage(8, 16, 2), *_stage(16, 16, 1))
    head = skip_init(nn.Linear, 16, len(classes) if len(classes) > 2 else 1)
    layers = OrderedDict(features=features, pool=nn.AdaptiveAvgPool2d(1), flatten=nn.Flatten(), head=head)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # sums depend on the number of threads, and training would magnify the difference
    try:
        trained(nn.Sequential(layers), pixels, labels, rng, min(_EPOCHS * len(labels) // BATCH + 1, _MOST_STEPS))
    finally:
        torch.set_num_threads(threads)
    return ImageClassifier.of_logits(nn.Sequential(OrderedDict(shrink=shrink, **layers)).eval(), train.shape, classes)


def _stage(inputs: int, outputs: int, stride: int) -> list[nn.Module]:
    return [skip_init(nn.Conv2d, inputs, outputs, 3, stride=stride, padding=1), nn.ReLU()]
