"""Prose as columns for agents: its phrases, the numbers that it gives, and its meaning. No label plays a part."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
import regex
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from simevals.core.panel import Feature
from simevals.data.segments import has_words, is_content, terms
from simevals.data.topics import topics
from simevals.data.vectors import unit_length

_FEWEST_TEXTS = 5  # that must have a phrase, for anything to be learned of it
_PHRASES = 200
_TOPICS = 16
_NUMBERS = 32
_DIRECTIONS = 24  # for each way of reading
_COMPARED = 2000  # clauses that each is compared with
_NEAREST_SHARE = 0.03
_SHARPNESS = 4  # a clause twice as typical counts 16 times as much

# With no word after it, as in "the answer is no", it denies nothing.
_NEGATION = regex.compile(r"\b(?:not|no|never|nor|neither|nothing|without|hardly)\s+(?=\S)", regex.IGNORECASE)
_CONTRACTED_NOT = regex.compile(r"n['\u2019]t\b|(?<=\bcan)not\b", regex.IGNORECASE)
_CLAUSE_END = regex.compile(
    r"[.,;:!?](?:\s|$)|[\n\u2014\u3002\uff01\uff0c\uff1f]|\b(?:but|because|since|although|so)\b", regex.IGNORECASE
)
_NUMBER = regex.compile(r"(?<![\w.])[-\u2212]?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:[eE][-+]?\d+)?")
_WORDS_LOOKED_BACK = 60  # characters before a number


def wording_features(texts: Sequence[str]) -> list[Feature]:
    """Whether a text has each of the commonest phrases, and a few topics for all the rarer ones."""
    bags = [dict.fromkeys(phrases(text), 1.0) for text in texts]
    common = _commonest(bags, _PHRASES, most_texts=len(texts) - 1)
    features = [Feature(np.array([phrase in bag for bag in bags]), indicator=True) for phrase in common]
    return features + [Feature(column) for column in topics(bags, _TOPICS).T]


def clauses(text: str) -> list[str]:
    spelled_out = _CONTRACTED_NOT.sub(" not", text)
    return [clause.strip() for clause in _CLAUSE_END.split(spelled_out) if has_words(clause)]


def phrases(text: str) -> list[str]:
    """Words and pairs of words. From a negation to the end of its clause, each word is marked as denied."""
    found = []
    for clause in clauses(text):
        stretches = enumerate(_NEGATION.split(clause))
        words = [f"not:{term}" if place % 2 else term for place, stretch in stretches for term in terms(stretch)]
        found += words + [" ".join(pair) for pair in pairwise(words)]
    return found


def number_features(texts: Sequence[str]) -> list[Feature]:
    """Numbers have the order and the distances that their words lack. NaN where a text gives none."""
    named = [numbers(text) for text in texts]
    names = _commonest(named, _NUMBERS, most_texts=len(texts))
    return [Feature(np.array([given.get(name, np.nan) for given in named])) for name in names]


def numbers(text: str) -> dict[str, float]:
    """The first and the last number, and each under the word that comes before it, as "age" does in "age is 31"."""
    named: dict[str, float] = {}
    for match in _NUMBER.finditer(text):
        value = float(match[0].replace(",", "").replace("\u2212", "-"))
        if not abs(value) < 1e30:  # a long code, and no amount
            continue
        before = terms(text[max(match.start() - _WORDS_LOOKED_BACK, 0) : match.start()])
        names = [term for term in before if is_content(term) and term.isalpha()]
        named.setdefault("<first>", value)
        named["<last>"] = value
        if names:
            named.setdefault(names[-1], value)
    return named


def meaning_features(texts: Sequence[str], embed: Callable[[Sequence[str]], np.ndarray]) -> list[Feature]:
    """The main directions in the texts' embeddings: of each whole text, and of its stock clauses.

    A conclusion is a few words among many, and would be lost in the whole. But it resembles other texts' conclusions,
    so such clauses are read again, apart. An embedding hardly changes with a "not", so they are also read with a
    denied clause as the opposite of what it denies.
    """
    by_text = [clauses(text) for text in texts]
    every = [clause for text_clauses in by_text for clause in text_clauses]
    if not every:
        return []
    affirmed = [_affirmed(clause) for clause in every]
    places, distinct = pd.factorize(np.array([clause for clause, _ in affirmed], dtype=object))
    vectors = embed(list(distinct))
    signs = np.array([-1.0 if is_denied else 1.0 for _, is_denied in affirmed])
    lengths = np.array([len(clause) for clause in every], dtype=float)
    emphasis = _typicality(vectors, places)[places] ** _SHARPNESS
    owners = np.repeat(np.arange(len(texts)), [len(text_clauses) for text_clauses in by_text])

    def pooled(weights: np.ndarray) -> np.ndarray:
        return sparse.csr_array((weights, (owners, places)), (len(texts), len(vectors))) @ vectors

    emphasis /= np.bincount(owners, emphasis)[owners]
    readings = (unit_length(pooled(lengths)), pooled(emphasis), pooled(emphasis * signs))
    return [Feature(column) for reading in readings for column in _main_directions(reading).T]


def _affirmed(clause: str) -> tuple[str, bool]:
    """The clause without its negations, and whether they deny it."""
    plain, negations = _NEGATION.subn("", clause)
    return plain, negations % 2 == 1


def _typicality(vectors: np.ndarray, places: np.ndarray) -> np.ndarray:
    """For each distinct clause, its mean cosine with the nearest of all those used. `places` lists those."""
    sample = vectors[np.random.default_rng(0).permutation(places)[:_COMPARED]]
    nearest = max(int(_NEAREST_SHARE * len(sample)), 1)
    batches = np.array_split(vectors, len(vectors) // _COMPARED + 1)
    means = [np.partition(batch @ sample.T, -nearest)[:, -nearest:].mean(axis=1) for batch in batches]
    return np.maximum(np.concatenate(means), 0.01).astype(float)


def _main_directions(vectors: np.ndarray) -> np.ndarray:
    centred = vectors - vectors.mean(axis=0)
    _, strengths, basis = randomized_svd(centred, min(_DIRECTIONS, *centred.shape), random_state=0)
    # Beyond the matrix's rank there is only rounding error, which scaling would blow up.
    return centred @ basis[strengths > 1e-5 * np.sqrt(len(vectors))].T


def _commonest(bags: Sequence[dict[str, float]], count: int, most_texts: int) -> list[str]:
    counts = Counter(name for bag in bags for name in bag)
    usable = [name for name, texts in counts.items() if _FEWEST_TEXTS <= texts <= most_texts]
    return sorted(usable, key=lambda name: (-counts[name], name))[:count]
