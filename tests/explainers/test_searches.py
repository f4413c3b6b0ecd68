import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table, quick_run
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier

import simevals
from simevals.cache.entries import Cache
from simevals.core.labels import Classes
from simevals.core.view import View
from simevals.kinds.rules import Rules
from simevals.models.fitting import fit_model
from simevals.report.drawing.cards import screen
from simevals.results.restoring import observations_of


@pytest.fixture(params=["lightgbm", "logistic"])
def fitted(request):
    table = mixed_table(900)
    rows = table.drop(columns="fraud")
    model = fit_model(request.param, rows[:800], table.fraud[:800].to_numpy(), Classes((0, 1)), 0, Cache(False))
    return model.estimator, rows[800:], rows[:800]


def changed(rows, found):
    rows = rows.astype({"age": float})
    for name in rows:
        texts = found.values[f"{name}/text"].dropna()
        parse = {"returning": "True".__eq__, "shop type": str}.get(name, float)
        rows.loc[texts.index, name] = [parse(text) for text in texts]
    return rows


def test_counterfactuals_are_valid_sparse_and_leave_immutable_features(fitted):
    model, rows, train = fitted
    found = simevals.explain("counterfactual", model, rows, train, immutable=["Amount"], changes=2)
    counts, after = found.mentioned.sum(axis=1), changed(rows, found)
    assert np.mean(counts > 0) > 0.7 and counts.max() <= 2 and not found.mentioned[:, 0].any()
    np.testing.assert_array_equal(model.predict(after) != model.predict(rows), counts > 0)
    for place, name in enumerate(rows):  # no change can be left out
        undone, among = after.assign(**{name: rows[name]}), found.mentioned[:, place]
        assert (model.predict(undone) == model.predict(rows))[among].all()
    alone = simevals.explain("counterfactual", model, rows[5:6], train, immutable=["amount"], changes=2)
    assert alone.draw(0) == found.draw(5)


def test_a_counterfactual_is_the_smallest_change_on_the_grid():
    train = pd.DataFrame({"a": np.arange(10), "b": np.arange(10), "c": np.arange(10)})
    rows = pd.DataFrame({"a": [2, 9, 0], "b": [2, 3, 0], "c": [0, 0, 0]})
    found = simevals.explain("counterfactual", lambda inputs: 2 * inputs.a + inputs.b, rows, train, threshold=19.5)
    assert found.draw(0) == [("a", "up to 9")] and found.draw(1) == [("a", "down to 8")]
    assert found.draw(2) == [("a", "up to 9"), ("b", "up to 2")]
    with pytest.raises(simevals.SimEvalsError, match="threshold"):
        simevals.explain("counterfactual", lambda inputs: inputs.a, rows, train)


def test_anchors_find_a_planted_rule(rng):
    train = pd.DataFrame(
        {"a": np.tile([1, 2, 3, 4], 250), "kind": rng.choice(list("xyz"), 1000), "c": rng.random(1000)}
    )
    rows = pd.DataFrame({"a": [4, 1, 3], "kind": ["x", "x", "new"], "c": 0.5})
    rules = simevals.explain("anchors", lambda inputs: ((inputs.a > 2) & (inputs.kind == "x")) * 1.0, rows, train)
    assert rules.statements(0) == [("a", "above 2"), ("kind", "is x")]
    assert rules.statements(1) == [("a", "at most 2")] and rules.statements(2) == [("kind", "is new")]
    assert rules.values.precision.tolist() == [1, 1, 1]
    assert rules.values.coverage.tolist() == [np.mean((train.a > 2) & (train.kind == "x")), 0.5, 0]


def test_anchors_hold_for_their_case_and_report_their_true_precision(fitted, rng):
    model, rows, train = fitted
    rules = simevals.explain("anchors", model, rows, train)
    assert np.mean(rules.values.precision >= 0.94) > 0.75
    for case in range(12):
        sample, about = (
            train.sample(3000, replace=True, random_state=rng).reset_index(drop=True),
            rules.values.iloc[case],
        )
        for name, text in rules.statements(case):

            def meets(values, about=about, name=name, text=text):
                if text.startswith("is "):
                    return values.isna() if text == "is missing" else values.astype(str) == text[3:]
                return values.notna() & ~(values <= about[f"{name}/above"]) & ~(values > about[f"{name}/at most"])

            assert meets(rows[name]).iloc[case]
            broken = ~meets(sample[name])
            sample.loc[broken, name] = rng.choice(train[name][meets(train[name])], broken.sum())
        assert np.mean(model.predict(sample) == model.predict(rows)[case]) == pytest.approx(about.precision, abs=0.04)
    assert simevals.explain("anchors", model, rows[7:8], train).draw(0) == rules.draw(7)


def test_in_a_study_the_decision_turns_where_the_metric_says(table):
    for task, threshold in (({"amount": "amount"}, "0.21"), ({}, f"{table.fraud.mean():.1f}")):
        result = quick_run(table, ["counterfactual"], task=task | {"protected": "age"})
        assert float(result.explainers.method[0].split()[-1]) == pytest.approx(float(threshold), abs=0.05)
        assert result.shown["counterfactual/age/text"].isna().all()
        assert result.slices.query("by == 'subgroup'").slice.nunique() == 4  # its quarters


