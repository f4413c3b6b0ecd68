"""A folder with one inside it for each class, perhaps under folders such as train and val."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from simevals.core import SimEvalsError, listing

_SUFFIXES = {
    ".apng", ".avif", ".bmp", ".gif", ".j2k", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".pbm", ".pgm", ".png",
    ".pnm", ".ppm", ".tga", ".tif", ".tiff", ".webp",
}  # fmt: skip
_TRAINING = re.compile(r"(?<![a-z])train(ing)?(set)?(?![a-z])", re.IGNORECASE)
_HELD_OUT = re.compile(r"(?<![a-z])(val|valid|validation|test|testing|dev|eval)(set)?(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class ImageFile:
    path: Path  # from the set's folder
    label: str | None
    split: str | None


def is_training_split(name: str) -> bool:
    return bool(_TRAINING.search(name))


def list_images(root: Path) -> tuple[list[ImageFile], int]:
    """The images in the order of their paths, and how many other files there are."""
    files = _visible_files(root)
    paths = [path for path in files if path.suffix.lower() in _SUFFIXES]
    if not paths:
        raise SimEvalsError(f"{root} holds no images, such as JPEG or PNG files. Check the path.")
    folders = [path.parts[:-1] for path in paths]
    # An unpacked archive often has everything inside one more folder.
    while len(_names_at(folders, 0)) == 1 and _names_at(folders, 1):
        folders = [parts[1:] for parts in folders]
    class_level, split_level = _levels(folders, root)
    images = [
        ImageFile(path, _name_at(parts, class_level), _name_at(parts, split_level))
        for path, parts in zip(paths, folders, strict=True)
    ]
    if len({image.label for image in images} - {None}) < 2:
        raise SimEvalsError(f"{root} should hold a folder of images for each class, and at least two of them.")
    return images, len(files) - len(paths)


def _visible_files(root: Path) -> list[Path]:
    files: list[Path] = []
    for parent, subfolders, names in os.walk(root, followlinks=True):
        subfolders[:] = [name for name in subfolders if not name.startswith((".", "__MACOSX"))]
        files += [Path(parent, name).relative_to(root) for name in names if not name.startswith(".")]
    return sorted(files, key=Path.as_posix)


def _levels(folders: list[tuple[str, ...]], root: Path) -> tuple[int, int | None]:
    """The depth of the folders that name the classes, and of any that name the splits."""
    outer, inner = _names_at(folders, 0), _names_at(folders, 1)
    parents = Counter(name for _, name in {parts[:2] for parts in folders if len(parts) > 1})
    recurring = sorted(name for name, count in parents.items() if count > 1)
    # "train" may also be a class, but then the other folders are not splits, and have other folders inside.
    if inner and (all(map(_is_split, outer)) or (len(recurring) > 1 and any(map(_is_split, outer)))):
        return 1, 0
    if inner and all(map(_is_split, inner)):
        return 0, 1
    if all(map(_is_split, outer)) and outer:
        raise SimEvalsError(f"In {root}, {listing(sorted(outer))} should each hold a folder for each class.")
    if len(recurring) > 1:
        raise SimEvalsError(
            f"In {root}, the classes could be {listing(sorted(outer), 4)} or {listing(recurring, 4)}. Give a folder "
            "with one level of folders, or name the folders that are not classes train, val and test."
        )
    return 0, None


def _is_split(name: str) -> bool:
    return is_training_split(name) or bool(_HELD_OUT.search(name))


def _names_at(folders: list[tuple[str, ...]], level: int) -> set[str]:
    return {parts[level] for parts in folders if len(parts) > level}


def _name_at(parts: tuple[str, ...], level: int | None) -> str | None:
    return parts[level] if level is not None and level < len(parts) else None
