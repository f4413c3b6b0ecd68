"""Which of a model's outputs is which class, and on what scale."""

import json
from contextlib import suppress
from pathlib import Path

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import shap
import statsmodels.api
import torch
import xgboost
from scipy.special import expit, softmax
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import simevals
from simevals.api.preparing import prepare
from simevals.core.episode import Context
from simevals.core.errors import SimEvalsError
from simevals.core.labels import Classes
from simevals.engine.plan import make_plan
from simevals.kinds.storing import restore
from simevals.modalities.sources import source_of
from simevals.models.chance import check_score_order
from simevals.models.model import Model
from simevals.plugins.imported import Imported
from simevals.plugins.loading import load_study
from simevals.report.drawing.cards import explanation_cards
from simevals.results import observations_of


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


def totals(explanation):
    return explanation.values.sum(axis=1).to_numpy() + explanation.base


def episode_of(table, **task):
    return next(iter(source_of(simevals.Task(cases=table, label="y", **task), 0, cache=False).episodes))


def linear_network(weights, *ending):
    layer = torch.nn.Linear(*np.shape(weights)[::-1], bias=False)
    layer.weight.data = torch.tensor(weights, dtype=torch.float32)
    return torch.nn.Sequential(layer, *ending)


class Ending(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, outputs):
        return self.function(outputs)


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


@pytest.fixture
def three(rows):
    labels = np.array(["b", "C", "a"])[rows.to_numpy().argmax(axis=1)]
    return LogisticRegression().fit(rows, labels), labels


def own_gradient(cases, context):
    """A user's explainer, which depends on all the cases that it is given."""
    return (cases - cases.mean()) * context.model.estimator.coef_[context.model.positive]


@pytest.mark.parametrize("name", ["shap", "lime", "ice", "pdp", own_gradient])
def test_each_case_is_explained_for_its_predicted_class(rows, three, name):
    model, cases = three[0], rows[:12].set_axis(list("lkjihgfedcba"))
    predicted = model.predict(cases)
    options = {"samples": 200} if name == "lime" else {}
    found = simevals.explain(name, model, cases, rows, **options)
    assert set(predicted) == set(model.classes_) and found.values.index.equals(cases.index)
    for chosen in model.classes_:
        expected = simevals.explain(name, model, cases, rows, positive=chosen, **options)
        np.testing.assert_allclose(found.values[predicted == chosen], expected.values[predicted == chosen], atol=1e-9)
    if name == "shap":
        assert found.explained.tolist() == predicted.tolist()
        np.testing.assert_allclose(totals(found), model.decision_function(cases).max(axis=1))


def test_a_class_is_seen_as_the_positive_one_throughout(rows, three):
    model, labels = three

    def spy(cases, context):
        names = np.array(context.model.classes.values)
        assert (names[context.labels] == labels).all()
        assert (names[context.model.decisions(cases)] == model.predict(cases)).all()
        column = list(model.classes_).index(names[-1])
        np.testing.assert_allclose(context.model.output(cases), model.predict_proba(cases)[:, column])
        return np.full(cases.shape, column)

    found = simevals.explain(spy, model, rows[:20], rows, labels=labels)
    assert (model.classes_[found.values.a.astype(int)] == model.predict(rows[:20])).all()
    assert simevals.explain(lambda cases, context: cases, model, rows[:20]).explained is None


def test_texts_and_images_are_explained_for_their_predicted_class(rng):
    texts = ["soup oven", "goal team", "chip code"]
    model = make_pipeline(CountVectorizer(), LogisticRegression(C=50)).fit(texts, ["food", "sport", "tech"])
    marks = simevals.explain("shap", model, texts).values["text"]
    gains = model.predict_proba(texts).diagonal() - model.predict_proba([""])[0]
    np.testing.assert_allclose([sum(weight for *_, weight in cell) for cell in marks], gains)

    images, weights = np.eye(4, dtype=np.float32)[[2, 0, 1]].reshape(3, 1, 2, 2), 3 * np.eye(3, 4)
    network = torch.nn.Sequential(torch.nn.Flatten(), linear_network(weights))
    slopes = simevals.explain("gradient", network, images).pixels.reshape(3, 4)
    np.testing.assert_allclose(slopes, [1.5 * weights[k] - weights.sum(axis=0) / 2 for k in (2, 0, 1)], atol=1e-5)


