"""Agents that meet a few cases in order, in whole studies."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from helpers import rows_of

import simevals
from simevals.testing import check_agent

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(RNG.normal(size=(600, 3)), columns=list("abc"))
LABELS = (DATA.a - DATA.b + RNG.normal(size=600) > 1).to_numpy(dtype=int)
SCORE = 1 / (1 + np.exp(1.7 * (1 - DATA.a + DATA.b))).to_numpy()
GROUPS = np.arange(600) // 3


class Witness(simevals.Respondent):
    """Notes what it meets, and follows the score."""

    met: ClassVar[list] = []

    def begin(self, briefing, rng):
        self.briefing, self.trials_met = briefing, []
        self.met.append(self.trials_met)

    def practise(self, screen, answer):
        self.trials_met.append(("practice", screen.data.values.index[0], answer))

    def answer(self, screen):
        self.trials_met.append(("test", screen.data.values.index[0], None))
        advice = self.briefing.advice(screen)
        return 0 if advice is None else advice.argmax()


def witnessed(**options):
    Witness.met.clear()
    agents = [Witness(people=8, practice=4, trials=10, **options)]
    result = simevals.evaluate(
        DATA, LABELS, {"noise": RNG.normal(size=(600, 2))}, groups=GROUPS, score=SCORE, agents=agents, jobs=1
    )
    return result, [pd.DataFrame(trials, columns=["phase", "case", "answer"]) for trials in Witness.met]


def test_a_person_meets_the_practice_answers_and_no_others():
    result, people = witnessed()
    assert len(people) == 8 * 4
    for trials in people:
        practice, test = trials[:4], trials[4:]
        assert list(trials.phase) == ["practice"] * 4 + ["test"] * 10
        assert list(practice.answer) == list(LABELS[practice.case]) and practice.answer.sum() == 2
        assert test.case.is_unique and LABELS[test.case].sum() == 5
    everyone = pd.concat(people)
    practised, tested = (set(GROUPS[trials.case]) for _, trials in everyone.groupby("phase"))
    assert not practised & tested
    assert all(people[0].equals(in_other_arm) for in_other_arm in people[8::8])
    assert "has not been validated" in " ".join(result.notes)
    assert pd.concat(witnessed(feedback=False)[1]).answer.isna().all()


@pytest.mark.parametrize(("mix", "threshold"), [("natural", 0.5), ("balanced", SCORE.mean())])
def test_the_figures_are_those_of_the_trials(mix, threshold):
    result, _ = witnessed(mix=mix)
    trials = result.simulated.query("arm == 'score'")
    clear = np.abs(SCORE[trials.case] - threshold) > 0.002
    assert ((trials.answer == "1") == (SCORE[trials.case] > threshold))[clear].all()
    right, people = trials.answer == trials.label, result.people.set_index("arm").loc["score"]
    assert rows_of(result).score["score"] == pytest.approx(right.mean())
    assert people.score_sd == pytest.approx(right.groupby(trials.person).mean().std())
    assert (people.over_reliance, people.under_reliance) == (1, 0)
    assert result.predictions.empty and result.table.bits.isna().all() and result.shortlist == []


def test_check_agent_catches_people_who_share_what_they_learn():
    class Gossip(simevals.Respondent):
        told: ClassVar[list] = []

        def begin(self, briefing, rng):
            if len(self.told) == 60:
                self.told.clear()

        def practise(self, screen, answer):
            self.told.append((screen.data.values.iloc[0, 0] > 0) == answer)

        def answer(self, screen):
            return int((screen.data.values.iloc[0, 0] > 0) == (np.mean(self.told) > 0.5))

    check_agent(Witness())
    with pytest.raises(AssertionError, match="their own practice alone"):
        check_agent(Gossip())


def test_an_answer_that_is_no_class_is_refused():
    class Wordy(simevals.Respondent):
        def answer(self, screen):
            return "yes"

    with pytest.raises(simevals.SimEvalsError, match="a class's position, from 0 to 1"):
        simevals.evaluate(DATA, LABELS, {"a": DATA.to_numpy()}, agents=[Wordy(people=2)])


def test_participants_alone_still_find_a_leak_and_a_faithful_explanation():
    bars = pd.DataFrame({"a": DATA.a, "b": -DATA.b, "c": 0.0})
    says = (DATA.a > DATA.b).astype(int)
    arms = {"bars": bars, "random": pd.DataFrame(RNG.normal(size=(600, 3)), columns=list("abc"))}
    score = 1 / (1 + np.exp(DATA.b - DATA.a))
    result = simevals.evaluate(DATA, says, arms, score=score, ask="model-output", agents=["participant"])
    assert result.shortlist == ["bars"] and "shows-answer" in rows_of(result)["flags"]["bars"]
    leak = bars.assign(c=9.0 * LABELS - 4.5)
    result = simevals.evaluate(DATA, LABELS, {"leak": leak}, score=SCORE, agents=["participant"])
    assert rows_of(result).gain["leak"] > 0.05 and result.shortlist == [] and "giving the label away" in result.advice


def test_the_advice_sets_the_two_readings_side_by_side():
    """The label is a hidden cause, which is spread thinly over forty numbers."""
    rng = np.random.default_rng(1)
    cause = rng.normal(size=1500)
    data, labels = pd.DataFrame(rng.normal(size=(1500, 3))), (cause + rng.normal(size=1500) > 0).astype(int)
    noise = rng.normal(size=(1500, 20)) * 10
    thin = simevals.NamedValues(pd.DataFrame(np.hstack([noise, cause[:, None] - noise]) / 10))
    result = simevals.evaluate(data, labels, {"thin": thin}, agents=["participant", "linear"], trusted=["thin"])
    assert rows_of(result, "linear").verdict["thin"] == "helps" and rows_of(result).verdict["thin"] == "undecided"
    assert "The information is there in thin, but people are likely to miss most of it" in result.advice
    assert "not-validated" in rows_of(result)["flags"]["thin"]
