"""Texts as a few numbers each, by latent semantic analysis. No label plays a part."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.utils.extmath import randomized_svd

from simevals.data.segments import terms

_FEWEST_TEXTS = 2  # that a term must occur in


def topics(bags: Sequence[Mapping[str, float]], count: int) -> np.ndarray:
    """A row for each bag of weighted terms, with at most `count` columns."""
    if not any(bags):
        return np.empty((len(bags), 0))
    weights = sparse.csr_array(DictVectorizer().fit_transform(bags))
    weights = weights[:, (weights != 0).sum(axis=0) >= _FEWEST_TEXTS]
    if not weights.shape[1]:
        return np.empty((len(bags), 0))
    weighted = TfidfTransformer().fit_transform(weights)
    _, strengths, basis = randomized_svd(weighted, min(count, *weighted.shape), random_state=0)
    # Beyond the matrix's rank there is only rounding error, which scaling would blow up.
    return np.asarray(weighted @ basis[strengths > 1e-8 * strengths[0]].T)


@lru_cache(maxsize=2)  # every arm of a study shows the same texts
def text_topics(texts: tuple[str, ...], count: int) -> np.ndarray:
    return topics([dict.fromkeys(terms(text), 1.0) for text in texts], count)
