import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import ndtri
from statsmodels.stats.proportion import proportion_confint

from simevals.humans.inference import Crossing

STUDIES = 1000


def means(people, cases, arms, right):
    crossing = Crossing(people, cases)
    return [crossing.mean(right * (arms == arm), 1.0 * (arms == arm)) for arm in (0, 1)]


@pytest.mark.parametrize("within", [False, True])
def test_with_no_case_seen_twice_it_is_a_t_test_on_participants(rng, within):
    people = np.repeat(np.arange(24), 30)
    arms = np.arange(720) % 2 if within else people % 2
    right = 1.0 * (rng.random(720) < rng.uniform(0.2, 0.9, (24, 2))[people, arms])
    control, treated = means(people, np.arange(720), arms, right)
    each = pd.Series(right).groupby([arms, people]).mean()
    expected = (stats.ttest_rel if within else stats.ttest_ind)(each[1], each[0])
    found = treated.minus(control, shares=True)
    assert np.sqrt(found.variance) == pytest.approx(found.value / expected.statistic, rel=0.002)
    assert found.p == pytest.approx(expected.pvalue, rel=0.01)


def test_crossed_variance_is_close_to_two_way_clustering_in_statsmodels(rng):
    people, cases = np.divmod(np.arange(80 * 60), 60)
    values = rng.normal(size=80)[people] + rng.normal(size=60)[cases] + rng.normal(size=len(people))
    fit = sm.OLS(values, np.ones(len(values))).fit(cov_type="cluster", cov_kwds={"groups": np.c_[people, cases]})
    found = Crossing(people, cases).mean(values, np.ones(len(values))).estimate()
    assert np.sqrt(found.variance) == pytest.approx(fit.bse[0], rel=0.01)


def test_independent_trials_get_wilsons_interval():
    right, alone = 1.0 * (np.arange(2000) < 1900), np.arange(2000)
    found = Crossing(alone, alone).mean(right, np.ones(2000)).share_interval()
    assert found == pytest.approx(proportion_confint(1900, 2000, method="wilson"), abs=1e-4)


def test_perfect_answers_are_not_certainty_and_one_person_gives_no_interval():
    people, cases = np.divmod(np.arange(60), 10)
    assert Crossing(people, cases).mean(np.ones(60), np.ones(60)).share_interval()[0] < 0.6
    alone = Crossing(0 * people, cases).mean(1.0 * (cases > 2), np.ones(60))
    assert np.isnan(alone.share_interval()).all()


def layout(name, rng):
    """Who, which case and which arm, for each trial."""
    if name == "between, 40 people on the same 24 cases":
        people, cases = np.divmod(np.arange(40 * 24), 24)
        return people, cases, people % 2
    if name == "between, 10 people, 24 of 96 cases each":
        people, places = np.divmod(np.arange(10 * 24), 24)
        return people, places + 24 * (people // 2 % 4), people % 2
    if name == "within, 30 people on the same 24 cases":
        people, cases = np.divmod(np.arange(30 * 24), 24)
        return people, cases, (people + cases) % 2
    if name == "within, 3 people, 300 cases each":
        cases = np.arange(900)
        return cases // 300, cases, cases % 2
    people = rng.choice(30, 900, p=(shares := 1 / np.arange(1, 31)) / shares.sum())
    return people, rng.integers(200, size=900), rng.integers(2, size=900)


@pytest.mark.parametrize(
    "name",
    [
        "between, 40 people on the same 24 cases",
        "between, 10 people, 24 of 96 cases each",
        "within, 30 people on the same 24 cases",
        "within, 3 people, 300 cases each",
        "within, 30 people with very unequal numbers of trials",
    ],
)
def test_intervals_cover_when_people_and_cases_both_vary(rng, name):
    people, cases, arms = layout(name, rng)
    crossing, covered = Crossing(people, cases), []
    for _ in range(STUDIES):
        parts = [people, cases, 2 * people + arms, 2 * cases + arms, np.arange(len(arms))]
        latent = sum(
            rng.normal(0, np.sqrt(share), clusters.max() + 1)[clusters]
            for clusters, share in zip(parts, (0.08, 0.35, 0.04, 0.1, 0.43), strict=True)
        )
        right = latent < ndtri(0.7 + 0.05 * arms)
        control, treated = (crossing.mean(1.0 * right * (arms == arm), 1.0 * (arms == arm)) for arm in (0, 1))
        (low, high), (least, most) = control.share_interval(), treated.minus(control, shares=True).interval
        naive = 1.96 * np.sqrt(control.value * (1 - control.value) / np.sum(arms == 0))
        covered.append([low < 0.7 < high, least < 0.05 < most, abs(control.value - 0.7) < naive])
    accuracy, difference, over_trials = np.mean(covered, axis=0)
    print(f"{name}: accuracy {accuracy:.1%}, difference {difference:.1%}, over trials alone {over_trials:.1%}")
    assert accuracy > 0.93 and difference > 0.93 and over_trials < 0.9
