"""A PyTorch module, of tables or of images."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from simevals.core.errors import SimEvalsError
from simevals.core.labels import Classes
from simevals.data.rasters import Raster, as_floats, batch_size
from simevals.models.embeddings import Pass, linear_head, watched_pass
from simevals.models.foreign import output_names
from simevals.models.outputs import ModelEvidence, Outputs, Stated, settle_outputs
from simevals.models.scales import Probed

_ROWS_AT_ONCE, _IMAGES_AT_ONCE = 8192, 256
_PROBED = 16  # inputs of each strength
_STRENGTHS = (1.0, 3.0, 30.0, 1000.0)
_ONE_LOGIT = Outputs("logit", (0, 1))


@dataclass(frozen=True)
class Network:
    """`shape` is that of one input. By default, `module` gives logits for two classes, the positive one last."""

    module: torch.nn.Module
    shape: list[int]
    classes: Classes | None = None
    outputs: Outputs = _ONE_LOGIT

    knows_class_order = True  # unless its classes are named, they are its outputs' positions

    @classmethod
    def of_images(cls, module: torch.nn.Module, pixels: np.ndarray, stated: Stated) -> Self:
        network = cls(module, list(pixels.shape[1:]))
        sample = as_floats(pixels[:_PROBED])
        names = output_names(module, stated)
        observed = ModelEvidence(
            "network", network.raw(sample), names, partial(network.probe, sample), always_classifies=True
        )
        outputs = settle_outputs(stated, observed)
        return replace(network, classes=outputs.classes, outputs=outputs)

    def raw(self, inputs: Any) -> np.ndarray:
        """The module's own numbers, a row for each input."""
        return self._run(inputs)

    def one_pass(self, images: pd.DataFrame) -> Pass:
        """`raw`, together with the images' embeddings."""
        head = linear_head(self.module, partial(self._run, images.iloc[:1]))
        return watched_pass(self.module, head, partial(self._run, images))

    def _run(self, inputs: Any) -> np.ndarray:
        if isinstance(inputs, pd.DataFrame) and inputs.size and isinstance(inputs.iat[0, 0], Raster):
            inputs = inputs.iloc[:, 0].to_numpy()
        else:
            inputs = np.asarray(inputs, dtype=float if isinstance(inputs, pd.DataFrame) else None)
            inputs = inputs.reshape(-1, *self.shape)
        size = _ROWS_AT_ONCE if len(self.shape) == 1 else batch_size(self.shape, _IMAGES_AT_ONCE)
        batches = (_as_tensor(inputs[start : start + size]) for start in range(0, len(inputs), size))
        with torch.no_grad(), evaluation_mode(self.module):
            return torch.cat([self._forward(batch) for batch in batches]).cpu().double().numpy()

    def probe(self, inputs: Any, probed: Probed) -> np.ndarray:
        """`raw` when the inputs, or a copy's weights, are pushed ever further in random directions."""
        inputs = np.asarray(inputs, dtype=float).reshape(len(inputs), -1)
        rng = np.random.default_rng(0)
        starts = inputs[rng.integers(len(inputs), size=_PROBED)]
        size = np.maximum(np.abs(inputs).max(axis=0), 1)
        found = [self.raw(starts)]
        for strength in _STRENGTHS:
            # Pooling would average out noise alone, so each input also moves as a whole.
            direction = rng.normal(size=starts.shape) + rng.normal(size=(_PROBED, 1))
            with suppress(Exception):  # an embedding takes only the codes that it knows
                if probed == "inputs":
                    found.append(self.raw(starts + strength * size * direction))
                else:
                    found += [self._shaken(sign * strength).raw(starts) for sign in (1, -1)]
        outputs = np.vstack(found)
        return outputs[np.isfinite(outputs).all(axis=1)]

    def _shaken(self, strength: float) -> Self:
        module = deepcopy(self.module)
        generator = torch.Generator().manual_seed(0)
        for weights in module.parameters():
            weights.data += strength * torch.randn(weights.shape, generator=generator).to(weights)
        return replace(self, module=module)

    def log_odds(self, pixels: torch.Tensor) -> torch.Tensor:
        """What pixel maps explain: the positive class against the rest, or the quantity itself."""
        raw = self._forward(pixels)
        scale = self.outputs.scale
        *others, positive = self.outputs.order
        if scale == "raw":
            return raw[:, positive]
        if raw.shape[1] == 1 and scale != "logit":
            probability = raw.exp() if scale == "log-probability" else raw
            raw = torch.cat([1 - probability, probability], dim=1)
            scale = "probability"
        elif raw.shape[1] == 1:
            raw = torch.nn.functional.pad(raw, (1, 0))
        logits = raw.clamp(min=torch.finfo(raw.dtype).tiny).log() if scale == "probability" else raw
        return logits[:, positive] - logits[:, others].logsumexp(dim=1)

    def predict_proba(self, images: pd.DataFrame | np.ndarray) -> np.ndarray:
        return self.outputs.read(self.raw(images))

    def output(self, images: Any) -> np.ndarray:
        return self.predict_proba(images)[:, -1]

    def decisions(self, images: Any) -> np.ndarray:
        return self.outputs.likeliest(self.predict_proba(images))

    @property
    def explains_predicted(self) -> bool:
        return self.outputs.explains_predicted

    def for_class(self, column: int) -> Self:
        outputs = self.outputs.for_class(column)
        return replace(self, classes=outputs.classes, outputs=outputs)

    @property
    def device(self) -> torch.device:
        return self._first_weights().device

    def _first_weights(self) -> torch.Tensor:
        tensors = chain(self.module.parameters(), self.module.buffers())
        return next((tensor for tensor in tensors if tensor.is_floating_point()), torch.zeros(()))

    def _forward(self, inputs: torch.Tensor) -> torch.Tensor:
        answer = self.module(inputs.to(self._first_weights()))
        logits = answer.get("logits") if isinstance(answer, Mapping) else getattr(answer, "logits", answer)
        if not isinstance(logits, torch.Tensor):
            raise SimEvalsError(
                f"The network should return a tensor, or an object with `logits`; it gave {type(answer).__name__}. "
                "Wrap it in a module that returns the scores alone."
            )
        return logits.reshape(len(inputs), -1)


def _as_tensor(inputs: np.ndarray) -> torch.Tensor:
    are_rasters = inputs.ndim == 1 and isinstance(inputs[0], Raster)
    if are_rasters:
        return torch.from_numpy(np.stack([as_floats(raster.array) for raster in inputs])).contiguous()
    return torch.tensor(np.ascontiguousarray(inputs, dtype=float))


@contextmanager
def evaluation_mode(module: torch.nn.Module) -> Iterator[None]:
    """No dropout and no batch statistics. Each part then goes back to the mode that it was in."""
    training = [part for part in module.modules() if getattr(part, "training", False)]
    for part in training:
        part.training = False
    try:
        yield
    finally:
        for part in training:
            part.training = True
