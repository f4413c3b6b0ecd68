"""The training texts that share most of each case's words."""

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import NearestNeighbors

from simevals.core import Context, SimEvalsError
from simevals.data import segments
from simevals.kinds import Documents, PastTexts, Sets
from simevals_explainers.neighbours.outcomes import outcomes_of


def similar_texts(cases: Documents, context: Context, searched: np.ndarray, count: int) -> Sets:
    """`searched` holds positions among the training texts."""
    if cases.is_choice:
        raise SimEvalsError("it finds past cases like a single text, and these cases are candidates for a query.")
    past = context.require_train().iloc[searched, 0].to_numpy(dtype=object)
    vectorizer = TfidfVectorizer(analyzer=segments.terms, sublinear_tf=True)
    search = NearestNeighbors(n_neighbors=min(count, len(past)), algorithm="brute", metric="cosine")
    nearest = search.fit(vectorizer.fit_transform(past)).kneighbors(vectorizer.transform(cases.texts))[1]
    used, rows = np.unique(nearest, return_inverse=True)
    heading, outcomes = outcomes_of(context, searched[used])
    members = PastTexts(pd.DataFrame({heading: outcomes, "text": past[used]}))
    method = f"{nearest.shape[1]} nearest of {len(past):,} training texts, by the cosine of their TF-IDF vectors"
    return Sets(pd.DataFrame(index=cases.values.index), members, rows.reshape(nearest.shape), "past case", method)