class Cautious(LogisticRegression):
    def predict(self, rows):
        return np.where(rows.a > 7, self.classes_[0], super().predict(rows))


DECIDERS = {
    "three classes": (LogisticRegression(), 3),
    "four classes of trees": (LGBMClassifier(n_estimators=8, verbose=-1, n_jobs=1), 4),
    "tied votes": (RandomForestClassifier(4, random_state=0), 2),
    "tied votes of three": (RandomForestClassifier(4, random_state=0), 3),
    "a tuned threshold": (FixedThresholdClassifier(LogisticRegression(), threshold=0.15), 2),
    "a rule of its own": (Cautious(), 2),
}


@pytest.fixture(params=DECIDERS)
def deciding(request, rng):
    estimator, classes = DECIDERS[request.param]
    rows = pd.DataFrame({"a": rng.integers(10, size=250), "b": rng.normal(size=250).round(3), "c": rng.random(250)})
    rows["c"] = rows.c.round(3)
    labels = pd.qcut(rows.a / 3 + rows.b + rng.normal(size=250), classes, labels=list("zyxw"[:classes])).astype(str)
    return estimator.fit(rows, labels), rows[:60], rows


@pytest.mark.parametrize("changes", [1, 3])
def test_counterfactuals_agree_with_predict_by_brute_force(deciding, changes):
    model, rows, train = deciding
    found = simevals.explain("counterfactual", model, rows, train, changes=changes, points=4, positive="y")
    before, is_found = model.predict(rows), found.mentioned.any(axis=1)
    after = found.values.filter(like="/text").set_axis(rows.columns, axis=1).astype(float).fillna(rows)
    np.testing.assert_array_equal(model.predict(after) != before, is_found)
    for name in rows:
        every = rows.loc[rows.index.repeat(len(train))].assign(**{name: np.tile(train[name], len(rows))})
        can_turn = (model.predict(every).reshape(len(rows), -1) != before[:, None]).any(axis=1)
        assert is_found[can_turn].all()


def test_an_anchors_precision_is_how_often_predict_agrees(deciding, rng):
    model, rows, train = deciding
    rules = simevals.explain("anchors", model, rows[:8], train)
    for case, decision in enumerate(model.predict(rows[:8])):
        sample, rule = (
            train.sample(2000, replace=True, random_state=rng).reset_index(drop=True),
            rules.values.iloc[case],
        )
        for name in rows:
            allowed = train[name][~(train[name] <= rule[f"{name}/above"]) & ~(train[name] > rule[f"{name}/at most"])]
            sample[name] = sample[name].where(sample[name].isin(allowed), rng.choice(allowed, 2000))
        assert np.mean(model.predict(sample) == decision) == pytest.approx(rule.precision, abs=0.05)


def test_the_one_rare_category_that_turns_the_decision_is_found():
    train = pd.DataFrame({"street": [f"s{number}" for number in [*range(99), *range(100)]]})
    found = simevals.explain("counterfactual", lambda rows: (rows.street == "s99") * 1.0, train[:1], train)
    assert found.statements(0) == [("street", "s99")]


@pytest.mark.parametrize("name", ["counterfactual", "anchors"])
@pytest.mark.parametrize("hidden", [["amount"], ["distance", "shop type"], "all"])
def test_a_statement_is_shown_whole_or_withheld(fitted, name, hidden):
    model, rows, train = fitted
    whole = simevals.explain(name, model, rows[:30], train)
    shown = whole.limited(View(hidden=hidden))
    for case in range(30):
        if any(hidden == "all" or feature in hidden for feature, _ in whole.statements(case)):
            assert "not shown" in shown.draw(case)[0][1] and shown.values.iloc[case].drop("withheld").isna().all()
        else:
            assert shown.draw(case) == whole.limited(View()).draw(case)
    assert shown.withheld.any() and shown.limited(View(hidden=["age"])).withheld[shown.withheld].all()


def test_a_withheld_statement_stays_so_when_the_run_is_opened_again(table, tmp_path):
    quick_run(table, ["counterfactual", "anchors"], show={"hidden": ["distance"]}).save(tmp_path / "run")
    arms = observations_of(simevals.load(tmp_path / "run"))
    for name in ("counterfactual", "anchors"):
        withheld = arms[name].explanations[name].withheld
        hidden_case, shown_case = (
            screen(arms[name], case, {"0": "no", "1": "yes"})[-1] for case in (withheld.argmax(), withheld.argmin())
        )
        assert "not shown" in hidden_case.blocks[0].rows[0][1] and not hidden_case.note
        assert "score is above 0." in shown_case.note


def test_a_rule_that_can_fail_is_never_rounded_to_always():
    shares = {"precision": np.array([0.96, 1.0]), "coverage": np.array([0.26, 0.26])}
    rules = Rules.of(pd.RangeIndex(2), ["a"], np.full((2, 1), "is x"), np.full((2, 1, 2), np.nan), overall=shares)
    assert rules.limited(View(digits=1)).values.precision.tolist() == [0.9, 1]
