"""Logistic regression on single words, whose output without some words needs no text to be rebuilt."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, softmax
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline

from simevals.data.segments import Span, terms
from simevals.modalities.text.games import Game
from simevals.models.model import Model


@dataclass(frozen=True)
class BagGame(Game):
    """The logits are a sum over the words that are kept, perhaps divided by the length of their vector."""

    logits: np.ndarray  # (words, classes), the explained class last
    squares: np.ndarray | None  # each word's part of the squared length; None if vectors are not scaled
    intercepts: np.ndarray

    is_cheap = True

    def worth(self, kept: np.ndarray) -> np.ndarray:
        kept = np.asarray(kept, dtype=float)
        return self._probability(kept @ self.logits, None if self.squares is None else kept @ self.squares)

    def along(self, orders: np.ndarray) -> np.ndarray:
        squares = None if self.squares is None else self.squares[orders].cumsum(axis=1)
        outputs = self._probability(self.logits[orders].cumsum(axis=1), squares)
        return np.column_stack([np.full(len(orders), softmax(self.intercepts)[-1]), outputs])

    def gradient_times_input(self, point: float) -> np.ndarray:
        """For each word. The gradient is that of the explained class's log-odds, at `point` times the text's vector."""
        parts = self.logits if self.squares is None else self.logits / _length(self.squares.sum())
        rivals = softmax(point * parts.sum(axis=0)[:-1] + self.intercepts[:-1])
        return parts[:, -1] - parts[:, :-1] @ rivals

    def _probability(self, sums: np.ndarray, squares: np.ndarray | None) -> np.ndarray:
        logits = (sums if squares is None else sums / _length(squares)[..., None]) + self.intercepts
        if logits.shape[-1] == 2:  # several times quicker
            return expit(logits[..., 1] - logits[..., 0])
        return softmax(logits, axis=-1)[..., -1]


def _length(squares: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(squares, 1e-300))


@dataclass(frozen=True)
class BagOfWords:
    vectorizer: CountVectorizer
    analyse: Callable[[str], list[str]]
    weights: np.ndarray  # (vocabulary, classes), the explained class last; they include any inverse document frequency
    rarity: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def of(cls, model: Model) -> Self | None:
        """None for any other kind of model."""
        steps = [step for _, step in model.estimator.steps] if type(model.estimator) is Pipeline else []
        if len(steps) != 2 or type(steps[1]) is not LogisticRegression or not _counts_single_words(steps[0]):
            return None
        vectorizer, regression = steps
        if model.outputs.scale != "probability" or getattr(vectorizer, "norm", None) == "l1":
            return None
        coefficients, intercepts = regression.coef_, regression.intercept_
        if len(coefficients) == 1:
            coefficients, intercepts = np.vstack([0 * coefficients, coefficients]), np.r_[0, intercepts]
        elif _is_one_against_rest(regression):
            return None
        order = list(model.outputs.order)
        rarity = vectorizer.idf_ if getattr(vectorizer, "use_idf", False) else np.ones(coefficients.shape[1])
        return cls(vectorizer, vectorizer.build_analyzer(), (coefficients[order] * rarity).T, rarity, intercepts[order])

    def game(self, text: str, words: Sequence[Sequence[Span]]) -> BagGame | None:
        """None if the vectorizer cuts this text into other words than ours."""
        counts = [self._counts(" ".join(text[start:end] for start, end in spans)) for spans in words]
        whole = self._counts(text)
        if sum(map(len, counts)) != len(whole) or any(not count.items() <= whole.items() for count in counts):
            return None
        owners = np.repeat(np.arange(len(words)), [len(count) for count in counts])
        columns = np.array([column for count in counts for column in count], dtype=int)
        amounts = np.array([amount for count in counts for amount in count.values()], dtype=float)
        if self.vectorizer.binary:
            amounts = np.ones(len(amounts))
        if getattr(self.vectorizer, "sublinear_tf", False):
            amounts = 1 + np.log(amounts)
        logits = np.zeros((len(words), len(self.intercepts)))
        np.add.at(logits, owners, amounts[:, None] * self.weights[columns])
        squares = np.bincount(owners, (amounts * self.rarity[columns]) ** 2, len(words))
        return BagGame(logits, squares if getattr(self.vectorizer, "norm", None) else None, self.intercepts)

    def _counts(self, text: str) -> Counter[int]:
        vocabulary = self.vectorizer.vocabulary_
        return Counter(vocabulary[term] for term in self.analyse(text) if term in vocabulary)


def _counts_single_words(vectorizer: CountVectorizer) -> bool:
    """The user's own tokenizer might read a word differently once its neighbour is gone."""
    if type(vectorizer) not in (CountVectorizer, TfidfVectorizer) or vectorizer.input != "content":
        return False
    if vectorizer.analyzer is terms:
        return True
    usual = CountVectorizer().get_params()
    settings = ("analyzer", "ngram_range", "preprocessor", "token_pattern", "tokenizer")
    return all(getattr(vectorizer, name) == usual[name] for name in settings)


def _is_one_against_rest(regression: LogisticRegression) -> bool:
    return regression.solver == "liblinear" or getattr(regression, "multi_class", None) == "ovr"
