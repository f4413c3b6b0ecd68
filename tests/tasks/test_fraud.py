import numpy as np
import pandas as pd
import pytest
from helpers import quick_run, rows_of
from sklearn.metrics import roc_auc_score

import simevals
from simevals.scoring.regret import PercentDollarRegret, percent_dollar_regret
from simevals_tasks.shop import simulate_orders

PUBLISHED = {
    "Control (No Scores)": 9.41,
    "Control (Scores)": 8.88,
    "SHAP": 9.66,
    "LIME": 11.51,
    "TreeInterpreter": 10.15,
    "Random Model Features": 9.02,
    "Irrelevant Features": 9.73,
}


def test_regret_gives_the_published_values_for_the_analysts(real_data):
    decisions = pd.read_csv(real_data / "humans/fraud_analysts/decisions.csv")
    found = {}
    for arm, arm_decisions in decisions.groupby("Experimental Arm"):
        fraud, decision = arm_decisions["Fraud Label"].to_numpy(), arm_decisions["Analyst Decision"]
        declined = np.where(decision == "suspicious", fraud, decision == "declined")  # an escalation counts as right
        found[arm] = round(
            percent_dollar_regret(fraud, declined, arm_decisions["Transaction Amount (USD)"].to_numpy())[0], 2
        )
    assert found == PUBLISHED


def test_regret_in_closed_form():
    fraud, amounts = np.array([0, 0, 1]), np.array([100.0, 5000, 300])
    assert percent_dollar_regret(fraud, np.ones(3), amounts)[0] == pytest.approx(20)
    assert percent_dollar_regret(fraud, fraud, amounts)[0] == 0
    assert percent_dollar_regret(fraud, np.zeros(3), amounts)[0] == pytest.approx(100 * 900 / (4 * 2100))
    chances = np.array([0.2104, 0.2106])
    assert PercentDollarRegret("amount").decide(np.c_[1 - chances, chances], None).tolist() == [0, 1]


def test_the_simulator_is_seeded_and_its_risk_is_true():
    orders = simulate_orders(20_000, np.random.default_rng(1))
    pd.testing.assert_frame_equal(orders, simulate_orders(20_000, np.random.default_rng(1)))
    by_risk = orders.groupby(pd.cut(orders.true_risk, [0, 0.02, 0.1, 0.4, 1]))[["true_risk", "is_fraud"]].mean()
    np.testing.assert_allclose(by_risk.is_fraud, by_risk.true_risk, rtol=0.2)


def test_the_demo_says_it_is_synthetic_and_hides_the_truth():
    result = simevals.run("fraud", task={"cases": 800}, agents=["linear"], explainers=["shap"])
    assert "synthetic" in repr(result) and result.facts["synthetic"]
    assert set(result.table.metric) == {"pdr"}
    assert not result.shown.columns.str.contains("true_risk|is_fraud|data/time").any()


@pytest.mark.parametrize("model", ["lightgbm", "random-forest", "logistic", "mlp"])
def test_every_model_is_explained_and_beats_chance(table, model):
    result = quick_run(
        table, [{"name": "shap", "samples": 50}, {"name": "lime", "samples": 200}], task={"model": model}
    )
    assert roc_auc_score(result.cases.label == "1", result.shown["score/1"]) > 0.7
    assert list(result.table.arm) == ["data", "score", "shap", "shap-placebo", "lime", "lime-placebo"]


def test_claims(real_data):
    task = {"data": real_data / "vehicle_claims/claims.csv", "label": "FraudFound_P", "model": "random-forest"}
    result = quick_run(None, ["treeinterpreter"], task=task)
    assert result.facts["cases"] == 7710 and "data/Month" in result.shown
    assert any("PolicyNumber" in note for note in result.notes)
    assert 0.78 < rows_of(result).score["score"] < 0.86


def test_cards_are_weighted_back(real_data):
    cards = pd.read_parquet(real_data / "credit_card/creditcard.parquet")
    task = {"label": "Class", "amount": "Amount", "time": "Time", "cases": 4000, "model": "lightgbm"}
    result = quick_run(cards, task=task)
    later = cards[cards.Time > cards.Time.median()]
    assert result.facts["class_shares"][1] == pytest.approx(later.Class.mean(), rel=0.1)
    assert cards.Time[result.cases.row].min() >= later.Time.min() - 1
    approve_all = percent_dollar_regret(later.Class.to_numpy(), np.zeros(len(later)), later.Amount.to_numpy())[0]
    assert rows_of(result).score["score"] < approve_all
