"""Made-up rows hold only what real rows could, and dummies are explained as the category that they spell."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import simevals
from simevals.core.episode import Context
from simevals.core.view import View
from simevals.engine.diagnostics import faithfulness
from simevals.models.model import Model

CODES = [10, 20, 30, 45, 70, 80, 95, 110, 130, 150, 170, 190, 210, 300]
CITY_EFFECTS = {"Bern": 0.0, "Lima": 2.0, "Oslo": -1.0, "Rome": 0.5}
EXPLAINERS = [
    ("lime", {"samples": 200}),
    ("lime", {"samples": 200, "bins": False}),
    ("lime-package", {"samples": 100}),
    ("lime-package", {"samples": 100, "bins": False}),
    ("pdp", {}),
    ("ice", {"points": 4}),
    ("conditional-pdp", {"by": "children"}),
    ("causal-pdp", {"causal": {"children": ["city_Lima", "rating"], "income": ["children"]}}),
    ("anchors", {"samples": 100, "conditions": 3}),
    ("counterfactual", {}),
    ("gam", {"rounds": 5}),
    ("permutation-importance", {"repeats": 1}),
]


@pytest.fixture
def people(rng):
    return pd.DataFrame(
        {
            "income": rng.lognormal(size=300),
            "branch": rng.choice(CODES, 300),
            "children": np.where(rng.random(300) < 0.2, np.nan, rng.poisson(2, 300)),
            "visits": pd.array(rng.integers(500, size=300), dtype="Int64"),
            "rating": rng.choice([0.5, 1.5, 2.25], 300),
            "city": rng.choice(list(CITY_EFFECTS), 300, p=[0.2, 0.4, 0.3, 0.1]),
        }
    )


def by_category(rows):
    return expit(np.log(rows.income) + rows.city.map(CITY_EFFECTS).astype(float) - 1)


def by_dummies(rows):
    return expit(np.log(rows.income) + 2.0 * rows.city_Lima - 1.0 * rows.city_Oslo + 0.5 * rows.city_Rome - 1)


@pytest.mark.parametrize(("name", "options"), EXPLAINERS)
@pytest.mark.parametrize(("dtype", "drop_first"), [(bool, False), (int, True), (float, False)])
def test_the_model_sees_only_rows_that_could_exist(people, name, options, dtype, drop_first):
    table, seen = pd.get_dummies(people, dtype=dtype, drop_first=drop_first), []

    def model(rows):
        seen.append(rows.copy())
        return by_dummies(rows)

    simevals.explain(name, model, table[:4], table, **options)
    assert all(rows.dtypes.equals(table.dtypes) for rows in seen)
    rows = pd.concat(seen)
    assert len(rows) > 20 and (rows.income > 0).all()
    for column in table.columns.drop("income"):
        assert rows[column].isin(table[column]).all(), column
    assert set(rows.filter(like="city_").sum(axis=1)) <= ({0, 1} if drop_first else {1})


@pytest.mark.parametrize("drop_first", [False, True])
@pytest.mark.parametrize(("name", "bins"), [("lime", True), ("lime", False), ("lime-package", True)])
def test_a_sets_lime_weight_is_that_of_its_category(people, name, bins, drop_first):
    people = people[["income", "city"]]
    table, chosen = pd.get_dummies(people, drop_first=drop_first), people.drop_duplicates("city").index
    expected = simevals.explain(name, by_category, people.loc[chosen], people, bins=bins).values
    found = simevals.explain(name, by_dummies, table.loc[chosen], table, bins=bins).values.filter(like="city_")
    np.testing.assert_allclose(found.sum(axis=1), expected.city, atol=0.025)
    dummies = table.loc[chosen, found.columns]
    assert (found != 0)[dummies.any(axis=1)].equals(dummies[dummies.any(axis=1)])


def test_a_flag_that_is_mostly_on_is_still_weighed_and_tested(rng):
    table = pd.DataFrame({"insured": (rng.random(300) < 0.9).astype(int), "noise": rng.normal(size=300)})
    case = table[table.insured == 0][:1]
    for name in ("lime", "lime-package"):
        weights = simevals.explain(name, lambda rows: rows.insured, case, table, samples=500).values
        assert weights.insured.iloc[0] == pytest.approx(-1, abs=0.05)
    assert simevals.explain("anchors", lambda rows: rows.insured, case, table).statements(0) == [
        ("insured", "at most 0")
    ]


@pytest.mark.parametrize("drop_first", [False, True])
@pytest.mark.parametrize("estimator", [LogisticRegression(), LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1)])
def test_a_dummys_plot_moves_the_whole_set(people, rng, estimator, drop_first):
    people = people[["income", "city"]].astype({"city": "category"})
    table = pd.get_dummies(people, dtype=int, drop_first=drop_first)
    estimator.fit(table, rng.random(300) < by_category(people))

    def output(**moved):
        rows = pd.get_dummies(people.assign(**moved).astype(people.dtypes), dtype=int, drop_first=drop_first)
        return estimator.predict_proba(rows)[:, 1]

    ice = simevals.explain("ice", estimator, table, features=["city_Lima", "income"])
    elsewhere = people.city.value_counts().drop("Lima")
    moved_away = sum(count * output(city=city) for city, count in elsewhere.items()) / elsewhere.sum()
    np.testing.assert_allclose(ice.heights[:, 0, 0, 0], np.where(people.city == "Lima", moved_away, output()))
    np.testing.assert_allclose(ice.heights[:, 0, 0, 1], output(city="Lima"))
    np.testing.assert_allclose(ice.heights[:, 1, 0, 3], output(income=ice.x[0, 1, 3]))


def test_statements_about_a_set_name_its_columns(people):
    table = pd.get_dummies(people[["income", "city"]])
    case = table[table.city_Oslo][:1]

    def model(rows):
        return rows.city_Lima * 1.0

    found = simevals.explain("counterfactual", model, case, table, changes=1)
    assert found.statements(0) == [("city_Lima", "True"), ("city_Oslo", "False")]
    assert not simevals.explain("counterfactual", model, case, table, immutable=["city_Rome"]).statements(0)
    rule = simevals.explain("anchors", model, case, table)
    assert rule.statements(0) == [("city_Oslo", "is True")] and rule.values.coverage.iloc[0] == table.city_Oslo.mean()


def test_codes_that_a_pipeline_encodes_are_categories(people):
    table = people[["branch", "income"]]
    encoder = make_column_transformer((OneHotEncoder(), ["branch"]), remainder="passthrough")
    model = make_pipeline(encoder, LogisticRegression(C=100)).fit(table, table.branch.isin(CODES[1::2]))
    case, typed = table[table.branch == 20][:1], table.astype({"branch": "category"})
    expected = simevals.explain("lime", model, typed.loc[case.index], typed).values
    np.testing.assert_allclose(simevals.explain("lime", model, case, table).values, expected, atol=0.03)
    assert simevals.explain("anchors", model, case, table).statements(0) == [("branch", "is 20")]
    plot = simevals.explain("pdp", model, case, table, features=["branch"])
    assert plot.x[0, 0, :-1].tolist() == CODES and plot.heights[0, 0, 0, :-1].round().tolist() == [0, 1] * 7


def test_a_small_effect_on_a_whole_number_is_not_rounded_away(rng):
    table = pd.DataFrame({"x": rng.normal(size=4000)})
    table["count"] = rng.binomial(20, 0.5, 4000)
    causal = {"count": lambda rows: 0.2 * rows.x}
    plots = simevals.explain("causal-pdp", lambda rows: rows["count"], table, causal=causal, features=["x"])
    assert np.polyfit(plots.x[0, 0, :-1], plots.heights[0, 0, 0, :-1], 1)[0] == pytest.approx(0.2, abs=0.02)


def test_faithfulness_deletes_a_set_whole(people, rng):
    table = pd.get_dummies(people[["income", "city"]])
    cities = Model(lambda rows: rows.filter(like="city_").sum(axis=1) * 5.0, list(table))
    panel = simevals.Attribution(table * 1.0)
    shifts = faithfulness(None, panel, table, Context(cities, table, None, rng), View())
    assert shifts == {"deletion": 0, "random_deletion": 0}
