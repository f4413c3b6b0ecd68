"""A small, seeded version of scripts/calibrate.py."""

import pytest
from calibrate import Rate, rates, run_study
from simulations import SCENARIOS, USELESS


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_no_rate_misses_for_the_linear_agent(scenario):
    studies = [run_study(scenario, "linear", 1000 + index) for index in range(20)]
    assert not [f"{rate.what}: {rate}" for rate in rates(scenario, studies) if rate.missed]


@pytest.mark.parametrize("agent", ["mlp", "forest"])
def test_useless_arms_rarely_help_and_a_real_one_does(agent):
    assert sum("helps" in run_study(scenario.__name__, agent, 1000)["verdict"] for scenario in USELESS) <= 1
    assert sum("helps" in run_study("one_arm", agent, 1000 + index)["verdict"] for index in range(6)) >= 3


def test_a_rate_misses_when_its_interval_excludes_the_target():
    assert [Rate("", count, 200, 0.05, at_most=True).missed for count in (0, 19, 20)] == [False, False, True]
    assert [Rate("", count, 200, 0.8, at_most=False).missed for count in (140, 150, 200)] == [True, False, False]
