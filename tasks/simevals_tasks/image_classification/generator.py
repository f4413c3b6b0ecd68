"""A set of images as one episode."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simevals.cache import Keys
from simevals.core import Ask, Classes, Episode, SimEvalsError, Source, listing
from simevals.data import independent_groups
from simevals.kinds import Images
from simevals.modalities import CORRECTNESS
from simevals.models import beats_chance
from simevals_tasks.image_classification.dividing import divide
from simevals_tasks.image_classification.models import Recipe, ShownPictures
from simevals_tasks.images.pixels import UNREADABLE, Viewer
from simevals_tasks.images.sets import ImageSet, blaming_images

_MOST_TRAINING_IMAGES = 2000


@dataclass(frozen=True)
class Classification:
    """A task's generator. Only the images that are used are opened."""

    _images: ImageSet
    _classes: Classes
    _groups: np.ndarray
    _recipe: Recipe
    data: str | None  # where the images came from
    trained_on: Any
    train_share: float | None
    most_cases: int
    ask: Ask

    def __call__(self, rng: np.random.Generator) -> Source:
        classes = self._classes
        division = divide(self._images, self._groups, self.trained_on, self.train_share, rng)
        notes = [*self._images.notes, *division.notes, *self._recipe.notes()]
        if unlabelled := len(self._images.labels) - len(self._images.labelled):
            notes.append(f"Images left out for having no label: {unlabelled:,}.")
        train_rows = _at_most(division.trains, _MOST_TRAINING_IMAGES, rng, "the model's images", notes)
        case_rows = _at_most(division.decided, self.most_cases, rng, "the cases (`cases`)", notes)
        train, cases = self._samples(train_rows, case_rows, notes)
        classes.check_enough(cases.labels, cases.groups, "the agents' cases", "Give more data.")
        if self.trained_on is None and np.bincount(train.labels, minlength=len(classes)).min() < 2:
            raise SimEvalsError("The model's images hold fewer than two of some class. Raise `train_share`.")

        def episodes() -> Iterator[Episode]:
            model = self._recipe.classifier(train, cases, classes, rng)
            probabilities = model.predict_proba(cases.images.values)
            notes.append(_on_accuracy(probabilities, cases))
            if self.ask == "model-correct":  # now, since the maps may take hours
                is_wrong = (probabilities.argmax(axis=1) != cases.labels).astype(int)
                CORRECTNESS.check_enough(is_wrong, cases.groups, "the agents' cases", "Give more or harder images.")
            rows, files = cases.images.values.index, self._images.files
            yield Episode(
                cases=cases.images, labels=np.array(classes.names)[cases.labels], groups=cases.groups, model=model,
                train=train.images.values, train_labels=train.labels, classes=classes,
                details=None if files is None else pd.DataFrame({"file": np.array(files)[rows]}, rows),
            )  # fmt: skip

        return Source(
            episodes(),
            classes,
            notes,
            {"images": len(self._images.labels), "training images": len(train.labels)},
            positive=classes.values[-1] if classes.positive_chosen else None,
            fingerprint=Keys().of(train, cases) or "",
            model_predicts_label=True,
        )

    def _samples(
        self, train_rows: np.ndarray, case_rows: np.ndarray, notes: list[str]
    ) -> tuple[ShownPictures, ShownPictures]:
        """Copies of a picture share a group, and none of a training image is a case."""
        images = self._pictures([*train_rows.tolist(), *case_rows.tolist()], notes)
        rows = images.values.index.to_numpy()
        labels = self._classes.codes(np.array(self._images.labels, dtype=object)[rows])
        copies = pd.factorize(images.values.iloc[:, 0])[0]
        first_copy = np.unique(copies, return_index=True)[1][copies]
        # Groups go by their rows in the set, so that `holdout` reserves the same images under any seed.
        joined = independent_groups(first_copy, pd.Series(self._groups[rows]))
        groups = pd.Series(self._groups[rows]).groupby(joined).transform("min").to_numpy()
        trains = np.isin(rows, train_rows)
        decided = ~np.isin(copies, copies[trains])
        if repeats := np.sum(~trains & ~decided):
            notes.append(f"Cases left out for being copies of the model's images: {repeats:,}.")
        train, cases = (
            ShownPictures(images.take(np.flatnonzero(part)), labels[part], groups[part]) for part in (trains, decided)
        )
        return train, cases

    def _pictures(self, rows: list[int], notes: list[str]) -> Images:
        """As the network sees them, indexed by their rows in the set."""
        images, preprocessing = self._images, self._recipe.preprocessing
        view = Viewer(lambda: map(images.image_at, rows))
        pictures, damaged = {}, []
        for row in rows:
            with blaming_images(self.data):
                try:
                    image = view(images.image_at(row))
                except UNREADABLE:
                    damaged.append(row if images.files is None else images.files[row])
                    continue
            pictures[row] = preprocessing.picture(image)
        if view.met_negative_pixels and self._recipe.module is not None:
            raise SimEvalsError(
                "Some pixels are negative, so the images seem to be standardised already. Give them as people see "
                "them, and the standardising as `preprocess`."
            )
        if damaged:
            notes.append(f"Images left out because they cannot be opened: {listing(damaged, 3)}.")
        shapes = list(dict.fromkeys(picture.shape for picture in pictures.values()))
        if len(shapes) != 1:
            raise SimEvalsError(
                f"The images should all have one size after preprocessing, and have {listing(shapes, 3) or 'none'}. "
                'Resize and crop them in `preprocess` or, if that is "none", give `side`.'
            )
        return Images.of_each(list(pictures.values())).with_index(pd.Index(list(pictures)))


def _at_most(mask: np.ndarray, count: int, rng: np.random.Generator, what: str, notes: list[str]) -> np.ndarray:
    rows = np.flatnonzero(mask)
    if len(rows) > count:
        notes.append(f"A random {count:,} of {len(rows):,} are used as {what}.")
    return np.sort(rng.permutation(rows)[:count])


def _on_accuracy(probabilities: np.ndarray, cases: ShownPictures) -> str:
    right = np.sum(probabilities.argmax(axis=1) == cases.labels)
    note = f"The model is right on {right:,} of {len(cases.labels):,} cases."
    if beats_chance(probabilities, cases.labels, cases.groups):
        return note
    return f"{note} That is not clearly better than chance, so its explanations may have little to explain."
