"""The text-classification task: which column is read, which models are taken, and what is refused."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from text.tiny_models import logits_of, tiny_pipeline

import simevals
from simevals import SimEvalsError
from simevals.api.preparing import prepare
from simevals.cache.keys import Keys
from simevals.engine.plan import make_plan
from simevals.engine.workers import open_workers
from simevals.modalities.sources import source_of
from simevals.modalities.text.loading import load_text_model
from simevals.models.files import load_model, to_skops
from simevals.plugins.loading import load_study
from simevals_tasks.texts.reviews import simulate_reviews

REVIEWS = simulate_reviews(240, np.random.default_rng(1))
REVIEWS["source"] = "SECRET-" + REVIEWS["would_return"]
OTHERS = simulate_reviews(400, np.random.default_rng(2))
FITTED = make_pipeline(CountVectorizer(), LogisticRegression()).fit(OTHERS["review"], OTHERS["would_return"])


def task(data=REVIEWS, **options):
    return simevals.get_task("text-classification", **{"data": data, "label": "would_return", **options})


def opened(data=REVIEWS, **options):
    source = source_of(task(data, **options), 0, cache=False)
    (episode,) = source.episodes
    return episode, " ".join(source.notes)


def fitted(model, data=REVIEWS, **options):
    return opened(data, model=model, trained_on="other-data", **options)


def planned(explainers):
    return make_plan(load_study(task(), [("explainers", explainers)]), cache=False)


def gathered(explainers):
    with open_workers(lambda *_: None, jobs=1, cache=False) as workers:
        return planned(explainers).gather(workers).material


def test_a_study_goes_from_a_file_to_a_site_and_no_other_column_goes_with_it():
    REVIEWS.assign(review=REVIEWS["review"] + " <blink>").to_csv("reviews.csv", index=False)
    arms = ["gradient+neighbours"]
    agents = [{"name": "participant", "people": 15}, "linear"]
    result = simevals.run(task("reviews.csv", cases=100), explainers=arms, agents=agents, jobs=1)
    result.save("run", report=False)
    simevals.export("run", "study", arms=arms, png=False, practice=1, checks=0, trials=2, participants=2)
    site = "".join(path.read_text() for path in Path("study/site").rglob("*.js"))
    assert "Past case 1 (outcome: " in site and "blink" in site and "<blink>" not in site and "SECRET" not in site
    assert "SECRET" not in result.shown.to_csv() and not result.failures


def test_the_text_column_is_found_only_if_there_is_no_doubt():
    episode, notes = opened()
    assert episode.cases.texts == REVIEWS["review"][episode.cases.values.index].tolist() and "'review'" in notes
    assert list(episode.train) == ["text"] and not episode.train.index.isin(episode.cases.values.index).any()
    titled = REVIEWS.assign(title=REVIEWS["review"].str[:50])
    with pytest.raises(SimEvalsError, match=r"task\.text=NAME.*'review', 'title'"):
        opened(titled)
    assert max(map(len, opened(titled, text="title")[0].cases.texts)) == 50
    for text, message in [("would_return", "cannot be both"), ("stars", "holds no text"), ("body", "no column")]:
        with pytest.raises(SimEvalsError, match=message):
            opened(REVIEWS.assign(stars=3), text=text)
    with pytest.raises(SimEvalsError, match="limit is 100,000"):
        opened(REVIEWS.assign(review=["word " * 30_000, *REVIEWS["review"][1:]]))


def test_blank_texts_are_left_out_and_copies_stay_together():
    copies = REVIEWS[:60].assign(review=REVIEWS["review"][:60].str.upper() + "!")
    data = pd.concat([REVIEWS, copies, REVIEWS[:2].assign(review=[" ", None])], ignore_index=True)
    episode, notes = opened(data)
    is_case = data.index.isin(episode.cases.values.index)
    assert (is_case[:60] == is_case[240:300]).all() and not is_case[300:].any()
    assert "2 rows have no 'review'" in notes and "60 rows repeat" in notes


def test_a_fitted_model_s_training_texts_are_never_cases():
    with pytest.raises(SimEvalsError, match="trained_on"):
        opened(model=FITTED)
    saved = REVIEWS[:100].sample(frac=1, random_state=0).reset_index(drop=True)
    for trained_on in (REVIEWS.index[:100], saved):
        episode, _ = opened(model=FITTED, trained_on=trained_on)
        assert episode.cases.values.index.tolist() == list(range(100, 240))


def test_every_form_of_a_model_gives_the_positive_class_s_probability():
    Path("model.skops").write_bytes(to_skops(FITTED))
    asked = []

    def function(texts):
        asked.extend(texts)
        return FITTED.predict_proba(texts)

    for model in (FITTED, "model.skops", function):
        episode, _ = fitted(model, positive="no", cases=100)
        found = episode.model.predict_proba(episode.cases.values)[:, -1]
        np.testing.assert_allclose(found, FITTED.predict_proba(episode.cases.texts)[:, 0])
    assert len(asked) == len(set(asked))
    unfitted = make_pipeline(CountVectorizer(), LogisticRegression())
    episode, _ = opened(model=unfitted, positive="no")
    unfitted.fit(episode.train["text"], REVIEWS["would_return"][episode.train.index])
    expected = unfitted.predict_proba(episode.cases.texts)[:, 0]
    np.testing.assert_allclose(episode.model.predict_proba(episode.cases.values)[:, -1], expected)
    with pytest.raises(SimEvalsError, match="worse than chance"):
        fitted(lambda texts: FITTED.predict_proba(texts)[:, ::-1])
    with pytest.raises(SimEvalsError, match="is for tables"):
        opened(model="lightgbm")


def test_a_transformer_s_classes_are_matched_by_name_and_never_guessed():
    few = REVIEWS[:80]
    reversed_names = tiny_pipeline(classes=["YES", "NO"], positions=64)
    episode, notes = fitted(reversed_names, few, positive="yes")
    assert "not clearly better than chance" in notes and "exceed the model's window of 64 tokens" in notes
    first, second = logits_of(reversed_names, "good")
    assert episode.model.scores([], ["good"])[0] == pytest.approx(1 / (1 + np.exp(second - first)), abs=1e-6)

    sentiment = tiny_pipeline(classes=["NEGATIVE", "POSITIVE"])
    for data in (few, few.assign(would_return=(few["would_return"] == "yes").astype(int))):
        with pytest.raises(SimEvalsError, match=r"predicts 'NEGATIVE', 'POSITIVE'.*model_classes.*model-output"):
            fitted(sentiment, data)
    with pytest.raises(SimEvalsError, match=r"does not name its classes.*model_classes"):
        fitted(tiny_pipeline(classes=["LABEL_0", "LABEL_1"]), few, positive="yes")
    assert fitted(sentiment, few, model_classes=["no", "yes"])[0].model.classes.sorted_values == ["no", "yes"]
    for label in ("would_return", None):
        episode, _ = opened(few, model=sentiment, ask="model-output", label=label, text="review")
        scores = episode.score.values
        assert list(scores) == ["NEGATIVE", "POSITIVE"] and episode.labels.tolist() == scores.idxmax(axis=1).tolist()


def test_a_folder_is_known_by_its_weights_and_its_code_is_never_run():
    keys = []
    for seed in (0, 0, 1):
        tiny_pipeline(seed=seed).save_pretrained("mine")
        keys.append(Keys().of(load_text_model("mine")))
    assert keys[0] == keys[1] != keys[2] and None not in keys
    altered = tiny_pipeline()
    altered.model.classifier.register_forward_hook(lambda layer, inputs, logits: -logits)
    assert Keys().of(load_text_model(altered)) is None

    altered.model.bert.save_pretrained("mine")
    with pytest.raises(SimEvalsError, match="not a trained classifier"):
        load_text_model("mine")
    classes = {"AutoConfig": "custom.Config", "AutoModelForSequenceClassification": "custom.Model"}
    Path("mine/config.json").write_text(json.dumps({"model_type": "custom", "auto_map": classes}))
    Path("mine/custom.py").write_text("open('ran', 'w')")
    with pytest.raises(SimEvalsError, match="never run"):
        load_text_model("mine")
    assert not Path("ran").exists()


def test_spans_come_from_a_function_or_from_a_file_for_the_prepared_texts():
    prepare(planned([]), Path("prepared"))
    cases = pd.read_parquet("prepared/cases.parquet")
    spans = cases[["case_id"]].assign(start=3, end=9, weight=0.5, words=cases["text"].str[3:9])
    unmarked = spans[:1][["case_id"]]
    pd.concat([spans[1:][::-1], unmarked]).to_csv("mine.csv", index=False)

    def function(cases, context):
        return [[(3, 9, 0.5)] if place else [] for place in range(len(cases.texts))]

    material = gathered(["mine.csv", function])
    assert material.explanations["mine"].same_as(material.explanations["function"])
    saved = load_model("prepared/model.skops", allow_pickle=False)
    np.testing.assert_allclose(saved.predict_proba(cases["text"]), material.score.values)
    faults = {"1 missing": spans[1:], "other words": spans.assign(end=10), "whole numbers": spans.assign(end=9.5)}
    for message, wrong in faults.items():
        wrong.to_csv("mine.csv", index=False)
        with pytest.raises(SimEvalsError, match=message):
            gathered(["mine.csv"])


def test_a_table_task_refuses_running_text_and_keeps_long_category_names(rng):
    table = REVIEWS.drop(columns="source").assign(nights=rng.integers(1, 9, len(REVIEWS)))

    def source(data, **options):
        return source_of(simevals.get_task("decision", data=data, label="would_return", **options), 0)

    for data, options in [(table, {}), (pd.concat([table] * 3), {}), (table, {"keep": "review"})]:
        with pytest.raises(SimEvalsError, match=r"running text in 'review'.*text-classification"):
            source(data, **options)
    assert source(table, drop="review").sizes["rows"] == 240
    assert source(table.assign(review=np.resize(table["review"][:5], 240))).sizes["rows"] == 240

    def episodes(rng):
        yield simevals.Episode(cases=table[["review", "nights"]], labels=table["would_return"], groups=np.arange(240))

    with pytest.raises(SimEvalsError, match="running text"):
        simevals.run(simevals.Task(cases=episodes), agents=["linear"], jobs=1)
