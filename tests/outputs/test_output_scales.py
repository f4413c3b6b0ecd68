"""The scale of a model's outputs, and the threshold at which it decides."""

from contextlib import suppress
from pathlib import Path

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import torch
import xgboost
from outputs.support import linear_network, totals
from scipy.special import expit
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import simevals
from simevals.api.preparing import prepare
from simevals.core.errors import SimEvalsError
from simevals.core.labels import Classes
from simevals.engine.plan import make_plan
from simevals.models.model import Model
from simevals.plugins.loading import load_study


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


class Ending(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, outputs):
        return self.function(outputs)


@pytest.mark.parametrize(
    ("outputs", "ending"),
    [
        (1, lambda logits: logits),
        (1, lambda logits: logits.sigmoid().clamp(1e-4, 1 - 1e-4)),
        (1, lambda logits: (logits.sigmoid() + logits.sigmoid()) / 2),
        (1, lambda logits: logits.detach().sigmoid()),
        (1, torch.nn.functional.logsigmoid),
        (2, lambda logits: logits),
        (2, lambda logits: logits.log_softmax(1).exp()),
        (2, lambda logits: logits.log_softmax(1)),
        (2, lambda logits: {"logits": logits}),
    ],
)
def test_a_network_is_squashed_once_whatever_its_ending(rng, outputs, ending):
    rows = pd.DataFrame(rng.random((6, 2)))  # on which every logit lies between 0 and 1
    network = linear_network([[0.5, 0], [0.5, 0.4]] if outputs == 2 else [[0, 0.4]], Ending(ending))
    model = Model(network, [0, 1], Classes((0, 1)), sample=rows[:1])
    np.testing.assert_allclose(model.output(rows), expit(0.4 * rows[1]), atol=1e-6)

    images = rows.to_numpy().reshape(6, 1, 1, 2)
    if network(torch.zeros(1, 2)).__class__ is dict or network(torch.zeros(1, 2)).requires_grad:
        slopes = simevals.explain("gradient", torch.nn.Sequential(torch.nn.Flatten(), network), images).pixels
        np.testing.assert_allclose(slopes, np.broadcast_to([0, 0.4], (6, 1, 2)), atol=1e-5)


def test_a_network_with_a_narrow_range_is_never_misjudged(rows):
    def scale(*layers):
        return Model(torch.nn.Sequential(*layers), list(rows), Classes((0, 1)), sample=rows).outputs.scale

    for seed in range(30):
        torch.manual_seed(seed)
        layers = [torch.nn.Linear(3, 8), torch.nn.Sigmoid(), torch.nn.Linear(8, 1)]
        assert scale(*layers, torch.nn.Sigmoid()) == "probability"
        with suppress(SimEvalsError):
            assert scale(*layers) == "logit"


def test_a_network_whose_outputs_cannot_tell_must_be_told(rows):
    network = linear_network([[1, 0, 0]], Ending(lambda logits: 0.5 + 0.05 * logits.tanh()))
    with pytest.raises(SimEvalsError, match="`model_scale`"):
        simevals.explain("shap", network, rows[:3], positive=1)
    raw = 0.5 + 0.05 * np.tanh(rows.a[:3])
    for scale, expected in [("probability", raw), ("logit", expit(raw))]:
        found = simevals.explain("shap", network, rows[:3], positive=1, model_scale=scale)
        np.testing.assert_allclose(totals(found), expected, atol=1e-6)
    with pytest.raises(SimEvalsError, match="do not add up to 1"):
        simevals.explain("shap", linear_network(np.eye(3), torch.nn.Sigmoid()), rows[:3])


def test_outlier_detectors_and_several_targets(rows):
    detector = make_pipeline(StandardScaler(), IsolationForest(n_estimators=5, random_state=0)).fit(rows)
    found = simevals.explain("shap", detector, rows[:3], rows[:6])
    np.testing.assert_allclose(totals(found), -detector.decision_function(rows[:3]), atol=1e-9)
    model = Model(detector, list(rows))
    assert ((model.output(rows) > model.threshold) == (detector.predict(rows) == -1)).all()

    ridge = Ridge().fit(rows, rows[["a", "b"]] * 100)
    for target in (0, 1):
        found = simevals.explain("shap", ridge, rows[:3], rows, positive=target)
        np.testing.assert_allclose(totals(found), ridge.predict(rows[:3])[:, target])
    with pytest.raises(SimEvalsError, match="has 2 outputs"):
        simevals.explain("shap", ridge, rows[:3])
    with pytest.raises(SimEvalsError, match="2 targets"):
        simevals.explain("shap", RandomForestClassifier(2).fit(rows, rows[["a", "b"]] > 0), rows[:3])


