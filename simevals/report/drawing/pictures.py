"""Images, alone or under a map of weights."""

import numpy as np

from simevals.core.panel import Panel
from simevals.kinds.images import Images, PixelMaps
from simevals.report.drawing.blocks import BLUE, ORANGE, Block, Picture, rgb

_ALONE, _AMONG_FEW, _AMONG_MANY = 224, 96, 48


def pictures(panel: Images, under: Panel | None = None) -> list[Block]:
    """One for each row. A map is laid over a pale grey copy of its image, so that only weights have colour."""
    count = len(panel.values)
    if isinstance(panel, PixelMaps):
        weights = panel.pixels[..., None]
        weights = weights / np.maximum(np.abs(weights).max(axis=(1, 2, 3), keepdims=True), 1e-30)
        fits = isinstance(under, Images) and list(under.shape[-2:]) == list(panel.shape) and len(under.values) == count
        grey = _colours(under).mean(axis=-1, keepdims=True) if isinstance(under, Images) and fits else 255.0
        cover = 0.9 * np.abs(weights)
        colours = (1 - cover) * (130 + grey * 0.49) + cover * np.where(weights > 0, rgb(BLUE), rgb(ORANGE))
    else:
        colours = _colours(panel)
    side = _ALONE if count == 1 else _AMONG_FEW if count <= 24 else _AMONG_MANY
    return [
        Picture(str(place + 1) if count > 1 else "", pixels.round().astype(np.uint8), side)
        for place, pixels in enumerate(colours)
    ]


def _colours(images: Images) -> np.ndarray:
    pixels = np.moveaxis(images.pixels, 1, -1).clip(0, 1) * 255
    return pixels[..., :3] if pixels.shape[-1] >= 3 else pixels.mean(axis=-1, keepdims=True).repeat(3, axis=-1)
