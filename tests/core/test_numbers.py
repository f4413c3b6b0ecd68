"""Whole studies whose label is a number. All the data is synthetic."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pytest
from helpers import rows_of
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import mean_absolute_error

import simevals
from simevals import SimEvalsError

CASES = 500


def houses(cases=CASES, seed=0):
    """The table, a model's prediction of its price, and a hidden cause that is worth half a bit."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(cases, 4)), columns=["size", "age", "noise", "rooms"])
    signal, hidden = table["size"] - 0.5 * table["age"] + 0.3 * table["rooms"], rng.normal(size=cases)
    price = 1e5 * np.exp(0.3 * signal + 0.1 * hidden + 0.1 * rng.normal(size=cases))
    return table.assign(price=price), 1e5 * np.exp(0.3 * signal.to_numpy()), hidden


def evaluated(table, score, arms, **settings):
    return simevals.evaluate(table, "price", arms, score=score, **{"agents": ["linear"], "jobs": 1, **settings})


def run(table, explainers=(), settings=None, **fields):
    task = simevals.Task(**{"cases": table, "label": "price", "model": "logistic", **fields})
    return simevals.run(task, **{"explainers": list(explainers), "agents": ["linear"], "jobs": 1, **(settings or {})})


@pytest.fixture(scope="module")
def result():
    table, score, hidden = houses()
    return evaluated(table, score, {"hint": hidden, "log": np.log(score)}, oracle=True)


def test_a_hidden_cause_helps_by_its_bits_and_a_restated_score_does_not(result):
    rows = rows_of(result)
    assert rows.loc["hint", "bits_low"] < 0.5 < rows.loc["hint", "bits_high"]
    assert rows.loc["hint", "gain_low"] > 0
    assert rows.loc["log", "verdict"] == "equivalent"
    assert rows.loc["oracle", "bits_low"] > 0


def test_the_tables_hold_numbers_and_agree_with_the_figures(result):
    np.testing.assert_array_equal(result.cases["label"], houses()[0]["price"])
    for arm, predictions in result.predictions.groupby("arm"):
        row = rows_of(result).loc[arm]
        assert row["score"] == pytest.approx(mean_absolute_error(predictions["label"], predictions["answer"]))
        assert row["log_loss"] == pytest.approx(-np.log2(predictions["likelihood"]).mean())
        assert 0.75 < predictions["label"].between(predictions["answer_low"], predictions["answer_high"]).mean() < 0.85
    assert result.reliance.empty and result.facts["label_type"] == "number"


def test_bits_ignore_the_unit_and_an_outlier():
    table, score, hidden = houses(200)
    plain = rows_of(evaluated(table, score, {"hint": hidden})).loc["hint"]
    table["price"] /= 1000
    table.loc[table["price"].idxmax(), "price"] = 1e15
    changed = rows_of(evaluated(table, score / 1000, {"hint": hidden})).loc["hint"]
    assert changed["bits"] == pytest.approx(plain["bits"], abs=1e-4)
    assert changed["gain_low"] == pytest.approx(plain["gain_low"] / 1000, rel=0.02)


def test_digits_that_all_scores_share_are_not_rounded_away():
    table, score, _ = houses()
    table["price"], score = 2000 + np.log(table["price"]), 2000 + np.log(score)
    rows = rows_of(evaluated(table, score, {"offset": score - 2011.5}, show={"hidden": "all"}))
    assert rows.loc["offset", "verdict"] == "equivalent"


def test_an_explanation_that_tells_only_how_large_the_error_is_helps():
    table, score, hidden = houses()
    table["price"] = score + 3000 * np.exp(0.7 * hidden) * np.random.default_rng(1).normal(size=CASES)
    assert rows_of(evaluated(table, score, {"doubt": hidden})).loc["doubt", "verdict"] == "helps"


