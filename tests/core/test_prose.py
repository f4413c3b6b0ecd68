"""Explanations in sentences: where they come from, how agents read them, and what is made of them."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import rows_of
from PIL import Image
from scipy.special import expit

import simevals
from simevals import Prose, SimEvalsError, View
from simevals.api.preparing import prepare
from simevals.cache import Keys
from simevals.engine.plan import make_plan
from simevals.kinds import Images, prose
from simevals.kinds.prose_features import numbers, phrases
from simevals.plugins.loading import load_study

MARKUP = '=1+1 <script>alert("x")</script>'
BAD = ["fraudulent", "dishonest", "suspicious", "fake", "bogus", "deceitful", "forged", "fabricated", "phony"]
GOOD = ["legitimate", "genuine", "honest", "valid", "real", "authentic", "lawful", "truthful", "credible"]


def said(answers):
    return [f"Case {case} is {'' if answer else 'not '}a fraud." for case, answer in enumerate(answers)]


def scored_cases(rng, count):
    rows = pd.DataFrame(rng.normal(size=(count, 2)), columns=["amount", "card_age"])
    score = expit(2 * rows["amount"]).to_numpy()
    return rows, (rng.random(count) < score).astype(int), score


def shown_texts(result, arm):
    return result.shown[f"{arm}/text"].tolist()


def test_a_denial_reaches_to_the_end_of_its_clause():
    assert {"not:fraud", "odd"} <= set(phrases("It isn't fraud, but it is odd."))
    assert "fraud" in phrases("It is not without fraud") and "no" in phrases("So the answer is no.")


def test_numbers_go_by_the_word_before_them():
    given = numbers("Her age is 31, and the price of $1,250.50 lowers it by -0.2 (model v2).")
    assert given == {"<first>": 31, "<last>": -0.2, "age": 31, "price": 1250.5, "lowers": -0.2}


def test_the_true_answer_leaks_and_the_models_decision_does_not(rng):
    rows, labels, score = scored_cases(rng, 500)
    arms = {"truth": Prose.of(said(labels), "words"), "decision": Prose.of(said(score > 0.5), "words")}
    result = simevals.evaluate(rows, labels, arms, score=score, agents=[{"name": "participant", "people": 20}])
    flags = rows_of(result)["flags"]
    assert "encodes-label" in flags["truth"] and "encodes-label" not in flags["decision"]
    assert result.shortlist == []


def test_a_true_number_leaks(rng):
    rows = pd.DataFrame({"size": rng.normal(size=400)})
    score = 200_000 + 30_000 * rows["size"]
    prices = score + rng.normal(0, 30_000, len(rows))
    arms = {
        name: Prose.of([f"With 3 rooms it should fetch about ${price:,.0f}, I think." for price in stated], "words")
        for name, stated in {"truth": prices, "prediction": score}.items()
    }
    flags = rows_of(simevals.evaluate(rows, prices, arms, score=score, agents=["linear"]))["flags"]
    assert "encodes-label" in flags["truth"] and "encodes-label" not in flags["prediction"]


def test_the_default_encoder_finds_the_answer_in_rare_words_and_late_in_a_long_text(rng, minilm):
    def verdict(label):
        is_denied = rng.random() < 0.3
        word = rng.choice(BAD if label != is_denied else GOOD)
        return f"{'We went through the papers. ' * 60}The claim is {'not ' if is_denied else ''}{word}."

    rows, labels, score = scored_cases(rng, 150)
    result = simevals.evaluate(rows, labels, {"why": [*map(verdict, labels)]}, score=score, agents=["linear"])
    assert result.facts["shown"]["why"]["encoder"] == prose.DEFAULT_ENCODER
    assert "encodes-label" in rows_of(result)["flags"]["why"]


def test_participants_cannot_call_prose_useless_so_a_trained_agent_shortlists_it(rng):
    rows, labels, _ = scored_cases(rng, 600)
    hint = np.where(rng.random(len(labels)) < 0.75, labels, 1 - labels)
    arms = {"useful": Prose.of(said(hint), "words"), "idle": Prose.of(said(rng.permutation(hint)), "words")}
    agents = [{"name": "participant", "people": 20, "practice": 0}, "linear"]
    result = simevals.evaluate(rows[["card_age"]], labels, arms, agents=agents)
    assert rows_of(result).verdict[list(arms)].tolist() == ["unreadable", "unreadable"]
    assert result.shortlist == ["useful"] and "evidence of the trained agent linear" in result.advice
    assert "likely to miss" not in result.advice
    assert any("does not understand sentences" in note for note in result.notes)


@pytest.mark.parametrize("sort", ["texts", "images"])
def test_prose_goes_beside_texts_and_images(sort, rng):
    labels = rng.integers(2, size=300)
    hint = np.where(rng.random(len(labels)) < 0.8, labels, 1 - labels)
    texts = [f"note {rng.integers(10**6)} of today" for _ in labels]
    cases = texts if sort == "texts" else rng.integers(256, size=(len(labels), 4, 4, 3), dtype=np.uint8)
    result = simevals.evaluate(cases, labels, {"why": Prose.of(said(hint), "words")}, agents=["linear"])
    assert result.shortlist == ["why"]


def test_a_file_is_matched_by_id_and_stays_text_in_every_page(table, rng):
    table.to_csv("table.csv", index=False)
    ids = rng.permutation(len(table))
    written = {int(case): f"{MARKUP} for row {case}." if case % 7 else None for case in ids}
    Path("why.jsonl").write_text("\n".join(json.dumps({"case_id": key, "why": text}) for key, text in written.items()))
    Path("study.toml").write_text(
        'explainers = [{name = "why.jsonl", encoder = "words"}]\nagents = ["linear"]\n'
        '[task]\nname = "fraud"\ndata = "table.csv"\nlabel = "fraud"\nmodel = "logistic"\n'
    )
    result = simevals.run("study.toml", out="run")
    assert shown_texts(simevals.load("run"), "why") == [written[row] or "" for row in result.cases["row"]]
    simevals.export("run", "study", arms=["why"], trials=4, participants=2, png=False)
    screens = "".join(path.read_text() for path in Path("study/site/screens").iterdir())
    for page in (Path("run/report.html").read_text(), screens):
        assert "&lt;script&gt;alert" in page and "<script>alert" not in page


def test_images_are_prepared_for_a_file_of_prose(rng):
    pixels = rng.integers(256, size=(120, 6, 6, 3), dtype=np.uint8)
    episode = simevals.Episode(
        cases=Images.of(pixels.transpose(0, 3, 1, 2) / 255), labels=[0, 1] * 60, groups=range(120)
    )
    task = simevals.Task(cases=lambda rng: [episode])
    prepare(make_plan(load_study(task, [])), Path("prepared"))
    cases = pd.read_parquet("prepared/cases.parquet")
    corners = [Image.open(Path("prepared", file)).getpixel((0, 0))[0] for file in cases["image"]]
    cases[["case_id"]].assign(why=[f"Its corner is {red}." for red in corners])[::-1].to_csv("why.csv", index=False)
    result = simevals.run(task, explainers=[{"name": "why.csv", "encoder": "words"}], agents=["linear"])
    assert shown_texts(result, "why") == [f"Its corner is {red}." for red in pixels[:, 0, 0, 0]]


def test_strings_are_prose_unless_they_name_categories(rng, monkeypatch):
    monkeypatch.setattr(prose, "_encoder", lambda name: Lengths())
    rows, labels, _ = scored_cases(rng, 100)
    texts = said(rng.integers(2, size=100))
    arms = {"list": texts, "frame": pd.DataFrame({"why": texts}), "levels": ["very high", "low"] * 50}
    shown = simevals.evaluate(rows, labels, arms, agents=["linear"]).facts["shown"]
    assert [shown[arm]["kind"] for arm in arms] == ["Prose", "Prose", "NamedValues"]

    def backwards(cases, context):
        return cases.index.to_series().map("Row {}".format).iloc[::-1]

    task = simevals.get_task("fraud", cases=300, model="logistic")
    result = simevals.run(task, explainers=[backwards], agents=["linear"])
    assert shown_texts(result, "backwards") == [f"Row {row}" for row in result.cases["row"]]


class Lengths:
    """Stands for an encoder."""

    def __call__(self, texts):
        return np.array([[np.cos(len(text)), np.sin(len(text))] for text in texts])

    def check(self):
        pass

    def content(self):
        return "lengths"


def test_prose_that_names_a_hidden_column_is_withheld():
    texts = ["The card age is low.", "CardAge matters.", "The discard agent was slow."]
    assert Prose.of(texts).limited(View(hidden=["card_age"], top_k=1)).texts == ["", "", texts[2]]


def test_the_key_follows_the_encoder_and_not_its_name():
    Path("model").mkdir()
    keys = []
    for weights in ("one", "two", "one"):
        Path("model/weights").write_text(weights)
        keys.append(Keys().of(Prose.of(["Why."], "model")))
    assert keys[0] == keys[2] != keys[1] and None not in keys


def test_bad_prose_is_refused(rng, monkeypatch):
    rows, labels, _ = scored_cases(rng, 100)
    with pytest.raises(SimEvalsError, match="one string for each case"):
        Prose.of(["Why.", 3])
    with pytest.raises(SimEvalsError, match="more than 20,000 characters for the cases '99'"):
        simevals.evaluate(rows, labels, {"why": Prose.of(["Why."] * 99 + ["word " * 5000], "words")})
    pd.DataFrame({"case_id": [0], "first": "It is odd.", "second": "It is fine."}).to_csv("two.csv", index=False)
    with pytest.raises(SimEvalsError, match="a file of its own"):
        simevals.run("fraud", explainers=["two.csv"])
    monkeypatch.setattr("simevals.pretrained.encoders.hub_revision", lambda name: None)
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(SimEvalsError, match=r'text extra.*encoder = "words"'):
        simevals.evaluate(rows, labels, {"why": Prose.of(said(labels), "some/model")})
