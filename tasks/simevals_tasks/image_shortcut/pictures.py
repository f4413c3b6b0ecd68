"""Labelled images: scikit-learn's digits, or the user's own set."""

import glob
from collections.abc import Callable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simevals.core import SimEvalsError, blaming, listing, suggestion
from simevals.data import load_from_hub
from simevals_tasks.image_shortcut.pixels import as_squares

_MOST_IMAGES = 5000
MIN_PER_CLASS = 40
_FORMS = "Give a hub name, a Dataset, a Parquet file, a folder with one for each class, or (images, labels)."


@dataclass(frozen=True)
class Pictures:
    pixels: np.ndarray  # bytes (count, channels, side, side)
    labels: np.ndarray  # class names
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _ImageSet:
    image_at: Callable[[int], Any]
    labels: list[str | None]


def digits() -> Pictures:
    from sklearn.datasets import load_digits

    bunch = load_digits()
    return Pictures((bunch.images[:, None] * 255 / 16).round().astype(np.uint8), bunch.target.astype(str))


def read_images(data: Any, image: str | None, label: str | None, side: int) -> Pictures:
    """A fixed sample of the images that have a label."""
    with blaming("Loading the images" + (f" from {data}" if isinstance(data, str | PathLike) else ""), _FORMS):
        is_pair = isinstance(data, tuple | list) and len(data) == 2
        given = _from_pair(*data) if is_pair else _from_dataset(_dataset(data), image, label)
        labelled = np.flatnonzero([name is not None for name in given.labels])
        sample = np.sort(np.random.default_rng(0).permutation(labelled)[:_MOST_IMAGES])
        labels = np.array([given.labels[row] for row in sample])
        classes, counts = np.unique(labels, return_counts=True)
        common = classes[counts >= MIN_PER_CLASS]
        if len(common) < 2:
            raise SimEvalsError(
                f"At least two classes need {MIN_PER_CLASS} images each, and {len(common)} have as many."
            )
        kept = np.isin(labels, common)
        pixels = as_squares(lambda: map(given.image_at, sample[kept].tolist()), side)
    left_out = {
        "Images left out for having no label": len(given.labels) - len(labelled),
        f"Classes left out for having fewer than {MIN_PER_CLASS} images": len(classes) - len(common),
    }
    notes = [f"{what}: {count:,}." for what, count in left_out.items() if count]
    is_grey = (pixels == pixels[..., :1]).all()
    return Pictures(pixels[..., : 1 if is_grey else 3].transpose(0, 3, 1, 2), labels[kept], notes)


def _from_pair(images: Any, labels: Any) -> _ImageSet:
    labels = np.asarray(labels, dtype=object) if isinstance(labels, list) else np.asarray(labels)
    if labels.size != len(images):
        raise SimEvalsError(f"There are {len(images):,} images and {labels.size:,} labels. Give one label for each.")
    return _ImageSet(images.__getitem__, _class_names(labels.ravel().tolist(), None))


def _dataset(data: Any) -> Any:
    import datasets

    if isinstance(data, str | PathLike):
        path = Path(data).expanduser()
        if path.is_dir():
            # As one split. Otherwise a class or a file with "train" or "test" in its name hides the other images.
            files = {"train": f"{glob.escape(str(path.absolute()))}/**"}
            data = datasets.load_dataset("imagefolder", data_files=files, drop_labels=False)
        else:
            data = datasets.Dataset.from_parquet(str(path)) if path.is_file() else load_from_hub(str(data))
    if isinstance(data, datasets.DatasetDict):
        data = data["train"] if "train" in data else next(iter(data.values()))
    if not isinstance(data, datasets.Dataset):
        raise SimEvalsError(f"Cannot read images from a {type(data).__name__}. {_FORMS}")
    return data.with_format(None)


def _from_dataset(data: Any, image: str | None, label: str | None) -> _ImageSet:
    import datasets

    image = _column(data, image, datasets.Image, "image")
    label = _column(data, label, datasets.ClassLabel, "label")
    images = data.select_columns([image])
    names = getattr(data.features[label], "names", None)
    return _ImageSet(lambda row: images[row][image], _class_names(list(data[label]), names))


def _class_names(labels: list[Any], names: list[str] | None) -> list[str | None]:
    """None for an image with no label. Sets mark one with -1, unless their two classes are -1 and 1."""
    present = {label for label in labels if not pd.isna(label)}
    if names or present != {-1, 1}:
        present -= {-1}
    named = {label: names[label] if names else str(label) for label in present}
    return [named.get(label) for label in labels]


def _column(data: Any, given: str | None, kind: type, option: str) -> str:
    if given is not None:
        if given not in data.features:
            raise SimEvalsError(f"The images have no column {given!r} (`{option}`). {suggestion(given, data.features)}")
        return given
    if option in data.features:
        return option
    typed = [name for name, feature in data.features.items() if isinstance(feature, kind)]
    if len(typed) != 1:
        raise SimEvalsError(f"Say which column holds the {option} with `{option}`: {listing(data.features)}.")
    return typed[0]
