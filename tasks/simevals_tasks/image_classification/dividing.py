"""Which images are the model's, and which are the agents' cases."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simevals.core import SimEvalsError, blaming, listing, suggestion
from simevals.data import at_random, independent_groups
from simevals.modalities import is_mask, is_other_data
from simevals_tasks.images.folders import is_training_split
from simevals_tasks.images.sets import ImageSet

_REFERENCE_SHARE = 0.2
_FORMS = 'Give the name of the split that the model saw, a mask or the positions of its images, or "other-data".'


@dataclass(frozen=True)
class Division:
    """Masks of the set's images."""

    trains: np.ndarray
    decided: np.ndarray
    notes: list[str]


def groups_of(images: ImageSet, group: Any) -> np.ndarray:
    """`group` is a column's name, or a value for each image."""
    positions = np.arange(len(images.labels))
    if group is None:
        return positions
    if isinstance(group, str) and images.column is None:
        raise SimEvalsError("Arrays have no columns, so give `group` as a value for each image.")
    values = images.column(group) if images.column and isinstance(group, str) else group
    if np.shape(values) != positions.shape:
        raise SimEvalsError(f"`group` should name a column, or have a value for each of {len(positions):,} images.")
    return independent_groups(positions, pd.Series(np.asarray(values)))


def divide(
    images: ImageSet, groups: np.ndarray, trained_on: Any, share: float | None, rng: np.random.Generator
) -> Division:
    """A model that was fitted elsewhere gets a share too, as the past cases that explainers may show."""
    labelled = np.array([name is not None for name in images.labels])
    notes = []
    if trained_on is not None and not is_other_data(trained_on):
        if share is not None:
            raise SimEvalsError("`trained_on` already says which images are the model's. Leave out `train_share`.")
        seen = _seen(images, trained_on)
    elif trained_on is None and share is None and _has_own_division(images, labelled):
        seen = _in_training_split(images)
        notes.append("The model learns from the training split, and the other splits are the cases.")
    else:
        seen = np.zeros(len(labelled), dtype=bool)
        usual_share = 0.5 if trained_on is None else _REFERENCE_SHARE
        codes = pd.factorize(pd.Series(images.labels))[0]
        seen[labelled] = at_random(codes[labelled], groups[labelled], usual_share if share is None else share, rng)
        if trained_on is not None and seen.any():
            notes.append(f"{seen.sum():,} images are set aside as the explainers' reference data (`train_share`).")
    decided = labelled & ~np.isin(groups, groups[seen])
    if shared := np.sum(labelled & ~seen & ~decided):
        notes.append(f"Images left out for sharing a group with one of the model's: {shared:,}.")
    return Division(seen & labelled, decided, notes)


def _in_training_split(images: ImageSet) -> np.ndarray:
    splits = images.splits or [None] * len(images.labels)
    return np.array([split is not None and is_training_split(split) for split in splits])


def _has_own_division(images: ImageSet, labelled: np.ndarray) -> bool:
    trains = _in_training_split(images)[labelled]
    return bool(trains.any() and not trains.all())


def _seen(images: ImageSet, trained_on: Any) -> np.ndarray:
    with blaming("Reading `trained_on`", _FORMS):
        listed = pd.Series([trained_on] if isinstance(trained_on, str) else np.asarray(trained_on))
        if pd.api.types.is_string_dtype(listed):
            splits = list(dict.fromkeys(filter(None, images.splits or ())))
            if unknown := [name for name in listed if name not in splits]:
                hint = suggestion(unknown[0], splits) if splits else ""
                raise SimEvalsError(f"The images have no split {listing(unknown)} (`trained_on`). {_FORMS} {hint}")
            return pd.Series(images.splits).isin(listed).to_numpy()
        seen = np.zeros(len(images.labels), dtype=bool)
        seen[listed.to_numpy(dtype=bool if is_mask(listed) else None)] = True
        return seen
