"""Which texts are copies of each other, exactly or nearly."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import HashingVectorizer

from simevals.data.segments import terms

_ALIKE = 0.7  # of the pairs of adjacent words that either text has, the share that both have
_ROUNDS, _HASHES = 16, 3  # two texts that are just that alike meet in some round 99.9% of the time
_TEMPLATE = 0.05  # of the texts; more near-copies than this are a form that was filled in, and no one record
_FEWEST_IN_TEMPLATE = 20


def first_copies(texts: Iterable[str]) -> np.ndarray:
    """For each text, the position of the first with the same words, whatever their case, spacing or punctuation."""
    return _first_of_each(pd.factorize(np.array([" ".join(terms(text)) or text for text in texts], dtype=object))[0])


def first_near_copies(texts: Iterable[str]) -> np.ndarray:
    """The same, where a few words may differ too. MinHash proposes the pairs to compare."""
    texts = list(texts)
    copies = first_copies(texts)
    phrases = HashingVectorizer(analyzer=_word_pairs, n_features=2**30, binary=True, norm=None).transform(texts)
    sizes = phrases.getnnz(axis=1)
    worded = np.flatnonzero(sizes)
    rng = np.random.default_rng(0)
    links = [np.column_stack([np.arange(len(texts)), copies])]
    for _ in range(_ROUNDS if len(worded) else 0):
        met = worded[_first_of_each(_signatures(phrases[worded], rng))]
        later, earlier = worded[met != worded], met[met != worded]
        shared = phrases[later].multiply(phrases[earlier]).getnnz(axis=1)
        are_alike = shared >= _ALIKE * (sizes[later] + sizes[earlier] - shared)
        links.append(np.column_stack([later, earlier])[are_alike])
    ends = np.vstack(links).T
    clusters = connected_components(sparse.coo_array((np.ones(ends.shape[1]), ends), (len(texts),) * 2))[1]
    is_template = np.bincount(clusters)[clusters] > max(_TEMPLATE * len(texts), _FEWEST_IN_TEMPLATE)
    return np.where(is_template, copies, _first_of_each(clusters))


def _word_pairs(text: str) -> list[str]:
    return list(map(" ".join, pairwise(terms(text))))


def _signatures(phrases: sparse.csr_matrix, rng: np.random.Generator) -> np.ndarray:
    """Equal for two rows if the same phrase comes first for both in each of a few random orders."""
    signatures = np.zeros(phrases.shape[0], dtype=np.uint64)
    for salt in rng.integers(2**62, size=_HASHES):
        signatures += np.minimum.reduceat(pd.util.hash_array(phrases.indices + salt), phrases.indptr[:-1])
    return signatures


def _first_of_each(codes: np.ndarray) -> np.ndarray:
    _, first, place = np.unique(codes, return_index=True, return_inverse=True)
    return first[place]
