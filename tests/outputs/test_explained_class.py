"""Which class an explanation is for, from the explainer to the stored run."""

import json
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
import shap
import torch
from outputs.support import linear_network, totals
from scipy.special import expit, softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import simevals
from simevals.api.preparing import prepare
from simevals.core.episode import Context
from simevals.core.errors import SimEvalsError
from simevals.core.labels import Classes
from simevals.engine.plan import make_plan
from simevals.kinds.storing import restore
from simevals.plugins.imported import Imported
from simevals.plugins.loading import load_study
from simevals.report.drawing.cards import explanation_cards
from simevals.results import observations_of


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
            some_rows = rows[10 * number : 10 * number + 4]
            shown = {"cases": pd.DataFrame(index=[0]), "examples": some_rows} if has_examples else {"cases": some_rows}
            yield simevals.Episode(labels=number % 2, model=whole if number % 3 else lacking, train=rows, **shown)

    result = simevals.run(simevals.Task(cases=episodes), explainers=["pdp"], agents=["linear"])
    scores = result.shown.filter(regex="^score/").rename(columns=lambda name: name[-1])
    assert not result.failures and sorted(scores) == ["C", "a", "b"]
    assert 0.2 < np.mean(np.hstack(scores["a"].tolist()) == 0) < 0.5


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


def test_a_pixel_map_names_its_class_when_stored_and_drawn():
    images = np.eye(4, dtype=np.float32)[[2, 0, 1]].reshape(3, 1, 2, 2)
    network = torch.nn.Sequential(torch.nn.Flatten(), linear_network(3 * np.eye(3, 4)))
    maps = simevals.explain("gradient", network, images, model_classes=["cat", "dog", "fox"])
    assert maps.explained.tolist() == ["fox", "cat", "dog"]
    assert [feature.values.tolist() for feature in maps.encode()[-3:]] == np.eye(3)[[1, 2, 0]].tolist()
    restored = restore(maps.description(), maps.stored().rename(columns=str))
    np.testing.assert_array_equal(restored.pixels, maps.pixels)
    assert restored.take(np.array([2])).draw(0)[0] == ("weights are for", "dog")
