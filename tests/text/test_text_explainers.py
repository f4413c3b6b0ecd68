"""The explainers of a text classifier, against Captum, the lime package and brute force. All texts are synthetic."""

import numpy as np
import pandas as pd
import pytest
import torch
from captum.attr import LayerGradientXActivation, LayerIntegratedGradients
from helpers import shapley
from lime.lime_text import LimeTextExplainer
from scipy.special import expit, logit, softmax
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from text.tiny_models import AWKWARD, FAMILY, logits_of, tiny_pipeline

import simevals
from simevals.data import segments
from simevals.kinds import Documents
from simevals.modalities import BagGame
from simevals.modalities.modality import TEXTS
from simevals.models.outputs import Stated
from simevals_explainers.shap.black_box import coalitions
from simevals_explainers.texts.designs import LocalRidge, Shapley, Subsets
from simevals_explainers.texts.subwords import word_marks

SHORT = ["the room was good", "bad", "the unclean room was bad, the bed good."]
VECTORIZERS = [
    CountVectorizer(binary=True),
    TfidfVectorizer(stop_words=["the"]),
    TfidfVectorizer(analyzer=segments.terms, sublinear_tf=True),
]


def marked(highlight):
    return [[(text[start:end], weight) for start, end, weight in marks] for text, marks in highlight.marked()]


def weights(highlight, case=0):
    return np.array([weight for _, weight in marked(highlight)[case]])


def opened(model, texts=SHORT):
    return TEXTS.open(texts, model, Stated())[1]


def by_word(pipeline, text, of_tokens):
    """By the tokenizer's own idea of words, which on plain English is ours."""
    owners = np.array(pipeline.tokenizer(text).word_ids()[1:-1])
    return np.bincount(owners, of_tokens.detach().numpy()[1:-1])


@pytest.mark.parametrize(("family", "classes"), [("Bert", "ab"), ("Roberta", "abc")])
def test_gradients_equal_captum_s(family, classes):
    pipeline = tiny_pipeline(family=family, classes=classes)
    layer = pipeline.model.get_input_embeddings()

    def log_odds(ids):
        logits = pipeline.model(ids, attention_mask=torch.ones_like(ids)).logits
        return logits[:, 0] - logits[:, 1:].logsumexp(dim=1)

    plain = simevals.explain("gradient", pipeline, SHORT, positive="a")
    integrated = simevals.explain("integrated-gradients", pipeline, SHORT, positive="a", steps=64)
    assert all(parameter.grad is None for parameter in pipeline.model.parameters())
    for case, text in enumerate(SHORT):
        ids = pipeline.tokenizer(text, return_tensors="pt")["input_ids"]
        theirs = LayerGradientXActivation(log_odds, layer).attribute(ids)[0].sum(dim=1)
        np.testing.assert_allclose(weights(plain, case), by_word(pipeline, text, theirs), atol=1e-4)
        blanks = ids.clone()
        blanks[0, 1:-1] = pipeline.tokenizer.pad_token_id
        theirs = LayerIntegratedGradients(log_odds, layer).attribute(ids, blanks, n_steps=64)[0].sum(dim=1)
        np.testing.assert_allclose(weights(integrated, case), by_word(pipeline, text, theirs), atol=1e-4)


def test_too_few_steps_are_doubled():
    classifier = opened(tiny_pipeline())
    exact = weights(simevals.explain("integrated-gradients", classifier, SHORT[2:], steps=128))
    found = simevals.explain("integrated-gradients", classifier, SHORT[2:], steps=2)
    assert found.errors[0, 0] <= 0.05 and abs(weights(found).sum() - exact.sum()) <= 0.06 * np.abs(exact).sum()


@pytest.mark.parametrize(("family", "row"), [("Bert", 0), ("GPT2", -1)])
def test_attention_is_that_of_the_token_that_the_classifier_reads(family, row):
    pipeline = tiny_pipeline(family=family)
    found = simevals.explain("attention", pipeline, SHORT)
    assert pipeline.model.config._attn_implementation == "sdpa"
    pipeline.model.set_attn_implementation("eager")
    layers = pipeline.model(**pipeline.tokenizer(SHORT[0], return_tensors="pt"), output_attentions=True).attentions
    expected = layers[-1][0].mean(dim=0)[row].detach().numpy()
    np.testing.assert_allclose(weights(found), expected[1:-1] if family == "Bert" else expected, atol=1e-6)
    with pytest.raises(simevals.SimEvalsError, match="has 2 layers"):
        simevals.explain("attention", pipeline, SHORT, layer=2)