def test_a_frozen_model_with_a_threshold_and_a_native_catboost_are_explained(rng):
    rows = pd.DataFrame(rng.normal(size=(200, 3)), columns=list("abc"))
    labels = (rows.a + rng.normal(size=200) > 0).astype(int)
    linear = LogisticRegression().fit(rows, labels)
    settings = {"loss_function": "Logloss", "iterations": 5, "verbose": 0, "allow_writing_files": False}
    native = catboost.train(catboost.Pool(rows, labels), settings)
    for model, log_odds in [
        (FixedThresholdClassifier(FrozenEstimator(linear), threshold=0.3), linear.decision_function(rows)),
        (native, native.predict(rows, prediction_type="RawFormulaVal")),
    ]:
        values = simevals.explain("shap", model, rows)
        np.testing.assert_allclose(values.values.sum(axis=1) + values.base, log_odds, atol=1e-5)


def test_the_number_that_xgboost_takes_as_missing_is_missing(rng, rows):
    rows = rows.assign(c=np.where(rng.random(400) < 0.3, -999, rows.c))
    labels = (rows.c == -999) ^ (rows.a > 1.5)
    model = xgboost.XGBClassifier(n_estimators=5, missing=-999, n_jobs=1).fit(rows, labels)
    curves = simevals.explain("pdp", model, rows[:9], rows, features=["c"])
    assert np.nanmin(curves.x) > -5
    np.testing.assert_allclose(
        curves.heights[0, 0, 0, -2], model.predict_proba(rows[:9].assign(c=-999))[:, 1].mean(), 1e-5
    )
    assert "-999" not in str(
        simevals.explain("counterfactual", model, rows[~labels][:1], rows, immutable=["a"]).draw(0)
    )

    task = simevals.Task(cases=rows.assign(y=labels), label="y", model=model, trained_on="other-data", keep="c")
    prepare(make_plan(load_study(task, [("explainers", [])]), cache=False), Path("prepared"))
    cases, saved = pd.read_parquet("prepared/cases.parquet").set_index("case_id"), xgboost.XGBClassifier()
    saved.load_model("prepared/model.json")
    np.testing.assert_allclose(saved.predict_proba(cases), model.predict_proba(rows.loc[cases.index]))


def test_foils_follow_the_model_s_decisions_and_real_codes(rng, rows):
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.9).fit(rows, rows.a + rng.normal(size=400) > 0)
    for foil, chosen in [("positive", model.predict(rows)), ("negative", ~model.predict(rows))]:
        found = simevals.explain("shap", model, rows[:2], rows, foil=foil)
        assert found.base == pytest.approx(model.estimator_.decision_function(rows[chosen]).mean())
    codes = pd.DataFrame({"code": [1, 2] * 50})
    assert simevals.explain("shap", lambda cases: cases.code, codes[:2], codes, foil="median").base == 1


def test_labels_and_endings_tell_a_quantity_from_a_probability(rng, rows):
    quantity = rows.a + rng.normal(size=400)
    booster = lightgbm.train({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(rows, quantity), 3)
    for model in (booster, linear_network([[1, 0, 0]]), lambda cases: cases.a):
        found = simevals.explain("permutation-importance", model, rows[:1], rows, labels=quantity)
        assert found.values.equals(simevals.explain("permutation-importance", model, rows[:1], rows).values)
    for told in ({"labels": quantity[:8]}, {"model_scale": "raw"}):
        found = simevals.explain("shap", linear_network(np.eye(2, 3)), rows[:3], rows[:8], positive=1, **told)
        np.testing.assert_allclose(totals(found), rows.b[:3], atol=1e-6)
    for ending, scale in [(torch.nn.Sigmoid(), "probability"), (torch.nn.ReLU(), "raw")]:
        assert simevals.explain("shap", linear_network([[0.1, 0, 0]], ending), rows[:3]).scale == scale

    labels = np.where(quantity > 0.7, "bad", "good")
    model = LogisticRegression().fit(rows, labels)
    found = [
        simevals.explain("permutation-importance", given, rows[:1], rows, labels=labels).values
        for given in (model, lambda cases: model.predict_proba(cases)[:, 0])
    ]
    np.testing.assert_allclose(*found, atol=1e-9)
