"""Exact SHAP and the quick routes, against each model's own `predict` and brute force. All data are synthetic."""

from dataclasses import dataclass, replace
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from catboost import CatBoostClassifier, CatBoostRegressor
from helpers import shapley
from imblearn import pipeline as imbalanced
from imblearn.ensemble import BalancedRandomForestClassifier
from imblearn.over_sampling import RandomOverSampler
from scipy import sparse
from scipy.special import logit
from sklearn import ensemble, linear_model
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import DMatrix, XGBClassifier, XGBRegressor

import simevals
from simevals.models import routes, tree_reading
from simevals.models.mixing import Mixer, outputs_on
from simevals.models.model import Model
from simevals.models.readers import xgboost as xgboost_reader

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

UNLINK = {"log-odds": logit, "log": np.log}
LIGHTGBM = {"n_estimators": 5, "min_child_samples": 5, "min_data_per_group": 5, "verbose": -1, "n_jobs": 1}
XGBOOST = {"n_estimators": 5, "max_depth": 4, "n_jobs": 1, "enable_categorical": True}
GBLINEAR = {"booster": "gblinear", "n_estimators": 5, "n_jobs": 1}
CATBOOST = {"iterations": 5, "depth": 3, "verbose": 0, "allow_writing_files": False, "thread_count": 1}


@dataclass(frozen=True)
class Case:
    estimator: Any
    scale: str
    target: str = "two"
    cells: str = "numbers"
    exact: bool = True


def table(cells, rng, count=240):
    rows = pd.DataFrame(rng.normal(size=(count, 3)).round(1), columns=list("abc")).assign(d=rng.integers(4, size=count))
    signal = (rows.a + rows.b * rows.c + rows.d % 2 - 0.5 + rng.normal(0, 0.3, count)).to_numpy()
    if cells in ("missing", "sentinel"):
        absent = rng.random(count) < np.where(signal > 0, 0.4, 0.05)
        rows["a"] = rows.a.mask(absent, np.nan if cells == "missing" else -999)
    if cells in ("codes", "words"):
        levels = [30, 7, 100, 2] if cells == "codes" else ["é", "東京", "a", "zoë"]
        rows["d"] = pd.Categorical.from_codes(rows.d, levels)
    targets = {
        "two": (signal > 0).astype(int),
        "three": np.digitize(signal, [-0.6, 0.6]),
        "number": signal,
        "tiny": signal * 1e-4,
        "count": np.exp(signal / 2).round() + 1,
        "several": np.column_stack([signal, 5 - rows.b, rows.c**2]),
    }
    return rows, targets


def one_hot():
    return make_column_transformer((OneHotEncoder(drop="first"), ["d"]), remainder=StandardScaler())


def forest():
    return ensemble.RandomForestClassifier(3, max_depth=5, random_state=0)


def with_rule(outputs, rows):
    """A rule laid over a model, which no row of the tables meets but their hybrids do."""
    outputs[np.asarray(rows)[:, :2].sum(axis=1) > 90] = 0.5
    return outputs


class RuledRegression(linear_model.LogisticRegression):
    def predict_proba(self, rows):
        return with_rule(super().predict_proba(rows), rows)


class RuledPipeline(Pipeline):
    def predict_proba(self, rows):
        return with_rule(super().predict_proba(rows), rows)


class MixingScaler(StandardScaler):
    def transform(self, rows):
        return super().transform(rows).cumsum(axis=1)


class CautiousForest(ensemble.RandomForestClassifier):
    def predict(self, rows):
        return (self.predict_proba(rows)[:, 1] > 0.8).astype(int)


def lgbm(kind=lightgbm.LGBMClassifier, **settings):
    return kind(**LIGHTGBM, **settings)


