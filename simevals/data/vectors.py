"""Texts as vectors, and the products that compare them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from simevals.data.segments import sentence_texts

_PAIRS_AT_ONCE = 8192


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def pooled(embed: Callable[[Sequence[str]], np.ndarray], sentence_lists: Sequence[Sequence[str]]) -> np.ndarray:
    """A text's meaning is the direction of the sum of its sentences' vectors, so no text is too long."""
    positions, distinct = pd.factorize(np.array([text for texts in sentence_lists for text in texts], dtype=object))
    vectors = embed(list(distinct) or [""])
    starts = np.cumsum([0, *map(len, sentence_lists)])
    membership = sparse.csr_array(
        (np.ones(len(positions), vectors.dtype), positions, starts), (len(sentence_lists), len(vectors))
    )
    return unit_length(membership @ vectors)


def meanings(embed: Callable[[Sequence[str]], np.ndarray], texts: Sequence[str]) -> np.ndarray:
    return pooled(embed, [sentence_texts(text) for text in texts])


def paired_products(first: Any, second: Any, first_rows: np.ndarray, second_rows: np.ndarray) -> np.ndarray:
    """Inner products of chosen rows of two dense or sparse matrices, a batch at a time."""
    batches = np.array_split(np.stack([first_rows, second_rows]), len(first_rows) // _PAIRS_AT_ONCE + 1, axis=1)
    return np.concatenate([(first[ours] * second[theirs]).sum(axis=1) for ours, theirs in batches]).astype(float)
