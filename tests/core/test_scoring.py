import numpy as np
import pandas as pd
import pytest
from helpers import rows_of
from scipy import stats
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score
from statsmodels.api import OLS
from statsmodels.stats.multitest import multipletests

import simevals
from simevals.core.episode import Outcomes
from simevals.core.folds import Predictions
from simevals.core.labels import Classes
from simevals.core.values import round_significant
from simevals.engine.arms import deal
from simevals.kinds.observations import Arm, Observations
from simevals.scoring.intervals import Estimate, Scorer
from simevals.scoring.metrics import Accuracy, Auc, LogLoss
from simevals.scoring.records import ArmRow, Interval, PairRow
from simevals.scoring.regret import PercentDollarRegret
from simevals.scoring.rows import score_arms
from simevals.scoring.shortlist import choose_arms
from simevals.scoring.verdicts import Evidence, holm, judge


def outcomes_of(labels, weights=None, groups=None):
    count = len(labels)
    details = pd.DataFrame({"amount": np.linspace(1, 3000, count)})
    weights, groups = np.ones(count) if weights is None else weights, np.arange(count) if groups is None else groups
    return Outcomes(Classes((0, 1)), labels, weights, groups, details)


def beliefs(rng, count):
    chance = rng.uniform(0.05, 0.95, count).round(1).clip(0.05, 0.95)
    return np.c_[1 - chance, chance], (rng.random(count) < chance).astype(int)


def test_metrics_equal_scikit_learns(rng):
    (given, labels), weights = beliefs(rng, 300), rng.uniform(1, 5, 300)
    outcomes = outcomes_of(labels, weights)
    assert Auc().measure(given, outcomes)[0] == pytest.approx(roc_auc_score(labels, given[:, 1], sample_weight=weights))
    assert LogLoss().measure(given, outcomes)[0] == pytest.approx(
        log_loss(labels, given, sample_weight=weights) / np.log(2)
    )


@pytest.mark.parametrize("metric", [Accuracy(), Auc(), LogLoss(), PercentDollarRegret("amount")])
def test_influence_is_the_derivative_in_a_cases_weight(rng, metric):
    (given, labels), weights = beliefs(rng, 60), rng.uniform(1, 5, 60)
    value, influence = metric.measure(given, outcomes_of(labels, weights))
    nudged = [metric.measure(given, outcomes_of(labels, weights * (1 + 1e-6 * step)))[0] for step in np.eye(60)]
    np.testing.assert_allclose((np.array(nudged) - value) / 1e-6, influence, atol=1e-5)


def test_without_training_noise_the_variance_is_the_cluster_robust_one(rng):
    (given, labels), groups = beliefs(rng, 400), rng.integers(30, size=400)
    scorer = Scorer(outcomes_of(labels, groups=groups), np.arange(400))
    estimate = scorer.score(scorer.measure(Accuracy(), Predictions(given, np.stack([given] * 4))), Accuracy())
    reference = OLS(1.0 * (given.argmax(axis=1) == labels), np.ones(400)).fit("pinv", "cluster", {"groups": groups})
    assert estimate.variance == pytest.approx(reference.bse[0] ** 2)


def test_a_perfect_score_is_not_certain():
    labels = np.arange(100) % 2
    scorer, given = Scorer(outcomes_of(labels), np.arange(100)), np.eye(2)[labels]
    estimate = scorer.score(scorer.measure(Accuracy(), Predictions(given, np.stack([given] * 4))), Accuracy())
    assert estimate.low == pytest.approx(stats.binomtest(100, 100).proportion_ci(method="wilson").low, abs=0.005)


def test_intervals_invert_the_tests():
    plain = Estimate(0.3, 0.01, 12)
    assert (plain.low, plain.high) == pytest.approx(stats.t.interval(0.95, 12, 0.3, 0.1))
    skewed = Estimate(0.3, 0.01, 12, 0.05, 0.02)
    assert Estimate(0.3 - skewed.low, 0.01, 12, 0.05, 0.02).p_positive == pytest.approx(0.025)
    assert Estimate(0.3 - skewed.high, 0.01, 12, 0.05, 0.02).p_negative == pytest.approx(0.025)


def test_holm_equals_statsmodels(rng):
    for size in (1, 2, 8):
        p_values = rng.random(size) ** 3
        np.testing.assert_allclose(holm(p_values), multipletests(p_values, method="holm")[1])


