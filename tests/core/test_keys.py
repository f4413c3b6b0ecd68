"""What gets a key, and that different work never shares one."""

import functools
import threading
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from xgboost import XGBClassifier

import simevals
from simevals.cache import environment
from simevals.cache.keys import Keys
from simevals_agents.linear import Linear


def declared(code, version="1"):
    code.cache_version = version
    return code


def undeclared(cases, context=None):
    return cases


def scaled_by(factor):
    def decorate(function):
        @functools.wraps(function)
        def wrapper(cases):
            return factor * function(cases)

        return wrapper

    return decorate


@dataclass
class Declared:
    cache_version = "1"

    setting: object = 0

    @torch.no_grad()
    def explain(self, cases, context):
        return cases

    def explain_otherwise(self, cases, context):
        return -cases


def test_data_and_models_count_by_content(table, rng):
    x, y = rng.normal(size=(100, 3)), rng.integers(2, size=100)

    def network(seed):
        torch.manual_seed(seed)
        return torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2))

    def long_cells(seed):
        cells = np.fromiter((np.zeros(1001) for _ in range(1001)), dtype=object)
        cells[500][500] = seed
        return cells

    makers = [
        lambda seed: RandomForestClassifier(3, random_state=seed).fit(x, y),
        lambda seed: HistGradientBoostingClassifier(max_iter=2, random_state=0).fit(x + seed, y),
        lambda seed: LGBMClassifier(n_estimators=3, verbose=-1).fit(x + seed, y),
        lambda seed: XGBClassifier(n_estimators=2, missing=seed).fit(x, y),
        lambda seed: CatBoostClassifier(depth=seed + 1),
        lambda seed: make_pipeline(FunctionTransformer([np.log1p, np.expm1][seed]), LogisticRegression()),
        lambda seed: table.assign(**{"shop type": table["shop type"].mask(table.index == 599 + seed, "kiosk")}),
        lambda seed: table.astype({"age": [int, float][seed]}),
        lambda seed: table.set_index(["age", "returning"]).rename_axis(["age", str(seed)]),
        lambda seed: pd.Series(["a", None, [1, 1.0][seed], pd.NA]),
        lambda seed: pd.Series(pd.date_range("2020", periods=3, tz=["UTC", "Asia/Tokyo"][seed])),
        lambda seed: pd.Series(pd.cut([1, 2, 3], 2 + seed)),
        lambda seed: defaultdict([int, list][seed]),
        long_cells,
        np.random.default_rng,
        network,
    ]
    for make in makers:
        first, again, other = (Keys().of(make(seed)) for seed in (0, 0, 1))
        assert None not in (first, other) and first == again != other, make(0)


def test_the_users_code_has_no_key_wherever_it_is():
    class Agent(Linear):
        pass

    class Text(str):
        pass

    class Inheriting(Declared):
        pass

    class WithContent:
        def content(self):
            return "the same"

    hooked = torch.nn.Linear(3, 1)
    hooked.register_forward_hook(undeclared)
    patched = LogisticRegression()
    patched.predict_proba = undeclared.__get__(patched)
    for value in (
        undeclared,
        Agent(),
        Text(),
        Inheriting(),
        WithContent(),
        hooked,
        patched.predict_proba,
        functools.partial(undeclared),
        functools.cache(undeclared),
        functools.wraps(np.mean)(lambda cases: cases),
        torch.no_grad()(undeclared),
        np.frompyfunc(undeclared, 1, 1),
        type("LogisticRegression", (), {"__module__": "sklearn.linear_model"})(),
        make_pipeline(FunctionTransformer(undeclared), LogisticRegression()),
        pd.Series([WithContent()] * 1001),
        scaled_by(2)(declared(scaled_by(1)(undeclared))),
        Declared(undeclared),
        Declared(threading.Lock()),
    ):
        assert Keys().of(value) is None, value


def test_a_version_never_confuses_two_things():
    def in_file(choice):
        Path(str(choice)).mkdir(exist_ok=True)
        Path(f"{choice}/mine.py").write_text("def mine(cases, context):\n    ...\nmine.cache_version = 1\n")
        return simevals.get_explainer(f"{choice}/mine.py:mine")

    def closure(choice):
        def explain(cases):
            return choice * cases

        return declared(explain)

    def default(choice):
        def explain(cases, factor=choice):
            return factor * cases

        return declared(explain)

    def branch(choice):
        if choice:

            def explain(cases):
                return cases
        else:

            def explain(cases):
                return -cases

        return declared(explain)

    def local_class(choice):
        class Mine(Linear):
            cache_version = "1"

            def stages(self, splits, seed):
                return super().stages(splits, choice)

        return Mine()

    makers = [
        in_file,
        closure,
        default,
        branch,
        local_class,
        Declared,
        lambda choice: declared(closure(0), choice),
        lambda choice: declared(scaled_by(choice)(undeclared)),
        lambda choice: functools.partial(closure(0), choice),
        lambda choice: Declared(choice).explain,
        lambda choice: [Declared().explain, Declared().explain_otherwise][choice],
    ]
    for make in makers:
        first, again, other = (Keys().of(make(choice)) for choice in (0, 0, 1))
        assert None not in (first, other) and first == again != other, make


def test_part_of_a_cycle_counts_the_whole():
    def inner_key(mark):
        keys, outer = Keys(), [mark]
        outer.append(inner := [outer])
        keys.of(outer)
        return keys.of(inner)

    assert inner_key(0) == inner_key(0) != inner_key(1)


def test_every_installed_library_counts(monkeypatch):
    before = environment.installation.__wrapped__()
    Path("captum-99.dist-info").mkdir()
    Path("captum-99.dist-info/METADATA").write_text("Name: captum\nVersion: 99\n")
    monkeypatch.syspath_prepend(".")
    assert environment.installation.__wrapped__() != before
