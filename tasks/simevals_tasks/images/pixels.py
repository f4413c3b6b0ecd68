"""Images in any usual layout and depth, as upright colour pictures."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from simevals.core import SimEvalsError

UNREADABLE = (OSError, SyntaxError, Image.DecompressionBombError)  # what Pillow raises on a bad file
_CHANNELS = (1, 2, 3, 4)  # grey or colour, with or without alpha
_USUAL_WHITES = [2**bits - 1 for bits in (8, 10, 12, 14, 16)]  # a 16-bit file may hold a camera's 12 bits
# What shows through transparent pixels. Black and white drawings both stand out on it, and so does the white tag.
_BACKGROUND = (128, 128, 128, 255)


class Viewer:
    """Opens a set's images as a picture viewer would. `images` is called only if some are not stored as bytes."""

    def __init__(self, images: Callable[[], Iterator[Any]]) -> None:
        self._images = images
        self.met_negative_pixels = False

    def __call__(self, given: Any) -> Image.Image:
        image = _decoded(given)
        if isinstance(image, np.ndarray):
            black, white = self._black_and_white
            self.met_negative_pixels = black < 0
            image = Image.fromarray(np.round((image.astype(float) - black) / (white - black) * 255).astype(np.uint8))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, _BACKGROUND), image.convert("RGBA"))
        return image.convert("RGB")

    @cached_property
    def _black_and_white(self) -> tuple[float, float]:
        return _black_and_white(self._images())


def _decoded(image: Any) -> Image.Image | np.ndarray:
    """An upright picture if its values are bytes, and otherwise an array with any channels last."""
    if isinstance(image, dict):  # as `datasets` stores one
        image = image.get("bytes") or image["path"]
    if isinstance(image, bytes | str | PathLike):
        with Image.open(io.BytesIO(image) if isinstance(image, bytes) else image) as opened:
            image = ImageOps.exif_transpose(opened)
    if isinstance(image, Image.Image):
        image = ImageOps.exif_transpose(image)
        return np.asarray(image) if image.mode.startswith(("I", "F")) else image
    array = _channels_last(np.asarray(image))
    return Image.fromarray(array) if array.dtype == np.uint8 else array


def _channels_last(array: np.ndarray) -> np.ndarray:
    shape = array.shape
    side = round(array.size**0.5)
    if array.ndim == 1 and side**2 == array.size > 1:
        return array.reshape(side, side)
    if array.ndim == 2:
        return array
    if array.ndim != 3 or (shape[0] in _CHANNELS) == (shape[2] in _CHANNELS):
        raise SimEvalsError(
            f"An image has the shape {shape}. Give (height, width), with 1 to 4 channels before or after them."
        )
    if shape[0] in _CHANNELS:
        array = array.transpose(1, 2, 0)
    return array[..., 0] if array.shape[2] == 1 else array


def _black_and_white(images: Iterator[Any]) -> tuple[float, float]:
    """One scale for the whole set, so that a darker image stays darker."""
    extremes = np.array([(array.min(), array.max()) for array in _arrays_among(images)], dtype=float)
    if not np.isfinite(extremes).all():
        raise SimEvalsError("Some images have missing or infinite pixels. Fill those in.")
    lowest = extremes.min()
    highest = extremes.max()
    if lowest < 0:
        return lowest, max(highest, 0)
    for white in _USUAL_WHITES:
        if white / 2 < highest <= white:
            return 0, white
    # Resizing overshoots a usual range a little, and some sets have a range of their own.
    return 0, max(highest, 1)


def _arrays_among(images: Iterator[Any]) -> Iterator[np.ndarray]:
    for given in images:
        with suppress(*UNREADABLE):  # a damaged file is dealt with when it is viewed
            image = _decoded(given)
            if isinstance(image, np.ndarray):
                yield image
