"""A small, seeded version of scripts/calibrate.py."""

from dataclasses import replace
from itertools import accumulate

import pytest
from calibrate import Rate, rates, run_study
from numeric_simulations import PLANTED_BITS
from simulations import USELESS

from simevals.data import records
from simevals.scoring.intervals import Scorer

CONTROLS = ["random_weights", "random_weights_unscored"]
ON_TABLES = [scenario.__name__ for scenario in USELESS if scenario.__name__ not in ("matching", *CONTROLS)]


def studies(scenario, count, agent="linear"):
    return [run_study(scenario, agent, 1000 + index) for index in range(count)]


def gains_too_often(count, agent="linear", scenarios=ON_TABLES):
    """Whether a useless arm is said to gain in more than one study in twenty, over all these scenarios."""
    allowed = 0.05 * count * len(scenarios)
    found = (run_study(scenario, agent, 1000 + index).finds_a_gain for index in range(count) for scenario in scenarios)
    return any(total > allowed for total in accumulate(found))


def test_useless_arms_gain_in_at_most_one_study_in_twenty():
    assert not gains_too_often(2)


def test_that_check_fails_when_intervals_are_too_narrow(monkeypatch):
    honest = Scorer.bits

    def narrow(*arguments, **options):
        estimate = honest(*arguments, **options)
        return replace(estimate, variance=estimate.variance / 25)

    monkeypatch.setattr(Scorer, "bits", narrow)
    assert gains_too_often(2)


def test_that_check_fails_when_near_copies_are_split(monkeypatch):
    monkeypatch.setattr(records, "near_copies", lambda frame, labels: frame.index.argsort())
    assert gains_too_often(2, "mlp", ["near_copies"])


@pytest.mark.parametrize(
    ("agent", "useless", "informative"),
    [
        ("mlp", ["restated_score", "near_copies"], "weighted_arm"),
        ("forest", ["identified_groups", "weighted_noise"], "telling_sets"),
        ("deepset", ["noisy_sets"], "telling_sets"),
        ("reader", ["matching"], "one_arm"),
    ],
)
def test_other_agents_find_a_real_gain_and_no_false_one(agent, useless, informative):
    assert not gains_too_often(1, agent, useless)
    assert run_study(informative, agent, 1000).finds_a_gain


@pytest.mark.parametrize("scenario", ["equal_arms", "faint_arms", "faint_and_useless", "one_arm"])
def test_no_rate_of_an_informative_scenario_misses(scenario):
    assert not [f"{rate.what}: {rate}" for rate in rates(scenario, studies(scenario, 12)) if rate.missed]


@pytest.mark.parametrize("scenario", CONTROLS)
def test_controls_and_placebos_do_not_help_participants(scenario):
    assert not any(study.shortlist or study.placebo_gains for study in studies(scenario, 2, "participant"))


def test_a_number_gains_nothing_from_restating_its_score_or_its_spread():
    assert not gains_too_often(1, scenarios=["number_skewed", "number_heteroscedastic"])


def test_a_number_gains_the_bits_that_were_planted():
    (study,) = studies("number_clear_gain", 1, "mlp")
    assert study.bits_low[0] < PLANTED_BITS["number_clear_gain"] < study.bits_high[0]


def test_a_rate_misses_when_its_interval_excludes_the_target():
    assert [Rate("", count, 200, at_most=0.05).missed for count in (0, 16, 17)] == [False, False, True]
    assert [Rate("", count, 200, at_least=0.8).missed for count in (140, 150, 200)] == [True, False, False]
