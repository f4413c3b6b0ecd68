"""Pixel maps from Captum, all on the log-odds of the class explained."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from pydantic import PositiveInt

from simevals.core import Context, SimEvalsError, import_extra, suggestion
from simevals.data import batch_size
from simevals.kinds import Images, PixelMaps
from simevals.plugins import explains

_IMAGES_AT_ONCE = 64
_PIXELS_AT_ONCE = 2**20
_VARIANTS = 8  # of each image in a batch, such as steps or occlusions, that go through the network together


def _at_once(cases: Images) -> int:
    return batch_size(cases.shape, _IMAGES_AT_ONCE, _PIXELS_AT_ONCE)


def _maps(cases: Images, method: str, attribute: Callable[[Any, torch.Tensor], torch.Tensor]) -> PixelMaps:
    captum = import_extra("captum.attr", "images", "A pixel map")

    def weigh(batch: Images) -> np.ndarray:
        weights = attribute(captum, torch.from_numpy(batch.pixels).requires_grad_())
        return weights.detach().sum(dim=1).float().cpu().numpy()

    return PixelMaps.by_batch(cases, weigh, _at_once(cases), f"Captum's {method}")


def pixel_gradients(cases: Images, context: Context) -> PixelMaps:
    output = context.model.log_odds
    return _maps(cases, "Saliency, signed", lambda captum, pixels: captum.Saliency(output).attribute(pixels, abs=False))


def integrated_pixel_gradients(cases: Images, context: Context, steps: int) -> PixelMaps:
    def attribute(captum: Any, pixels: torch.Tensor) -> torch.Tensor:
        method = captum.IntegratedGradients(context.model.log_odds)
        return method.attribute(pixels, n_steps=steps, internal_batch_size=_VARIANTS * _at_once(cases))

    return _maps(cases, f"IntegratedGradients from black, {steps} steps", attribute)


@explains("images", needs=("model",))
@dataclass(frozen=True)
class Occlusion:
    """How far the output falls when each patch is blacked out."""

    window: PositiveInt | None = None  # by default, a quarter of the shorter side

    def __call__(self, cases: Images, context: Context) -> PixelMaps:
        channels = cases.shape[0]
        shorter = min(cases.shape[1:])
        side = min(self.window or max(shorter // 4, 1), shorter)
        step = max(side // 2, 1)

        def attribute(captum: Any, pixels: torch.Tensor) -> torch.Tensor:
            method = captum.Occlusion(context.model.log_odds)
            window, strides = (channels, side, side), (channels, step, step)
            together = _VARIANTS * _at_once(cases) // len(pixels)
            return method.attribute(pixels, window, strides, perturbations_per_eval=together) / channels

        return _maps(cases, f"Occlusion, {side}-pixel patches", attribute)


@explains("images", needs=("model",))
@dataclass(frozen=True)
class GradCam:
    """A convolution's activations, weighted by their mean gradient."""

    layer: str | None = None  # by default, the last convolution

    def __call__(self, cases: Images, context: Context) -> PixelMaps:
        layers = dict(context.model.module.named_modules())
        convolutions = [name for name, layer in layers.items() if isinstance(layer, torch.nn.Conv2d)]
        name = self.layer or next(reversed(convolutions), None)
        if name not in layers:
            raise SimEvalsError(f"it needs a convolutional `layer`. {suggestion(name, convolutions)}")

        def attribute(captum: Any, pixels: torch.Tensor) -> torch.Tensor:
            coarse = captum.LayerGradCam(context.model.log_odds, layers[name]).attribute(pixels, relu_attributions=True)
            return captum.LayerAttribution.interpolate(coarse, tuple(cases.shape[1:]), "bilinear")

        return _maps(cases, f"LayerGradCam on layer {name}", attribute)
