"""Images as people have them, as one array of (count, channels, height, width) with brightness from 0 to 1."""

from contextlib import suppress
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from PIL import Image

from simevals.core.errors import SimEvalsError, blaming
from simevals.kinds.images import Images
from simevals.models.network import Network
from simevals.models.outputs import Stated

_MOST_CHANNELS = 4
_PLAIN_MODES = ("1", "L", "I", "I;16", "I;16B", "I;16L", "F", "RGB")
_LAYOUT = "Give the images as (count, channels, height, width)."


class _TakesChannelsLast(torch.nn.Module):
    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: torch.Tensor) -> Any:
        return self.network(pixels.movedim(1, -1).contiguous())


def images_and_network(given: Any, module: Any, stated: Stated) -> tuple[Images, Network]:
    if not isinstance(module, torch.nn.Module):
        raise SimEvalsError(f"A model of images should be a torch.nn.Module; got {type(module).__name__}.")
    module = deepcopy(module)  # so that the caller's network stays in training mode if it was
    with suppress(NotImplementedError):  # an exported program is fixed in its mode
        module.eval()
    given = [given] if isinstance(given, Image.Image) else given
    if isinstance(given, list | tuple):
        pixels = _stacked([_brightness(image) for image in given])
    else:
        pixels = _brightness(given)
    if pixels.ndim not in (3, 4) or not pixels.size or not np.isfinite(pixels).all():
        raise SimEvalsError(f"The images have shape {pixels.shape}, or pixels that are not finite. {_LAYOUT}")
    pixels, module = _channels_first(pixels, module)
    with blaming("The network", _LAYOUT):
        return Images.of(pixels), Network.of_images(module, pixels, stated)


def _brightness(image: Any) -> np.ndarray:
    if isinstance(image, Image.Image):
        pixels = np.asarray(image if image.mode in _PLAIN_MODES else image.convert("RGB"))
        pixels = np.moveaxis(np.atleast_3d(pixels), -1, 0)
    elif isinstance(image, torch.Tensor):
        tensor = image.detach().cpu()
        pixels = (tensor.float() if tensor.is_floating_point() else tensor).numpy()
    else:
        pixels = np.asarray(image)
    if pixels.dtype.kind == "u" and pixels.dtype.itemsize <= 2:
        return pixels / np.float32(np.iinfo(pixels.dtype).max)
    if pixels.dtype.kind in "iu" and pixels.max(initial=0) > 1:
        raise SimEvalsError(
            f"The pixels are whole numbers of type {pixels.dtype}, which does not say how bright white is. "
            "Give them as uint8, or as the floats that the network takes."
        )
    with blaming("Reading the images", "Give arrays of numbers, tensors or PIL images."):
        return pixels.astype(np.float32)


def _stacked(images: list[np.ndarray]) -> np.ndarray:
    shapes = list(dict.fromkeys(image.shape for image in images))
    if len(shapes) > 1:
        raise SimEvalsError(f"The images differ in shape, such as {shapes[0]} and {shapes[1]}. Resize them alike.")
    return np.stack(images)


def _channels_first(pixels: np.ndarray, module: torch.nn.Module) -> tuple[np.ndarray, torch.nn.Module]:
    """The shape suggests where the channels are, and the network confirms it by running."""
    documented = pixels[:, None] if pixels.ndim == 3 else pixels
    batch = pixels[None] if pixels.ndim == 3 else pixels  # three axes may be one image in colour
    moved = np.moveaxis(batch, -1, 1)
    ends_in_channels = batch.shape[-1] <= _MOST_CHANNELS < batch.shape[1]
    if not ends_in_channels:
        working = (layout for layout in (documented, batch, moved) if _runs(module, layout))
        return next(working, documented), module
    takes_first, takes_last = _runs(module, moved), _runs(module, batch)
    if takes_first and takes_last:
        raise SimEvalsError(
            f"The images have shape {pixels.shape}, and the network runs whether the channels come first or last. "
            f"{_LAYOUT} If it was trained on channels last, have it permute them back."
        )
    if takes_last:
        return moved, _TakesChannelsLast(module)
    return (moved if takes_first else documented), module


def _runs(module: torch.nn.Module, pixels: np.ndarray) -> bool:
    try:
        Network(module, list(pixels.shape[1:])).raw(pixels[:1])
    except Exception:  # whatever a network raises about a shape
        return False
    return True
