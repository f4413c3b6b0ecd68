"""Linear models and trees that people apply themselves, and the surrogates that give them."""

import numpy as np
import pandas as pd
import pytest
from helpers import tiny_task
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import simevals
from simevals.core import View
from simevals.kinds import Counterfactuals, LinearModel, Tree
from simevals.results.restoring import observations_of
from simevals_explainers.surrogates.linear import LinearSurrogate
from simevals_explainers.surrogates.tree import TreeSurrogate

NODES = [
    {"node": 7, "feature": "a", "threshold": 0, "at_most": 1, "above": 2},
    {"node": 1, "answer": 10},
    {"node": 2, "feature": "kind=x=1", "threshold": 0.5, "at_most": 3, "above": 4},
    {"node": 3, "answer": 20},
    {"node": 4, "answer": 30},
]


@pytest.fixture
def rows(rng):
    numbers = pd.DataFrame(rng.normal(size=(1500, 3)) * [1, 50, 1] + [0, 2000, 0], columns=["a", "year", "idle"])
    return numbers.assign(kind=rng.choice(["x=1", "y", "z"], 1500))


def test_terms_are_weights_times_scaled_values(rows):
    rows.loc[0, "a"] = np.nan
    weights = {"a": 2, "a=(missing)": 7, "year": 3, "kind=x=1": -1, "kind=y": 4}
    terms = LinearModel.of(rows, weights, 5, {"year": (1900, 2100), "idle": (0, 1)}).terms(rows)
    expected = {"a": (2 * rows.a).fillna(7), "year": 3 * (rows.year - 1900) / 200}
    expected["kind"] = rows.kind.map({"x=1": -1.0, "y": 4.0, "z": 0.0})
    pd.testing.assert_frame_equal(terms, pd.DataFrame(expected))


def test_a_tree_is_followed_with_each_wrong_turn():
    rows = pd.DataFrame({"a": [0, 1, 1, np.nan], "kind": ["x=1", "y", "x=1", "y"]})
    route = Tree.of(rows, NODES).follow(rows)
    np.testing.assert_array_equal(route.answers, [10, 20, 30, np.nan])
    np.testing.assert_array_equal(route.steps, [1, 2, 2, 0])
    np.testing.assert_array_equal(route.after_wrong_turn[:3], [[30, 10], [10, 30], [10, 20]])


def test_each_case_may_have_its_own_model():
    rows = pd.DataFrame({"a": [1, 1], "kind": ["y", "y"]})
    assert LinearModel.of(rows, [{"a": 2}, {"kind=y": 3}], [0, 1]).outputs().tolist() == [2, 4]
    assert Tree.of(rows, [NODES, [{"answer": 5}]]).follow().answers.tolist() == [20, 5]


@pytest.mark.parametrize(
    "make", [lambda rows: Tree.of(rows, NODES), lambda rows: LinearModel.of(rows, {"a": 1, "kind=y": 2})]
)
def test_a_hidden_column_leaves_no_trace(rows, make):
    view = View(hidden=["kind"])
    shown, changed = make(rows).limited(view), make(rows.assign(kind="z")).limited(view)
    assert shown.same_as(changed) and "kind" not in str(shown.draw(0)) + shown.values.to_csv()


def test_a_placebo_of_one_shared_model_says_nothing(rows, rng):
    donors = rng.permutation(len(rows))
    linear, tree = LinearModel.of(rows, {"a": 1, "year": 0.01}), Tree.of(rows, NODES)
    scrambled = linear.placebo(donors, rng).outputs()
    assert abs(np.corrcoef(scrambled, linear.outputs())[0, 1]) < 0.1
    assert scrambled.mean() == pytest.approx(linear.outputs().mean(), abs=0.1)
    shares = pd.crosstab(tree.follow().leaves, tree.placebo(donors, rng).follow().leaves, normalize="index")
    assert np.abs(shares - 1 / 3).max(axis=None) < 0.08


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda rows: LinearModel.of(rows, {"yeer": 1}), "Did you mean 'year'"),
        (lambda rows: LinearModel.of(rows, {"kind": 1}), "holds categories"),
        (lambda rows: LinearModel.of(rows, {"a": np.nan}), "NaN"),
        (lambda rows: LinearModel.of(rows, [{"a": 1}]), "one for each"),
        (lambda rows: LinearModel.of(rows, {"a": 1}, ranges={"a": (1, 1)}), "a higher one"),
        (lambda rows: Tree.of(rows, NODES[:-1]), "does not have"),
        (lambda rows: Tree.of(rows, [*NODES[:2], {**NODES[2], "above": 7}, NODES[3]]), "do not form a tree"),
        (lambda rows: Tree.of(rows, [*NODES[:-1], {"node": 4, "answer": "yes"}]), "same sort"),
        (lambda rows: Tree.of(rows, [{"feature": "a"}]), "Give a leaf"),
    ],
)
def test_a_faulty_model_is_refused(rows, make, message):
    with pytest.raises(simevals.SimEvalsError, match=message):
        make(rows)


