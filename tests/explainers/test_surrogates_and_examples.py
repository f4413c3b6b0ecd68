import numpy as np
import pandas as pd
import pytest
from helpers import interventional_shapley, mixed_table
from lime.lime_tabular import LimeTabularExplainer
from sklearn.ensemble import RandomForestClassifier

import simevals


def test_the_surrogate_recovers_an_additive_models_terms(rng):
    rows = pd.DataFrame({"a": rng.uniform(-2, 2, 2000), "kind": rng.choice(["x", "y"], 2000), "idle": rng.random(2000)})
    terms = np.column_stack([rows.a**2, 2.0 * (rows.kind == "x"), 0 * rows.idle])
    found = simevals.explain("gam", lambda inputs: inputs.a**2 + 2 * (inputs.kind == "x"), rows)
    assert np.sqrt(np.mean((found.values - (terms - terms.mean(axis=0))) ** 2)) < 0.05
    assert found.base == pytest.approx(terms.sum(axis=1).mean(), abs=0.01) and "surrogate" in found.method


def test_neighbours_are_the_nearest_with_their_outcomes(rng):
    train, rows = (pd.DataFrame(rng.normal(size=(count, 2)) * [1, 1000], columns=["a", "b"]) for count in (200, 20))
    found = simevals.explain("neighbours", None, rows, train, labels=train.a > 0, count=2)
    for case in range(20):
        nearest = (((train - rows.iloc[case]) / train.std()) ** 2).sum(axis=1).nsmallest(2).index
        shown = found.of_case(case).values
        np.testing.assert_array_equal(shown[["a", "b"]], train.loc[nearest])
        assert shown.outcome.tolist() == [str(int(is_positive)) for is_positive in train.a[nearest] > 0]


def test_unbinned_lime_is_the_packages(rng):
    train = pd.DataFrame(rng.normal(size=(1000, 3)) * [1, 5, 1] + 3).assign(kind=rng.integers(3, size=1000).astype(str))

    def output(matrix):
        return matrix[:, 0] ** 2 - np.sin(matrix[:, 1] / 5) + 2 * (matrix[:, 3] == 1)

    numbers = train.to_numpy(dtype=float)
    package = LimeTabularExplainer(
        numbers, "regression", categorical_features=[3], discretize_continuous=False, random_state=0
    )
    theirs = [sorted(package.explain_instance(row, output, num_samples=20_000).local_exp[1]) for row in numbers[:5]]
    ours = simevals.explain(
        "lime", lambda inputs: output(inputs.to_numpy(float)), train[:5], train, bins=False, samples=20_000
    )
    np.testing.assert_allclose(ours.values, np.array(theirs)[..., 1], atol=0.08)


def test_an_attribution_is_a_level_against_a_foil_and_not_advice(rng):
    """Kumar et al.'s peak: x = 1 gets +2 although no increase helps, and nothing against a foil at the peak."""
    train, row = pd.DataFrame({"x": rng.normal(size=20_000)}), pd.DataFrame({"x": [1.0]})

    def weight(**options):
        return simevals.explain("shap", lambda inputs: 2 - (inputs.x - 1) ** 2, row, train, **options).values.x[0]

    assert weight() == pytest.approx(2, abs=0.05) and weight(foil="zero") == 1 and weight(foil={"x": 1}) == 0
    assert weight(foil="median") == pytest.approx((train.x.median() - 1) ** 2)


def test_a_foil_of_one_class_gives_the_definitions_values():
    table = mixed_table(60)
    rows = table[["amount", "age"]]
    model = RandomForestClassifier(5, max_depth=3, random_state=0).fit(rows, table.fraud)
    found = simevals.explain("shap", model, rows[:1], rows, foil="positive")
    expected = interventional_shapley(
        lambda inputs: model.predict_proba(inputs)[:, 1], rows[:1], rows[model.predict(rows) == 1]
    )
    np.testing.assert_allclose(found.values.iloc[0], expected, atol=1e-9)
    with pytest.raises(simevals.SimEvalsError, match="no column 'size'"):
        simevals.explain("shap", model, rows[:1], rows, foil={"size": 1})
