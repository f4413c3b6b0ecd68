from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import quick_run
from scipy import stats
from scipy.special import ndtri
from statsmodels.stats.power import NormalIndPower, TTestIndPower, TTestPower
from statsmodels.stats.proportion import proportion_effectsize
from typer.testing import CliRunner

import simevals
from simevals.cli import app
from simevals.humans.design import Design, choose_arms
from simevals.humans.power import ArmTrials, PowerSimulation
from simevals.humans.variation import Variation, estimate_variation

STORED = Path(__file__).parents[1] / "fixtures" / "format-1" / "fraud"
QUICK = {"simulations": 200, "trials": 12}


def simulated(design, variation, participants, effect, studies=4000):
    return PowerSimulation(design, 0.7, variation, 0.05, studies, 0).power(participants, [effect])[0]


def covariance(first, second, correlation):
    """Of two answers with these accuracies, by numerical integration."""
    both = stats.multivariate_normal(cov=[[1, correlation], [correlation, 1]]).cdf(ndtri([first, second]))
    return both - first * second


def variance_of_a_persons_mean(accuracy, correlation, trials):
    return (accuracy * (1 - accuracy) + (trials - 1) * covariance(accuracy, accuracy, correlation)) / trials


def agrees(name, found, expected):
    print(f"{name}: simulated {found:.3f}, statsmodels {expected:.3f}")
    return found == pytest.approx(expected, abs=0.03)


def test_one_trial_each_is_a_test_of_two_proportions():
    # Every pair of people gets a case of its own.
    found = simulated(Design(2, False, 1, 290), Variation(0, 0, 0, 0), 580, 0.1)
    assert agrees("two proportions", found, NormalIndPower().power(proportion_effectsize(0.8, 0.7), 290, 0.05))


def test_between_subjects_without_case_effects_is_a_two_sample_t_test():
    spread = np.sqrt(np.mean([variance_of_a_persons_mean(accuracy, 0.2, 20) for accuracy in (0.7, 0.8)]))
    found = simulated(Design(2, False, 20, 45), Variation(0.2, 0, 0, 0), 90, 0.1)
    assert agrees("two samples", found, TTestIndPower().power(0.1 / spread, 45, 0.05))


def test_within_subjects_without_case_effects_is_a_paired_t_test():
    variance = sum(variance_of_a_persons_mean(accuracy, 0.3, 20) for accuracy in (0.7, 0.8)) - 2 * covariance(
        0.7, 0.8, 0.15
    )
    found = simulated(Design(2, True, 20, 40), Variation(0.15, 0, 0.15, 0), 40, 0.1)
    assert agrees("paired", found, TTestPower().power(0.1 / np.sqrt(variance), 40, 0.05))


@pytest.mark.parametrize("within", [False, True])
def test_without_an_effect_few_studies_find_one(within):
    assert 0.02 < simulated(Design(2, within, 12, 4), Variation(), 40, 0.0) < 0.06


def test_more_people_cannot_make_up_for_few_cases():
    few, many = (simulated(Design(2, False, 12, sets), Variation(), 400, 0.05, 500) for sets in (1, 20))
    assert few < 0.5 < 0.75 < many


def one_study(design, variation, participants, effect, rng):
    arms = [ArmTrials(design, participants, arm) for arm in (0, 1)]
    draws = PowerSimulation(design, 0.7, variation, 0.05, 1, 0).draw(*arms, 1, rng)
    right = [draw < ndtri(accuracy) for draw, accuracy in zip(draws, (0.7, 0.7 + effect), strict=True)]
    frames = [
        pd.DataFrame({"participant": arm.people, "case": arm.cases, "arm": name, "correct": correct[:, 0] * 1})
        for arm, correct, name in zip(arms, right, ("score", "shap"), strict=True)
    ]
    control, treated = (arm.mean(correct) for arm, correct in zip(arms, right, strict=True))
    return pd.concat(frames), treated.minus(control, shares=True).p[0]


@pytest.mark.parametrize("within", [False, True])
def test_the_simulated_test_is_the_one_that_compare_runs(rng, within):
    trials, p = one_study(Design(2, within, 10, 4), Variation(), 22, 0.05, rng)
    assert simevals.compare(trials).gains.p[0] == pytest.approx(p)


