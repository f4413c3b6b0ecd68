"""Settings that meet a sort of case or label for which they were not made."""

import numpy as np
import pandas as pd
import pytest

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
    assert any(note.startswith("The weights of unmarked do not") for note in result.notes)