@pytest.mark.parametrize(
    ("over_baseline", "over_placebo", "verdict", "flags"),
    [
        (0.012, 0.012, "small", []),
        (0.019, 0.019, "small", []),
        (0.021, 0.021, "helps", []),
        (0.003, 0.003, "equivalent", []),
        (0.012, 0.001, "equivalent", []),
        (0.05, 0.05, "helps", []),
        (0.05, 0.001, "undecided", []),
        (-0.05, -0.05, "hurts", []),
        (-0.05, 0.0, "undecided", ["clutter"]),
    ],
)
def test_the_first_verdict_that_matches(over_baseline, over_placebo, verdict, flags):
    evidence = Evidence(*(Estimate(value, 0.003**2, 999) for value in (over_baseline, over_placebo)))
    judged = judge({"arm": evidence}, 0.02, 1000)["arm"]
    assert (judged.verdict, judged.flags) == (verdict, flags)


def test_cases_needed_follows_the_usual_power_formula():
    estimate = Estimate(0.03, 0.02**2, 999)
    assert judge({"arm": Evidence(estimate, estimate)}, 0.02, 1000)["arm"].cases_needed == 3500


def test_a_gain_is_not_called_small_while_its_interval_reaches_one_that_clearly_matters():
    estimate = Estimate(0.019, 0.007**2, 999)
    assert judge({"arm": Evidence(estimate, estimate)}, 0.02, 1000)["arm"].verdict == "helps"


def test_the_shortlist_skips_leaks_small_gains_and_beaten_arms():
    arms = [
        ("leak", 0.9, "helps", True, ["encodes-label"]),
        ("near", 0.09, "helps", True, []),
        ("best", 0.1, "helps", True, []),
        ("far", 0.03, "helps", True, []),
        ("slight", 0.01, "small", True, []),
        ("faint", 0.06, "undecided", True, []),
        ("unknown", 0.02, "undecided", False, []),
    ]
    same = {"agent": "a", "role": "explanation", "metric": "accuracy"}
    rows = [
        ArmRow(**same, arm=arm, bits=Interval(bits, bits, bits), verdict=verdict, promising=promising, flags=flags)
        for arm, bits, verdict, promising, flags in arms
    ]
    pairs = [
        PairRow(agent="a", first=first, second="best", bits=Interval(bits, bits, bits), p=0.0, different=different)
        for first, bits, different in [("leak", 0.8, True), ("near", -0.01, False), ("far", -0.07, True)]
    ]
    assert choose_arms(rows, pairs) == (["best", "near", "faint"], ["unknown"])
    assert choose_arms([rows[0], *rows[4:]], pairs) == ([], [])


def test_a_small_gain_gets_the_same_advice_on_every_sample():
    advice = set()
    for rng in map(np.random.default_rng, range(5)):
        hint = rng.normal(size=8000)
        labels = rng.random(8000) < expit(0.25 * hint)
        result = simevals.evaluate(rng.normal(size=(8000, 2)), labels, {"hint": hint}, agents=["linear"])
        assert rows_of(result).verdict["hint"] == "small" and result.shortlist == []
        assert any("real but small" in note for note in result.notes)
        advice.add(result.advice)
    assert len(advice) == 1 and "add a little" in advice.pop()


def test_the_advice_does_not_dismiss_undecided_arms(rng):
    result = simevals.evaluate(rng.normal(size=(60, 2)), [0, 1] * 30, {"mine": rng.normal(size=60)}, agents=["linear"])
    assert "not a null: mine" in result.advice and "no reason" not in result.advice


@pytest.mark.parametrize("seed", range(5))
def test_a_placebo_deals_whole_groups_to_other_groups(seed):
    rng = np.random.default_rng(seed)
    uneven, even = rng.integers(25, size=90) * 7, rng.permutation(np.repeat(np.arange(11), 3))
    for groups in (uneven, even, np.arange(20)):
        donors = groups[deal(groups, rng)]
        assert (donors != groups).all() and (pd.Series(donors).groupby(groups).nunique() == 1).all()
    assert sorted(deal(even, rng)) == list(range(33))


def test_rounding_keeps_significant_digits(rng):
    values = np.r_[0, rng.normal(size=500) * 10.0 ** rng.integers(-12, 12, 500)]
    np.testing.assert_allclose(round_significant(values, 3), [float(f"{value:.3g}") for value in values], rtol=1e-14)


