"""Which of a model's outputs is which class, and on what scale."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from simevals.data.labels import Classes
from simevals.models.model import Model


@pytest.fixture
def rows(rng):
    return pd.DataFrame(rng.normal(size=(400, 3)), columns=list("abc"))


@pytest.mark.parametrize("positive", ["bad", "good"])
@pytest.mark.parametrize(
    "estimator",
    [
        FixedThresholdClassifier(LogisticRegression(), threshold=0.2),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.2, pos_label="bad"),
        FixedThresholdClassifier(LogisticRegression(), threshold=1, response_method="decision_function"),
        make_pipeline(StandardScaler(), TunedThresholdClassifierCV(LogisticRegression(), cv=2)),
        TunedThresholdClassifierCV(LogisticRegression(), scoring=make_scorer(f1_score, pos_label="bad"), cv=2),
    ],
)
def test_a_tuned_threshold_decides(rng, rows, estimator, positive):
    labels = pd.Series(np.where(rows.a + rng.normal(size=400) > 1, "bad", "good"))
    model = Model(estimator.fit(rows, labels), list(rows), Classes.of(labels, positive))
    expected = estimator.predict(rows)
    assert (model.predict(rows) == expected).all()
    assert (model.decisions(rows) == (expected == positive)).all()
    assert ((model.output(rows) > model.threshold) == (expected == positive)).all()
