"""Tables, texts and images on equal terms. All the data is synthetic."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import rows_of
from scipy.special import expit
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import simevals
from simevals.core import View
from simevals.engine.explainer_calls import call_explainer
from simevals.engine.packing import from_entry, to_entry
from simevals.kinds import Candidates, Documents, Highlight, Images
from simevals.plugins.registry import resolve
from simevals.results import observations_of

CLASSES = np.array(["fine", "poor"])
WORDS = np.array(["lovely", "clean", "quiet", "plain", "small", "noisy", "dirty", "awful"])


def signals(count, rng):
    signal = rng.normal(size=count)
    return signal, CLASSES[(rng.random(count) < expit(2 * signal)).astype(int)]


def as_table(signal, rng):
    return pd.DataFrame({"signal": signal, "noise": rng.normal(size=len(signal))})


def as_texts(signal, rng):
    places = np.clip(3.5 + 2 * signal[:, None] + rng.normal(size=(len(signal), 3)), 0, 7).round().astype(int)
    return [f"The room was {room}. The bed was {bed}, the bar {bar}." for room, bed, bar in WORDS[places]]


def as_images(signal, rng):
    pixels = rng.normal(128, 10, (len(signal), 3, 8, 8))
    pixels[:, 0, :4] += 30 * signal[:, None, None]
    return pixels.clip(0, 255).astype(np.uint8)


def table_model(cases, labels):
    return LogisticRegression().fit(cases, labels)


def text_model(cases, labels):
    return make_pipeline(CountVectorizer(), LogisticRegression()).fit(cases, labels)


def image_model(cases, labels):
    fitted, layer = LogisticRegression().fit(cases.reshape(len(cases), -1) / 255, labels), torch.nn.Linear(192, 1)
    layer.weight.data, layer.bias.data = torch.tensor(fitted.coef_).float(), torch.tensor(fitted.intercept_).float()
    return torch.nn.Sequential(torch.nn.Flatten(), layer)


def predictions(model, cases):
    if not isinstance(model, torch.nn.Module):
        return model.predict(cases)
    return CLASSES[(model(torch.tensor(cases / 255).float())[:, 0] > 0).long().numpy()]


SORTS = {
    "table": (as_table, table_model, "shap"),
    "text": (as_texts, text_model, "shap"),
    "image": (as_images, image_model, "gradient"),
}


@pytest.mark.parametrize("ask", ["outcome", "model-correct", "model-output"])
@pytest.mark.parametrize("sort", SORTS)
def test_one_script_serves_every_sort_of_case_and_every_question(sort, ask):
    make_cases, fit, explainer = SORTS[sort]
    expected = []

    def episodes(rng):
        for number in range(2):
            signal, labels = signals(165, rng)
            cases = make_cases(signal, rng)
            model = fit(cases[:85], labels[:85])
            said, truth = predictions(model, cases[85:]), labels[85:]
            answers = {"outcome": truth, "model-output": said}
            expected.extend(answers.get(ask, np.where(said == truth, "right", "wrong")))
            yield simevals.Episode(
                cases=cases[85:], labels=truth, model=model, model_classes=CLASSES, train=cases[:85],
                groups=80 * number + np.arange(80),
            )  # fmt: skip

    task = simevals.Task(cases=episodes, ask=ask, model_predicts_label=True)
    result = simevals.run(task, explainers=[explainer], agents=["linear"], jobs=1, cache=False)
    assert list(result.cases.label) == expected and not result.failures
    assert ("score" in rows_of(result).index) == (ask != "model-output")
    assert result.reliance.empty == (ask != "outcome")
    if ask != "model-correct":
        assert rows_of(result).score["data"] > 0.65

    result.save("run", report=False)
    simevals.export("run", "study", arms=[explainer], png=False, practice=1, checks=0, trials=2, participants=2)
    site = "".join(path.read_text() for path in Path("study/site").rglob("*.js"))
    assert "for poor" in site  # the class that is scored and explained, whether or not the score is shown
    assert ("From 0 (unlikely)" in site) == (ask != "model-output")


def test_agents_read_which_words_are_marked_and_a_mark_that_follows_the_label_is_caught(rng):
    signal, labels = signals(500, rng)
    text = "Good food. Bad music. Case {}."
    texts = [text.format(number) for number in range(len(labels))]
    good, bad = (0, 4, 1.0), (11, 15, 1.0)
    hints = [[bad if value > 0 else good] for value in signal]
    cheats = [[bad if label == "poor" else good] for label in labels]
    result = simevals.evaluate(texts, labels, {"hint": hints, "cheat": cheats}, agents=["linear", "reader"])
    for agent in ("linear", "reader"):
        assert rows_of(result, agent).verdict["hint"] == "helps"
    assert "encodes-label" in rows_of(result)["flags"]["cheat"] and result.shortlist == ["hint"]


def test_a_highlight_of_three_classes_keeps_each_cases_class_in_the_cache_and_the_folder(rng):
    signal = rng.normal(size=240)
    texts, labels = as_texts(signal, rng), np.array(["good", "middling", "bad"])[np.digitize(signal, [-0.4, 0.4])]
    model = text_model(texts[:120], labels[:120])
    episode = simevals.Episode(cases=texts[120:], labels=labels[120:], model=model, groups=np.arange(120))
    for _ in range(2):
        task = simevals.Task(cases=lambda rng: [episode], ask="model-output")
        result = simevals.run(task, explainers=[{"name": "lime", "samples": 50}], agents=["linear"], jobs=1)
        marks = observations_of(result)["lime"].explanations["lime"]
        assert list(marks.explained) == list(model.predict(texts[120:]))
        assert "shows-answer" in rows_of(result)["flags"]["lime"]


def test_an_explainer_for_another_sort_of_case_is_refused_and_text_still_covers_matching(rng):
    signal, labels = signals(60, rng)
    task = simevals.Task(cases=lambda rng: [simevals.Episode(cases=as_texts(signal, rng), labels=labels)])
    with pytest.raises(simevals.SimEvalsError, match=r"it is for matching, and these cases are text.*'random'"):
        simevals.run(task, explainers=["random", "summary"], jobs=1)

    @simevals.explains("text")
    def first_letter(cases, context):
        return Highlight.by_pair(cases, lambda query, document: [(0, 1, 1.0)])

    candidates = Candidates.of(np.array(["query"]), np.array([["first", "second"]]), None)
    marks = call_explainer(resolve("explainer", first_letter), candidates, simevals.Context(None, None, None, rng))
    assert marks.marked_texts() == [["f"], ["s"]]


@pytest.mark.parametrize("texts", [["", "", ""], ["one", "two", "three"], ["same text"] * 3])
def test_texts_with_nothing_in_common_can_still_be_encoded(texts):
    cases = Documents.single(texts)
    features = [*cases.encode(), *Highlight.of(cases, [[]] * 3).encode()]
    assert all(np.isfinite(feature.values).all() and len(feature.values) == 3 for feature in features)


@pytest.mark.parametrize("shape", [(1, 5, 7), (2, 5, 7), (3, 5, 7), (4, 5, 7), (6, 5, 7)])
@pytest.mark.parametrize("form", ["bytes", "from bytes", "floats"])
def test_pictures_come_back_exactly_and_eight_bits_stay_eight(shape, form, rng):
    whole = rng.integers(256, size=(3, *shape), dtype=np.uint8)
    floats = rng.normal(size=whole.shape).astype(np.float32) if form == "floats" else whole / np.float32(255)
    images = Images.of(whole if form == "bytes" else floats)
    assert images.packed()["values"].itemsize == (4 if form == "floats" else 1)
    for copy in (Images.restored(images.stored(), images.description(), None), Images.unpacked(images.packed())):
        np.testing.assert_array_equal(copy.pixels, floats)


def test_large_maps_are_shown_in_eight_bits_and_a_placebo_takes_no_room(rng):
    images = rng.integers(256, size=(40, 1, 80, 80), dtype=np.uint8)
    weights = rng.normal(size=(40, 80, 80))
    labels = CLASSES[np.arange(40) % 2]
    result = simevals.evaluate(images, labels, {"maps": weights}, agents=["linear"])
    whole = simevals.PixelMaps.of(weights)
    assert from_entry(to_entry(whole)).same_as(whole)
    result.save("run", report=False)
    assert Path("run/shown.parquet").stat().st_size < 2.2 * images.size and result.shown.shape[1] == 3

    loaded = simevals.load("run")
    pd.testing.assert_frame_equal(loaded.shown, result.shown)
    arms = observations_of(loaded)
    (maps,), (placebo,) = (arms[arm].explanations.values() for arm in ("maps", "maps-placebo"))
    np.testing.assert_array_equal(maps.pixels, whole.limited(View()).pixels)
    np.testing.assert_allclose(maps.pixels, weights / np.abs(weights).max(axis=(1, 2), keepdims=True), atol=0.5 / 126)
    assert sorted(placebo.pixels[:, 0, 0]) == sorted(maps.pixels[:, 0, 0]) and not placebo.same_as(maps)
