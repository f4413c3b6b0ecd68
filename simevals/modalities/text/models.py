"""Models of text, and the affinities between a query and a document."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from simevals.core.episode import Context
from simevals.core.errors import SimEvalsError, blaming
from simevals.core.user_code import is_reference, load_reference
from simevals.data.segments import Span, Unit, sentence_texts
from simevals.data.vectors import meanings, paired_products
from simevals.modalities.text.games import CosineGame, DeletionGame, Game
from simevals.modalities.text.library import Library
from simevals.pretrained.encoders import NeuralEncoder


class TextModel(ABC):
    unit: ClassVar[Unit] = "sentences"  # what explainers remove by default

    @abstractmethod
    def scores(self, queries: Sequence[str], documents: Sequence[str]) -> np.ndarray:
        """One number for each pair."""

    def game(self, query: str, document: str, units: Sequence[Sequence[Span]], unit: Unit) -> Game:
        return DeletionGame(lambda texts: self.scores([query] * len(texts), texts), document, units)


def _cosines(vectors: Callable[[list[str]], Any], queries: Sequence[str], documents: Sequence[str]) -> np.ndarray:
    """Each distinct text is encoded once."""
    positions, distinct = pd.factorize(np.array([*queries, *documents], dtype=object))
    encoded = vectors(list(distinct))
    return paired_products(encoded, encoded, *positions.reshape(2, -1))


@dataclass(frozen=True)
class TfidfAffinity(TextModel):
    library: Library
    unit: ClassVar[Unit] = "words"

    def scores(self, queries: Sequence[str], documents: Sequence[str]) -> np.ndarray:
        return _cosines(lambda texts: normalize(self.library.tfidf(texts)), queries, documents)

    def game(self, query: str, document: str, units: Sequence[Sequence[Span]], unit: Unit) -> Game:
        places, weights = self.library.weights(query)
        weights = weights / max(np.linalg.norm(weights), 1e-12)
        if unit == "sentences":
            vectors = self.library.tfidf(sentence_texts(document))
            return CosineGame(vectors[:, places] @ weights, (vectors @ vectors.T).toarray())
        document_places, document_weights = self.library.weights(document)
        in_query = dict(zip(places.tolist(), weights.tolist(), strict=True))
        shared = [in_query.get(place, 0.0) for place in document_places.tolist()]
        return CosineGame(document_weights * shared, document_weights**2)


@dataclass(frozen=True)
class NeuralAffinity(TextModel):
    embed: Callable[[Sequence[str]], np.ndarray]

    def scores(self, queries: Sequence[str], documents: Sequence[str]) -> np.ndarray:
        return _cosines(partial(meanings, self.embed), queries, documents)

    def game(self, query: str, document: str, units: Sequence[Sequence[Span]], unit: Unit) -> Game:
        if unit == "words":
            return super().game(query, document, units, unit)
        vectors = self.embed(sentence_texts(document)).astype(float)
        return CosineGame(vectors @ meanings(self.embed, [query])[0], vectors @ vectors.T)


@dataclass(frozen=True)
class FunctionAffinity(TextModel):
    """The user's `function(query, documents)`."""

    function: Callable[[str, list[str]], Any]

    def scores(self, queries: Sequence[str], documents: Sequence[str]) -> np.ndarray:
        scores = np.empty(len(queries))
        for query, pairs in pd.Series(queries).groupby(list(queries), sort=False).indices.items():
            with blaming("The affinity function"):
                given = np.asarray(self.function(query, [documents[pair] for pair in pairs]), dtype=float)
            if given.shape != pairs.shape or not np.isfinite(given).all():
                raise SimEvalsError(
                    "The affinity function(query, documents) should give a finite number for each document."
                )
            scores[pairs] = given
        return scores


def require_text_model(context: Context) -> TextModel:
    if context.model is None:
        raise SimEvalsError(
            "it must call the classifier or the affinity, and ready-made scores cannot be called. Give a function, "
            "or leave it out."
        )
    return context.model


def make_affinity(given: Any, library: Library) -> TextModel:
    """ "tfidf", a sentence-transformers model's name or folder, a function, or `file.py:name`."""
    if isinstance(given, str) and is_reference(given):
        given = load_reference(given, "affinity")
    if isinstance(given, str):
        return (
            TfidfAffinity(library)
            if given.lower().replace("-", "") == "tfidf"
            else NeuralAffinity(NeuralEncoder(given))
        )
    if not callable(given):
        raise SimEvalsError(f'`affinity` should be "tfidf", a model\'s name or a function; got {type(given).__name__}.')
    return FunctionAffinity(given)
