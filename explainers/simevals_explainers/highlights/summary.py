from functools import cache

import numpy as np
from pydantic import PositiveInt
from sklearn.preprocessing import normalize

from simevals.core import Context
from simevals.data import segments
from simevals.kinds import Candidates, Highlight, Mark, require_candidates
from simevals.plugins import explains


@explains("matching")
def summary(cases: Candidates, context: Context, *, sentences: PositiveInt = 3) -> Highlight:
    """Text: the sentences most like the document as a whole. Blind to the query."""
    library = require_candidates(cases).library

    @cache
    def central(document: str) -> list[Mark]:
        spans = segments.sentences(document)
        vectors = library.tfidf(segments.sentence_texts(document))
        whole = vectors.sum(axis=0)
        likeness = normalize(vectors) @ whole / np.linalg.norm(whole)
        return [(*spans[place], likeness[place]) for place in np.argsort(-likeness, kind="stable")[:sentences]]

    return Highlight.of(cases, (central(document) for _, document in cases.pairs()), "TF-IDF centroid summary")
