"""Settings that meet a sort of case or label for which they were not made."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import simevals

PEOPLE = [{"name": "participant", "people": 30}]


def marked_texts():
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(["good", "dull", "plot", "film", "cast", "long"], 8)) for _ in range(80)]
    return texts, rng.integers(2, size=80), {"mine": [[(0, 4, rng.normal())] for _ in texts]}


def prices():
    """Cases, weights that add up to the log of the predicted price, that price, and the true one."""
    rng = np.random.default_rng(0)
    cases = pd.DataFrame(rng.normal(size=(400, 4)).round(3), columns=list("abcd"))
    weights = cases * [0.3, -0.25, 0.2, -0.15]
    predicted = 1000 * np.exp(weights.sum(axis=1))
    return cases, weights, predicted, predicted * rng.lognormal(0, 0.15, 400)


@pytest.mark.parametrize(
    "settings", [{"show": {"hidden": ["text"]}}, {"show": {"hidden": "all"}}, {"sweep": {"hidden": ["all"]}}]
)
def test_a_text_cannot_be_hidden(settings):
    with pytest.raises(simevals.SimEvalsError, match="texts and images have none"):
        simevals.evaluate(*marked_texts(), agents=["linear"], jobs=1, **settings)


def test_the_default_sweep_does_not_claim_to_hide_a_text():
    result = simevals.evaluate(*marked_texts(), agents=["linear"], jobs=1, sweep=True)
    assert set(result.sweeps.setting) == {"top_k", "digits", "sign_only"}


@pytest.mark.parametrize("refused", ["anchors", "peer-comparison"])
def test_explainers_of_classes_are_not_suggested_for_a_number(refused):
    cases, _, _, price = prices()
    task = simevals.Task(cases=cases.assign(price=price), label="price", model="logistic")
    with pytest.raises(simevals.SimEvalsError, match="cannot run") as raised:
        simevals.run(task, explainers=[refused], agents=["linear"], jobs=1)
    suggested = str(raised.value).partition("These explainers fit")[2]
    assert "shap" in suggested
    assert not any(name in suggested for name in ("anchors", "counterfactual", "peer-comparison"))


def test_weights_in_another_unit_are_not_added_up_to_a_number():
    _, weights, _, _ = prices()
    signs = simevals.Attribution(weights).limited(simevals.View(sign_only=True))
    for panel in (signs, simevals.Attribution(weights, scale="log")):
        assert panel.face_value(None) is None
        assert panel.face_value(["low", "high"]) is not None
    assert np.allclose(simevals.Attribution(weights).face_value(None).totals(1)[:, 0], weights.sum(axis=1))


def test_participants_read_log_weights_as_shares_and_other_units_are_pointed_out():
    cases, weights, predicted, price = prices()
    arms = {
        "dollars": 1000 * weights,
        "logs": simevals.Attribution(weights, base=np.log(1000), scale="log"),
        "unmarked": weights,
    }
    settings = {"score": predicted, "ask": "model-output", "show": {"digits": 10}}
    result = simevals.evaluate(cases, price, arms, agents=PEOPLE, jobs=1, **settings)
    gain = result.table.set_index("arm").gain
    assert gain["dollars"] > 50
    assert gain["logs"] == pytest.approx(gain["dollars"], rel=0.02)
    assert any(note.startswith("The explanations of unmarked do not") for note in result.notes)


def credit():
    """Cases, weights towards the commoner class "good", its probability, and the labels."""
    cases, weights, _, _ = prices()
    good = expit(1 + 4 * weights.sum(axis=1).to_numpy())
    return cases, 4 * weights, good, np.where(np.random.default_rng(1).random(400) < good, "good", "bad")


def test_ready_made_weights_for_the_other_class_are_refused():
    cases, weights, good, labels = credit()
    settings = {"score": np.column_stack([1 - good, good]), "ask": "model-output", "agents": PEOPLE, "jobs": 1}
    with pytest.raises(simevals.SimEvalsError, match="add up to the model's output for 'good'"):
        simevals.evaluate(cases, labels, {"mine": weights}, **settings)
    table = simevals.evaluate(cases, labels, {"mine": weights}, positive="good", **settings).table
    assert table.set_index("arm").over_placebo["mine"] > 0.1


def test_weights_that_point_away_from_the_answer_are_noted():
    cases, weights, _, labels = credit()
    result = simevals.evaluate(cases, labels, {"for-good": weights, "for-bad": -weights}, agents=PEOPLE, jobs=1)
    assert any(note.startswith("The explanations of for-good mostly point to the wrong") for note in result.notes)


def test_weights_that_name_none_of_three_classes_do_not_speak_for_the_last():
    cases, _, _, _ = prices()
    margins = cases[["a", "b", "c"]].to_numpy()
    predicted = margins.argmax(axis=1)
    weights = cases * (np.arange(4) == predicted[:, None])
    settings = {"ask": "model-output", "agents": PEOPLE, "jobs": 1, "trusted": ["mine"]}
    result = simevals.evaluate(cases, predicted, {"mine": weights}, score=softmax(margins, axis=1), **settings)
    answers = result.simulated.query("arm == 'mine'").answer
    assert answers.value_counts(normalize=True).max() < 0.45
    assert any(note.startswith("The explanations of mine name no class") for note in result.notes)
