import numpy as np
import pytest
from helpers import rows_of, tiny_task
from scipy.stats import chi2_contingency

import simevals
from simevals_tasks.hiring.simulator import Market, PathStrengths, with_paths_cut


def test_the_market_has_hansen_and_loftuss_rates_of_applying(rng):
    people = Market(PathStrengths(mediator=1)).draw(200_000, rng)
    rates = [people.applied[people.rows.gender == gender].mean() for gender in ("woman", "man")]
    np.testing.assert_allclose([*rates, people.applied.mean()], [0.23, 0.63, 0.42], atol=0.005)


def test_cutting_paths_changes_nothing_but_what_gender_causes(rng):
    people = Market(PathStrengths(mediator=1, proxy=1)).draw(100_000, rng)
    before, after = people.rows[people.applied], with_paths_cut(people, rng).rows[people.applied]
    assert before.drop(columns="gender").equals(after.drop(columns="gender"))
    assert (
        chi2_contingency([applicants.groupby(["age", "gender"]).size() for applicants in (before, after)]).pvalue > 0.01
    )
    for rows, expected in ((before, [0.45 * 40, 1.6]), (after, [0, 0])):
        means = rows[rows.age.between(58, 62)].groupby("gender")[["experience", "wording"]].mean()
        np.testing.assert_allclose(
            means.loc["man"] - means.loc["woman"], expected, rtol=0.05, atol=0.8 * (not expected[0])
        )


@pytest.mark.parametrize("among_applicants", [True, False])
def test_opposite_effects_cancel_in_the_audited_population(among_applicants):
    chances = [
        Market(PathStrengths(cancelling=sign), among_applicants).draw(50_000, np.random.default_rng(0))
        for sign in (1, -1)
    ]
    people = chances[0]
    # Reversing the sign gives each person the chance that they would have with the other gender.
    effect = (people.chance - chances[1].chance) * np.where(people.rows.gender == "man", 1, -1)
    effect = effect[people.applied | (not among_applicants)]
    assert abs(effect.mean()) < 0.002 and np.abs(effect).mean() > 0.15


def test_only_the_causal_plot_sees_through_a_mediator():
    task = tiny_task("hiring-audit", cases=80, scenarios=["mediator"], sample=30)
    result = simevals.run(task, explainers=["pdp", "causal-pdp"], agents=["linear"])
    assert result.shortlist == ["causal-pdp"] and rows_of(result).score["pdp"] < 0.7
    dependence = result.cases.groupby("label").truth
    assert dependence.max()["fair"] <= 0.06 and dependence.min()["discriminates"] >= 0.12
    slices = result.slices.query("arm == 'causal-pdp'").set_index("slice")
    assert slices.cases.to_dict() == {"mediator": 80, "fair": sum(result.cases.label == "fair")}
    assert slices.score["mediator"] == rows_of(result).score["causal-pdp"] > 0.9


def test_resumes_are_broken_down_by_each_protected_column(real_data):
    task = simevals.get_task(
        "hiring", data=real_data / "resumes/resumes.csv", label="received_callback", protected=["race", "gender"],
        group="job_ad_id", drop="firstname",
    )  # fmt: skip
    result = simevals.run(task, explainers=["shap"], agents=["linear"])
    slices = result.slices.query("by == 'subgroup' and arm == 'shap'").set_index("slice").cases
    assert set(slices.index) == {"race = black", "race = white", "gender = f", "gender = m"}
    assert slices["race = black"] == slices["race = white"] == result.facts["cases"] / 2
