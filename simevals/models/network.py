"""A PyTorch classifier of images."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch

from simevals.data.labels import Classes

_IMAGES_AT_ONCE = 256


@dataclass(frozen=True)
class Network:
    """`module` gives one logit, or one for each class with the positive class last."""

    module: torch.nn.Module
    shape: list[int]
    classes: Classes | None = None

    def log_odds(self, pixels: torch.Tensor) -> torch.Tensor:
        """What explainers explain: the positive class against the rest."""
        logits = self._logits(pixels)
        return logits[:, -1] - logits[:, :-1].logsumexp(dim=1)

    def predict_proba(self, images: pd.DataFrame | np.ndarray) -> np.ndarray:
        pixels = torch.tensor(np.asarray(images, dtype=np.float32)).view(-1, *self.shape)
        with torch.no_grad():
            return torch.cat([self._logits(own) for own in pixels.split(_IMAGES_AT_ONCE)]).double().softmax(1).numpy()

    def output(self, images: Any) -> np.ndarray:
        return self.predict_proba(images)[:, -1]

    def _logits(self, pixels: torch.Tensor) -> torch.Tensor:
        logits = self.module(pixels).reshape(len(pixels), -1)
        return torch.nn.functional.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits
