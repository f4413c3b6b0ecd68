import numpy as np
import pandas as pd
import pytest
import shap
from helpers import interventional_shapley, mixed_table, shapley
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

import simevals


def numbers(seed, rows=300, missing=False):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 5)).round(1), columns=list("abcde"))
    labels = (frame.a + frame.b * frame.c + rng.normal(0, 0.5, rows) > 0).astype(int)
    return (frame.mask(rng.random(frame.shape) < 0.1) if missing else frame), labels


def raw_output(model):
    if isinstance(model, LGBMClassifier):
        return lambda rows: model.predict(rows, raw_score=True)
    if hasattr(model, "decision_function"):
        return model.decision_function
    return (lambda rows: model.predict_proba(rows)[:, 1]) if hasattr(model, "classes_") else model.predict


def preprocessing():
    filled = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    one_hot = OneHotEncoder(handle_unknown="ignore")
    return make_column_transformer((one_hot, ["shop type"]), (filled, ["distance", "amount"]), remainder="passthrough")


TREES = {
    "forest": (ensemble.RandomForestClassifier(5, max_depth=7, random_state=0), "probability", True),
    "extra": (ensemble.ExtraTreesRegressor(3, max_depth=6, random_state=0), "raw", False),
    "gradient": (ensemble.GradientBoostingClassifier(n_estimators=8), "log-odds", False),
    "histogram": (ensemble.HistGradientBoostingClassifier(max_iter=8), "log-odds", True),
    "lightgbm": (LGBMClassifier(n_estimators=8, min_child_samples=5, verbose=-1), "log-odds", True),
    "lightgbm-regressor": (LGBMRegressor(n_estimators=8, verbose=-1), "raw", True),
}


@pytest.mark.parametrize("seed", range(4))
def test_path_dependent_equals_brute_force(seed):
    frame, labels = numbers(seed)
    model = DecisionTreeRegressor(max_depth=3 + 2 * seed, random_state=seed).fit(frame, labels + frame.d)
    tree, cover = model.tree_, model.tree_.weighted_n_node_samples

    def expected(row, known, node=0):
        left, right = tree.children_left[node], tree.children_right[node]
        if left < 0:
            return tree.value[node, 0, 0]
        if tree.feature[node] in known:
            return expected(row, known, left if row[tree.feature[node]] <= tree.threshold[node] else right)
        return (cover[left] * expected(row, known, left) + cover[right] * expected(row, known, right)) / cover[node]

    rows = frame[:6].to_numpy(dtype=np.float32)
    reference = [shapley(lambda known, row=row: expected(row, known), 5) for row in rows]
    np.testing.assert_allclose(simevals.explain("shap", model, frame[:6]).values, reference, atol=1e-10)


@pytest.mark.parametrize("name", TREES)
def test_path_dependent_equals_the_package_and_adds_up(name):
    model, scale, missing = TREES[name]
    frame, labels = numbers(1, missing=missing)
    explanation = simevals.explain("shap", model.fit(frame, labels), frame)
    reference = shap.TreeExplainer(model)(frame).values
    np.testing.assert_allclose(explanation.values, reference[..., 1] if reference.ndim == 3 else reference, atol=1e-8)
    np.testing.assert_allclose(explanation.base + explanation.values.sum(axis=1), raw_output(model)(frame), atol=1e-10)
    assert explanation.scale == scale


@pytest.mark.parametrize("name", TREES)
def test_interventional_equals_brute_force_over_the_whole_background(name):
    model, _, missing = TREES[name]
    frame, labels = numbers(2, missing=missing)
    model.fit(frame, labels)
    explanation = simevals.explain("shap", model, frame[:40], frame[100:250])
    assert "exact interventional" in explanation.method
    for row in (0, 17, 39):
        reference = interventional_shapley(raw_output(model), frame[row : row + 1], frame[100:250])
        np.testing.assert_allclose(explanation.values.iloc[row], reference, atol=1e-10)


def test_native_categories_and_unseen_levels():
    table = mixed_table(800).astype({"shop type": "category"})
    labels = table.pop("fraud")
    model = LGBMClassifier(n_estimators=10, min_data_per_group=5, verbose=-1).fit(table, labels)
    rows = table[:5].assign(**{"shop type": pd.Categorical(["web", "kiosk", None, "phone", "web"])})
    reference = model.predict(rows, pred_contrib=True)[:, :-1]
    np.testing.assert_allclose(simevals.explain("shap", model, rows).values, reference, atol=1e-10)
    with_background = simevals.explain("shap", model, rows, table[100:130])
    assert "exact interventional" in with_background.method
    reference = interventional_shapley(raw_output(model), rows[1:2], table[100:130])
    np.testing.assert_allclose(with_background.values.iloc[1], reference, atol=1e-10)


