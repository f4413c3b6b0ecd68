"""The user's network together with its preprocessing, ready to take pictures."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from PIL import Image

from simevals.core.errors import SimEvalsError, blaming
from simevals.core.user_code import is_reference, load_reference
from simevals.modalities.image.classifier import count_outputs
from simevals.modalities.image.loading import Loaded
from simevals.modalities.image.preprocessing import (
    OnPictures,
    Preprocessing,
    Transform,
    imagenet_transform,
    plain_transform,
)
from simevals.pretrained.networks import best_device

_IMAGENET_SIDE = 224
_CHOICES = (
    'Set `preprocess` to "imagenet" for torchvision\'s usual steps, to "none" if it takes brightness from 0 to 1, or '
    "to your own function from a PIL image to a tensor, which the command line takes as `file.py:name`."
)


@dataclass(frozen=True)
class PreparedNetwork:
    name: str
    module: OnPictures
    preprocessing: Preprocessing
    outputs: int  # how many numbers it gives for an image
    has_head: bool  # as far as its library says

    @classmethod
    def of(cls, loaded: Loaded, preprocess: Any, side: int | None, sample: Image.Image) -> Self:
        """Images go to it in colour, unless it takes only grey ones. `sample` is one of them."""
        transform = _transform(loaded, preprocess, side)
        try:
            return cls._in_mode(loaded, transform, "RGB", sample)
        except SimEvalsError:
            with suppress(SimEvalsError):
                return cls._in_mode(loaded, transform, "L", sample)
            raise

    @classmethod
    def _in_mode(cls, loaded: Loaded, transform: Transform, mode: str, sample: Image.Image) -> Self:
        preprocessing = Preprocessing.of(transform, mode)
        picture = preprocessing.picture(sample)
        module = preprocessing.before(loaded.network).to(best_device())
        with blaming(f"The network, on an image of shape {picture.shape},", "Check `preprocess` and `side`."):
            outputs = count_outputs(module, picture)
        module.speed_up(np.stack([picture, picture]))
        return cls(loaded.name, module, preprocessing, outputs, loaded.has_head)


def _transform(loaded: Loaded, preprocess: Any, side: int | None) -> Transform:
    if isinstance(preprocess, str) and preprocess in ("imagenet", "none"):
        return plain_transform(side) if preprocess == "none" else imagenet_transform(side or _IMAGENET_SIDE)
    if isinstance(preprocess, str) and is_reference(preprocess):
        preprocess = load_reference(preprocess, "preprocessing")
    transform = loaded.transform if preprocess is None else preprocess
    if transform is None:
        raise SimEvalsError(f"The network does not say how its images are prepared. {_CHOICES}")
    if not callable(transform):
        raise SimEvalsError(f"`preprocess` cannot be {preprocess!r:.80}. {_CHOICES}")
    if side is not None:
        raise SimEvalsError("The network's preprocessing sets the size of its images. Leave out `side`.")
    return transform
