"""The participant against closed forms, with its parameters set by hand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import simevals
from simevals.core import Classes, Outcomes, Score
from simevals.core.quantity import Quantity
from simevals.kinds import Observations, Table
from simevals.kinds.changes import Changes
from simevals.kinds.observations import Arm
from simevals.learning import Briefing
from simevals.learning.dealing import Deal, Pools
from simevals.scoring.forecasts import Forecaster
from simevals.scoring.people import PeopleScorer
from simevals.testing import check_agent
from simevals_agents.participant.agent import Participant, Stimuli
from simevals_agents.participant.fitted import shipped_fits
from simevals_agents.participant.parameters import NAMES, SHARES

NONE = 1e-9
IDEAL = {
    "attention": 3, "salience": 0.5, "knowledge": NONE, "memory": 1 - NONE, "noise": NONE, "slip": NONE,
    "reliance": 1e12, "persuasion": 1, "deference": 1, "learning": NONE, "lapse": NONE, "spread": NONE,
}  # fmt: skip
CASES = np.arange(1200)
ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(len(CASES), 4)), columns=list("abcd"))
WEIGHTS = {"a": 2.0, "b": -1.0}
OUTPUT = (2 * ROWS.a - ROWS.b).to_numpy()
SAYS = (OUTPUT > 0).astype(int)
CROWD = (5_000, 20)  # people and trials
TREE = [
    {"feature": "a", "threshold": 0, "at_most": 1, "above": 2},
    {"answer": "no"},
    {"answer": "yes"},
]


def take_part(shown, labels, parameters=(), *, model_answers=True, base_rates=0.0, **options):
    """Answers, and the cases that they are for."""
    is_number = labels.dtype.kind == "f"
    target = Quantity.of(labels) if is_number else Classes((0, 1))
    participant = Participant(**options)
    outcomes = Outcomes(target, labels, np.ones(len(labels)), CASES, ROWS[[]])
    deal = Deal.of(participant, outcomes, Pools(CASES[:400], CASES[:400], CASES[400:]), np.random.default_rng(1))
    briefing = Briefing("?", None if is_number else ["no", "yes"], model_answers, base_rates=base_rates)
    sessions = deal.sessions(shown, briefing, participant.explanation_at_test)
    values = IDEAL | dict(parameters)
    unbounded = [(logit if name in SHARES else np.log)(values[name]) for name in NAMES]
    return participant.simulate(Stimuli.of(sessions), np.tile(unbounded, (participant.people, 1)), 0), deal.test


def accuracy(shown, labels, parameters=(), **options):
    answers, cases = take_part(shown, labels, parameters, **options)
    return np.mean(answers == labels[cases])


def explained(panel, data=None):
    return Observations(data or Table(ROWS), None, {"explanation": panel})


def scored(says, explanations=None):
    return Observations(
        Table(ROWS), Score(pd.DataFrame({"no": 0.9 - 0.8 * says, "yes": 0.1 + 0.8 * says})), explanations or {}
    )


@pytest.mark.parametrize(
    ("shown", "labels"),
    [
        (scored(SAYS), SAYS),
        (explained(simevals.Attribution(ROWS[["a", "b"]] * [2, -1])), SAYS),
        (explained(simevals.LinearModel.of(ROWS, WEIGHTS, base=1)), (OUTPUT > -1).astype(int)),
        (explained(simevals.LinearModel.of(ROWS, WEIGHTS, base=7)), OUTPUT + 7),
        (explained(simevals.Tree.of(ROWS, TREE)), (ROWS.a > 0).to_numpy(dtype=int)),
    ],
)
def test_a_faultless_reader_gives_the_answer_that_is_shown(shown, labels):
    answers, cases = take_part(shown, labels)
    np.testing.assert_allclose(answers, labels[cases])


def test_a_faultless_reader_tells_which_way_a_change_moves_a_linear_model():
    rng = np.random.default_rng(2)
    feature, step = rng.choice(["a", "b"], len(CASES)), rng.choice([-1.0, 1.0], len(CASES))
    changes = pd.DataFrame({"changed_feature": feature, "change_from": 3.0, "change_to": 3 + step})
    rises = (pd.Series(feature).map(WEIGHTS) * step > 0).to_numpy(dtype=int)
    assert accuracy(explained(simevals.LinearModel.of(ROWS, WEIGHTS), Changes.of(ROWS, changes)), rises) == 1


def test_people_who_know_that_yes_is_rare_set_their_threshold_by_it():
    rare = (OUTPUT > 3).astype(int)
    shares = np.bincount(rare[400:]) / 800
    bars = explained(simevals.Attribution(ROWS[["a", "b"]] * [2, -1]))
    assert accuracy(bars, rare, mix="natural") < 0.65
    assert accuracy(bars, rare, mix="natural", base_rates=shares) > 0.99
    low_scores = explained(simevals.LinearModel.of(ROWS, WEIGHTS, base=-20))
    assert accuracy(low_scores, rare) == 0.5
    assert accuracy(low_scores, rare, base_rates=np.full(2, 0.5)) > 0.99


def test_half_of_all_lapses_and_slips_are_wrong():
    assert accuracy(scored(SAYS), SAYS, {"lapse": 0.3}) == pytest.approx(0.85, abs=0.015)
    # Two products and two sums. The answer of a slip is another trial's, of which 11 in 23 are the same.
    careful = 0.9**4
    found = accuracy(explained(simevals.LinearModel.of(ROWS, WEIGHTS)), SAYS, {"slip": 0.1})
    assert found == pytest.approx(careful + (1 - careful) * 11 / 23, abs=0.015)


def test_reliance_is_the_odds_of_following_and_an_explanation_multiplies_them():
    """With one cue of two values and no noise, a person is equally sure on every trial."""
    truth, says = CASES % 2, CASES // 2 % 2
    shown = replace(scored(says), data=Table(pd.DataFrame({"cue": truth * 1.0})))
    marked = replace(
        shown, explanations={"marks": simevals.Attribution(pd.DataFrame({"cue": CASES * 0.0}), signed=False)}
    )
    for screens, odds in ((shown, 0.5), (marked, 1.5)):
        answers, cases = take_part(screens, truth, {"reliance": 0.5, "persuasion": 3, "knowledge": 60})
        disagree = truth[cases] != says[cases]
        assert np.mean((answers == says[cases])[disagree]) == pytest.approx(odds / (1 + odds), abs=0.03)


def test_people_learn_only_from_feedback_and_experience():
    alone = Observations(Table(ROWS))
    with np.errstate(divide="ignore"):
        untaught = accuracy(alone, SAYS, {"knowledge": 0}, feedback=False, practice=50)
    assert untaught == pytest.approx(0.5, abs=0.03)
    by_practice = [accuracy(alone, SAYS, practice=practice) for practice in (4, 16, 100)]
    assert 0.6 < by_practice[0] < by_practice[1] < by_practice[2] and by_practice[2] > 0.9
    lay, expert = (accuracy(alone, SAYS, {"knowledge": 4}, practice=0, expertise=level) for level in ("lay", "expert"))
    assert lay + 0.1 < expert


def test_trust_follows_how_the_advice_did_in_practice():
    parameters = {"reliance": 1, "learning": 1, "knowledge": 60}
    assert accuracy(scored(SAYS), SAYS, parameters) > 0.99
    assert accuracy(scored(1 - SAYS), SAYS, parameters) > 0.85


def test_an_explanation_that_does_not_answer_the_question_must_be_learned():
    hidden = np.random.default_rng(3).normal(size=len(CASES))
    labels, shown = (hidden < 0).astype(int), explained(simevals.Attribution(pd.DataFrame({"a": hidden})))
    assert accuracy(shown, labels) == 0
    assert accuracy(shown, labels, model_answers=False, practice=40) > 0.85
    assert accuracy(shown, labels, model_answers=False, practice=40, explanation_at_test=False) < 0.55


def test_the_participant_keeps_the_contract():
    check_agent("participant")


def test_more_people_cannot_make_a_small_difference_significant():
    record, people = shipped_fits().whole.track_record, 100_000
    rng = np.random.default_rng(0)
    worse, better = (rng.random((people, 2)) < chance for chance in (0.70, 0.73))
    forecaster = Forecaster(None, np.zeros(people, dtype=int), False, record)
    gain = forecaster.gain(better * 1.0, worse * 1.0)
    assert gain.low < 0 < replace(forecaster, track_record=None).gain(better * 1.0, worse * 1.0).low
    assert gain.variance == pytest.approx(2 * record.accuracy.condition**2, rel=0.01)


def test_the_interval_holds_the_spread_of_cases_people_and_parameters():
    """Against the variance of the mean over many studies; a cohort's effect is not averaged away."""
    rng, cohorts = np.random.default_rng(0), np.arange(200) % 20
    means, variances, with_cohorts = [], [], []
    for _ in range(300):
        cases = rng.integers(40, size=(200, 10))
        scores = rng.normal(size=40)[cases] + 2 * rng.normal(size=(200, 1)) + rng.normal(size=cases.shape)
        means.append(scores.mean())
        variances.append(Forecaster(cases, cohorts * 0, False, None).level(scores).variance)
        with_cohorts.append(
            Forecaster(cases, cohorts, False, None).level(scores + rng.normal(size=(20, 1))[cohorts]).variance
        )
    assert np.mean(variances) == pytest.approx(np.var(means), rel=0.25)
    assert np.mean(with_cohorts) - np.mean(variances) == pytest.approx(1, rel=0.15)


