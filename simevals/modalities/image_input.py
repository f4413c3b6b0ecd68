"""Images as people have them, as one array of (count, channels, height, width) in eight bits or from 0 to 1."""

from contextlib import suppress
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from PIL import Image

from simevals.core.errors import SimEvalsError, blaming
from simevals.data.rasters import as_floats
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


def images_and_network(given: Any, module: Any, stated: Stated) -> tuple[Images, Network | None]:
    """`given` may be `Images` already, and `module` a `Network` or None."""
    if module is None or isinstance(module, Network):
        return given if isinstance(given, Images) else Images.of(_by_shape_alone(_pixels(given))), module
    if not isinstance(module, torch.nn.Module):
        raise SimEvalsError(f"A model of images should be a torch.nn.Module; got {type(module).__name__}.")
    module = deepcopy(module)  # so that the caller's network stays in training mode if it was
    with suppress(NotImplementedError):  # an exported program is fixed in its mode
        module.eval()
    if not isinstance(given, Images):
        pixels, module = _channels_first(_pixels(given), module)
        given = Images.of(pixels)
    with blaming("The network", _LAYOUT):
        return given, Network.of_images(module, next(given.batches()).pixels, stated)


def _pixels(given: Any) -> np.ndarray:
    given = [given] if isinstance(given, Image.Image) else given
    is_list = isinstance(given, list | tuple)
    pixels = _stacked([_brightness(image) for image in given]) if is_list else _brightness(given)
    if pixels.ndim not in (3, 4) or not pixels.size or not np.isfinite([pixels.min(), pixels.max()]).all():
        raise SimEvalsError(f"The images have shape {pixels.shape}, or pixels that are not finite. {_LAYOUT}")
    return pixels


def _by_shape_alone(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 3:
        return pixels[:, None]
    return np.moveaxis(pixels, -1, 1) if pixels.shape[-1] <= _MOST_CHANNELS < pixels.shape[1] else pixels


def _brightness(image: Any) -> np.ndarray:
    if isinstance(image, Image.Image):
        pixels = np.asarray(image if image.mode in _PLAIN_MODES else image.convert("RGB"))
        pixels = np.moveaxis(np.atleast_3d(pixels), -1, 0)
    elif isinstance(image, torch.Tensor):
        tensor = image.detach().cpu()
        pixels = (tensor.float() if tensor.is_floating_point() else tensor).numpy()
    else:
        pixels = np.asarray(image)
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind == "u" and pixels.dtype.itemsize <= 2:
        return pixels / np.float32(np.iinfo(pixels.dtype).max)
    if pixels.dtype.kind in "iu" and pixels.max(initial=0) > 1:
        raise SimEvalsError(
            f"The pixels are whole numbers of type {pixels.dtype}, which does not say how bright white is. "
            "Give them as uint8, or as the floats that the network takes."
        )
    with blaming("Reading the images", "Give arrays of numbers, tensors or PIL images."):
        return pixels.astype(np.float32, copy=False)


def _stacked(images: list[np.ndarray]) -> np.ndarray:
    shapes = list(dict.fromkeys(image.shape for image in images))
    if len(shapes) > 1:
        raise SimEvalsError(f"The images differ in shape, such as {shapes[0]} and {shapes[1]}. Resize them alike.")
    are_alike = len({image.dtype for image in images}) == 1
    return np.stack(images if are_alike else [as_floats(image) for image in images])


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
        Network(module, list(pixels.shape[1:])).raw(as_floats(pixels[:1]))
    except Exception:  # whatever a network raises about a shape
        return False
    return True