@pytest.mark.parametrize(
    "final", [ensemble.RandomForestClassifier(4, random_state=0), LogisticRegression(max_iter=500)]
)
def test_a_pipeline_is_explained_exactly_in_the_users_columns(final):
    table = mixed_table(300)
    labels = table.pop("fraud")
    model = make_pipeline(preprocessing(), final).fit(table, labels)
    explanation = simevals.explain("shap", model, table[table.columns[::-1]][:3], table[50:80])
    assert explanation.method.startswith("exact") and list(explanation.values) == list(table.columns[::-1])
    reference = interventional_shapley(raw_output(model), table[2:3], table[50:80])
    np.testing.assert_allclose(explanation.values[table.columns].iloc[2], reference, atol=1e-9)


def test_paths_with_more_than_64_features():
    frame = pd.DataFrame(np.eye(100))
    model = DecisionTreeRegressor().fit(frame, 1.5 ** (np.arange(100) / 4) * (-1) ** np.arange(100))
    assert model.get_depth() > 70
    for background in (None, frame[::3]):
        explanation = simevals.explain("shap", model, frame, background)
        np.testing.assert_allclose(explanation.base + explanation.values.sum(axis=1), model.predict(frame), atol=1e-8)
    # With one foil only two features differ, so a game of two players gives the answer.
    pair = simevals.explain("shap", model, frame[:1], frame[1:2]).values.iloc[0]
    worth = lambda known: model.predict([np.r_[0 in known, 1 not in known, np.zeros(98)]])[0]  # noqa: E731
    np.testing.assert_allclose(pair[:2], shapley(worth, 2), atol=1e-8)


def test_values_at_a_threshold_follow_the_model():
    frame, labels = numbers(3)
    model = ensemble.RandomForestClassifier(5, random_state=0).fit(frame, labels)
    cuts = model.estimators_[0].tree_.threshold[:20]
    rows = pd.DataFrame(np.repeat(np.r_[cuts, np.nextafter(cuts, 9)][:, None], 5, axis=1), columns=frame.columns)
    explanation = simevals.explain("shap", model, rows)
    assert "tree" in explanation.method
    np.testing.assert_allclose(
        explanation.base + explanation.values.sum(axis=1), model.predict_proba(rows)[:, 1], atol=1e-12
    )


@pytest.mark.parametrize("model", [TREES["lightgbm"][0], TREES["forest"][0], LogisticRegression()])
def test_the_other_class_gets_opposite_values(model):
    frame, labels = numbers(4)
    model.fit(frame, labels.map({0: "fraud", 1: "ok"}))
    values = [simevals.explain("shap", model, frame[:9], positive=name).values for name in ("fraud", "ok")]
    np.testing.assert_allclose(values[0], -values[1], atol=1e-10)
    assert np.corrcoef(values[1].a, frame.a[:9])[0, 1] > 0.5


def test_three_player_game():
    worth = np.array([0, 10, 20, 60, 30, 90, 70, 100])
    explanation = simevals.explain(
        "shap", lambda x: worth[(x @ [1, 2, 4]).astype(int)], np.ones((1, 3)), np.zeros((1, 3))
    )
    np.testing.assert_allclose(explanation.values, [[30, 25, 45]])


def test_and_of_or():
    explanation = simevals.explain("shap", lambda x: x[:, 0] * x[:, 1:].max(axis=1), np.ones((1, 3)), np.zeros((1, 3)))
    np.testing.assert_allclose(explanation.values, [[2 / 3, 1 / 6, 1 / 6]])


def test_an_attribution_is_a_level_not_a_slope(rng):
    background = rng.normal(size=(5000, 1))
    background = (background - background.mean()) / background.std()
    explanation = simevals.explain("shap", lambda x: 2 - (x[:, 0] - 1) ** 2, np.ones((1, 1)), background)
    np.testing.assert_allclose(explanation.values, [[2]])