CASES = {
    "forest, three classes": Case(forest(), "probability", "three", "missing"),
    "forest, several targets": Case(ensemble.ExtraTreesRegressor(3, max_depth=5), "raw", "several"),
    "forest, subclass": Case(CautiousForest(3, max_depth=5), "probability"),
    "forest, balanced": Case(BalancedRandomForestClassifier(3, max_depth=5), "probability"),
    "gradient, exponential": Case(ensemble.GradientBoostingClassifier(n_estimators=5, loss="exponential"), "log-odds"),
    "gradient, three classes": Case(ensemble.GradientBoostingClassifier(n_estimators=3), "raw", "three"),
    "gradient, quantile": Case(ensemble.GradientBoostingRegressor(n_estimators=5, loss="quantile"), "raw", "tiny"),
    "histogram, codes": Case(ensemble.HistGradientBoostingClassifier(max_iter=5), "log-odds", cells="codes"),
    "histogram, three classes": Case(ensemble.HistGradientBoostingClassifier(max_iter=3), "raw", "three", "words"),
    "histogram, gamma": Case(ensemble.HistGradientBoostingRegressor("gamma", max_iter=5), "log", "count", "missing"),
    "lightgbm, codes": Case(lgbm(), "log-odds", cells="codes"),
    "lightgbm, words": Case(lgbm(), "raw", "three", "words"),
    "lightgbm, sigmoid": Case(lgbm(sigmoid=2.5), "log-odds", cells="missing"),
    "lightgbm, dart": Case(lgbm(boosting_type="dart", drop_rate=0.5, skip_drop=0), "log-odds"),
    "lightgbm, forest": Case(lgbm(boosting_type="rf", subsample=0.6, subsample_freq=1), "log-odds"),
    "lightgbm, one against all": Case(lgbm(objective="multiclassova"), "log-odds", "three"),
    "lightgbm, no missing": Case(lgbm(use_missing=False), "log-odds", cells="missing"),
    "lightgbm, tweedie": Case(lgbm(lightgbm.LGBMRegressor, objective="tweedie"), "log", "count"),
    "lightgbm, zero is missing": Case(lgbm(zero_as_missing=True), "probability", exact=False),
    "lightgbm, linear trees": Case(lgbm(linear_tree=True), "probability", exact=False),
    "lightgbm, square root": Case(lgbm(lightgbm.LGBMRegressor, reg_sqrt=True), "raw", "count", exact=False),
    "xgboost, sentinel": Case(XGBClassifier(**XGBOOST, missing=-999), "log-odds", cells="sentinel"),
    "xgboost, zero is missing": Case(XGBRegressor(**XGBOOST, missing=0), "raw", "number"),
    "xgboost, codes": Case(XGBClassifier(**XGBOOST, max_cat_to_onehot=1), "log-odds", cells="codes"),
    "xgboost, words": Case(XGBClassifier(**XGBOOST), "raw", "three", "words"),
    "xgboost, dart": Case(XGBClassifier(**XGBOOST, booster="dart", rate_drop=0.5), "log-odds", cells="missing"),
    "xgboost, forest": Case(XGBClassifier(**XGBOOST, num_parallel_tree=2, subsample=0.6), "raw", "three"),
    "xgboost, pruned": Case(XGBRegressor(n_estimators=5, tree_method="exact", gamma=3, n_jobs=1), "raw", "number"),
    "xgboost, poisson": Case(XGBRegressor(**XGBOOST, objective="count:poisson"), "log", "count"),
    "xgboost, several targets": Case(XGBRegressor(**XGBOOST), "raw", "several"),
    "xgboost, vector leaves": Case(
        XGBRegressor(**XGBOOST, multi_strategy="multi_output_tree"), "raw", "several", exact=False
    ),
    "gblinear": Case(XGBClassifier(**GBLINEAR), "log-odds", cells="missing"),
    "gblinear, three classes": Case(XGBClassifier(**GBLINEAR), "raw", "three"),
    "gblinear, poisson": Case(XGBRegressor(**GBLINEAR, objective="count:poisson"), "log", "count"),
    "catboost": Case(CatBoostClassifier(**CATBOOST), "log-odds", cells="missing"),
    "catboost, three classes": Case(CatBoostClassifier(**CATBOOST), "raw", "three"),
    "catboost, poisson": Case(CatBoostRegressor(**CATBOOST, loss_function="Poisson"), "log", "count"),
    "catboost, several targets": Case(CatBoostRegressor(**CATBOOST, loss_function="MultiRMSE"), "raw", "several"),
    "catboost, integer categories": Case(
        CatBoostClassifier(**CATBOOST, cat_features=("d",)), "probability", exact=False
    ),
    "linear, three classes": Case(make_pipeline(one_hot(), linear_model.LogisticRegression()), "raw", "three", "words"),
    "linear, one against the rest": Case(linear_model.SGDClassifier("log_loss", alpha=0.1), "raw", "three"),
    "linear, poisson": Case(linear_model.PoissonRegressor(alpha=0.01), "log", "count"),
    "linear, several targets": Case(linear_model.Ridge(), "raw", "several"),
    "linear, clipped": Case(linear_model.SGDClassifier("modified_huber", alpha=0.1), "probability", exact=False),
    "selected": Case(make_pipeline(one_hot(), SelectKBest(k=3), forest()), "probability"),
    "resampled": Case(imbalanced.make_pipeline(one_hot(), RandomOverSampler(), lgbm()), "log-odds"),
    "fixed threshold": Case(FixedThresholdClassifier(make_pipeline(one_hot(), lgbm()), threshold=0.2), "log-odds"),
    "tuned threshold": Case(TunedThresholdClassifierCV(forest(), cv=2, thresholds=3), "probability"),
    "searched": Case(make_pipeline(one_hot(), GridSearchCV(lgbm(), {"num_leaves": [4]}, cv=2)), "log-odds"),
    "calibrated": Case(CalibratedClassifierCV(make_pipeline(one_hot(), lgbm()), cv=2), "probability", exact=False),
    "transformed target": Case(
        TransformedTargetRegressor(linear_model.Ridge(), func=np.log, inverse_func=np.exp), "raw", "count", exact=False
    ),
    "altered step": Case(make_pipeline(MixingScaler(), forest()), "probability", exact=False),
}  # fmt: skip