@pytest.mark.parametrize("count", [2, 3])
def test_another_library_s_values_are_turned_to_the_class_explained(rng, rows, count):
    labels = np.digitize(rows.a + rng.normal(0, 0.5, 400), [0] if count == 2 else [-0.5, 0.5])
    model = LogisticRegression().fit(rows, labels)
    cases, masker = rows[:30], shap.maskers.Independent(rows, max_samples=400)
    package = shap.LinearExplainer(model, masker)(cases)

    def in_our_order(cases, context):
        values = package.values if count == 3 else np.stack([-package.values, package.values], axis=-1)
        return values[..., list(context.model.outputs.order)]

    returned = [lambda cases, context: package, in_our_order, Imported.of(package)]
    for positive in (0, 1, None):
        expected = simevals.explain("shap", model, cases, rows, positive=positive).values
        for explainer in returned:
            found = simevals.explain(explainer, model, cases, rows, positive=positive)
            np.testing.assert_allclose(found.values, expected, atol=1e-9)
    with pytest.raises(SimEvalsError, match="nothing says which class"):
        Imported.of(np.ones((30, 3, 3)))(cases, Context(None, None, None, rng, classes=Classes((0, 1, 2))))


def test_evaluate_reads_scores_and_values_for_every_class(rng, rows):
    margins = 2 * rows.to_numpy()
    probabilities, values = softmax(margins, axis=1), rng.normal(size=(400, 3, 3))
    labels = np.array(["C", "a", "b"])[(margins + rng.gumbel(size=(400, 3))).argmax(axis=1)]
    result = simevals.evaluate(rows, labels, {"mine": values}, score=probabilities, agents=["linear"])
    np.testing.assert_allclose(result.shown[["score/C", "score/a", "score/b"]], probabilities, rtol=0.01)
    np.testing.assert_allclose(result.shown["mine/a"], values[np.arange(400), 0, margins.argmax(axis=1)], rtol=0.06)
    assert (result.shown["mine/<explained class>"] == np.array(["C", "a", "b"])[margins.argmax(axis=1)]).all()

    good = expit(2 * rows.a + 1)
    labels = np.where(rng.random(400) < good, "good", "bad")
    with pytest.raises(SimEvalsError, match=r"worse than chance.*set `positive`"):
        simevals.evaluate(rows, labels, {"mine": rows}, score=good)
    result = simevals.evaluate(rows, labels, {"mine": values[..., :2]}, score=np.c_[1 - good, good], agents=["linear"])
    np.testing.assert_allclose(result.shown["score/positive"], 1 - good, rtol=0.01)
    np.testing.assert_allclose(result.shown["mine/a"], values[:, 0, 0], rtol=0.06)


def test_a_stored_study_still_names_the_class_that_each_case_explains(rows, three):
    model, labels = three
    task = simevals.Task(cases=rows.assign(y=labels), label="y", model=model, trained_on="other-data")
    simevals.run(task, explainers=["shap", "ice"], agents=["linear"], out="run")
    result, chosen = simevals.load("run"), np.arange(5, 25)
    predicted = model.predict(rows.loc[result.cases.row[chosen]])
    arms = observations_of(result, chosen)
    for arm in ("shap", "shap-placebo", "ice"):
        notes = [explanation_cards(arms[arm], case, {name: name for name in "abC"})[0].note for case in range(20)]
        assert all(f" for {name}" in note for name, note in zip(predicted, notes, strict=True))
    assert list(arms["shap"].explanations["shap"].values) == list(rows)


def test_prepare_says_which_output_to_explain(rows, three):
    model, labels = three
    for positive, output in [("C", 0), (None, None)]:
        task = simevals.Task(
            cases=rows.assign(y=labels), label="y", model=model, trained_on="other-data", positive=positive
        )
        folder = Path(str(positive))
        prepare(make_plan(load_study(task, [("explainers", [])]), cache=False), folder)
        manifest = json.loads((folder / "manifest.json").read_text())
        assert (manifest["model_classes"], manifest["positive_output"]) == (["C", "a", "b"], output)
    explained = pd.read_parquet(folder / "explained.parquet")
    assert (model.classes_[explained.output] == model.predict(rows.loc[explained.case_id])).all()


def test_class_codes_that_differ_in_letter_case_stay_apart():
    genotypes = pd.Series(["AA", "Aa", "aa", " Aa"])
    assert Classes.of(genotypes).codes(genotypes).tolist() == [0, 1, 2, 1]
    for spellings in (["Y", "y", "n", "N"], ["Fraud", "FRAUD", "fine", "Fine"]):
        assert Classes.of(pd.Series(spellings)).codes(spellings).tolist() == [1, 1, 0, 0]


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


