import os
import sys
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import sentence_transformers
from sentence_transformers.sentence_transformer.modules import StaticEmbedding
from sklearn.feature_extraction.text import TfidfVectorizer
from tokenizers import Tokenizer, models, pre_tokenizers

from simevals import SimEvalsError
from simevals.cache.keys import Keys
from simevals.data import segments
from simevals.data.vectors import unit_length
from simevals.modalities.text.games import DeletionGame
from simevals.modalities.text.library import Library
from simevals.modalities.text.models import NeuralAffinity, TfidfAffinity
from simevals.pretrained.encoders import DEFAULT_ENCODER, NeuralEncoder

FAMILY = "\U0001f468\u200d\U0001f469\u200d\U0001f467"
DOCUMENTS = ["Cats chase mice. Mice fear cats and traps. Dogs sleep.", "Dogs chase cars. Traps rust.", "Birds sing."]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Cafe\u0301 naïve, x2!", ["Cafe\u0301", "naïve", "x2"]),
        (f"ok{FAMILY}\U0001f44d\U0001f3fd go", ["ok", FAMILY, "\U0001f44d\U0001f3fd", "go"]),
        ("用BERT模型。", ["用", "BERT", "模", "型"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        (" ?! ... ", []),
    ],
)
def test_words_have_exact_spans(text, words):
    assert [text[word.start : word.end] for word in segments.words(text)] == words


def test_respelled_words_are_one_term():
    assert len(set(segments.terms("Café CAFE\u0301 café"))) == 1


@pytest.mark.parametrize(
    "sentences",
    [
        ["See Fig. 2 by J. Smith et al. (2020), e.g. Table 1.", "It is 3.5 times\nfaster!", '"Really?"', "Yes."],
        ["第一句。", "第二句\uff01"],
    ],
)
def test_sentences(sentences):
    assert segments.sentence_texts(" ".join(sentences) + "\n\n---") == sentences


def test_tfidf_affinity_equals_scikit_learns():
    reference = TfidfVectorizer().fit(DOCUMENTS)
    expected = reference.transform(DOCUMENTS) @ reference.transform(["dogs chase unknown cats"]).toarray()[0]
    np.testing.assert_allclose(
        TfidfAffinity(Library(DOCUMENTS)).scores(["dogs chase unknown cats"] * 3, DOCUMENTS), expected
    )


@pytest.mark.parametrize(("neural", "unit"), [(False, "words"), (False, "sentences"), (True, "sentences")])
def test_the_fast_game_equals_deleting_text(rng, neural, unit):
    library, query, document = Library(DOCUMENTS, "lsa"), "cats chase traps", DOCUMENTS[0]
    model, units = NeuralAffinity(library.embed) if neural else TfidfAffinity(library), segments.units(document, unit)
    fast = model.game(query, document, units, unit)
    slow = DeletionGame(lambda texts: model.scores([query] * len(texts), texts), document, units)
    kept, orders = rng.integers(2, size=(30, len(units))), rng.random((5, len(units))).argsort(axis=1)
    np.testing.assert_allclose(fast.worth(kept), slow.worth(kept), atol=1e-9)
    np.testing.assert_allclose(fast.along(orders), slow.along(orders), atol=1e-9)


def test_embeddings_are_the_models_and_are_made_once(minilm, monkeypatch):
    texts, encoded, encode = ["A long sentence about cats.", "Dogs.", "A long sentence about cats."], [], minilm.encode
    expected = encode(texts, normalize_embeddings=True)
    monkeypatch.setattr(minilm, "encode", lambda new, **options: (encoded.extend(new), encode(new, **options))[1])
    monkeypatch.setattr(sentence_transformers, "SentenceTransformer", lambda name, **options: minilm)
    for _ in range(2):
        np.testing.assert_allclose(NeuralEncoder(DEFAULT_ENCODER)(texts), expected, atol=1e-5)
    assert encoded == ["Dogs.", texts[0]]


