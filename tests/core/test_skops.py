import io
import json
from functools import partial
from zipfile import ZipFile

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, VotingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from xgboost import XGBClassifier

from simevals import SimEvalsError
from simevals.models.files import from_skops, to_skops


def naming(module, name):
    """A file that holds nothing but the name of a function. Loading it calls nothing."""
    with ZipFile(io.BytesIO(to_skops(np.mean))) as saved:
        schema = json.loads(saved.read("schema.json")) | {"__module__": module, "__class__": name}
    with ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("schema.json", json.dumps(schema))
    return content.getvalue()


@pytest.mark.parametrize(
    ("module", "name"),
    [("sklearn.pipeline", "deepcopy"), ("sklearn.datasets", "get_data_home"), ("lightgbm.sklearn", "signature")],
)
def test_a_function_is_not_trusted_for_being_in_a_trusted_library(module, name):
    with pytest.raises(SimEvalsError, match=f"would run {module}.{name}. .*--allow-pickle"):
        from_skops(naming(module, name))
    assert from_skops(naming(module, name), trust_all=True).__name__ == name


def test_a_function_inside_a_partial_is_checked_too():
    with pytest.raises(SimEvalsError, match=r"would run json\.dumps"):
        from_skops(to_skops(FunctionTransformer(partial(json.dumps, indent=1))))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_ordinary_models_load_and_predict_as_before(table):
    rows, labels = table[["age", "amount"]].assign(shop=table["shop type"].astype("category")), table.fraud
    numbers = make_column_transformer((SimpleImputer(), make_column_selector(dtype_include=np.number)))
    voters = {
        "forest": CalibratedClassifierCV(RandomForestClassifier(2), cv=2),
        "search": GridSearchCV(LogisticRegression(), {"C": [1]}, cv=StratifiedKFold(2), scoring="roc_auc"),
        "tuned": TunedThresholdClassifierCV(LogisticRegression(), cv=2, thresholds=3),
        "near": KNeighborsClassifier(),
        "network": MLPClassifier((2,), max_iter=2),
        "xgboost": XGBClassifier(n_estimators=2, n_jobs=1),
    }
    for model in (
        make_pipeline(numbers, SelectKBest(k=2), VotingClassifier(list(voters.items()), voting="soft")),
        HistGradientBoostingClassifier(max_iter=2),
        LGBMClassifier(n_estimators=2, n_jobs=1, verbose=-1),
    ):
        model.fit(rows, labels)
        np.testing.assert_array_equal(from_skops(to_skops(model)).predict_proba(rows), model.predict_proba(rows))
