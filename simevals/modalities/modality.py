"""The sorts of case: how each is recognised and read, and how its model is brought into our form."""

from abc import ABC, abstractmethod
from typing import Any

import pandas as pd

from simevals.core.errors import SimEvalsError
from simevals.core.panel import Panel
from simevals.kinds.documents import Documents
from simevals.kinds.table import Table
from simevals.modalities import row_input
from simevals.modalities.text.classifier import Classifier
from simevals.modalities.text.loading import load_fitted_text_model
from simevals.modalities.text.models import TextModel
from simevals.models.model import Model
from simevals.models.outputs import Stated


class Modality(ABC):
    """What agents make of the cases, and how they are drawn, is up to the panel that `open` gives."""

    @abstractmethod
    def holds(self, given: Any, model: Any) -> bool:
        """Whether these are cases of this sort, as a user gives them or as their panel."""

    @abstractmethod
    def open(self, given: Any, model: Any, stated: Stated) -> tuple[Panel, Any]:
        """The cases' panel, and the model, if any, with `predict_proba`, `decisions` and `classes`."""


class Tables(Modality):
    def holds(self, given: Any, model: Any) -> bool:
        return isinstance(given, pd.DataFrame)

    def open(self, given: Any, model: Any, stated: Stated) -> tuple[Panel, Any]:
        if model is not None and not isinstance(model, Model):
            model = Model(model, list(given.columns), stated, sample=given)
        return Table(given), model


class Texts(Modality):
    def holds(self, given: Any, model: Any) -> bool:
        if isinstance(given, Panel):
            return given.sort == "text"
        return row_input.is_texts(given, model, None)

    def open(self, given: Any, model: Any, stated: Stated) -> tuple[Panel, Any]:
        texts = given if isinstance(given, Panel) else Documents.single(given)
        if model is not None and not isinstance(model, TextModel):
            model = Classifier.of(load_fitted_text_model(model), stated, texts.values)
        return texts, model


class Pictures(Modality):
    def holds(self, given: Any, model: Any) -> bool:
        if isinstance(given, Panel):
            return given.sort == "images"
        return row_input.is_images(given, model)

    def open(self, given: Any, model: Any, stated: Stated) -> tuple[Panel, Any]:
        from simevals.modalities.image_input import images_and_network  # it imports PyTorch

        return images_and_network(given, model, stated)


class ReadyMade(Modality):
    """Any other panel, such as a query's candidates, comes with its model in the form that its explainers need."""

    def holds(self, given: Any, model: Any) -> bool:
        return isinstance(given, Panel)

    def open(self, given: Any, model: Any, stated: Stated) -> tuple[Panel, Any]:
        return given, model


TABLES = Tables()
TEXTS = Texts()
PICTURES = Pictures()


def modality_of(given: Any, model: Any) -> Modality:
    for modality in (TABLES, PICTURES, TEXTS, ReadyMade()):
        if modality.holds(given, model):
            return modality
    raise SimEvalsError(
        f"An episode's cases should be a DataFrame, texts or images, with none missing; got {type(given).__name__}. "
        "Give texts as a list of strings, and images as an array of (count, channels, height, width) or PIL images."
    )
