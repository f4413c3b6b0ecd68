import numpy as np
import pandas as pd
import pytest
from lime.lime_tabular import LimeTabularExplainer
from scipy.special import expit
from sklearn.linear_model import Ridge

import simevals
from simevals_explainers.lime.explainer import Lime
from simevals_explainers.lime.moments import weighted_moments


def smooth(x):
    return expit(x[:, 0] - x[:, 1] * x[:, 2] + (x[:, 5] == 1))


def risk(rows):
    return 0.1 + 0.5 * (rows["shop type"] == "web") + 0.3 * rows.distance.isna()


@pytest.mark.parametrize("features", [6, 3])
def test_as_close_to_the_package_as_it_is_to_itself(rng, features):
    train = pd.DataFrame(rng.normal(size=(1000, 5))).assign(kind=rng.integers(3, size=1000))
    matrix = train.to_numpy()

    def package(seed):
        explainer = LimeTabularExplainer(
            matrix, "regression", categorical_features=[5], feature_selection="highest_weights", random_state=seed
        )
        weights = [
            dict(explainer.explain_instance(row, smooth, num_features=features).local_exp[1]) for row in matrix[:40]
        ]
        return pd.DataFrame(weights).reindex(columns=range(6)).fillna(0).to_numpy()

    train = train.astype({"kind": "category"})
    model = lambda rows: smooth(rows.to_numpy(dtype=float))  # noqa: E731
    first, second = package(0), package(1)
    ours = [simevals.explain("lime", model, train[:40], train, seed=seed, features=features) for seed in range(5)]
    # The median, since which weak feature is selected is a coin toss for both.
    others = [second, *(explanation.values.to_numpy() for explanation in ours)]
    gaps = [np.median(np.abs(other - first)[first != 0]) for other in others]
    assert np.mean(gaps[1:]) < 1.25 * gaps[0]
    assert ((ours[0].values != 0).sum(axis=1) == features).all()


@pytest.mark.parametrize(("features", "window"), [(1, 40), (7, 700), (33, 1500)])
def test_the_batched_fit_is_a_weighted_ridge_regression(rng, features, window):
    pool, outputs = rng.integers(3, size=(features, 2000), dtype=np.int32), rng.random(2000)
    bins, roots = np.ones((1, features), dtype=np.int32), np.exp(-np.arange(features + 1) / 9, dtype=np.float32)
    moments = weighted_moments(pool, outputs, bins, np.array([0.3]), np.array([11]), window, roots)
    matches = np.vstack([np.ones(features), pool.T[11 : 11 + window] == 1])
    weights = roots[(features - matches.sum(axis=1)).astype(int)] ** 2
    reference = Ridge(1).fit(matches, np.r_[0.3, outputs[11 : 11 + window]], weights)
    np.testing.assert_allclose(Lime()._regress(moments)[0], reference.coef_, atol=1e-5)


def test_order_and_batch_size_change_nothing(table):
    whole = simevals.explain("lime", risk, table[:50], table).values
    shuffled = table[:50].sample(frac=1, random_state=0)
    parts = [simevals.explain("lime", risk, part, table).values for part in (shuffled[:1], shuffled[1:])]
    pd.testing.assert_frame_equal(pd.concat(parts).sort_index(), whole, check_exact=True)
    assert not simevals.explain("lime", risk, table[:50], table, seed=1).values.equals(whole)


def test_categories_and_missing_values_get_their_known_effects(table):
    table = table.assign(constant=1, empty=np.nan, day=pd.date_range("2024-01-01", periods=len(table)))
    rows = table[(table["shop type"] == "web") & table.distance.isna()]
    values = simevals.explain("lime", risk, rows, table).values
    np.testing.assert_allclose(values[["shop type", "distance"]], [[0.5, 0.3]] * len(rows), atol=0.01)
    np.testing.assert_allclose(values.drop(columns=["shop type", "distance"]), 0, atol=0.01)


def test_the_package_wrapper_finds_the_same_effects(table):
    rows = table[(table["shop type"] == "web") & table.distance.isna()][:2]
    values = simevals.explain("lime-package", risk, rows, table, samples=2000).values
    np.testing.assert_allclose(values[["shop type", "distance"]], [[0.5, 0.3]] * 2, atol=0.02)