def fitted(name):
    """The estimator, its rows, and the position of the output to explain."""
    case, rng = CASES[name], np.random.default_rng(list(name.encode()))
    rows, targets = table(case.cells, rng)
    estimator = clone(case.estimator)
    estimator.set_params(**{key: 0 for key in estimator.get_params() if key.endswith("random_state")})
    outputs = {"two": 2, "three": 3, "several": 3}.get(case.target)
    return (
        estimator.fit(rows, targets[case.target]),
        rows,
        outputs and int(rng.integers(outputs)),
    )


def output_of(estimator, position):
    predict = estimator.predict_proba if hasattr(estimator, "predict_proba") else estimator.predict
    return lambda rows: predict(rows).astype(float).reshape(rows.shape[0], -1)[:, position or 0]


def margin_of(estimator, position, scale):
    if scale != "raw" or not is_classifier(estimator):
        return lambda rows: UNLINK.get(scale, np.asarray)(output_of(estimator, position)(rows))
    if isinstance(estimator, lightgbm.LGBMModel):
        return lambda rows: estimator.predict(rows, raw_score=True)[:, position]
    if isinstance(estimator, XGBClassifier):
        return lambda rows: estimator.predict(rows, output_margin=True)[:, position]
    if isinstance(estimator, CatBoostClassifier):
        return lambda rows: estimator.predict(rows, prediction_type="RawFormulaVal")[:, position]
    return lambda rows: estimator.decision_function(rows)[:, position]


def hybrids(rows, picks):
    return pd.DataFrame({name: rows[name].array.take(picks[:, place]) for place, name in enumerate(rows)})


def brute_force(predict, rows, case, background):
    """Shapley values of one row against others, all given by position."""
    columns = rows.shape[1]
    present = np.arange(2**columns)[:, None] >> np.arange(columns) & 1
    picks = np.where(present[:, None], case, np.asarray(background)[:, None])
    worths = predict(hybrids(rows, picks.reshape(-1, columns))).reshape(len(present), -1).mean(axis=1)
    return shapley(lambda coalition: worths[sum(2**player for player in coalition)], columns)


def total(explanation):
    return explanation.base + explanation.values.sum(axis=1).to_numpy()


def assert_close(ours, theirs):
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    np.testing.assert_allclose(ours, theirs, atol=2e-5 * np.abs(theirs).max() + 1e-12)


@pytest.mark.parametrize("name", CASES)
def test_shap_explains_what_the_model_itself_predicts(name):
    case, (estimator, rows, position) = CASES[name], fitted(name)
    margin = margin_of(estimator, position, case.scale)
    explanation = simevals.explain("shap", estimator, rows[:40], rows[40:60], positive=position)
    assert (explanation.scale, "enumeration" not in explanation.method) == (case.scale, case.exact)
    assert_close(total(explanation), margin(rows[:40]))
    assert_close(explanation.values[:3], [brute_force(margin, rows, row, range(40, 60)) for row in range(3)])
    if "tree" in explanation.method:
        for explainer, count in (("shap", 1), ("shap", 240), ("treeinterpreter", 240)):
            explanation = simevals.explain(explainer, estimator, rows[:count], positive=position)
            assert explanation.scale == case.scale and "background" not in explanation.method
            assert_close(total(explanation), margin(rows[:count]))


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name].target != "several"])
def test_made_up_rows_get_the_models_own_output(name, rng):
    estimator, rows, _ = fitted(name)
    model, output = Model(estimator, list(rows)), output_of(estimator, -1)
    mixer, picks = Mixer(model, rows), rng.integers(len(rows), size=(4000, 4))
    expected = output(hybrids(rows, picks))
    assert_close(mixer(picks), expected)
    assert_close(outputs_on(model, hybrids(rows, picks)), expected)
    varied = mixer.varied(picks[:50], np.arange(3))
    assert_close(varied[:, 0, 2], output(hybrids(rows, np.where([1, 0, 0, 0], 2, picks[:50]))))
    if CASES[name].exact and CASES[name].target != "three":
        assert isinstance(mixer._route, routes.ThroughTrees | routes.ThroughTerms)


