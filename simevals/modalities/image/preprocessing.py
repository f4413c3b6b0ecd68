"""A network's preprocessing in two halves: what makes the picture that people see, and what only rescales its colours.

The second half becomes the network's first layer. A map is then of the very pixels on the screen, and black is black.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from PIL import Image, ImageOps

from simevals.core.errors import SimEvalsError, blaming

Transform = Callable[[Image.Image], Any]

_IMAGENET_MEAN, _IMAGENET_SPREAD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
_IMAGENET_CROP = 224 / 256
_TRIAL_SIZE = (320, 256)
_REPEATS = 16  # so that a random flip is all but sure to show
_MOST_CLIPPED = 2.0  # of 255, on average; smooth resizing overshoots a little
_FORM = "`preprocess` should take one PIL image and return a tensor of (channels, height, width), with 1 or 3 channels."


@dataclass(frozen=True)
class Preprocessing:
    transform: Transform
    mode: str  # of the pictures that `transform` gets: "RGB" or "L"
    black: np.ndarray  # what it makes of black and of white: (channels, 1, 1)
    white: np.ndarray
    reverses_channels: bool  # it gives blue first

    @classmethod
    def of(cls, transform: Transform, mode: str = "RGB") -> Self:
        """Found by trying `transform` on plain colours, so that it may come from any library."""

        def of_colour(colour: str) -> np.ndarray:
            output = _apply(transform, Image.new("RGB", _TRIAL_SIZE, colour).convert(mode))
            return output[:, output.shape[1] // 2, output.shape[2] // 2, None, None]

        _refuse_random(transform, mode)
        black, white, red = map(of_colour, ("black", "white", "red"))
        if not (np.abs(white - black) > 1e-6).all():
            raise _changes_colours()
        redness = ((red - black) / (white - black)).ravel()
        return cls(transform, mode, black, white, bool(redness[-1] > redness[0] + 0.5))

    def picture(self, image: Image.Image) -> np.ndarray:
        """What the network sees of the image, as bytes of (channels, height, width)."""
        output = _apply(self.transform, image.convert(self.mode))
        levels = (output - self.black) / (self.white - self.black) * 255
        visible = levels.clip(0, 255)
        if not np.abs(levels - visible).mean() <= _MOST_CLIPPED:
            raise _changes_colours()
        return np.rint(visible[::-1] if self.reverses_channels else visible).astype(np.uint8, order="C")

    def before(self, network: torch.nn.Module) -> "OnPictures":
        return OnPictures(network, self)


class OnPictures(torch.nn.Module):
    """A network that takes the pictures as they are shown, with brightness from 0 to 1."""

    black: torch.Tensor
    span: torch.Tensor

    def __init__(self, network: torch.nn.Module, preprocessing: Preprocessing) -> None:
        super().__init__()
        self.network = network
        self.reverses_channels = preprocessing.reverses_channels
        self.channels_last = False  # in memory only
        self.training = False
        self.register_buffer("black", torch.tensor(preprocessing.black))
        self.register_buffer("span", torch.tensor(preprocessing.white - preprocessing.black))

    def forward(self, pixels: torch.Tensor) -> Any:
        ordered = pixels.flip(1) if self.reverses_channels else pixels
        inputs = torch.addcmul(self.black, ordered, self.span)
        layout = torch.channels_last if self.channels_last else torch.contiguous_format
        return self.network(inputs.contiguous(memory_format=layout))

    def speed_up(self, pictures: np.ndarray) -> None:
        """Convolutions are quicker with the channels last in memory, but a network that calls `view` may refuse."""
        pixels = torch.tensor(pictures / 255).to(self.black)
        self.channels_last = True
        try:
            self.to(memory_format=torch.channels_last)(pixels)  # type: ignore[call-overload]
        except RuntimeError:
            self.channels_last = False
            self.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]


def plain_transform(side: int | None) -> Transform:
    """Brightness from 0 to 1, of the middle square if a `side` is given."""
    return partial(_middle_square, side=side)


def imagenet_transform(side: int) -> Transform:
    """As torchvision's classifiers are tested: the middle 224 of 256, standardised by ImageNet's colours."""
    return partial(_imagenet, side=side)


def _middle_square(image: Image.Image, side: int | None) -> np.ndarray:
    square = image if side is None else ImageOps.fit(image, (side, side), Image.Resampling.BILINEAR)
    return np.moveaxis(np.atleast_3d(np.asarray(square)), -1, 0) / np.float32(255)


def _imagenet(image: Image.Image, side: int) -> np.ndarray:
    shorter = round(side / _IMAGENET_CROP)
    width, height = (shorter * length // min(image.size) for length in image.size)
    left, top = round((width - side) / 2), round((height - side) / 2)
    resized = image.convert("RGB").resize((width, height), Image.Resampling.BILINEAR)
    pixels = np.asarray(resized.crop((left, top, left + side, top + side))) / 255
    return np.moveaxis((pixels - _IMAGENET_MEAN) / _IMAGENET_SPREAD, -1, 0)


def _apply(transform: Transform, image: Image.Image) -> np.ndarray:
    with blaming("The preprocessing", _FORM):
        output = transform(image)
        pixels = np.asarray(output["pixel_values"][0] if isinstance(output, Mapping) else output, dtype=np.float32)
    pixels = pixels[0] if pixels.ndim == 4 else pixels
    if pixels.ndim != 3 or len(pixels) not in (1, 3):
        raise SimEvalsError(f"{_FORM} It gave the shape {pixels.shape}.")
    return pixels


def _refuse_random(transform: Transform, mode: str) -> None:
    noise = np.random.default_rng(0).integers(256, size=(*_TRIAL_SIZE, 3), dtype=np.uint8)
    image = Image.fromarray(noise).convert(mode)
    first = _apply(transform, image)
    if not all(np.array_equal(first, _apply(transform, image), equal_nan=True) for _ in range(_REPEATS)):
        raise SimEvalsError("`preprocess` is random, as for training. Give the one that the network is tested with.")


def _changes_colours() -> SimEvalsError:
    return SimEvalsError(
        "`preprocess` does more to colours than scale each channel by fixed amounts, so what it gives cannot be shown "
        "as a picture. Move that step into the network."
    )
