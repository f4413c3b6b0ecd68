import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from treeinterpreter import treeinterpreter

import simevals


def test_treeinterpreter_equals_the_package(rng):
    x = rng.normal(size=(200, 4))
    model = RandomForestClassifier(5, random_state=0).fit(x, x[:, 0] * x[:, 1] > 0)
    _, bias, contributions = treeinterpreter.predict(model, x)
    explanation = simevals.explain("treeinterpreter", model, x)
    np.testing.assert_allclose(explanation.values, contributions[..., 1], atol=1e-12)
    assert explanation.base == pytest.approx(bias[0, 1])


def test_treeinterpreter_equals_shap_on_boosted_stumps(rng):
    x = rng.normal(size=(300, 4))
    model = LGBMClassifier(num_leaves=2, n_estimators=20, verbose=-1).fit(x, x[:, 0] + x[:, 1] > 0)
    reference = model.booster_.predict(x, pred_contrib=True)[:, :-1]
    np.testing.assert_allclose(simevals.explain("treeinterpreter", model, x).values, reference, atol=1e-10)


def test_treeinterpreter_refuses_other_models(rng):
    x = rng.normal(size=(50, 2))
    with pytest.raises(simevals.SimEvalsError, match="Use `shap`"):
        simevals.explain("treeinterpreter", LogisticRegression().fit(x, x[:, 0] > 0), x)


def test_peer_comparison_counts_only_legitimate_peers():
    legitimate = pd.DataFrame({"amount": np.arange(1.0, 16), "shop": ["web"] * 12 + ["phone"] * 3})
    train = pd.concat([legitimate, pd.DataFrame({"amount": [999.0] * 5, "shop": "kiosk"})])
    rows = pd.DataFrame({"amount": [8, 999, 2, np.nan], "shop": ["web", "kiosk", "phone", None]})
    values = simevals.explain("peer-comparison", None, rows, train, labels=[0] * 15 + [1] * 5).values
    np.testing.assert_allclose(values, np.log2(16 / np.array([[16, 16], [1, 1], [5, 4], [1, 1]])))


def test_controls_ignore_the_cases(table):
    for name, own_columns in (("random", True), ("irrelevant", False)):
        first, second = (simevals.explain(name, None, part).values for part in (table[:20], table[20:40]))
        np.testing.assert_array_equal(first, second)
        assert first.columns.isin(table.columns).any() == own_columns