def test_a_case_may_have_several_counterfactuals():
    rows = pd.DataFrame({"a": [5, 1], "kind": ["y", "z"]})
    shown = Counterfactuals.alternatives(rows, [[{"a": 2}, {"a": 9, "kind": "z"}], []])
    assert shown.draw(0) == [("alternative 1", "a down to 2"), ("alternative 2", "a up to 9, kind changed to z")]
    assert "none found" in shown.draw(1)[0][1]


@pytest.mark.parametrize("learner", [LinearRegression, LogisticRegression])
def test_the_surrogate_of_a_linear_model_is_that_model(rows, rng, learner):
    numbers = rows[["a", "year"]] - [0, 2000]
    model = learner().fit(numbers, numbers.a + numbers.year / 50 + rng.logistic(size=len(rows)) > 0)
    found = simevals.explain(LinearSurrogate(), model, numbers)
    assert found.weights.iloc[0][["a", "year"]].tolist() == pytest.approx(np.ravel(model.coef_), rel=0.005)
    assert found.base[0] == pytest.approx(np.ravel(model.intercept_)[0], abs=0.005)
    assert found.measured["fidelity_r2"] > 0.9999


def test_a_linear_surrogate_keeps_the_strongest_terms_and_reads_gaps(rows):
    rows.loc[::5, "a"] = np.nan

    def model(table):
        return 3 * table.a.fillna(2) + 0.1 * table.year + 4 * (table.kind == "y") + 0.01 * table.idle

    found = simevals.explain(LinearSurrogate(terms=4), model, rows)
    assert found.weights.iloc[0].to_dict() == pytest.approx({"a": 3, "a=(missing)": 6, "year": 0.1, "kind=y": 4}, 0.01)
    assert np.abs(found.outputs() - model(rows)).max() < 0.1


def test_a_linear_surrogate_explains_each_cases_predicted_class(rows):
    numbers = rows[["a", "idle"]]
    model = LogisticRegression().fit(numbers, pd.cut(rows.a, [-9, -0.5, 0.5, 9], labels=["low", "middle", "high"]))
    found = simevals.explain(LinearSurrogate(), model, numbers)
    assert found.explained.tolist() == model.predict(numbers).tolist()
    weights = found.weights["a"].groupby(found.explained).mean()
    assert weights["low"] < -3 and weights["high"] > 3


@pytest.mark.parametrize("learner", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_the_surrogate_of_a_small_tree_is_that_tree(rows, learner):
    numbers = rows[["a", "year", "idle"]].round()
    numbers.loc[::7, "a"] = np.nan
    model = learner(max_depth=2).fit(numbers, np.where(numbers.a > 0, 5, 1 + (numbers.year > 2000)))
    found = simevals.explain(TreeSurrogate(depth=2), model, numbers)
    assert found.follow().answers.astype(float).tolist() == model.predict(numbers).tolist()
    assert list(found.measured.values()) == [1]


@pytest.mark.parametrize("surrogate", [LinearSurrogate(), TreeSurrogate(depth=5)])
def test_fidelity_is_measured_on_rows_that_were_not_fitted(rows, surrogate):
    found = simevals.explain(surrogate, lambda table: np.sin(1e5 * table.idle) * 9, rows[:200])
    assert found.measured["fidelity_r2"] < 0.05


def test_a_number_that_is_missing_only_in_a_case_counts_as_its_mean(rows):
    found = simevals.explain("linear-surrogate", lambda table: table.year.fillna(0), rows[:1].assign(year=np.nan), rows)
    assert found.outputs()[0] == pytest.approx(2000, abs=10)


def test_each_episode_has_its_own_surrogate():
    """The label is which way an episode's model leans, which only an explanation of that model shows."""

    def episodes(rng):
        for number in range(60):
            table = pd.DataFrame(rng.normal(size=(44, 2)), columns=["a", "b"])
            model = LinearRegression().fit(table, (2 * (number % 2) - 1) * table.a + rng.normal() * table.b / 4)
            yield simevals.Episode(cases=table[:4], labels=number % 2, model=model, train=table[4:])

    arms = ["linear-surrogate", "tree-surrogate"]
    result = simevals.run(simevals.Task(cases=episodes), explainers=arms, agents=["linear"], trusted=arms)
    table = result.table.set_index("arm")
    assert (table.bits[arms] > 0.5).all() and (table.bits[[f"{arm}-placebo" for arm in arms]] < 0.1).all()
    assert result.explainers.fidelity_r2.tolist()[0] > 0.99


def test_a_surrogate_of_the_examples_is_applied_to_the_case_that_is_asked_about():
    result = simevals.run(tiny_task("forward-simulation"), explainers=["tree-surrogate"], agents=["linear"])
    shown = observations_of(result)["tree-surrogate"]
    tree = shown.explanations["tree-surrogate"]
    assert tree.rows["age"].dropna().isin(shown.data.values["age"]).all()
    assert np.mean((tree.follow().answers > 0.5) == result.cases.label.cat.codes) > 0.75