@pytest.mark.parametrize(
    ("name", "keeps_trees"),
    [
        ("histogram, codes", False),
        ("histogram, gamma", True),
        ("gradient, exponential", False),
        ("lightgbm, sigmoid", False),
        ("lightgbm, words", True),
        ("xgboost, sentinel", True),
        ("forest, three classes", True),
        ("catboost", True),
        ("catboost, three classes", False),
        ("catboost, integer categories", False),
    ],
)
def test_the_shap_package_explains_the_model_too(name, keeps_trees):
    estimator, rows, position = fitted(name)
    explanation = simevals.explain("shap-package", estimator, rows[:3], positive=position)
    assert ("TreeExplainer" in explanation.method) == keeps_trees
    if keeps_trees:
        assert_close(explanation.values, simevals.explain("shap", estimator, rows[:3], positive=position).values)
    assert_close(total(explanation), margin_of(estimator, position, explanation.scale)(rows[:3]))


def test_the_shap_package_tells_nearly_equal_numbers_apart():
    rows = pd.DataFrame({"time": 1.7e9 + np.arange(4.0), "x": [0.0, 1, 2, 3]})
    explanation = simevals.explain("shap-package", lambda rows: rows.time - 1.7e9 + rows.x, rows[3:], rows[:3])
    np.testing.assert_allclose(explanation.values, [[2, 2]])


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "xgboost's estimator", "catboost"])
def test_an_early_stopped_booster_is_explained_with_the_rounds_that_it_predicts_with(library, rng):
    rows, targets = table("missing", rng)
    train, test = (rows[:120], targets["number"][:120]), (rows[120:], targets["number"][120:])
    if library == "lightgbm":
        settings = {"learning_rate": 1, "min_child_samples": 2, "early_stopping_round": 3, "verbose": -1, "n_jobs": 1}
        data = {"train_set": lightgbm.Dataset(*train), "valid_sets": [lightgbm.Dataset(*test)]}
        model = lightgbm.train(settings, **data, keep_training_booster=True)
        assert model.best_iteration < model.num_trees()
    elif library == "catboost":
        model = CatBoostRegressor(**CATBOOST | {"iterations": 100}, learning_rate=1, early_stopping_rounds=3)
        model.fit(*train, eval_set=test, use_best_model=False)
        assert model.best_iteration_ + 1 < model.tree_count_
    elif library == "xgboost":
        stopping = {"evals": [(DMatrix(*test), "test")], "early_stopping_rounds": 3, "verbose_eval": False}
        model = xgboost.train({"nthread": 1}, DMatrix(*train), 100, **stopping)
        assert model.best_iteration + 1 < model.num_boosted_rounds()
    else:
        model = XGBRegressor(early_stopping_rounds=3, n_jobs=1).fit(*train, eval_set=[test], verbose=False)
        assert model.best_iteration + 1 < model.get_booster().num_boosted_rounds()
    explanation = simevals.explain("shap", model, rows)
    assert explanation.method == "exact path-dependent tree SHAP"
    assert_close(total(explanation), model.predict(DMatrix(rows) if library == "xgboost" else rows))


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(StandardScaler(with_mean=False), XGBClassifier(**XGBOOST)),
        GridSearchCV(XGBClassifier(**XGBOOST), {"max_depth": [3]}, cv=2),
        lgbm(),
        linear_model.LogisticRegression(),
    ],
)
def test_sparse_rows_keep_the_exact_path(estimator, rng):
    rows, targets = table("numbers", rng)
    rows = rows.mask(rng.random(rows.shape) < 0.4, 0)
    matrix = sparse.csr_matrix(rows)
    estimator.fit(matrix, targets["two"])
    explanation = simevals.explain("shap", estimator, matrix[:5], matrix[5:25])
    assert explanation.scale == "log-odds"
    margin = margin_of(estimator, 1, "log-odds")
    expected = brute_force(lambda mixed: margin(sparse.csr_matrix(mixed)), rows, 0, range(5, 25))
    assert_close(explanation.values.iloc[0], expected)


