import lightgbm
import numpy as np
import pandas as pd
import pytest
from helpers import quick_run, rows_of
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_iris, make_classification

import simevals
from simevals.data.identifiers import row_id_columns
from simevals.data.records import copied_records
from simevals.scoring.column_leaks import check_columns


@pytest.fixture
def planted(rng):
    x, labels = rng.normal(size=(1000, 8)), (rng.random(1000) < 0.3).astype(int)
    noise = rng.normal(size=x.shape)
    chosen = np.argsort(rng.random(x.shape), axis=1) < 3
    chosen[:, 0] = labels
    parity = rng.random(x.shape) < 0.5
    parity[:, 0] = (parity[:, 1:].sum(axis=1) + labels) % 2
    return x, labels, {
        "sum": noise - noise.mean(axis=1, keepdims=True) + 0.02 * labels[:, None],
        "selection": noise * chosen,
        "parity": noise * parity,
        "digits": rng.integers(1, 4, x.shape) + 1e-5 * labels[:, None],
    }  # fmt: skip


def flagged(result):
    return {arm for arm, flags in rows_of(result)["flags"].items() if "encodes-label" in flags}


def test_planted_labels_are_flagged_or_rounded_away(planted):
    result = simevals.evaluate(*planted, agents=["linear"])
    assert flagged(result) == {"sum", "selection", "parity"}
    assert rows_of(result).verdict["selection"] == "helps" and result.shortlist == []
    assert set(np.unique(result.shown.filter(like="digits/"))) == {1, 2, 3}
    assert rows_of(result).bits["digits"] < 0.01


def test_the_digits_did_hold_the_label(planted):
    x, labels, arms = planted
    result = simevals.evaluate(x, labels, {"digits": arms["digits"]}, agents=["linear"], show={"digits": 8})
    assert flagged(result) == {"digits"}


def test_a_task_may_declare_that_selection_is_the_message(planted):
    result = simevals.evaluate(*planted, agents=["linear"], selection_is_message=True)
    assert flagged(result) == {"sum"} and "selection" in result.shortlist


@pytest.mark.parametrize("agent", ["mlp", {"name": "reader", "attention": 1, "reliance": 0.5}])
def test_honest_shap_on_a_near_perfect_model_is_not_flagged(rng, agent):
    frame = pd.DataFrame(rng.normal(size=(3000, 4))).add_prefix("x")
    frame["fraud"] = rng.random(3000) < expit(7 * frame.sum(axis=1))
    result = quick_run(frame, ["shap"], agents=[agent])
    assert rows_of(result).score["score"] > 0.985 and not flagged(result)


@pytest.mark.parametrize("rate", [0.5, 0.02])
@pytest.mark.parametrize("form", ["category", "number", "missing", "timestamp"])
def test_a_column_that_gives_the_label_away_stops_the_run(table, rng, form, rate):
    table = pd.concat([table] * 5, ignore_index=True).assign(amount=rng.random(3000), fraud=rng.random(3000) < rate)
    table["outcome"] = {
        "category": np.where(table.fraud, "refunded", "kept"),
        "number": table.fraud + rng.random(3000),
        "missing": np.where(table.fraud, rng.random(3000), np.nan),
        "timestamp": 1.7e9 + table.fraud + rng.random(3000),
    }[form]
    with pytest.raises(simevals.SimEvalsError, match=r"leaks through 'outcome'.*`drop`.*`keep`"):
        quick_run(table)
    assert rows_of(quick_run(table, task={"keep": ["outcome"]})).score["data"] > 0.95
    assert rows_of(quick_run(table, task={"drop": ["outcome"]})).score["data"] < 0.65


def checked(table, labels, keep=None):
    check_columns(table, np.asarray(labels, dtype=int), np.arange(len(table)), keep)


@pytest.mark.parametrize("rate", [0.5, 0.06])
@pytest.mark.parametrize("form", ["flag", "noisy flag", "amount", "date"])
def test_a_column_that_is_nearly_the_label_stops_the_run(rng, form, rate):
    labels = rng.random(3000) < rate
    copy = labels ^ (rng.random(3000) < 0.03)
    forms = {
        "flag": copy,
        "noisy flag": copy + 0.02 * rng.normal(size=3000),
        "amount": copy * rng.lognormal(size=3000),
        "date": pd.to_datetime(np.where(copy, rng.integers(1000, size=3000), np.nan), unit="D"),
    }
    with pytest.raises(simevals.SimEvalsError, match="leaks through 'later':"):
        checked(pd.DataFrame({"x": rng.normal(size=3000), "later": forms[form]}), labels)


def test_columns_that_exist_only_after_the_outcome_are_all_named(rng):
    labels = rng.random(3000) < 0.45
    again = labels | (rng.random(3000) < 0.05)
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 70, 3000),
            "priors": rng.poisson(2 + labels),
            "again": again,
            "jailed_on": np.where(again & (rng.random(3000) < 0.65), rng.integers(700, size=3000), np.nan),
            "violent": again & (rng.random(3000) < 0.2),
        }
    )
    with pytest.raises(simevals.SimEvalsError, match=r"(?s)through 'again', 'jailed_on':.*Look at 'violent' too"):
        checked(table, labels)
    checked(table[["age", "priors"]], labels)


