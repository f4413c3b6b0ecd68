import numpy as np
import pandas as pd
import pytest
from helpers import rows_of, tiny_task
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier

import simevals
from simevals.modalities import source_of
from simevals.plugins.compatibility import fitting


def loans(count, seed=0):
    """Synthetic. The interview tells most, and is what a model may be denied."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(count, 3)).round(3), columns=["income", "interview", "debt"])
    defaults = rng.random(count) < expit(1.5 * rows.debt - rows.income - 2.5 * rows.interview - 0.5)
    return rows.assign(outcome=np.where(defaults, "defaulted", "repaid"))


def fitted(columns=("income", "interview", "debt")):
    past = loans(300, seed=1)
    return LogisticRegression().fit(past[list(columns)], past.outcome)


def task_with(model, rows, **fields):
    return simevals.Task(cases=rows, label="outcome", model=model, trained_on="other-data", **fields)


def only_episode(task):
    (episode,) = source_of(task, 0).episodes
    return episode


@pytest.mark.parametrize("positive", ["defaulted", "repaid"])
@pytest.mark.parametrize("threshold", [None, 0.8])
def test_labels_follow_the_models_own_predict(positive, threshold):
    rows, model = loans(400), fitted()
    if threshold:
        past = loans(300, seed=1)
        model = FixedThresholdClassifier(model, threshold=threshold).fit(past.iloc[:, :3], past.outcome)
    output, correct = (
        only_episode(task_with(model, rows, ask=ask, positive=positive)) for ask in ("model-output", "model-correct")
    )
    predicted = model.predict(output.cases)
    assert list(output.labels) == list(predicted) == list(correct.score.decided)
    assert list(correct.labels == "right") == list(predicted == rows.outcome[correct.cases.index])


def test_fraud_asks_about_the_decision_that_its_metric_makes_and_scores_by_another(table):
    options = {"data": table, "label": "fraud", "amount": "amount", "model": "logistic", "ask": "model-correct"}
    seen = []

    def spy(cases, context):
        seen.extend([*cases.columns, *context.train.columns])
        return np.ones(cases.shape)

    result = simevals.run(simevals.get_task("fraud", **options), explainers=[spy], agents=["linear"], jobs=1)
    declined = result.shown["score/predicted fraud"] == "1"
    assert result.shown["score/1"][declined].min() >= 0.21 >= result.shown["score/1"][~declined].max()
    is_fraud = table.fraud[result.cases.row].to_numpy() == 1
    assert list(result.cases.label == "right") == list(declined == is_fraud)
    assert set(seen) == set(table.columns) - {"fraud"}
    assert set(result.table.metric) == {"auc"} and result.reliance.empty and "above 0.21" in " ".join(result.notes)
    assert (result.facts["ask"], result.facts["model_answers"]) == ("model-correct", False)
    assert result.facts["question"].endswith("right or wrong?")


def test_an_arm_that_knows_the_outcome_is_a_leak_but_one_that_adds_up_to_the_models_output_is_not():
    rows, model = loans(700), fitted()
    features = rows.drop(columns="outcome")
    weights = features * -model.coef_[0]
    cheat = weights.assign(debt=np.where(rows.outcome == "defaulted", 1.0, -1.0))
    given = {"score": model.predict_proba(features), "positive": "defaulted", "agents": ["forest"]}
    correct = simevals.evaluate(rows, "outcome", {"honest": weights, "cheat": cheat}, ask="model-correct", **given)
    assert ["encodes-label" in rows_of(correct)["flags"][arm] for arm in ("honest", "cheat")] == [False, True]

    weights += np.sin(5 * features)  # which the agent cannot work out from the data
    given |= {"agents": ["linear"], "score": expit(weights.sum(axis=1))}
    output = simevals.evaluate(rows, "outcome", {"honest": weights}, ask="model-output", **given)
    assert list(rows_of(output)["flags"]["honest"]) == ["shows-answer"] and output.shortlist == ["honest"]
    assert "score" not in rows_of(output).index and "model's answer" in output.advice
    assert output.facts["classes"] == ["repaid", "defaulted"] and output.facts["model_answers"]


def test_a_models_number_may_be_asked_for():
    rows = loans(200).drop(columns="outcome").assign(limit=lambda rows: rows.income - rows.debt + rows.interview**2)
    model = LinearRegression().fit(rows.iloc[:, :3], rows.limit)
    task = simevals.Task(cases=rows, label="limit", model=model, trained_on="other-data", ask="model-output")
    result = simevals.run(task, explainers=["shap"], agents=["linear"], jobs=1)
    np.testing.assert_allclose(result.cases.label, model.predict(rows.iloc[result.cases.row, :3]))
    assert "score" not in rows_of(result).index and "encodes-label" not in rows_of(result)["flags"]["shap"]


def test_a_sample_keeps_the_rare_answer_and_is_weighted_back():
    rows, model = loans(4000), fitted()
    whole, sample = (only_episode(task_with(model, rows, ask="model-correct", max_cases=cap)) for cap in (None, 600))
    is_wrong = sample.labels.to_numpy() == "wrong"
    assert is_wrong.mean() > 0.4
    assert np.average(is_wrong, weights=sample.weights) == pytest.approx((whole.labels == "wrong").mean(), abs=0.03)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: tiny_task("hiring-audit", ask="model-correct"), "asks about the model itself"),
        (lambda: tiny_task("paper-matching", ask="model-output"), "ranks candidates"),
        (lambda: tiny_task("forward-simulation", ask="outcome"), 'always asks "model-output"'),
        (lambda: tiny_task("fraud", ask="model-corect"), "model-correct"),
        (lambda: tiny_task("fraud", ask="model-output", model=None), "no model to ask about"),
        (lambda: tiny_task("recourse", model_columns=["age"]), "makes its own models"),
        (lambda: tiny_task("fraud", model_columns=["is_fraud"]), "does not show"),
        (lambda: task_with(fitted(), loans(200), model_columns=["debt"]), "also reads 'income'"),
        (lambda: simevals.Task(cases=lambda rng: [], model=fitted()), "`model` has no effect"),
        (lambda: simevals.Task(cases=lambda rng: [], group="shop", max_cases=9), "(?s)`max_cases` has no.*`group`"),
    ],
)
def test_what_makes_no_sense_is_refused_with_the_reason(make, reason):
    with pytest.raises(simevals.SimEvalsError, match=reason):
        list(source_of(make(), 0).episodes)


@pytest.mark.parametrize(("kind", "reason"), [("audit", "never the label 'broken'"), ("number", "gives a number")])
def test_a_generators_model_must_predict_the_label_to_be_right_about_it(kind, reason):
    rows = loans(50).drop(columns="outcome")
    model = fitted() if kind == "audit" else LinearRegression().fit(rows, rows.debt)
    task = simevals.Task(cases=lambda rng: [simevals.Episode(cases=rows, labels="broken", model=model)])
    with pytest.raises(simevals.SimEvalsError, match=reason):
        list(source_of(simevals.Task(cases=task.cases, ask="model-correct"), 0).episodes)


def test_agents_that_see_more_than_the_model_beat_its_score():
    task = simevals.Task(cases=loans(1600), label="outcome", model="logistic", model_columns=["debt", "income"])
    result = simevals.run(task, explainers=["shap"], agents=["linear"])
    by_model = np.where(result.shown["score/defaulted"] > 0.5, "defaulted", "repaid")
    assert rows_of(result).score_low["data"] > np.mean(by_model == result.cases.label) + 0.05
    assert "data/interview" in result.shown and "shap/interview" not in result.shown


def test_every_table_explainer_gets_only_the_models_columns():
    rows = loans(160).assign(region=["north", "south"] * 80)
    domain = simevals.Domain(protected=["region"], immutable=["interview"], causal={"debt": ["income"]})
    columns = ["debt", "region", "income"]
    task = simevals.Task(cases=rows, label="outcome", model="lightgbm", model_columns=columns, domain=domain)
    names = [name for name in fitting(task) if not name.endswith("-package")]
    result = simevals.run(task, explainers=names, agents=["linear"], jobs=1)
    assert len(names) > 12 and not result.failures
    assert list(result.shown.filter(like="interview")) == ["data/interview"]


@pytest.mark.parametrize("model", [fitted(["debt", "income"]), lambda rows: expit(rows.to_numpy() @ [-1.5, 1.0])])
def test_a_generators_fitted_model_reads_only_its_columns(model):
    def episodes(rng):
        rows = loans(200)
        cases = rows.drop(columns="outcome")
        classes = ["defaulted", "repaid"]
        yield simevals.Episode(
            cases=cases, labels=rows.outcome, model=model, model_classes=classes, train=cases, groups=np.arange(200)
        )

    task = simevals.Task(cases=episodes, model_columns=["debt", "income"], model_predicts_label=True)
    result = simevals.run(task, explainers=["shap"], agents=["linear"], jobs=1)
    assert list(result.shown.filter(like="shap/")) == ["shap/debt", "shap/income"]
    assert result.facts["classes"] == ["defaulted", "repaid"] and not result.reliance.empty
