"""The three sorts of model: a small one trained here, a pretrained one with a new head, and one already fitted."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from simevals.core import Classes, ModelScale, SimEvalsError, listing
from simevals.kinds import Images
from simevals.modalities import (
    ImageClassifier,
    PreparedNetwork,
    Preprocessing,
    plain_transform,
    with_merged_outputs,
    with_new_head,
    with_own_outputs,
)
from simevals.models import Stated
from simevals_tasks.image_classification.built_in import small_network
from simevals_tasks.images.pixels import UNREADABLE, Viewer
from simevals_tasks.images.sets import ImageSet

_GENERAL_PURPOSE = 1000  # outputs; a network with so many was pretrained on ImageNet or the like
_LARGEST_SIDE = 224  # of the built-in network's pictures
_SAMPLED = 32


@dataclass(frozen=True)
class ShownPictures:
    """Pictures as they are shown, with their classes' positions."""

    images: Images
    labels: np.ndarray
    groups: np.ndarray


@dataclass(frozen=True)
class FittedOptions:
    """The task's options that describe a model which is already fitted."""

    trained_on: Any
    model_classes: Any
    model_scale: ModelScale | None

    def given(self) -> list[str]:
        return [name for name, value in vars(self).items() if value is not None]


@dataclass(frozen=True)
class Recipe(ABC):
    """How to get a task's classifier, once the images are divided."""

    description: str
    preprocessing: Preprocessing
    module: Any  # the user's network, or None

    @abstractmethod
    def classifier(
        self, train: ShownPictures, cases: ShownPictures, classes: Classes, rng: np.random.Generator
    ) -> ImageClassifier: ...

    def notes(self) -> list[str]:
        return []


class BuiltIn(Recipe):
    def classifier(
        self, train: ShownPictures, cases: ShownPictures, classes: Classes, rng: np.random.Generator
    ) -> ImageClassifier:
        return small_network(train.images, train.labels, classes, rng)


class NewHead(Recipe):
    def classifier(
        self, train: ShownPictures, cases: ShownPictures, classes: Classes, rng: np.random.Generator
    ) -> ImageClassifier:
        return with_new_head(self.module, train.images, train.labels, classes)

    def notes(self) -> list[str]:
        return [
            "The network was given a new last layer, fitted on the model's share of the images. If it was pretrained "
            "on some of the cases, it will err less on them than on new images."
        ]


@dataclass(frozen=True)
class Fitted(Recipe):
    options: FittedOptions
    usual_order: list[str]

    def classifier(
        self, train: ShownPictures, cases: ShownPictures, classes: Classes, rng: np.random.Generator
    ) -> ImageClassifier:
        model_classes, scale = self.options.model_classes, self.options.model_scale
        if isinstance(model_classes, Mapping):
            return with_merged_outputs(self.module, cases.images, classes, model_classes, scale)
        stated = Stated(classes, None, model_classes, scale)
        return with_own_outputs(self.module, cases.images, cases.labels, cases.groups, stated, self.usual_order)


def built_in(images: ImageSet, side: int | None, others: list[str]) -> Recipe:
    """`others` names the options that were given and are for the user's own network."""
    if others:
        raise SimEvalsError(f"Without a `model`, a small network is trained. Give one, or leave out {listing(others)}.")
    usual_side = int(np.median([min(picture.size) for picture in sampled(images)]))
    transform = plain_transform(side or int(np.clip(usual_side, 8, _LARGEST_SIDE)))
    return BuiltIn("a small convolutional network", Preprocessing.of(transform), None)


def users_network(
    network: PreparedNetwork, classes: Classes, order: list[str], new_head: bool | None, fitted: FittedOptions
) -> Recipe:
    """Only a network that is plainly a general one gets a new head unasked. Any other may have seen these images."""
    has_other_classes = max(network.outputs, 2) != len(classes)
    if new_head is None:
        is_general = not network.has_head or network.outputs >= _GENERAL_PURPOSE
        new_head = is_general and not fitted.given()
    if new_head:
        if fitted.given():
            raise SimEvalsError(f"A new head is fitted here, so leave out {listing(fitted.given())}, or `new_head`.")
        return NewHead(f"{network.name} with a new last layer", network.preprocessing, network.module)
    if not network.has_head:
        raise SimEvalsError(f"{network.name} has no trained head. Give `model` alone, and one will be fitted.")
    if has_other_classes and not isinstance(fitted.model_classes, Mapping):
        first, second = classes.names[:2]
        raise SimEvalsError(
            f"The network has {network.outputs:,} outputs, and the images have {len(classes)} classes. If it has seen "
            "none of these images, set `new_head` = true, without `trained_on`, to fit a new last layer. Or say which "
            f'outputs are each class\'s, as in `model_classes` = {{ "{first}" = [0, 1], "{second}" = [2] }}.'
        )
    if fitted.trained_on is None:
        raise SimEvalsError(
            "The model is already fitted, and agents must not be scored on images that it has seen. Set `trained_on` "
            'to the split that it saw, such as "train", or to "other-data" if it saw none of these.'
        )
    return Fitted(network.name, network.preprocessing, network.module, fitted, order)


def sampled(images: ImageSet) -> list[Image.Image]:
    """A few images, from all over the set, less any that cannot be opened."""
    rows = images.labelled[:: -(-len(images.labelled) // _SAMPLED)].tolist()
    view = Viewer(lambda: map(images.image_at, rows))
    pictures = []
    for row in rows:
        with suppress(*UNREADABLE):
            pictures.append(view(images.image_at(row)))
    if not pictures:
        raise SimEvalsError(f"None of the {len(rows)} images that were tried can be opened. Check the files.")
    return pictures