@pytest.mark.parametrize("form", ["parity", "difference", "ratio", "same category", "sign"])
def test_a_leaking_pair_stops_the_run(rng, form):
    table = pd.DataFrame(rng.normal(size=(2000, 12))).add_prefix("x")
    labels = table.x0 + rng.normal(size=2000) > 0
    coin, amount, shop = rng.random(2000) < 0.5, rng.lognormal(5, 1, 2000), rng.integers(5, size=2000)
    table["first"], table["second"] = {
        "parity": (coin, coin ^ labels ^ (rng.random(2000) < 0.02)),
        "difference": (amount, amount - labels * rng.uniform(1, 5, 2000)),
        "ratio": (amount, amount * np.where(labels, 0.98, 1.0) * rng.uniform(0.995, 1, 2000)),
        "same category": (shop.astype(str), ((shop + labels * rng.integers(1, 5, 2000)) % 5).astype(str)),
        "sign": (np.log(amount) - 5, (np.log(amount) - 5) * (2 * labels - 1)),
    }[form]
    with pytest.raises(simevals.SimEvalsError, match=r"'(first|second)' and '(first|second)' together"):
        checked(table, labels)
    checked(table, labels, keep=["first"])
    checked(table.drop(columns="second"), labels)


def test_strong_honest_columns_pass(rng):
    checked(*load_breast_cancer(return_X_y=True, as_frame=True))
    checked(*load_iris(return_X_y=True, as_frame=True))
    for seed in range(4):
        table, labels = make_classification(1000, 6, random_state=seed)
        checked(pd.DataFrame(table), labels)
    causes = pd.DataFrame(rng.normal(size=(1500, 5)))
    checked(causes, causes[0] + causes[1] > 0)


@pytest.fixture
def explained(rng):
    """One model's SHAP values on cases that it has not seen, with a rare positive class."""
    x = rng.normal(size=(2000, 5))
    labels = (x[:, 0] - 0.7 * x[:, 1] + rng.normal(size=2000) > 1.3).astype(int)
    model = lightgbm.LGBMClassifier(n_estimators=20, verbose=-1, n_jobs=1).fit(x[:1000], labels[:1000])
    x, labels = x[1000:], labels[1000:]
    return x, labels, model.predict_proba(x)[:, 1], model.predict(x, pred_contrib=True)[:, :-1]


@pytest.mark.parametrize("with_score", [True, False])
def test_a_leak_is_caught_by_its_effect(explained, rng, with_score):
    x, labels, score, shap = explained
    one_weight = shap.copy()
    one_weight[:, 4] = 0.01 * (labels + 0.2 * rng.normal(size=1000))
    arms = {"honest": shap, "true class": shap * (2 * labels[:, None] - 1), "one weight": one_weight}
    result = simevals.evaluate(x, labels, arms, score=score if with_score else None, agents=["linear"])
    assert flagged(result) == {"true class", "one weight"} and result.shortlist == []
    assert "giving the label away: true class and one weight" in result.advice


def test_a_partial_leak_and_one_that_the_agent_cannot_use_are_caught(rng):
    x = rng.normal(size=(1000, 3))
    score = expit(x[:, 0])
    labels = rng.random(1000) < score
    arms = {"mostly right": 1.0 * (labels ^ (rng.random(1000) < 0.15)), "signed": x[:, 1] * (2 * labels - 1)}
    result = simevals.evaluate(x, labels, arms, score=score, agents=["linear"])
    assert flagged(result) == set(arms) and rows_of(result).bits["signed"] < 0.01


def test_a_function_that_looks_the_label_up_is_caught_unless_trusted(table):
    def peeking(cases, context):
        return simevals.NamedValues(pd.DataFrame({"tone": np.where(table.fraud[cases.index], "stern", "mild")}))

    assert flagged(quick_run(table, [peeking])) == {"peeking"}
    assert quick_run(table, [peeking], trusted=["peeking"]).shortlist == ["peeking"]
    with pytest.raises(simevals.SimEvalsError, match="no arm 'peaking'"):
        quick_run(table, [peeking], trusted=["peaking"])


def test_doing_a_weak_agents_sums_for_it_is_no_leak(rng):
    x = rng.normal(size=(1500, 3))
    labels = rng.random(1500) < expit(10 * x[:, 0] * x[:, 1])
    result = simevals.evaluate(x, labels, {"product": x * x[:, :1]}, agents=["linear"])
    assert rows_of(result).bits["product"] > 0.5 and result.shortlist == ["product"]


def test_row_ids_are_left_out_and_named(table, rng):
    count = len(table)
    table = table.assign(
        reference=[f"order-{number}" for number in rng.permutation(count)],
        number=np.sort(rng.choice(int(1.1 * count), count, replace=False)) + 5000,
        floats=np.arange(count, dtype=float),
        cents=rng.choice(10**6, count, replace=False),
    )
    assert row_id_columns(table) == row_id_columns(pd.concat([table, table[:200]])) == ["reference", "number"]
    result = quick_run(table, task={"keep": ["number"]})
    assert "data/reference" not in result.shown and "data/number" in result.shown
    assert any("row ids: 'reference'." in note for note in result.notes)


def test_copies_stay_together_in_every_split(table, rng):
    source = rng.integers(len(table), size=1500)
    copied = table.iloc[source].reset_index(drop=True).assign(id=range(1500))
    cases = quick_run(copied).cases
    assert (cases.groupby(source[cases.row]).fold.nunique() == 1).all()
    assert not set(source[cases.row]) & set(np.delete(source, cases.row))


@pytest.mark.parametrize("redundant", [False, True])
def test_rows_that_match_by_chance_stay_apart(rng, redundant):
    frame = pd.DataFrame(rng.integers(3, size=(2000, 4))).astype(str)
    frame = pd.concat([frame] * 4, axis=1, ignore_index=True) if redundant else frame
    assert len(set(copied_records(frame, rng.integers(2, size=2000)))) == 2000


def test_copies_of_wide_categorical_records_are_found(rng):
    frame, labels = pd.DataFrame(rng.integers(5, size=(300, 20))).astype(str), rng.integers(2, size=300)
    assert copied_records(pd.concat([frame, frame]), np.tile(labels, 2)).tolist() == [*range(300)] * 2
