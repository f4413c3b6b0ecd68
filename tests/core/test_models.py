"""The user's own model, from any library."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
import torch
import xgboost
from catboost import CatBoostClassifier, CatBoostRegressor, Pool
from helpers import interventional_shapley, mixed_table, quick_run, rows_of
from lightgbm import LGBMClassifier
from scipy import sparse
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from typer.testing import CliRunner

import simevals
from simevals.cli import app
from simevals.models.model import Model

QUIET = {"iterations": 8, "depth": 3, "verbose": 0, "allow_writing_files": False}


@pytest.fixture
def data():
    table = mixed_table(700).astype({"shop type": "category"})
    return table.drop(columns="fraud"), table.fraud


@pytest.mark.parametrize("classes", [2, 3])
def test_xgboost_equals_its_own_shap_and_brute_force(data, classes):
    rows, labels = data
    labels = labels + (classes == 3) * (rows.age > 60)
    model = xgboost.XGBClassifier(n_estimators=30, enable_categorical=True, early_stopping_rounds=3)
    model.fit(rows[:500], labels[:500], eval_set=[(rows[500:], labels[500:])], verbose=False)
    matrix, booster = xgboost.DMatrix(rows, enable_categorical=True), model.get_booster()
    recoded = rows.assign(**{"shop type": rows["shop type"].cat.reorder_categories(["web", "None", "phone", "café"])})
    # After early stopping, the estimator predicts with its best rounds, and the Booster with all.
    for given, rounds in [(model, (0, model.best_iteration + 1)), (booster, (0, 0))]:
        terms = booster.predict(matrix, pred_contribs=True, iteration_range=rounds)
        explanation = simevals.explain("shap", given, recoded, positive=classes - 1)
        assert "exact path-dependent" in explanation.method
        np.testing.assert_allclose(explanation.values, (terms if classes == 2 else terms[:, -1])[:, :-1], atol=1e-5)
    assert booster.num_boosted_rounds() > booster.best_iteration + 1

    unseen, missing = (
        rows[:1].assign(**{"shop type": pd.Categorical([level], ["kiosk"])}) for level in ("kiosk", None)
    )
    pd.testing.assert_frame_equal(*(simevals.explain("shap", model, variant).values for variant in (unseen, missing)))

    def margins(hybrids):
        return model.predict(hybrids, output_margin=True).reshape(len(hybrids), -1)[:, -1]

    found = simevals.explain("shap", model, rows[:1], rows[:120], positive=classes - 1).values.iloc[0]
    np.testing.assert_allclose(found, interventional_shapley(margins, rows[:1], rows[:120]), atol=1e-5)


def test_xgboost_reads_absent_sparse_entries_as_missing(data):
    rows, labels = data
    encoder = make_column_transformer(
        (OneHotEncoder(), ["shop type", "age"]), remainder="passthrough", sparse_threshold=1
    )
    model = make_pipeline(encoder, xgboost.XGBClassifier(n_estimators=10)).fit(rows, labels)
    explanation = simevals.explain("shap", model, rows)
    assert "tree" in explanation.method
    np.testing.assert_allclose(
        expit(explanation.base + explanation.values.sum(axis=1)), model.predict_proba(rows)[:, 1], atol=1e-5
    )


@pytest.mark.parametrize("model", [CatBoostClassifier(**QUIET), CatBoostRegressor(**QUIET, nan_mode="Max")])
def test_catboost_on_numbers_is_exact(data, model):
    rows, labels = data[0].drop(columns="shop type"), data[1]
    explanation = simevals.explain("shap", model.fit(rows, labels), rows[rows.columns[::-1]])
    native = model.get_feature_importance(Pool(rows), type="ShapValues")
    np.testing.assert_allclose(explanation.values[rows.columns], native[:, :-1], atol=1e-8)


def test_histogram_boosting_with_native_categories(data):
    rows, labels = data
    model = HistGradientBoostingClassifier(max_iter=10).fit(rows, labels)
    explanation = simevals.explain("shap", model, rows[:3], rows[100:220])
    assert "exact interventional" in explanation.method
    np.testing.assert_allclose(
        explanation.values.iloc[2], interventional_shapley(model.decision_function, rows[2:3], rows[100:220]), atol=1e-9
    )


@pytest.mark.parametrize(
    "model",
    [
        CatBoostClassifier(**QUIET, cat_features=["shop type"]),
        CalibratedClassifierCV(LGBMClassifier(n_estimators=5, verbose=-1), cv=2),
        LGBMClassifier(n_estimators=5, verbose=-1, zero_as_missing=True),
    ],
)
def test_what_no_fast_path_reads_takes_the_general_one_and_says_so(data, model):
    rows, labels = data
    explanation = simevals.explain("shap", model.fit(rows, labels), rows[:1], rows[100:120])
    assert "enumeration" in explanation.method and explanation.scale == "probability"
    expected = interventional_shapley(lambda inputs: model.predict_proba(inputs)[:, 1], rows[:1], rows[100:120])
    np.testing.assert_allclose(explanation.values.iloc[0], expected, atol=1e-9)


def test_a_reading_that_disagrees_with_the_model_is_not_used(data):
    rows, labels = data[0][["amount", "age"]], data[1]
    model = RandomForestClassifier(3, random_state=0).fit(rows, labels)
    honest = model.predict_proba
    model.predict_proba = lambda inputs: honest(inputs)[:, ::-1]
    explanation = simevals.explain("shap", model, rows[:5], rows[:40])
    assert "enumeration" in explanation.method
    np.testing.assert_allclose(
        explanation.base + explanation.values.sum(axis=1), model.predict_proba(rows[:5])[:, 1], atol=1e-9
    )


def test_a_grid_search_is_seen_through(data):
    search = GridSearchCV(LGBMClassifier(verbose=-1), {"n_estimators": [3, 6]}, cv=2).fit(*data)
    expected = search.best_estimator_.predict(data[0], pred_contrib=True)[:, :-1]
    np.testing.assert_allclose(simevals.explain("shap", search, data[0]).values, expected, atol=1e-9)


def test_a_deep_forest_on_sparse_rows(rng):
    rows = sparse.random_array((1500, 400), density=0.004, rng=rng, format="csr")
    model = RandomForestClassifier(2, random_state=0).fit(rows, rng.integers(2, size=1500))
    assert max(tree.get_depth() for tree in model.estimators_) > 100
    for background in (None, rows[100:230]):
        explanation = simevals.explain("shap", model, rows[:30], background)
        assert "tree" in explanation.method
        np.testing.assert_allclose(
            explanation.base + explanation.values.sum(axis=1), model.predict_proba(rows[:30])[:, 1], atol=1e-9
        )


@pytest.mark.parametrize("ending", ["logit", "sigmoid", "logits", "softmax", "log-softmax"])
def test_a_network_gives_probabilities_however_it_ends(table, ending):
    last = {"sigmoid": torch.nn.Sigmoid(), "softmax": torch.nn.Softmax(1), "log-softmax": torch.nn.LogSoftmax(1)}
    layer = torch.nn.Linear(2, 1 if ending in ("logit", "sigmoid") else 2, bias=False)
    layer.weight.data.zero_()[-1] = torch.tensor([0.0, 0.01])  # logits that all lie between 0 and 1
    network = torch.nn.Sequential(torch.nn.Dropout(), layer, last.get(ending, torch.nn.Identity()), torch.nn.Flatten())
    result = quick_run(table[["amount", "age", "fraud"]], ["shap"], task={"model": network, "trained_on": "other-data"})
    np.testing.assert_allclose(result.shown["score/1"], expit(0.01 * result.shown["data/age"]), atol=1e-3)
    assert network.training and (result.shown["shap/amount"].abs() < 1e-9).all()


@pytest.mark.parametrize(
    "model", [xgboost.XGBClassifier(n_estimators=10), CatBoostClassifier(**QUIET), LogisticRegression()]
)
def test_an_unfitted_estimator_learns_string_labels_from_a_mixed_table(table, model):
    result = quick_run(
        table.replace({"fraud": {0: "ok", 1: "bad"}}), ["shap"], task={"model": model, "positive": "bad"}
    )
    assert result.shown["score/bad"].corr((result.cases.label == "bad") * 1) > 0.3
    assert result.explainers.method[0].startswith("exact")


def run_with(model, *more):
    arguments = [
        "run",
        "fraud",
        "--data",
        "table.csv",
        "--label",
        "fraud",
        "--agents",
        "linear",
        "--explainers",
        "shap",
        "--out",
        "run",
    ]
    arguments += ["--set", f"task.model={model}", "--set", "task.trained_on=other-data", *more]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


@pytest.mark.parametrize("name", ["m.txt", "m.json", "m.ubj", "m.cbm", "m.skops", "m.pkl", "my_models:fitted"])
def test_models_load_from_the_command_line(data, name):
    rows, labels = data
    mixed_table(400, seed=1).to_csv("table.csv", index=False)
    model = {
        "m.json": xgboost.XGBClassifier(n_estimators=5, enable_categorical=True),
        "m.ubj": xgboost.XGBClassifier(n_estimators=5, enable_categorical=True),
        "m.cbm": CatBoostClassifier(**QUIET, cat_features=["shop type"]),
    }.get(name, LGBMClassifier(n_estimators=5, verbose=-1)).fit(rows, labels)  # fmt: skip
    Path("m.pkl").write_bytes(pickle.dumps(model))
    Path("my_models.py").write_text("import joblib\nfitted = joblib.load('m.pkl')\n")
    if name == "m.skops":
        skops.io.dump(model, name)
    elif name == "m.pkl":
        refused = run_with(name)
        assert refused.exit_code == 2 and "--allow-pickle" in refused.output
    elif ":" not in name:
        getattr(model, "booster_", model).save_model(name)
    outcome = run_with(name, *["--allow-pickle"] * (name == "m.pkl"))
    assert outcome.exit_code == 0, outcome.output
    result = simevals.load("run")
    cases = mixed_table(400, seed=1).astype({"shop type": "category"}).loc[result.cases.row, rows.columns]
    np.testing.assert_allclose(result.shown["score/1"], model.predict_proba(cases)[:, 1], rtol=0.006)


def halve(values):
    return values / 2


def test_neither_a_skops_file_nor_a_study_file_runs_code_unasked(table):
    table.to_csv("table.csv", index=False)
    skops.io.dump(
        make_pipeline(FunctionTransformer(halve), LogisticRegression()).fit(table[["age"]], table.fraud), "m.skops"
    )
    assert "halve" in run_with("m.skops").output
    Path("study.toml").write_text('[task]\nname = "fraud"\nallow_pickle = true\n')
    with pytest.raises(simevals.SimEvalsError, match="cannot allow pickles"):
        simevals.run("study.toml")


def test_a_function_may_give_one_probability(table):
    model = Model(lambda rows: expit(rows.age / 50), list(table.columns))
    np.testing.assert_allclose(model.output(table), expit(table.age / 50))
    with pytest.raises(simevals.SimEvalsError, match="sigmoid"):
        quick_run(table, task={"model": lambda rows: rows.age, "trained_on": "other-data"})


@pytest.mark.parametrize("model", ["lightgbm", "random-forest", "logistic", "mlp", LinearRegression()])
def test_a_regression_with_a_banded_decision(rng, model):
    frame = pd.DataFrame(rng.normal(size=(800, 3)), columns=list("abc"))
    frame["price"] = 100 + 20 * frame.a + rng.normal(0, 8, 800)
    task = simevals.get_task("decision", data=frame, label="price", thresholds=[90, 110], model=model)
    result = simevals.run(task, explainers=[{"name": "shap", "samples": 30}], agents=["linear"])
    assert set(result.facts["classes"]) == {"below 90", "90 to 110", "110 or more"} and "data/price" not in result.shown
    assert result.shown["score/output"].corr(frame.price[result.cases.row].reset_index(drop=True)) > 0.8
    assert rows_of(result).score["score"] > 0.65