@pytest.mark.parametrize("sort", ["word pieces", "bytes", "sentence pieces"])
def test_sub_words_add_up_into_words_at_the_text_s_own_characters(sort):
    pipeline = tiny_pipeline(sort)
    found = simevals.explain("gradient", pipeline, [AWKWARD])
    expected = ["Cafe\u0301", "naïve", ",", "isn", "'", "t", "it", "?!", *"我很喜欢", FAMILY, "\U0001f44d\U0001f3fd"]
    assert [word for word, _ in marked(found)[0]] == [*expected, "unbelievably", "good"]

    encoded = pipeline.tokenizer(AWKWARD, return_tensors="pt", return_offsets_mapping=True)
    layer = pipeline.model.get_input_embeddings()
    method = LayerGradientXActivation(lambda ids: pipeline.model(ids).logits.diff(), layer)
    of_tokens = method.attribute(encoded["input_ids"])[0, 1:-1].sum(dim=1).detach().numpy()
    assert weights(found).sum() == pytest.approx(of_tokens.sum(), abs=1e-4)
    # A word's tokens include that of the space before it.
    ends = encoded["offset_mapping"][0, 1:-1, 1].numpy()
    start = AWKWARD.index("unbelievably")
    is_inside = (ends >= start) & (ends <= start + len("unbelievably"))
    assert is_inside.sum() > 3 and weights(found)[-2] == pytest.approx(of_tokens[is_inside].sum(), abs=1e-4)


def test_a_token_is_shared_by_the_words_that_it_covers():
    marks = word_marks("我很 it's !", [(0, 2), (2, 3), (3, 5), (5, 7), (7, 9), (9, 9)], [2, 10, 100, 5, 7, 1])
    assert marks == [(0, 1, 1), (1, 2, 1), (3, 5, 110), (5, 6, 0), (6, 7, 5), (8, 9, 8)]


@pytest.mark.parametrize("family", ["Bert", "Roberta", "GPT2"])
def test_batches_give_the_model_s_own_outputs_and_a_long_text_is_read_to_its_end(family):
    pipeline = tiny_pipeline(family=family, positions=32)
    classifier = opened(pipeline)
    room = classifier.transformer.window - (0 if family == "GPT2" else 2)
    halves = ["good " * room, "bad " * (room - 1) + "room"]
    found = classifier.predict_proba(Documents.single([*SHORT, "".join(halves)]).values)
    expected = [*(logits_of(pipeline, text) for text in SHORT), sum(logits_of(pipeline, half) for half in halves) / 2]
    np.testing.assert_allclose(found, softmax(expected, axis=1), atol=1e-5)

    whole = simevals.explain("gradient", classifier, ["".join(halves)])
    second = simevals.explain("gradient", classifier, halves[1:])
    np.testing.assert_allclose(weights(whole)[room:], weights(second) / 2, atol=1e-5)
    assert f"past {classifier.transformer.window} tokens" in whole.method


def test_shap_on_a_transformer_is_exact_for_a_short_text():
    pipeline = tiny_pipeline()
    words = SHORT[0].split()

    def worth(kept):
        return softmax(logits_of(pipeline, " ".join(words[place] for place in sorted(kept))))[1]

    np.testing.assert_allclose(weights(simevals.explain("shap", pipeline, SHORT[:1])), shapley(worth, 4), atol=1e-5)


@pytest.mark.parametrize("count", [1, 2, 5, 8])
def test_the_regression_over_every_subset_gives_shapley_values(count, rng):
    present, coefficients = coalitions(count)
    table = rng.normal(size=len(present))
    design = Subsets.of(Shapley(), count, 2**count, 0)
    np.testing.assert_allclose(design.fit(table[design.kept @ 2 ** np.arange(count)]), table @ coefficients, atol=1e-9)


@pytest.mark.parametrize("regression", [Shapley(), LocalRidge(25.0)])
@pytest.mark.parametrize("count", [10, 13, 70])
def test_a_larger_design_holds_a_smaller_one_and_repeats_no_subset(regression, count):
    smaller, larger = (Subsets.of(regression, count, samples, 3).kept for samples in (300, 600))
    subsets = {row.tobytes() for row in larger}
    assert len(subsets) == len(larger) == pytest.approx(600, rel=0.1)
    assert subsets >= {row.tobytes() for row in smaller}


