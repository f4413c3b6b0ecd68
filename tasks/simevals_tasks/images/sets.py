"""A labelled set of images, in whatever holds it. No image is opened until it is asked for."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simevals.core import SimEvalsError, blaming, listing, suggestion
from simevals.data import load_from_hub
from simevals_tasks.images.folders import list_images

_FORMS = "Give a hub name, a Dataset, a Parquet file, a folder with one for each class, or (images, labels)."
_SAVED_DATASET = ("state.json", "dataset_dict.json")
_METADATA = ("metadata.csv", "metadata.jsonl", "metadata.parquet")


@dataclass(frozen=True)
class ImageSet:
    image_at: Callable[[int], Any]
    labels: list[str | None]
    class_order: list[str]  # as PyTorch's and the hub's loaders number the classes
    splits: list[str | None] | None = None  # such as "train"
    files: list[str] | None = None
    column: Callable[[str], list[Any]] | None = None  # reads another value for each image, by its name
    notes: list[str] = field(default_factory=list)

    @property
    def labelled(self) -> np.ndarray:
        return np.flatnonzero([name is not None for name in self.labels])


def blaming_images(data: Any) -> AbstractContextManager[None]:
    return blaming("Loading the images" + (f" from {data}" if isinstance(data, str | PathLike) else ""), _FORMS)


def read_image_set(data: Any, image: str | None, label: str | None, *, every_split: bool = True) -> ImageSet:
    """`image` and `label` name a Dataset's columns. Without `every_split`, only its training split is read."""
    with blaming_images(data):
        if isinstance(data, tuple | list) and len(data) == 2:
            return _from_pair(*data)
        folder = Path(data).expanduser() if isinstance(data, str | PathLike) else None
        if folder is None or not folder.is_dir() or _holds(folder, _SAVED_DATASET) or _has_metadata(folder):
            return _from_dataset(_splits(data, every_split), image, label)
        if {image, label} - {None, "image", "label"}:
            raise SimEvalsError("A folder's classes are the folders inside it. Leave out `image` and `label`.")
        return _from_folder(folder)


def _holds(folder: Path, names: Iterable[str]) -> bool:
    return any((folder / name).is_file() for name in names)


def _has_metadata(folder: Path) -> bool:
    """Whether a table lists the images, in the hub's layout."""
    tables = [path for name in _METADATA for path in (*folder.glob(name), *folder.glob(f"*/{name}"))]
    return any(b"file_name" in path.read_bytes() for path in tables)


def _from_folder(root: Path) -> ImageSet:
    images, strays = list_images(root)
    labels = [image.label for image in images]
    splits = [image.split for image in images]

    def column(name: str) -> list[str]:
        if name != "folder":
            raise SimEvalsError(
                'A folder has no columns. To group images by the folder that holds them, give "folder".'
            )
        return [image.path.parent.as_posix() for image in images]

    return ImageSet(
        image_at=lambda row: root / images[row].path,
        labels=labels,
        class_order=sorted({name for name in labels if name is not None}),
        splits=splits if any(splits) else None,
        files=[image.path.as_posix() for image in images],
        column=column,
        notes=[f"Files left out for not being images: {strays:,}."] if strays else [],
    )


def _from_pair(images: Any, labels: Any) -> ImageSet:
    labels = np.asarray(labels, dtype=object) if isinstance(labels, list) else np.asarray(labels)
    if labels.size != len(images):
        raise SimEvalsError(f"There are {len(images):,} images and {labels.size:,} labels. Give one label for each.")
    by_position = images.iloc if isinstance(images, pd.Series) else images
    return ImageSet(by_position.__getitem__, *_class_names(labels.ravel().tolist(), None))


def _splits(data: Any, every_split: bool) -> dict[str | None, Any]:
    """Each split's Dataset by its name, or one that has none."""
    import datasets

    if isinstance(data, str | PathLike):
        path = Path(data).expanduser()
        if _holds(path, _SAVED_DATASET):
            data = datasets.load_from_disk(str(path))
        elif path.is_dir():
            data = datasets.load_dataset("imagefolder", data_dir=str(path), drop_labels=False)
        elif path.is_file():
            data = datasets.Dataset.from_parquet(str(path))
        else:
            data = load_from_hub(str(data))
    if isinstance(data, datasets.DatasetDict):
        if every_split and len(data) > 1:
            return {str(name): split for name, split in data.items()}
        data = data["train"] if "train" in data else next(iter(data.values()))
    if not isinstance(data, datasets.Dataset):
        raise SimEvalsError(f"Cannot read images from a {type(data).__name__}. {_FORMS}")
    return {None: data}


def _from_dataset(splits: dict[str | None, Any], image: str | None, label: str | None) -> ImageSet:
    import datasets

    data = datasets.concatenate_datasets([split.with_format(None) for split in splits.values()])
    image = _column(data, image, datasets.Image, "image")
    label = _column(data, label, datasets.ClassLabel, "label")
    images = data.select_columns([image])
    labels, class_order = _class_names(list(data[label]), getattr(data.features[label], "names", None))
    return ImageSet(
        image_at=lambda row: images[row][image],
        labels=labels,
        class_order=class_order,
        splits=None if None in splits else [name for name, split in splits.items() for _ in range(len(split))],
        column=lambda name: list(data[_column(data, name, object, "group")]),
    )


def _class_names(labels: list[Any], names: list[str] | None) -> tuple[list[str | None], list[str]]:
    """Each image's class, and the classes in order. Sets mark no label with -1, unless their classes are -1 and 1."""
    present = {label for label in labels if not pd.isna(label)}
    if names or present != {-1, 1}:
        present -= {-1}
    in_order = sorted(present, key=lambda label: (isinstance(label, str), label))
    named = {label: names[label] if names else str(label) for label in in_order}
    return [named.get(label) for label in labels], list(dict.fromkeys(named.values()))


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
