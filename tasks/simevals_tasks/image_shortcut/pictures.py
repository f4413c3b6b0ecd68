"""Labelled images: scikit-learn's digits, or any set that `datasets` can load."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from simevals.errors import SimEvalsError, blaming, listing, suggestion

_MOST_IMAGES = 5000
MIN_PER_CLASS = 40


def digits() -> tuple[np.ndarray, np.ndarray]:
    from sklearn.datasets import load_digits

    bunch = load_digits()
    return (bunch.images[:, None] * 255 / 16).round().astype(np.uint8), bunch.target.astype(str)


def read_images(data: Any, image: str | None, label: str | None, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Bytes (count, channels, side, side) and class names, for a fixed sample of the set."""
    import datasets

    with blaming(
        f"Loading images from {data}", "Give a hub name, a Parquet file, or a folder with one for each class."
    ):
        if isinstance(data, str | PathLike):
            path = Path(data).expanduser()
            if path.is_dir():
                data = datasets.load_dataset("imagefolder", data_dir=str(path), drop_labels=False)
            else:
                data = datasets.Dataset.from_parquet(str(path)) if path.is_file() else datasets.load_dataset(str(data))
        data = next(iter(data.values())) if isinstance(data, datasets.DatasetDict) else data
        image, label = _column(data, image, datasets.Image, "image"), _column(data, label, datasets.ClassLabel, "label")
        sample = data.select(np.sort(np.random.default_rng(0).permutation(len(data))[:_MOST_IMAGES]))
        pixels = np.array([np.asarray(row[image].convert("RGB").resize((side, side))) for row in sample])
    names = getattr(data.features[label], "names", None)
    labels = np.array([names[own] if names else str(own) for own in sample[label]])
    classes, counts = np.unique(labels, return_counts=True)
    if len(common := classes[counts >= MIN_PER_CLASS]) < 2:
        raise SimEvalsError(f"At least two classes need {MIN_PER_CLASS} images each, and {len(common)} have as many.")
    grey, kept = (pixels == pixels[..., :1]).all(), np.isin(labels, common)
    return pixels[kept, :, :, : 1 if grey else 3].transpose(0, 3, 1, 2), labels[kept]


def _column(data: Any, given: str | None, kind: type, option: str) -> str:
    if given is not None and given not in data.features:
        raise SimEvalsError(f"The images have no column {given!r} (`{option}`). {suggestion(given, data.features)}")
    typed = [name for name, feature in data.features.items() if isinstance(feature, kind)]
    if len(found := [given] if given else [option] if option in data.features else typed) != 1:
        raise SimEvalsError(f"Say which column holds the {option} with `{option}`: {listing(data.features)}.")
    return found[0]