@pytest.mark.parametrize("name", ["histogram, codes", "lightgbm, codes", "xgboost, codes", "xgboost, words"])
def test_the_order_in_which_categories_are_listed_changes_nothing(name):
    estimator, rows, position = fitted(name)
    relisted = rows.assign(d=rows.d.cat.reorder_categories(sorted(rows.d.cat.categories)))
    explanation = simevals.explain("shap", estimator, rows[:30], relisted[30:50], positive=position)
    margin = margin_of(estimator, position, CASES[name].scale)
    assert "tree" in explanation.method
    assert_close(explanation.values.iloc[0], brute_force(margin, rows, 0, range(30, 50)))


def test_a_frozen_estimator_is_seen_through_wherever_it_stands():
    pipeline, rows, _ = fitted("resampled")
    expected = simevals.explain("shap", pipeline, rows)
    for frozen in (
        FrozenEstimator(pipeline),
        make_pipeline(FrozenEstimator(pipeline[0]), FrozenEstimator(pipeline[2])),
    ):
        explanation = simevals.explain("shap", frozen, rows)
        assert explanation.method == "exact path-dependent tree SHAP"
        pd.testing.assert_frame_equal(explanation.values, expected.values)


@pytest.mark.parametrize("estimator", [RuledRegression(), RuledPipeline([("forest", forest())])])
def test_an_overridden_predict_is_explained_even_if_it_agrees_on_every_real_row(estimator, rng):
    rows, targets = table("numbers", rng)
    estimator.fit(rows, targets["two"])
    rows.loc[0, "a"] = rows.loc[1, "b"] = 50
    explanation = simevals.explain("shap", estimator, rows[:1], rows[1:5], positive=1)
    assert_close(explanation.values.iloc[0], brute_force(output_of(estimator, 1), rows, 0, range(1, 5)))


@pytest.fixture
def misread(monkeypatch):
    """A model with `missing=-999`, and a reader that overlooks it. Only the last of many rows has that value."""

    def careless(estimator):
        return replace(xgboost_reader.read_trees(estimator), to_matrix=None)

    monkeypatch.setitem(tree_reading._READERS, "xgboost", careless)
    monkeypatch.setattr("simevals.models.foreign.with_missing_marked", lambda estimator, rows: rows)
    estimator, rows, _ = fitted("xgboost, sentinel")
    rows = pd.concat([rows[rows.a > -999].sample(4200, replace=True, random_state=0), rows[rows.a == -999][:1]])
    return estimator, rows.reset_index(drop=True)


def test_one_misread_row_among_thousands_loses_the_exact_path(misread):
    estimator, rows = misread
    assert "tree" in simevals.explain("shap", estimator, rows[:-1], rows[:2]).method
    assert "tree" not in simevals.explain("shap", estimator, rows, rows[:2]).method
    assert "tree" not in simevals.explain("shap", estimator, rows[:2], rows).method
    assert "tree" not in simevals.explain("shap", estimator, rows[-1:]).method
    with pytest.raises(simevals.SimEvalsError, match="Use `shap`"):
        simevals.explain("treeinterpreter", estimator, rows)
    model, expected = Model(estimator, list(rows)), estimator.predict_proba(rows)[:, 1]
    assert_close(Mixer(model, rows).whole(np.arange(len(rows))), expected)
    assert_close(outputs_on(model, rows), expected)


def test_a_misread_that_only_hybrids_show_loses_the_shortcut(monkeypatch, rng):
    rows = pd.DataFrame({"a": np.r_[-999, rng.normal(size=3000)], "b": np.r_[0, rng.integers(2, size=3000)]})
    training = rows.assign(a=rows.a.mask(rng.random(len(rows)) < 0.2, -999))
    estimator = XGBRegressor(n_estimators=1, max_depth=2, learning_rate=1, missing=-999, n_jobs=1)
    estimator.fit(training, training.b * (10 + ((training.a > 0) | (training.a == -999))))
    careless = replace(xgboost_reader.read_trees(estimator), to_matrix=None)
    monkeypatch.setitem(tree_reading._READERS, "xgboost", lambda estimator: careless)
    model, picks = Model(estimator, list(rows)), np.array([[0, rows.b.argmax()]])
    assert tree_reading.read_trees(model, rows) is not None
    np.testing.assert_allclose(Mixer(model, rows)(picks), [11], atol=0.05)
