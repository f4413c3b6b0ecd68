"""Pixel maps, all on the log-odds of the class explained."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from pydantic import PositiveInt
from torch.nn.functional import interpolate

from simevals.core import Context, import_extra
from simevals.data import batch_size
from simevals.kinds import Images, PixelMaps
from simevals.plugins import explains
from simevals_explainers.layers import activations_and_gradients, chosen_layer

_IMAGES_AT_ONCE, _INPUTS_AT_ONCE = 64, 512
# A processor is quickest on batches that stay in its cache, and a GPU on large ones: 4 and 55 pictures of 224 pixels.
_PIXELS_ON_CPU, _PIXELS_ON_GPU = 600 * 2**10, 8 * 2**20


def _at_once(cases: Images, context: Context, most: int = _INPUTS_AT_ONCE) -> int:
    """How many go through the network together, be they images, steps or occlusions."""
    return batch_size(cases.shape, most, _PIXELS_ON_CPU if context.model.device.type == "cpu" else _PIXELS_ON_GPU)


def _maps(cases: Images, context: Context, method: str, weigh: Callable[[torch.Tensor], torch.Tensor]) -> PixelMaps:
    """`weigh` takes a batch on the network's device, and its weights are added up over the channels."""

    def weigh_batch(batch: Images) -> np.ndarray:
        weights = weigh(torch.from_numpy(batch.pixels).to(context.model.device))
        return weights.detach().sum(dim=1).float().cpu().numpy()

    return PixelMaps.by_batch(cases, weigh_batch, _at_once(cases, context, _IMAGES_AT_ONCE), method)


def _captum() -> Any:
    return import_extra("captum.attr", "images", "A pixel map")


def pixel_gradients(cases: Images, context: Context) -> PixelMaps:
    method = _captum().Saliency(context.model.log_odds)

    def weigh(pixels: torch.Tensor) -> torch.Tensor:
        return method.attribute(pixels.requires_grad_(), abs=False)

    return _maps(cases, context, "Captum's Saliency, signed", weigh)


def integrated_pixel_gradients(cases: Images, context: Context, steps: int) -> PixelMaps:
    method = _captum().IntegratedGradients(context.model.log_odds)

    def weigh(pixels: torch.Tensor) -> torch.Tensor:
        return method.attribute(pixels, n_steps=steps, internal_batch_size=_at_once(cases, context))

    return _maps(cases, context, f"Captum's IntegratedGradients from black, {steps} steps", weigh)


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
        method = _captum().Occlusion(context.model.log_odds)

        def weigh(pixels: torch.Tensor) -> torch.Tensor:
            window, strides = (channels, side, side), (channels, step, step)
            together = _at_once(cases, context) // len(pixels)
            return method.attribute(pixels, window, strides, perturbations_per_eval=together) / channels

        return _maps(cases, context, f"Captum's Occlusion, {side}-pixel patches", weigh)


@explains("images", needs=("model",))
@dataclass(frozen=True)
class GradCam:
    """A layer's activations, weighted by their mean gradient."""

    layer: str | None = None  # by default, the last convolutional stage, or a transformer's last patches
    signed: bool = False  # also show what speaks against the class; of two classes, that is the other's map

    def __call__(self, cases: Images, context: Context) -> PixelMaps:
        network = context.model
        sample = torch.from_numpy(next(cases.batches(1)).pixels)
        layer = chosen_layer(network, sample, self.layer)

        def weigh(pixels: torch.Tensor) -> torch.Tensor:
            activations, gradients = map(layer.as_maps, activations_and_gradients(network, layer.module, pixels))
            coarse = (gradients.mean(dim=(2, 3), keepdim=True) * activations).sum(dim=1, keepdim=True)
            return interpolate(coarse if self.signed else coarse.relu(), cases.shape[1:], mode="bilinear")

        return _maps(cases, context, f"{'signed, ' if self.signed else ''}on layer {layer.name}", weigh)
