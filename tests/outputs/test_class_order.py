"""Which of a model's outputs is which class."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api
import xgboost
from outputs.support import linear_network, totals
from scipy.special import expit
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression, Ridge

import simevals
from simevals.core.errors import SimEvalsError
from simevals.core.labels import Classes
from simevals.modalities.sources import source_of
from simevals.models.chance import check_score_order


def episode_of(table, **task):
    return next(iter(source_of(simevals.Task(cases=table, label="y", **task), 0, cache=False).episodes))


def unnamed_models(rows, codes):
    """Models fitted on encoded labels, each with its own probability of class 1."""
    booster = lightgbm.train(
        {"objective": "binary", "verbose": -1, "num_threads": 1}, lightgbm.Dataset(rows, codes), 10
    )
    boosted = xgboost.XGBClassifier(n_estimators=5, n_jobs=1).fit(rows, codes)
    linear = LogisticRegression().fit(rows, codes)
    design = statsmodels.api.add_constant(rows[["c", "a", "b"]])
    logit = statsmodels.api.Logit(codes, design).fit(disp=0)
    return [
        (booster, booster.predict(rows)),
        (boosted, boosted.predict_proba(rows)[:, 1]),
        (boosted.get_booster(), boosted.predict_proba(rows)[:, 1]),
        (linear.predict_proba, linear.predict_proba(rows)[:, 1]),
        (logit, logit.predict(design).to_numpy()),
        (linear_network([[2, 0, 0]]), expit(2 * rows.a.to_numpy())),
        (linear_network([[0, 0, 0], [2, 0, 0]]), expit(2 * rows.a.to_numpy())),
    ]


def test_outputs_without_names_are_in_sorted_order(rng, rows):
    codes = (rows.a + rng.normal(size=400) > -0.7).to_numpy().astype(int)  # the first class is the rarer
    spellings = [(["bad", "good"], None, 0), (["bad", "good"], "good", 1), ([1, 2], None, 0), ([0, 1], 0, 0)]
    for model, second in unnamed_models(rows, codes):
        for names, positive, explained in spellings:
            table = rows.assign(y=np.array(names)[codes])
            episode = episode_of(table, model=model, trained_on="other-data", positive=positive)
            np.testing.assert_allclose(episode.model.output(rows), second if explained else 1 - second, atol=1e-6)
            assert (episode.model.predict(rows) == np.array(names)[(second > 0.5) * 1]).all()
        found = simevals.explain("shap", model, rows[:2], rows[:8], positive=0)
        output = expit(totals(found)) if found.scale == "log-odds" else totals(found)
        np.testing.assert_allclose(output, 1 - second[:2], atol=1e-5)


def test_a_function_of_one_column_gives_the_positive_class(rng, rows):
    table = rows.assign(y=np.where(rows.a + rng.normal(size=400) > 0.7, "bad", "good"))
    options = {"trained_on": "other-data"}
    right = episode_of(table, model=lambda cases: expit(cases.a), **options)
    np.testing.assert_allclose(right.model.output(rows), expit(rows.a))
    with pytest.raises(SimEvalsError, match=r"worse than chance.*fit the labels as \['bad', 'good'\].*`model_classes`"):
        episode_of(table, model=lambda cases: expit(-cases.a), **options)
    stated = episode_of(
        table, model=lambda cases: -cases.a, model_classes=["bad", "good"], model_scale="logit", **options
    )
    np.testing.assert_allclose(stated.model.output(rows), expit(rows.a))
    with pytest.raises(SimEvalsError, match="unclear whose probability"):
        simevals.explain("shap", lambda cases: expit(cases.a), rows[:3], positive=0)


def test_three_classes_in_another_order_are_caught_and_named(rng, rows):
    names = ["low", "medium", "high"]
    codes = np.digitize(rows.a + rng.normal(0, 0.5, 400), [-0.5, 0.5])
    options = {"model": LogisticRegression().fit(rows, codes), "trained_on": "other-data"}
    table = rows.assign(y=np.array(names)[codes])
    with pytest.raises(SimEvalsError, match=r"fit the labels as \['low', 'medium', 'high'\]"):
        episode_of(table, **options)
    model = episode_of(table, model_classes=names, **options).model
    assert (model.predict(rows) == np.array(names)[options["model"].predict(rows)]).all()


@pytest.mark.parametrize("group_size", [1, 20])
def test_a_useless_score_is_not_taken_for_a_reversed_one(rng, group_size):
    groups, classes = np.arange(600) // group_size, Classes((0, 1))
    for _ in range(40):
        labels, score = rng.integers(2, size=600)[groups], rng.random(600)[groups]
        check_score_order(np.c_[1 - score, score], labels, groups, classes)
    score = expit(rng.normal(size=600)[groups] - 3 * labels)
    with pytest.raises(SimEvalsError, match="worse than chance"):
        check_score_order(np.c_[1 - score, score], labels, groups, classes)


def test_permutation_importance_is_the_same_however_labels_are_spelled(rng, rows):
    codes = (rows.a + rng.normal(size=400) > -0.7).to_numpy().astype(int)
    found = []
    for names in ([0, 1], ["bad", "good"], [1, 2]):
        labels = np.array(names)[codes]
        model = LogisticRegression().fit(rows, labels)
        found += [
            simevals.explain("permutation-importance", given, rows[:1], rows, labels=labels).values.iloc[0]
            for given in (model, model.predict_proba)
        ]
    np.testing.assert_allclose(found, [found[0]] * len(found), atol=1e-9)
    assert found[0].a > 0.05


def test_class_codes_that_differ_in_letter_case_stay_apart():
    genotypes = pd.Series(["AA", "Aa", "aa", " Aa"])
    assert Classes.of(genotypes).codes(genotypes).tolist() == [0, 1, 2, 1]
    for spellings in (["Y", "y", "n", "N"], ["Fraud", "FRAUD", "fine", "Fine"]):
        assert Classes.of(pd.Series(spellings)).codes(spellings).tolist() == [1, 1, 0, 0]


def test_an_unnamed_order_is_used_only_where_it_is_not_in_doubt(rng, rows):
    bad = expit(-0.5 - 0.05 * rows.a)
    table = rows.assign(y=np.where(rng.random(400) < bad, "bad", "good"))
    options = {"trained_on": "other-data"}

    def positive_last(cases):
        return np.c_[expit(0.5 + 0.05 * cases.a), expit(-0.5 - 0.05 * cases.a)]

    for model in (positive_last, linear_network([[-0.05, 0, 0]])):
        with pytest.raises(SimEvalsError, match=r"do not clearly show.*\['bad', 'good'\].*\['good', 'bad'\]"):
            episode_of(table, model=model, **options)
    with pytest.raises(SimEvalsError, match="do not clearly show"):
        simevals.explain("permutation-importance", positive_last, rows[:1], rows, labels=table.y)
    stated = episode_of(table, model=positive_last, model_classes=["good", "bad"], **options)
    np.testing.assert_allclose(stated.model.output(rows), bad)
    agreeing = episode_of(table, model=positive_last, positive="good", **options)
    np.testing.assert_allclose(agreeing.model.output(rows), bad)
    for useless, second in unnamed_models(rows, rng.integers(2, size=400))[:3]:
        np.testing.assert_allclose(
            episode_of(table, model=useless, **options).model.output(rows), 1 - second, atol=1e-6
        )


def test_regressors_of_two_classes_follow_the_positive_one_or_stop(rng, rows):
    codes = (rows.a + rng.normal(size=400) > -0.7).astype(int)
    table, matrix, options = rows.assign(y=codes), xgboost.DMatrix(rows, codes), {"trained_on": "other-data"}
    logistic, raw = (xgboost.train({"objective": name}, matrix, 3) for name in ("reg:logistic", "binary:logitraw"))
    classifier = xgboost.XGBClassifier(objective="binary:logitraw", n_estimators=3, n_jobs=1).fit(rows, codes)
    for model, booster in [(logistic, logistic), (raw, raw), (classifier, classifier.get_booster())]:
        margins = booster.predict(matrix, output_margin=True)
        episode = episode_of(table, model=model, positive=0, **options)
        np.testing.assert_allclose(episode.model.output(rows), expit(-margins), atol=1e-6)
        found = simevals.explain("shap", model, rows, positive=0)
        assert found.method.startswith("exact")
        np.testing.assert_allclose(totals(found), -margins, atol=1e-5)

    ridge = Ridge().fit(rows, codes)
    with pytest.raises(SimEvalsError, match="taken to rise with 1"):
        episode_of(table, model=ridge, positive=0, **options)
    np.testing.assert_allclose(episode_of(table, model=ridge, **options).model.output(rows), ridge.predict(rows))
    detector = IsolationForest(n_estimators=3, random_state=0).fit(rows)
    flagged = episode_of(rows.assign(y=np.where(codes, "normal", "anomaly")), model=detector, **options)
    np.testing.assert_allclose(flagged.model.output(rows), -detector.decision_function(rows))