@pytest.mark.parametrize(
    ("arm", "placebo", "is_best_bet"),
    [(0.74, 0.70, True), (0.74, 0.735, False), (0.705, 0.66, False), (0.70, 0.70, False)],
)
def test_a_best_bet_needs_a_gain_that_matters_over_the_baseline_and_its_placebo(arm, placebo, is_best_bet):
    """With so many people that every difference is certain in the simulation."""
    luck = np.random.default_rng(0).random(CROWD)
    row = scored_arm(*((luck < chance).astype(int) for chance in (0.70, arm, placebo)))
    assert (row.verdict, row.promising) == ("undecided", is_best_bet)


@pytest.mark.parametrize(
    ("when_right", "when_wrong", "is_flagged"),
    [(0.85, 0.85, True), (0.85, 0.80, True), (0.85, 0.60, False), (0.71, 0.71, False), (0.95, 0.71, False)],
)
def test_reliance_is_flagged_when_blind_following_explains_the_gain(when_right, when_wrong, is_flagged):
    """The answer is always 1, and the model is right on 7 trials in 10. Unaided, people follow it on as many."""
    luck, model_luck = np.random.default_rng(0).random((2, *CROWD))
    advice = (model_luck < 0.7).astype(int)

    def answers(chance):
        return np.where(luck < chance, advice, 1 - advice)

    row = scored_arm(answers(0.7), answers(np.where(advice, when_right, when_wrong)), answers(0.7), advice)
    assert ("raises-reliance" in row.flags) == is_flagged


def scored_arm(baseline, arm, placebo, advice=None):
    """From the crowd's answers, where the right one is always 1."""
    screens = Observations(Table(ROWS))
    arms = [Arm("data", "baseline", screens), Arm("x", "explanation", screens), Arm("x-placebo", "placebo", screens)]
    outcomes = Outcomes(Classes((0, 1)), np.ones(len(ROWS), dtype=int), np.ones(len(ROWS)), CASES, ROWS[[]])
    forecaster = Forecaster(None, np.arange(CROWD[0]) % 20, False, shipped_fits().whole.track_record)
    scorer = PeopleScorer("people", outcomes, np.zeros(CROWD, dtype=int), advice, forecaster)
    return scorer.scores(arms, {"data": baseline, "x": arm, "x-placebo": placebo}, margin=0.02).rows[1]
