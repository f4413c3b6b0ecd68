"""A model of a single text: a pipeline, a function or a transformer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from simevals.core.episode import Context
from simevals.core.errors import SimEvalsError
from simevals.core.labels import Classes
from simevals.data.segments import Span, Unit
from simevals.modalities.text.bag_of_words import BagOfWords
from simevals.modalities.text.games import Game
from simevals.modalities.text.models import TextModel, require_text_model
from simevals.models.model import Model
from simevals.models.outputs import Stated

if TYPE_CHECKING:
    from simevals.modalities.text.transformer import Transformer


class _Remembering(Model):
    """A study asks about its cases several times, and a model of texts may be slow."""

    def __init__(self, estimator: Any, stated: Stated, sample: pd.DataFrame) -> None:
        self._known: dict[str, np.ndarray] = {}
        super().__init__(estimator, list(sample.columns), stated, takes="texts", sample=sample)

    def predict_proba(self, rows: pd.DataFrame) -> np.ndarray:
        texts = self._inputs(rows)
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        if new:
            self._known.update(zip(new, self.ask(self.estimator, new), strict=True))
        return np.array([self._known[text] for text in texts])

    def for_class(self, column: int) -> Self:
        model = super().for_class(column)
        moved = [self.outputs.order.index(output) for output in model.outputs.order]
        model._known = {text: outputs[moved] for text, outputs in self._known.items()}
        return model


@dataclass(frozen=True)
class Classifier(TextModel):
    """A model of a document alone; the query plays no part."""

    model: Model
    unit: ClassVar[Unit] = "words"

    @classmethod
    def of(cls, estimator: Any, stated: Stated, sample: pd.DataFrame) -> Self:
        """`estimator` is fitted and loaded. What its outputs mean is settled on the `sample` of texts."""
        if _is_transformer(estimator) and stated.model_scale != "raw":
            stated = replace(stated, model_scale=estimator.scale)
        return cls(_Remembering(estimator, stated, sample))

    def content(self) -> Any:
        return self.model

    @property
    def transformer(self) -> "Transformer | None":
        return self.model.estimator if _is_transformer(self.model.estimator) else None

    @cached_property
    def bag_of_words(self) -> BagOfWords | None:
        """The model as a weight for each word, if it is one."""
        return BagOfWords.of(self.model)

    def scores(self, queries: Sequence[str], documents: Sequence[str]) -> np.ndarray:
        return self.model.ask(self.model.estimator, list(documents))[:, -1]

    def game(self, query: str, document: str, units: Sequence[Sequence[Span]], unit: Unit) -> Game:
        by_deletion = super().game(query, document, units, unit)
        if unit != "words" or self.bag_of_words is None:
            return by_deletion
        return self.bag_of_words.game(document, units) or by_deletion

    @property
    def on_long_texts(self) -> str:
        """To end a method's description."""
        return (
            "" if self.transformer is None else f", reading any text past {self.transformer.window:,} tokens in parts"
        )

    def predict_proba(self, texts: pd.DataFrame) -> np.ndarray:
        return self.model.predict_proba(texts)

    @property
    def threshold(self) -> float | None:
        return self.model.threshold

    @property
    def knows_class_order(self) -> bool:
        return self.model.knows_class_order

    @property
    def classes(self) -> Classes | None:
        return self.model.classes

    @property
    def explains_predicted(self) -> bool:
        return self.model.explains_predicted

    def decisions(self, texts: pd.DataFrame) -> np.ndarray:
        return self.model.decisions(texts)

    def for_class(self, column: int) -> "Classifier":
        return Classifier(self.model.for_class(column))


def require_classifier(context: Context) -> Classifier:
    model = require_text_model(context)
    if not isinstance(model, Classifier):
        raise SimEvalsError("it explains a classifier of single texts, and this model compares a text with a query.")
    return model


def _is_transformer(estimator: Any) -> bool:
    """By name, since importing the class would import PyTorch."""
    return type(estimator).__module__ == "simevals.modalities.text.transformer"
