from functools import cache

import numpy as np
import pytest
from helpers import shapley
from lime.lime_text import LimeTextExplainer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import simevals
from simevals.data import segments
from simevals.kinds.documents import Candidates
from simevals.modalities.text.library import Library
from simevals.modalities.text.models import TfidfAffinity
from simevals.pretrained.encoders import DEFAULT_ENCODER
from simevals_explainers.highlights.cooccurrence import QuerySentence

DOCUMENTS = [
    "Markets fell today. The black cat chased a grey mouse. Cats like warm milk. Rain is due.",
    "The black dog barked. Prices rose sharply.",
    "A black cab passed. 猫抓老鼠。Café \U0001f431 closed!",
]


def highlight(name, query, documents=DOCUMENTS, encoder="lsa", **options):
    library = Library(documents, encoder)
    cases = Candidates.of(np.array([query], dtype=object), np.array([documents], dtype=object), library)
    context = simevals.Context(TfidfAffinity(library), None, None, np.random.default_rng(0))
    return simevals.get_explainer(name, **options).instance(cases, context)


def marked(explanation):
    return [{text[start:end]: weight for start, end, weight in marks} for text, marks in explanation.marked()]


@pytest.mark.parametrize(("samples", "tolerance"), [(4096, 1e-12), (400, 0.01)])
def test_text_shap_equals_brute_force(samples, tolerance):
    words = ["black", "cat", "chased", "grey", "mouse", "milk", "warm", "rain", "due"]
    documents = [" ".join(words), "black dog", "grey mouse trap"]
    model = TfidfAffinity(Library(documents))
    expected = shapley(lambda kept: model.scores(["grey cat"], [" ".join(words[word] for word in kept)])[0], len(words))
    found = marked(highlight("shap", "grey cat", documents, samples=samples))[0]
    np.testing.assert_allclose([found[word] for word in words], expected, atol=tolerance)


@pytest.mark.parametrize("unit", ["words", "sentences"])
def test_text_shap_adds_up_to_the_affinity(unit):
    scores = TfidfAffinity(Library(DOCUMENTS)).scores(["black cat 猫"] * 3, DOCUMENTS)
    np.testing.assert_allclose(highlight("shap", "black cat 猫", unit=unit).totals()[0], scores)


def test_a_text_classifier_is_explained_as_by_the_lime_package():
    texts = ["good fine film", "bad dull film", "good plot", "bad acting plot", "fine acting", "dull story"]
    model = make_pipeline(TfidfVectorizer(), LogisticRegression(C=30)).fit(texts, ["yes", "no"] * 3)
    text = "good film, dull plot and fine acting"
    ours, empty = marked(simevals.explain("lime", model, [text, "?!"]))
    theirs = LimeTextExplainer(feature_selection="none", random_state=0).explain_instance(text, model.predict_proba)
    assert ours == pytest.approx(dict(theirs.as_list()), abs=0.015) and empty == {}
    shap = simevals.explain("shap", model, [text], positive="no")
    assert shap.totals()[0, 0] == pytest.approx(np.diff(model.predict_proba(["", text])[:, 0])[0])


@pytest.mark.parametrize("seed", range(20))
def test_rouge_l_equals_the_recursion(seed):
    rng = np.random.default_rng(seed)
    first, second = (tuple(rng.choice(list("abcd"), rng.integers(1, 90))) for _ in range(2))

    @cache
    def common(i, j):
        if not (i and j):
            return 0
        return common(i - 1, j - 1) + 1 if first[i - 1] == second[j - 1] else max(common(i - 1, j), common(i, j - 1))

    expected = 2 * common(len(first), len(second)) / (len(first) + len(second))
    assert QuerySentence(" ".join(first)).rouge_l(segments.words(" ".join(second))) == pytest.approx(expected)


def test_cooccurrence_marks_the_closest_sentence_and_its_shared_phrases():
    first, _, third = marked(highlight("cooccurrence", "Black cat meets the Grey Mouse 抓老", sentences=1))
    assert first == dict.fromkeys(["The black cat chased a grey mouse.", "black cat", "grey mouse"], 8 / 15)
    assert set(third) == {"猫抓老鼠。", "抓老"}


def test_the_summary_is_blind_to_the_query():
    documents = ["Cats purr. Cats purr and cats sleep. Tax is due. Cats sleep.", *DOCUMENTS[1:]]
    one, other = (marked(highlight("summary", query, documents)) for query in ("tax", "cats"))
    assert one == other and set(one[0]) == {"Cats purr.", "Cats purr and cats sleep.", "Cats sleep."}


def test_contrastive_skips_what_every_candidate_has():
    found = marked(highlight("contrastive", "the black mouse barked in a cafe\u0301"))
    assert [set(words) for words in found] == [{"mouse"}, {"barked"}, {"Café"}]


def test_semantic_finds_a_paraphrase(minilm):
    first = marked(highlight("semantic", "Stocks dropped.", encoder=DEFAULT_ENCODER, threshold=0.5))[0]
    assert max(first, key=first.get) == "Markets fell today." and "Markets fell today" in first
    vectors = minilm.encode(["Stocks dropped.", "Markets fell today."], normalize_embeddings=True)
    assert first["Markets fell today."] == pytest.approx(vectors[0] @ vectors[1], abs=1e-4)


@pytest.mark.parametrize("name", ["shap", "cooccurrence", "summary", "semantic", "contrastive", "random"])
def test_a_placebo_marks_as_much_elsewhere(name, rng):
    def sizes(explanation):
        return [
            sorted(
                (weight, (start, end) in segments.sentences(text) or len(segments.words(text[start:end])))
                for start, end, weight in marks
            )
            for text, marks in explanation.marked()
        ]

    documents = [" ".join([DOCUMENTS[0]] * 2), *DOCUMENTS[1:]]
    real = highlight(name, "The black cat chased prices.", documents)
    placebo = real.placebo(np.zeros(1, dtype=int), rng)
    assert sizes(placebo)[0] == sizes(real)[0] and not placebo.values.equals(real.values)
