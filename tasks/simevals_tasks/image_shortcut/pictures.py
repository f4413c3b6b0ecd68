"""Labelled images: scikit-learn's digits, or the user's own set."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from simevals.core import SimEvalsError
from simevals_tasks.images.pixels import Viewer
from simevals_tasks.images.sets import blaming_images, read_image_set

_MOST_IMAGES = 5000
MIN_PER_CLASS = 40


@dataclass(frozen=True)
class LabelledPictures:
    pixels: np.ndarray  # bytes (count, channels, side, side)
    labels: np.ndarray  # class names
    notes: list[str] = field(default_factory=list)


def digits() -> LabelledPictures:
    from sklearn.datasets import load_digits

    bunch = load_digits()
    return LabelledPictures((bunch.images[:, None] * 255 / 16).round().astype(np.uint8), bunch.target.astype(str))


def read_images(data: Any, image: str | None, label: str | None, side: int) -> LabelledPictures:
    """A fixed sample of the images that have a label."""
    given = read_image_set(data, image, label, every_split=False)
    sample = np.sort(np.random.default_rng(0).permutation(given.labelled)[:_MOST_IMAGES])
    labels = np.array([given.labels[row] for row in sample])
    classes, counts = np.unique(labels, return_counts=True)
    common = classes[counts >= MIN_PER_CLASS]
    if len(common) < 2:
        raise SimEvalsError(f"At least two classes need {MIN_PER_CLASS} images each, and {len(common)} have as many.")
    kept = np.isin(labels, common)
    rows = sample[kept].tolist()
    view = Viewer(lambda: map(given.image_at, rows))
    with blaming_images(data):
        pixels = np.array([np.asarray(view(given.image_at(row)).resize((side, side))) for row in rows])
    left_out = {
        "Images left out for having no label": len(given.labels) - len(given.labelled),
        f"Classes left out for having fewer than {MIN_PER_CLASS} images": len(classes) - len(common),
    }
    notes = [f"{what}: {count:,}." for what, count in left_out.items() if count]
    is_grey = (pixels == pixels[..., :1]).all()
    return LabelledPictures(pixels[..., : 1 if is_grey else 3].transpose(0, 3, 1, 2), labels[kept], notes)