@pytest.mark.parametrize("names", [["bad", "good"], [0, 1]])
def test_episodes_explain_the_task_s_positive_class(rng, rows, names):
    labels = np.array(names)[(rows.a + rng.normal(size=400) > 0).astype(int)]
    model = LogisticRegression().fit(rows, labels)

    def episodes(rng):
        yield simevals.Episode(
            cases=rows, labels=labels, groups=np.arange(400), model=model, train=rows, train_labels=labels
        )

    def marks_positives(cases, context):
        assert ((context.labels == 1) == (labels == names[0])).all()
        return cases

    task = simevals.Task(cases=episodes, positive=names[0])
    shown = simevals.run(task, explainers=["shap", marks_positives], agents=["linear"]).shown
    expected = model.predict_proba(shown[["data/a", "data/b", "data/c"]].set_axis(list("abc"), axis=1))[:, 0]
    assert shown.filter(like="score/").columns[-1] == f"score/{names[0]}" and "marks_positives/a" in shown
    np.testing.assert_allclose(shown[f"score/{names[0]}"], expected, atol=0.02)
    assert shown["shap/a"].corr(shown["data/a"]) < -0.99


@pytest.mark.parametrize("has_examples", [False, True])
def test_an_episode_s_model_may_lack_a_class(rows, three, has_examples):
    whole, labels = three
    lacking = LogisticRegression().fit(rows[labels != "a"], labels[labels != "a"])

    def episodes(rng):
        for number in range(40):
            own = rows[10 * number : 10 * number + 4]
            shown = {"cases": pd.DataFrame(index=[0]), "examples": own} if has_examples else {"cases": own}
            yield simevals.Episode(labels=number % 2, model=whole if number % 3 else lacking, train=rows, **shown)

    result = simevals.run(simevals.Task(cases=episodes), explainers=["pdp"], agents=["linear"])
    scores = result.shown.filter(regex="^score/").rename(columns=lambda name: name[-1])
    assert not result.failures and sorted(scores) == ["C", "a", "b"]
    assert 0.2 < np.mean(np.hstack(scores["a"].tolist()) == 0) < 0.5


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


def test_weights_for_another_class_are_refused_and_never_misnamed(rng, rows, three):
    labels = np.where(rows.a + rng.normal(size=400) > 0.7, "bad", "good")
    boosted = lightgbm.LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1).fit(rows, labels)
    values = boosted.predict(rows, pred_contrib=True)[:, :-1]
    for explainer in (lambda cases, context: values, Imported.of(values)):
        with pytest.raises(SimEvalsError, match="output for 'good', and should explain 'bad'"):
            simevals.explain(explainer, boosted, rows, positive="bad")
    misleading = simevals.Attribution(pd.DataFrame(values, columns=rows.columns))
    for given, positive in [(-values, "bad"), (values, "good"), (-values, "good"), (misleading, "bad")]:
        found = simevals.explain(lambda cases, context, given=given: given, boosted, rows, positive=positive)
        np.testing.assert_allclose(np.abs(found.values), np.abs(values))

    forest = RandomForestClassifier(8, max_depth=3, random_state=0).fit(rows, three[1])
    every_class, scores = shap.TreeExplainer(forest)(rows), forest.predict_proba(rows)
    with pytest.raises(SimEvalsError, match="output for 'C', and should explain each case's predicted class"):
        simevals.evaluate(rows, three[1], {"one": every_class[:, :, 0]}, score=scores)
    predicted = every_class.values[np.arange(400), :, scores.argmax(axis=1)]
    arms = {"one": every_class.values[:, :, 0], "predicted": predicted}
    shown = simevals.evaluate(rows, three[1], arms, score=scores, agents=["linear"]).shown
    assert "one/<explained class>" not in shown and "one/a" in shown
    assert (shown["predicted/<explained class>"] == forest.predict(rows)).all()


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


def test_a_pixel_map_names_its_class_when_stored_and_drawn():
    images = np.eye(4, dtype=np.float32)[[2, 0, 1]].reshape(3, 1, 2, 2)
    network = torch.nn.Sequential(torch.nn.Flatten(), linear_network(3 * np.eye(3, 4)))
    maps = simevals.explain("gradient", network, images, model_classes=["cat", "dog", "fox"])
    assert maps.explained.tolist() == ["fox", "cat", "dog"]
    assert [feature.values.tolist() for feature in maps.encode()[-3:]] == np.eye(3)[[1, 2, 0]].tolist()
    restored = restore(maps.description(), maps.stored().rename(columns=str))
    np.testing.assert_array_equal(restored.pixels, maps.pixels)
    assert restored.take(np.array([2])).draw(0)[0] == ("weights are for", "dog")