def test_linear_closed_form():
    frame, _ = numbers(5)
    model = LinearRegression().fit(frame, frame @ [1, -2, 3, 0, 5] + 7)
    explanation = simevals.explain("shap", model, frame[:4], frame)
    np.testing.assert_allclose(explanation.values, (frame[:4] - frame.mean()) * [1, -2, 3, 0, 5], atol=1e-10)


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
@pytest.mark.parametrize(
    "model",
    [
        MLPClassifier((8,), max_iter=50, random_state=0),
        SVR(),
        make_pipeline(PolynomialFeatures(2), ensemble.RandomForestRegressor(3, random_state=0)),
    ],
)
def test_sampling_converges_adds_up_and_ignores_order(model):
    frame, labels = numbers(6)
    predict = raw_output(model.fit(frame, labels))
    explanation = simevals.explain("shap", model, frame[:5], frame[100:], samples=6000)
    assert explanation.method.startswith("sampled")
    np.testing.assert_allclose(
        explanation.values.iloc[0], interventional_shapley(predict, frame[:1], frame[100:]), atol=0.02
    )
    np.testing.assert_allclose(explanation.base + explanation.values.sum(axis=1), predict(frame[:5]), atol=1e-12)
    reordered = simevals.explain("shap", model, frame[4:1:-1], frame[100:], samples=6000)
    np.testing.assert_allclose(reordered.values, explanation.values[4:1:-1], atol=1e-12)


@pytest.mark.parametrize("background", [None, 150])
def test_the_package_wrapper_agrees_on_trees(background):
    frame, labels = numbers(7)
    model = TREES["forest"][0].fit(frame + 0.013, labels)
    foil = None if background is None else frame[:background]
    ours, theirs = (simevals.explain(name, model, frame[:10], foil) for name in ("shap", "shap-package"))
    np.testing.assert_allclose(ours.values, theirs.values, atol=1e-6)
    assert ours.base == pytest.approx(theirs.base)


def test_the_package_wrapper_explains_other_models():
    table = mixed_table(200)
    model = make_pipeline(preprocessing(), LogisticRegression(max_iter=500)).fit(table.iloc[:, :-1], table.fraud)
    rows = table.drop(columns="fraud")
    theirs = simevals.explain("shap-package", model, rows[:1], rows[10:30])
    reference = interventional_shapley(lambda hybrids: model.predict_proba(hybrids)[:, 1], rows[:1], rows[10:30])
    np.testing.assert_allclose(theirs.values.iloc[0], reference, atol=0.01)


@pytest.mark.parametrize("positive", [0, 1])
def test_path_dependent_values_are_a_boosters_own(positive):
    table = mixed_table(300).astype({"shop type": "category"})
    rows = table.drop(columns="fraud")
    model = LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1).fit(rows, table.fraud)
    expected = model.predict(rows[:5], pred_contrib=True) * (1 if positive else -1)
    explanation = simevals.explain("shap", model, rows[:5], positive=positive)
    np.testing.assert_allclose(explanation.values.assign(base=explanation.base), expected, atol=1e-10)


def cities(rng, drop_first):
    """A table, the same with dummies, and a model of the dummies that knows only real cities."""
    table = pd.DataFrame({"city": rng.choice(list("pqrst"), 200), "a": rng.normal(size=200), "b": rng.normal(size=200)})

    def with_dummies(rows):
        typed = rows.astype({"city": pd.CategoricalDtype(list("pqrst"))})
        return pd.get_dummies(typed, drop_first=drop_first, dtype=int)

    def model(rows):
        assert rows.filter(like="city").sum(axis=1).between(0 if drop_first else 1, 1).all()
        return (rows.a * rows.city_q + rows.b - 2 * rows.city_s).to_numpy()

    return table, with_dummies, model


@pytest.mark.parametrize("drop_first", [False, True])
@pytest.mark.parametrize(
    ("explainer", "options", "tolerance"),
    [("shap", {"samples": 2000}, 1e-10), ("shap", {"samples": 1200}, 0.03), ("shap-package", {}, 1e-10)],
)
def test_a_set_of_dummies_gets_the_value_of_the_category_that_it_spells(rng, drop_first, explainer, options, tolerance):
    table, with_dummies, model = cities(rng, drop_first)
    rows = with_dummies(table)
    values = simevals.explain(explainer, model, rows[:8], rows, **options).values
    assert "p" in set(table.city[:8])
    for row, city in table.city[:8].items():
        expected = interventional_shapley(lambda hybrids: model(with_dummies(hybrids)), table[row : row + 1], table)
        of_city = values.filter(like="city").iloc[row]
        np.testing.assert_allclose([of_city.sum(), values.a[row], values.b[row]], expected, atol=tolerance)
        assert of_city.get(f"city_{city}", of_city.sum()) == of_city.sum()


@pytest.mark.parametrize("foil", ["zero", {"a": 0, "b": 0, "city_s": 1}])
def test_a_made_up_foil_is_in_one_level_of_a_set(rng, foil):
    table, with_dummies, model = cities(rng, drop_first=False)
    rows = with_dummies(table)
    city = table.city.mode()[0] if foil == "zero" else "s"
    assert simevals.explain("shap", model, rows[:3], rows, foil=foil).base == -2 * (city == "s")
