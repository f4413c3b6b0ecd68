"""Fitting a classifier of texts."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from simevals.cache.entries import Cache
from simevals.core.errors import blaming
from simevals.core.labels import Classes
from simevals.data.segments import terms
from simevals.modalities.text.classifier import Classifier
from simevals.models.fitting import fitted_with_cache, learns_from_codes, seeded_copy
from simevals.models.outputs import Stated

# TF-IDF vectors have length 1, so the usual penalty would leave every probability near the base rate.
_INVERSE_PENALTY = 10.0


def fit_text_model(
    model: Any, texts: pd.DataFrame, labels: np.ndarray, classes: Classes, seed: int, cache: Cache
) -> Classifier:
    """The built-in model, or a copy of the user's pipeline. `labels` are class positions."""
    is_built_in = isinstance(model, str)
    if is_built_in:
        # Its words are those that explainers mark, in any script.
        vectorizer = TfidfVectorizer(analyzer=terms, sublinear_tf=True)
        estimator = make_pipeline(vectorizer, LogisticRegression(C=_INVERSE_PENALTY, max_iter=1000))
    else:
        estimator = seeded_copy(model, seed)
    from_codes = is_built_in or learns_from_codes(estimator)
    targets = labels if from_codes else np.asarray(classes.values)[labels]
    with blaming("Fitting the model", "It gets a list of texts, so it should start with a vectorizer."):
        estimator = fitted_with_cache(estimator, texts.iloc[:, 0].tolist(), targets, {}, cache, built_in=is_built_in)
    return Classifier.of(estimator, Stated(classes, model_classes=classes.values if from_codes else None), texts)