class Phrases:
    """A sum of terms that each need all their words. A term's Shapley value is shared equally among them."""

    def __init__(self, count, rng):
        self.words = [f"w{place}" for place in range(count)]
        self.terms = [(rng.choice(count, rng.integers(1, 5), replace=False), rng.normal()) for _ in range(count // 2)]
        self.asked = []

    def __call__(self, texts):
        self.asked += texts
        kept = np.zeros((len(texts), len(self.words)), dtype=bool)
        for row, text in zip(kept, texts, strict=True):
            row[[int(word[1:]) for word in text.split()]] = True
        return sum(size * kept[:, members].all(axis=1) for members, size in self.terms)

    def shapley_values(self):
        values = np.zeros(len(self.words))
        for members, size in self.terms:
            values[members] += size / len(members)
        return values


@pytest.mark.parametrize("count", [20, 80])
def test_shap_samples_until_it_is_near_the_truth_and_knows_its_error(count, rng):
    model = Phrases(count, rng)
    found = simevals.explain("shap", model, [" ".join(model.words)], model_scale="raw")
    exact = model.shapley_values()
    error = np.linalg.norm(weights(found) - exact) / np.linalg.norm(exact)
    assert error < 0.2 and error / 2 < found.errors[0, 0] <= 0.15
    assert weights(found).sum() == pytest.approx(exact.sum(), abs=1e-4)  # the emulator works in single precision
    assert len(model.asked) == len(set(model.asked)) + 1  # the text itself first shows what the outputs are


def test_lime_equals_the_package_s_where_words_interact(rng):
    phrases = Phrases(16, rng)
    text = " ".join(phrases.words)

    def model(texts):
        return expit(np.outer(phrases(texts), [-2, 2]))

    package = LimeTextExplainer(feature_selection="none", random_state=0)
    theirs = dict(package.explain_instance(text, model, num_samples=10_000).as_list())
    ours = simevals.explain("lime", model, [text], samples=1000)
    assert dict(marked(ours)[0]) == pytest.approx(theirs, abs=0.02) and max(map(abs, theirs.values())) > 0.1


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("vectorizer", VECTORIZERS)
def test_a_bag_of_words_is_read_without_rebuilding_texts(vectorizer, classes, rng):
    texts = [*SHORT, "good good bed", "a bed was a bed", "bad room"]
    model = make_pipeline(vectorizer, LogisticRegression(C=20)).fit(texts, np.arange(6) % classes)
    classifier = opened(model).for_class(0)
    text = "The good room, a GOOD bed; unseen bad bed."
    words = segments.units(text, "words")
    game = classifier.game("", text, words, "words")
    kept = np.vstack([rng.random((30, len(words))) < 0.5, np.zeros(len(words), dtype=bool)])
    rebuilt = [" ".join(text[slice(*span)] for place in np.flatnonzero(row) for span in words[place]) for row in kept]
    assert isinstance(game, BagGame)
    np.testing.assert_allclose(game.worth(kept), model.predict_proba(rebuilt)[:, 0], atol=1e-12)
    integrated = simevals.explain("integrated-gradients", classifier, [text])
    assert weights(integrated).sum() == pytest.approx(np.diff(logit(model.predict_proba(["", text])[:, 0]))[0])


def test_shap_on_a_bag_of_words_is_near_the_exact_values_and_knows_its_error(rng):
    words = [f"w{place}" for place in range(14)]
    texts = [" ".join(rng.choice(words, 5)) for _ in range(40)]
    model = make_pipeline(TfidfVectorizer(), LogisticRegression(C=100)).fit(texts, np.arange(40) % 2)
    found, exact = (simevals.explain("shap", model, [" ".join(words)], samples=samples) for samples in (None, 2**14))
    error = np.linalg.norm(weights(found) - weights(exact)) / np.linalg.norm(weights(exact))
    assert 0 < error < 0.05 and error / 3 < found.errors[0, 0] <= 0.03 and exact.errors[0, 0] == 0


def test_other_pipelines_are_asked_about_rebuilt_texts():
    bigrams = make_pipeline(CountVectorizer(ngram_range=(1, 2)), LogisticRegression()).fit(SHORT, [0, 1, 1])
    unigrams = make_pipeline(CountVectorizer(), LogisticRegression()).fit(["bad_room", "bad room", "x"], [0, 1, 1])
    for model, text in [(bigrams, SHORT[0]), (unigrams, "bad_room")]:
        assert not isinstance(opened(model).game("", text, segments.units(text, "words"), "words"), BagGame)
    for name in ("gradient", "attention"):
        with pytest.raises(simevals.SimEvalsError, match="needs a Transformers model"):
            simevals.explain(name, bigrams, SHORT)


def test_neighbours_are_the_training_texts_with_the_same_rare_words():
    past = pd.DataFrame({"text": ["the pool was cold", "the bed was soft", "the bar was loud"]})
    context = simevals.Context(None, past, np.array(["a", "b", "c"]), np.random.default_rng(0))
    cases = Documents.single(["Loud bar!", "a soft bed"])
    found = simevals.get_explainer("neighbours", count=1).instance(cases, context)
    assert [found.of_case(case).values.to_numpy().tolist() for case in (0, 1)] == [
        [["c", "the bar was loud"]],
        [["b", "the bed was soft"]],
    ]