def test_a_large_pilot_recovers_the_variation_that_made_it(rng):
    truth = Variation(0.15, 0.3, 0.08, 0.1)
    trials, _ = one_study(Design(2, True, 50, 40), truth, 1200, 0.0, rng)
    assert estimate_variation(trials) == pytest.approx(vars(truth), abs=0.025)


def test_a_pilot_gives_the_effect_unless_the_user_does(rng):
    pilot, _ = one_study(Design(2, False, 20, 5), Variation(), 60, 0.2, rng)
    by_arm = pilot.groupby("arm").correct.mean()
    made = simevals.plan(STORED, pilot=pilot, **QUICK)
    assert (made.accuracy, made.effect) == pytest.approx((by_arm["score"], by_arm["shap"] - by_arm["score"]))
    assert simevals.plan(STORED, pilot=pilot, effect=0.12, **QUICK).effect == 0.12


def test_the_agents_gain_never_becomes_the_human_effect():
    result = simevals.load(STORED)
    inflated = replace(result, table=result.table.assign(gain=9.0, bits=result.table.bits * 9), shortlist=["shap"])
    plain, other = (simevals.plan(run, **QUICK) for run in (result, inflated))
    assert plain.effect is None and plain.recommended is None and plain.table.equals(other.table)
    needed = plain.table.dropna()
    assert len(needed) >= 3 and needed.participants.is_monotonic_decreasing and (needed.power >= 0.8).all()


def test_the_recommended_size_has_its_power_in_fresh_simulations():
    row = simevals.plan(STORED, effect=0.15, trials=12).recommended
    design, count = Design(2, False, 12, int(row.cases) // 12), int(row.participants)
    assert simulated(design, Variation(), count, 0.15) > 0.77 > simulated(design, Variation(), count * 3 // 4, 0.15)


def test_the_command_needs_no_options_and_writes_its_curves():
    outcome = CliRunner().invoke(app, ["plan", str(STORED), "--out", "plan"], catch_exceptions=False)
    assert "top-ranked stand in: shap" in outcome.output and "Assumed, not measured" in outcome.output
    curves = pd.read_csv("plan/power.csv")
    assert curves.effect.nunique() == 6 and curves.power.between(0, 1).all() and Path("plan/power.pdf").is_file()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"effect": 5}, "such as 0.05"),
        ({"accuracy": 70}, "between 0 and 1"),
        ({"design": "withn"}, "Did you mean 'within'"),
        ({"arms": ["shpa"]}, "Did you mean 'shap'"),
        ({"variation": {"people": 0.9}}, "add up to at most"),
        ({"trials": 400}, "the run can give"),
        ({"simulations": 10**9}, "from 100 to 100,000"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(simevals.SimEvalsError, match=message):
        simevals.plan(STORED, **options)


def test_arms_that_give_the_answer_away_are_never_chosen():
    result = simevals.load(STORED)
    flags = [["encodes-label"] * (arm == "shap") for arm in result.table.arm]
    leaking = replace(result, table=result.table.assign(flags=flags))
    with pytest.raises(simevals.SimEvalsError, match="no arm to set against"):
        choose_arms(leaking, None)
    with pytest.raises(simevals.SimEvalsError, match="would give participants the answers"):
        choose_arms(leaking, ["shap"])


def test_a_control_or_a_leaking_arm_is_never_chosen_by_default(table):
    controls = ["random", {"name": "irrelevant", "as": "decoy"}, {"name": "random", "as": "noise"}]
    run = quick_run(table, [*controls, "shap", "lime"])
    rows = run.table.assign(
        bits=np.where(run.table.arm == "shap", 0.0, 1.0),
        flags=[["encodes-label"] if arm == "lime" else [] for arm in run.table.arm],
    )
    for shortlist in ([], ["decoy"], ["noise", "shap", "random", "lime"]):
        chosen, notes = choose_arms(replace(run, table=rows, shortlist=shortlist, contenders=["noise"]), None)
        assert chosen == ["score", "shap"] and "noise" not in " ".join(notes)
    assert choose_arms(run, ["decoy"])[0] == ["score", "decoy"]
    with pytest.raises(simevals.SimEvalsError, match="never chosen for you"):
        simevals.export(quick_run(table, ["random"]))