def test_leaks_of_a_number_are_caught():
    table, score, hidden = houses()
    leaky = evaluated(table, score, {"error": table["price"].to_numpy() / score - 1})
    assert "encodes-label" in rows_of(leaky).loc["error", "flags"]
    with pytest.raises(SimEvalsError, match="leaks through 'tax'"):
        run(table.assign(tax=(0.01 * table["price"] + 10 * hidden).round()))
    cost = table["price"] * np.random.default_rng(1).uniform(0.3, 0.9, CASES)
    with pytest.raises(SimEvalsError, match=r"'(cost|profit)' and '(cost|profit)' together"):
        run(table.assign(cost=cost, profit=table["price"] - cost))


def test_a_table_with_groups_times_a_sample_and_a_confirmation():
    table = houses(1200)[0].assign(street=np.arange(1200) // 3, sold=np.arange(1200), side=["a", "b"] * 600)
    table["price"] = table["price"].clip(lower=1e5)  # so that a sample favours the rarer values
    settings = {"holdout": 0.4, "confirm": True, "curves": [30], "sweep": {"top_k": [1]}}
    result = run(table, ["neighbours"], settings, group="street", time="sold", subgroup="side", max_cases=300)
    assert result.cases["row"].min() >= 597 and result.cases["weight"].nunique() > 1
    assert 0 < result.facts["cases"] < len(result.cases) < 400
    assert len(result.curves) and len(result.sweeps) and set(result.slices["by"]) == {"subgroup"}
    assert np.isin(np.concatenate(result.shown["neighbours/each/outcome"]).round(-4), table["price"].round(-4)).all()


def test_a_fitted_regression_is_scored_on_the_rows_that_it_has_not_seen():
    table = houses(300)[0]
    train = table.iloc[:100]
    model = LinearRegression().fit(train.drop(columns="price"), train["price"])
    result = run(table, model=model, trained_on=train)
    assert result.cases["row"].tolist() == list(range(100, 300))
    np.testing.assert_allclose(result.shown["score/output"], model.predict(table.iloc[100:, :4]), rtol=1e-3)
    asked = run(table, model=model, trained_on=train, ask="model-output")
    np.testing.assert_allclose(asked.cases["label"], model.predict(table.iloc[100:, :4]))


def test_a_generator_may_ask_for_a_number_or_a_rating():
    def episodes(rng):
        for _ in range(60):
            slope = rng.normal()
            cases = pd.DataFrame({"x": slope + rng.normal(0, 0.3, 3)})
            yield simevals.Episode(cases=cases, labels=np.clip(round(3 + slope), 1, 5))

    result = simevals.run(simevals.Task(cases=episodes, label_type="number"), explainers=[], agents=["linear"], jobs=1)
    assert set(result.predictions["answer"]) <= {1, 2, 3, 4, 5} and result.table["score"][0] < 0.45


class OnlyClasses(simevals.Agent):
    def stages(self, splits: Sequence, seed: int) -> Iterator[list[np.ndarray]]:
        yield [np.zeros((len(split.held_out), split.classes - 1)) for split in splits]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"settings": {"agents": [OnlyClasses()]}}, "learns only classes"),
        ({"metric": "auc"}, "'auc' is for classes"),
        ({"model": LogisticRegression()}, "is a classifier"),
        ({"positive": 1}, "no `positive`"),
        ({"ask": "model-correct"}, "neither right nor wrong"),
        ({"label_type": "numeric"}, "'number'"),
        ({"explainers": ["peer-comparison"]}, "label is a number"),
    ],
)
def test_what_is_for_classes_is_refused(changes, message):
    with pytest.raises(SimEvalsError, match=message):
        run(houses(100)[0], **changes)


def test_a_run_is_stored_and_reported_but_not_exported(result, tmp_path):
    result.save(tmp_path / "run")
    page, loaded = (tmp_path / "run" / "report.html").read_text(), simevals.load(tmp_path / "run")
    assert "absolute error" in page and "percentile" in page and "of them positive" not in page
    assert repr(loaded) == repr(result)
    with pytest.raises(SimEvalsError, match="asks for a number"):
        simevals.export(loaded, tmp_path / "study")
    with pytest.raises(SimEvalsError, match="asks for a number"):
        simevals.plan(loaded)