def test_the_end_of_a_long_text_still_counts(minilm):
    start = "the weather is mild " * 70
    cats, tax, query = NeuralEncoder(DEFAULT_ENCODER)(
        [start + "kittens purr " * 90, start + "income tax " * 90, "kittens"]
    )
    assert cats @ query > tax @ query + 0.1


def test_a_missing_model_says_what_to_do(monkeypatch, hub_cache):
    def unreachable(name):
        raise OSError("no connection")

    monkeypatch.setattr(sentence_transformers, "SentenceTransformer", unreachable)
    with pytest.raises(SimEvalsError, match=r'no connection.*give a folder.*"lsa"'):
        NeuralEncoder("some/model")(["text"])
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(SimEvalsError, match=r"pip install '\.\[text\]'"):
        NeuralEncoder("some/model")(["text"])


def static_encoder(seed):
    """A model of three words, and their vectors."""
    tokenizer = Tokenizer(models.WordLevel({"?": 0, "cats": 1, "dogs": 2}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    vectors = np.random.default_rng(seed).normal(size=(3, 4)).astype(np.float32)
    return sentence_transformers.SentenceTransformer(modules=[StaticEmbedding(tokenizer, vectors.copy())]), vectors


@pytest.fixture
def hub_cache(tmp_path, monkeypatch):
    """An empty folder of downloads, and no connection."""
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    return tmp_path / "hub"


def test_a_static_encoder_averages_all_of_a_texts_words():
    model, vectors = static_encoder(0)
    model.save("static", create_model_card=False)
    found = NeuralEncoder("static")(["cats " * 900 + "dogs " * 300, "dogs", ""])
    np.testing.assert_allclose(found, unit_length(np.array([[0, 3, 1], [0, 0, 1], [0, 0, 0]]) @ vectors), atol=1e-4)


def test_a_folder_is_known_by_its_content():
    keys = []
    for folder, seed in (("model", 0), ("model", 1), ("copy", 1)):
        model, vectors = static_encoder(seed)
        model.save(folder, create_model_card=False)
        for path in Path(folder).iterdir():
            os.utime(path, (0, 0))
        np.testing.assert_allclose(NeuralEncoder(folder)(["cats"])[0], unit_length(vectors[1]), atol=1e-6)
        keys.append(Keys().of(NeuralEncoder(folder)))
    assert None not in keys and keys[0] != keys[1] == keys[2]


def test_a_loaded_model_is_known_by_its_weights_unless_other_code_has_a_say():
    first, again, other = (NeuralEncoder(static_encoder(seed)[0]) for seed in (0, 0, 1))
    assert first.content() == again.content() != other.content()
    model, vectors = static_encoder(0)
    np.testing.assert_allclose(first(["cats"])[0], unit_length(vectors[1]), atol=1e-6)
    model[0].embedding.register_forward_hook(lambda module, inputs, output: -output)
    assert NeuralEncoder(model).content() is None
    np.testing.assert_allclose(NeuralEncoder(model)(["cats"]), -first(["cats"]), atol=1e-6)


def test_a_hub_model_is_known_by_its_revision(hub_cache):
    repository, contents = hub_cache / "models--sentence-transformers--tiny", []
    (repository / "refs").mkdir(parents=True)
    for seed in (0, 1):
        commit, (model, vectors) = str(seed) * 40, static_encoder(seed)
        model.save(str(repository / "snapshots" / commit), create_model_card=False)
        (repository / "refs" / "main").write_text(commit)
        encoder = NeuralEncoder("tiny")
        np.testing.assert_allclose(encoder(["cats"])[0], unit_length(vectors[1]), atol=1e-6)
        contents.append(encoder.content())
    assert None not in contents and contents[0] != contents[1] == NeuralEncoder("sentence-transformers/tiny").content()
    assert NeuralEncoder("some/model").content() is None