def test_bits_match_the_mutual_information_and_the_stored_predictions(rng):
    hint = rng.integers(2, size=4000)
    labels = np.where(rng.random(4000) < 0.8, hint, 1 - hint)
    result = simevals.evaluate(rng.normal(size=(4000, 3)), labels, {"hint": hint}, agents=["mlp"])
    row, stored = rows_of(result).loc["hint"], result.predictions
    assert row.bits_low < 1 - stats.entropy([0.8, 0.2], base=2) < row.bits_high
    assert row.gain_low < 0.3 < row.gain_high and result.shortlist == ["hint"]
    losses = {arm: log_loss(beliefs.label == "1", beliefs.p_1) / np.log(2) for arm, beliefs in stored.groupby("arm")}
    assert row.bits == pytest.approx(losses["data"] - losses["hint"])


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize("agent", ["mlp", "linear", "forest", "boosted"])
def test_restating_a_tiny_score_gains_nothing(rng, agent, declared):
    log_odds = rng.normal(-7, 3, 6000)
    shown = pd.DataFrame(rng.normal(size=(6000, 10))).assign(p=expit(log_odds))
    labels, restated = rng.random(6000) < expit(log_odds), log_odds[:, None] * rng.dirichlet(np.ones(3), 6000)
    result = simevals.evaluate(shown, labels, {"restated": restated}, score="p" if declared else None, agents=[agent])
    assert rows_of(result).bits["restated"] < 0.002 and not result.shortlist


def test_pairs_tell_a_strong_arm_from_a_weak_one(rng):
    hidden = rng.normal(size=(3000, 3))
    labels = rng.random(3000) < expit(hidden @ [1.5, 1.5, 0.7])
    arms = dict(zip(["strong", "twin", "weak"], hidden.T, strict=True))
    result = simevals.evaluate(rng.normal(size=(3000, 2)), labels, arms, agents=["linear"])
    assert result.pairs.different.tolist() == [False, True, True]
    assert set(result.shortlist) == {"strong", "twin"} and rows_of(result).verdict["weak"] == "helps"


def test_bits_can_rise_where_no_decision_changes(rng):
    hint = rng.integers(2, size=4000)
    labels = rng.random(4000) < np.where(hint, 0.3, 0.02)
    result = simevals.evaluate(rng.normal(size=(4000, 2)), labels, {"hint": hint}, agents=["linear"])
    assert rows_of(result)["flags"]["hint"] == ["metric-disagrees"]
    assert any("Bits and accuracy disagree on hint" in note for note in result.notes)


@pytest.mark.parametrize(
    ("strength", "verdict", "flags"), [(0.5, "equivalent", ["not-above-data"]), (1.0, "helps", [])]
)
def test_an_arm_must_do_more_than_win_back_what_the_score_costs(rng, strength, verdict, flags):
    log_odds = rng.normal(0, 2, 3000)
    labels = (rng.random(3000) < expit(log_odds)).astype(int)

    def believing(share):
        given = np.c_[expit(-share * log_odds), expit(share * log_odds)]
        return Predictions(given, np.stack([given] * 4))

    roles = {"data": "reference", "score": "baseline", "mine": "explanation", "mine-placebo": "placebo"}
    predictions = dict(zip(roles, map(believing, (0.5, 0.2, strength, 0.2)), strict=True))
    arms, scorer = (
        [Arm(*pair, Observations(None)) for pair in roles.items()],
        Scorer(outcomes_of(labels), np.arange(3000)),
    )
    mine = score_arms("agent", arms, predictions, scorer, LogLoss(), 0.02).rows[2]
    assert (mine.verdict, list(mine.flags)) == (verdict, flags) and mine.bits.low > 0.05


def test_the_detectable_gain_falls_with_the_number_of_cases(rng):
    def detectable(cases):
        arms = {"noise": rng.normal(size=cases)}
        result = simevals.evaluate(rng.normal(size=(cases, 2)), rng.integers(2, size=cases), arms, agents=["linear"])
        assert ("smallest gain" in result.advice) == (cases == 5000 or "undecided" in result.advice)
        return rows_of(result).detectable["noise"]

    # For one real coefficient, twice the log-likelihood gained is the test's non-centrality.
    for cases in (500, 5000):
        assert 1 <= detectable(cases) / (2 * 2.8**2 / (cases * np.log(2))) < 1.5
