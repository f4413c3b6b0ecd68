"""Time text SHAP and LIME beside their packages, in one run: python scripts/benchmark_text.py SCITLDR_FOLDER

Each side explains the same affinity by deleting the same units, and its error is measured against our result at
100 times the samples. The packages get a batched function of strings; for the neural affinity it embeds each distinct
sentence of a call once. Our embedding cache starts empty. It also measures memory for 100,000 synthetic documents.
"""

import argparse
import os
import tempfile
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import shap
from lime.lime_text import LimeTextExplainer
from scale import peak_gigabytes
from sentence_transformers import SentenceTransformer
from sklearn.feature_extraction.text import TfidfVectorizer

import simevals
from benchmarks.timing import timed
from simevals.core.episode import Context
from simevals.data import segments
from simevals.data.reading import read_table
from simevals.data.vectors import unit_length
from simevals.kinds.documents import Candidates
from simevals.modalities.sources import source_of
from simevals.modalities.text.library import Library
from simevals.modalities.text.models import make_affinity
from simevals.pretrained.encoders import DEFAULT_ENCODER

Scorer = Callable[[list[str]], np.ndarray]


def ours(name: str, model: object, cases: Candidates, seed: int = 0, **options: int) -> list[np.ndarray]:
    context = Context(model, None, None, np.random.default_rng(seed))
    values = []
    for text, marks in simevals.get_explainer(name, **options).instance(cases, context).marked():
        weights = {(start, end): weight for start, end, weight in marks}
        values.append(np.array([sum(weights[span] for span in spans) for spans in segments.units(text, model.unit)]))
    return values


def pieces(text: str, unit: segments.Unit) -> list[str]:
    return [" ".join(text[start:end] for start, end in spans) for spans in segments.units(text, unit)]


def shap_package(score: Scorer, parts: list[str]) -> np.ndarray:
    def worth(kept: np.ndarray) -> np.ndarray:
        return score(["\n\n".join(np.compress(row > 0, parts)) for row in kept])

    explainer = shap.Explainer(worth, np.zeros((1, len(parts))), seed=0)
    budget = {} if len(parts) <= 10 else {"max_evals": 4096}
    return explainer(np.ones((1, len(parts))), silent=True, **budget).values[0]


def lime_package(score: Scorer, parts: list[str]) -> np.ndarray:
    def predict(texts: list[str]) -> np.ndarray:
        return score(["\n\n".join(parts[int(number)] for number in text.split()) for text in texts])[:, None]

    explainer = LimeTextExplainer(feature_selection="none", random_state=0)
    weights = dict(explainer.explain_instance(" ".join(map(str, range(len(parts)))), predict, labels=[0]).local_exp[0])
    return np.array([weights[unit] for unit in range(len(parts))])


def plain_scorers(documents: list[str]) -> dict[str, Callable[[str, list[str]], np.ndarray]]:
    vectoriser = TfidfVectorizer(token_pattern=r"[^\W_]+").fit(documents)
    encoder = SentenceTransformer(DEFAULT_ENCODER)

    def tfidf(query: str, texts: list[str]) -> np.ndarray:
        return vectoriser.transform(texts) @ vectoriser.transform([query]).toarray()[0]

    def neural(query: str, texts: list[str]) -> np.ndarray:
        split = [segments.sentence_texts(query), *(text.split("\n\n") if text else [] for text in texts)]
        distinct = sorted({sentence for sentences in split for sentence in sentences})
        counts = np.array([[sentences.count(sentence) for sentence in distinct] for sentences in split])
        vectors = unit_length(counts @ encoder.encode(distinct, normalize_embeddings=True))
        return vectors[1:] @ vectors[0]

    return {"tfidf": tfidf, DEFAULT_ENCODER: neural}


def compare(folder: Path, count: int, peer_count: int) -> None:
    table = read_table(folder / "test.jsonl")
    documents = table.abstract_sentences.map("\n\n".join).to_numpy()
    queries = table.tldrs.str[0].to_numpy()
    library = Library(list(documents))
    scorers = plain_scorers(list(documents))
    cases = Candidates.of(queries[:count], documents[:count, None], library)
    few = cases.take(np.arange(peer_count))
    print("| Work | SimEvals, ms a document | Package | Ratio | Our RMS error | Package's |\n" + "|---" * 6 + "|")
    for affinity, score in scorers.items():
        for name, peer, samples in (("shap", shap_package, 400_000), ("lime", lime_package, 500_000)):
            with tempfile.TemporaryDirectory() as os.environ["XDG_CACHE_HOME"]:
                model = make_affinity(affinity, library)
                model.scores(["Load the model."], ["Before timing it."])
                seconds, values = timed(partial(ours, name, model, cases))
                truth = np.concatenate(ours(name, model, few, seed=1, samples=samples))
            calls = [partial(peer, partial(score, query), pieces(text, model.unit)) for query, text in few.pairs()]
            calls[0]()
            runs = [timed(call) for call in calls]
            errors = [
                np.sqrt(np.mean((np.concatenate(estimates) - truth) ** 2))
                for estimates in (values[:peer_count], [run[1] for run in runs])
            ]
            each = 1000 * seconds / count
            theirs = 1000 * np.mean([run[0] for run in runs])
            work = f"{name}, {Path(affinity).name}, {model.unit}"
            print(
                f"| {work} | {each:.3g} | {theirs:.3g} | {theirs / each:.1f} | {errors[0]:.1e} | {errors[1]:.1e} |",
                flush=True,
            )


def large_corpus(count: int) -> str:
    """Documents of 150 words from a Zipf vocabulary; each query shares three words with its document."""
    rng = np.random.default_rng(0)
    vocabulary = np.array([f"w{number}" for number in range(50_000)], dtype=object)
    drawn = (50_000 ** rng.random((count, 160))).astype(np.int32) - 1
    table = pd.DataFrame(
        {
            "document": [" ".join(vocabulary[row[:150]]) for row in drawn],
            "query": [" ".join(vocabulary[row[147:]]) for row in drawn],
        }
    )
    seconds, _ = timed(lambda: source_of(simevals.get_task("paper-matching", data=table), 0))
    return f"Questions from {count:,} documents: {seconds:.0f} s, {peak_gigabytes():.1f} GB at the peak."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--documents", type=int, default=600)
    parser.add_argument("--peer-documents", type=int, default=12)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    compare(options.folder, options.documents, options.peer_documents)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        print("\n" + pool.submit(large_corpus, 100_000).result())


if __name__ == "__main__":
    main()
