"""Synthetic pictures: a ring or a square frame, somewhere among strokes and noise."""

import numpy as np

from simevals_tasks.images.sets import ImageSet, read_image_set

_SIDE = 32
_STROKES = 3


def rings_and_frames(count: int) -> ImageSet:
    """A fixed set, so that the study's seed means what it does for real data."""
    rng = np.random.default_rng(0)
    labels = np.array(["frame", "ring"])[np.arange(count) % 2]
    return read_image_set(([_picture(label, rng) for label in labels], labels), None, None)


def _picture(label: str, rng: np.random.Generator) -> np.ndarray:
    places = np.indices((_SIDE, _SIDE)).transpose(1, 2, 0)
    radius = rng.uniform(4, 8)
    offsets = places - rng.uniform(radius + 1, _SIDE - radius - 2, 2)
    distances = np.linalg.norm(offsets, axis=-1, ord=2 if label == "ring" else np.inf)
    lines = [np.abs(distances - radius), *(_from_stroke(places, rng) for _ in range(_STROKES))]
    picture = np.full((_SIDE, _SIDE, 3), rng.uniform(0.05, 0.3, 3))
    for distance in lines:
        cover = np.clip(1.2 - distance, 0, 1)[..., None]
        picture += cover * (rng.uniform(0.4, 1, 3) - picture)
    noisy = picture + rng.normal(0, 0.06, picture.shape)
    return np.rint(noisy.clip(0, 1) * 255).astype(np.uint8)


def _from_stroke(places: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each pixel's distance from a short straight line."""
    offsets = places - rng.uniform(0, _SIDE, 2)
    angle = rng.uniform(0, np.pi)
    direction = np.array([np.cos(angle), np.sin(angle)])
    along = np.clip(offsets @ direction, -6, 6)
    return np.linalg.norm(offsets - along[..., None] * direction, axis=-1)
