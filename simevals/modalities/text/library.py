"""What is known of a corpus: how rare its words are, and what its sentences mean."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from simevals.data.segments import terms, words
from simevals.data.vectors import unit_length
from simevals.pretrained.encoders import DEFAULT_ENCODER, NeuralEncoder

_LSA_DIMENSIONS, _LSA_DOCUMENTS = 100, 20_000


class Library:
    """`encoder` is a sentence-transformers model, its name or folder, or "lsa" for latent semantic analysis."""

    def __init__(self, documents: Sequence[str], encoder: Any = DEFAULT_ENCODER) -> None:
        self._vectoriser = TfidfVectorizer(analyzer=terms, norm=None)
        self.vectors = normalize(sparse.csr_array(self._vectoriser.fit_transform(documents)), copy=False)
        self.rarity: np.ndarray = self._vectoriser.idf_
        self._places: dict[str, int] = self._vectoriser.vocabulary_
        self._encoder = encoder
        self._term_places: dict[str, np.ndarray] = {}

    def content(self) -> Any:
        encoder = self._encoder if self._encoder == "lsa" else self.embed
        return list(self._places), self.rarity, self.vectors.data, self.vectors.indices, encoder

    def rarity_of(self, term: str) -> float:
        """Inverse document frequency; zero for a word that is in no document."""
        return float(self.rarity[self._places[term]]) if term in self._places else 0.0

    def tfidf(self, texts: Sequence[str]) -> sparse.csr_array:
        """Not normalised, so that a text's vector is the sum of its parts'."""
        rows = [self._places_in(text) for text in texts]
        places = np.concatenate([np.empty(0, dtype=int), *rows])
        starts = np.cumsum([0, *map(len, rows)])
        matrix = sparse.csr_array((self.rarity[places], places, starts), shape=(len(rows), len(self.rarity)))
        matrix.sum_duplicates()
        return matrix

    def weights(self, text: str) -> tuple[np.ndarray, np.ndarray]:
        """One text's distinct words in order of appearance: their columns, and their TF-IDF weights."""
        counts = Counter(word.term for word in words(text))
        places = np.array([self._places.get(term, -1) for term in counts], dtype=int)
        return places, np.where(places < 0, 0.0, self.rarity[places]) * list(counts.values())

    @cached_property
    def embed(self) -> Callable[[Sequence[str]], np.ndarray]:
        """Unit vectors for sentences or phrases."""
        if self._encoder != "lsa":
            return NeuralEncoder(self._encoder)
        sample = self.vectors[:: self.vectors.shape[0] // _LSA_DOCUMENTS + 1]
        basis = randomized_svd(sample, min(_LSA_DIMENSIONS, *sample.shape), random_state=0)[2].T.copy()
        return lambda texts: unit_length(self.tfidf(texts) @ basis)

    def _places_in(self, text: str) -> np.ndarray:
        if text not in self._term_places:
            self._term_places[text] = np.array(
                [self._places[term] for term in terms(text) if term in self._places], dtype=int
            )
        return self._term_places[text]
