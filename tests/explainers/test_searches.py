import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table, quick_run

import simevals
from simevals.cache.entries import Cache
from simevals.data.labels import Classes
from simevals.models.fitting import fit_model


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
    found = simevals.explain("counterfactual", lambda own: 2 * own.a + own.b, rows, train, threshold=19.5)
    assert found.draw(0) == [("a", "up to 9")] and found.draw(1) == [("a", "down to 8")]
    assert found.draw(2) == [("a", "up to 9"), ("b", "up to 2")]
    with pytest.raises(simevals.SimEvalsError, match="threshold"):
        simevals.explain("counterfactual", lambda own: own.a, rows, train)


def test_anchors_find_a_planted_rule(rng):
    train = pd.DataFrame(
        {"a": np.tile([1, 2, 3, 4], 250), "kind": rng.choice(list("xyz"), 1000), "c": rng.random(1000)}
    )
    rows = pd.DataFrame({"a": [4, 1, 3], "kind": ["x", "x", "new"], "c": 0.5})
    rules = simevals.explain("anchors", lambda own: ((own.a > 2) & (own.kind == "x")) * 1.0, rows, train)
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
