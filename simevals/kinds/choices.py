"""Encoding a choice among candidates: a row for each, which says how it compares with its rivals."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

from simevals.core.errors import SimEvalsError
from simevals.core.panel import Feature
from simevals.data.segments import sentence_texts
from simevals.data.vectors import meanings, paired_products, pooled
from simevals.kinds.documents import Candidates
from simevals.kinds.highlight import Highlight
from simevals.kinds.observations import Encoded, Observations

Judge = Literal["lexical", "semantic"]


def encode_choices(
    shown: Observations, attention: int | None = None, judges: Sequence[Judge] = ("lexical", "semantic")
) -> Encoded:
    """With `attention`, only that many sentences of each document are read, and highlights merely choose them."""
    assert isinstance(shown.data, Candidates)
    candidates = shown.data
    documents = candidates.documents.to_numpy()
    measures = [] if shown.score is None else [("score", shown.score.values.to_numpy(dtype=float))]
    highlights = [panel for panel in shown.explanations.values() if isinstance(panel, Highlight)]
    numbers = [panel for panel in shown.explanations.values() if not isinstance(panel, Highlight)]
    whole = [sentence_texts(document) for document in documents.ravel()]
    cases = np.repeat(np.arange(len(documents)), documents.shape[1])

    def judged(cases: np.ndarray, readings: list[list[str]]) -> list[np.ndarray]:
        return [measure for judge in judges for measure in _JUDGES[judge](candidates, cases, readings)]

    if attention is not None:
        measures += [("data", measure) for measure in judged(cases, sentences_read(whole, highlights, attention))]
    else:
        # The best sentence is found in every arm, or a highlight would win just by cutting the text into sentences.
        counts = np.array([len(sentences) for sentences in whole])
        each = judged(np.repeat(cases, counts), [[sentence] for sentences in whole for sentence in sentences])
        best = [np.maximum.reduceat(by_sentence, np.cumsum(counts) - counts) for by_sentence in each]
        measures += [
            ("data", measure) for measure in (np.log1p(np.vectorize(len)(documents)), *judged(cases, whole), *best)
        ]
        for highlight in highlights:
            # What is marked may tell as well as how much is.
            most_marked = np.cumsum(counts) - counts + [order[0] for order in highlight.reading_order()]
            seen = [
                highlight.totals(),
                highlight.amounts(),
                *_lexical(candidates, cases, highlight.marked_texts()),
                *(by_sentence[most_marked] for by_sentence in each),
            ]
            measures += [("explanation", measure) for measure in seen]
    for explanation in numbers:
        if explanation.values.shape != documents.shape:
            raise SimEvalsError("In a choice, an explanation should be a Highlight or one number for each candidate.")
        measures.append(("explanation", explanation.values.to_numpy(dtype=float)))

    # Rows go in the order of their texts' hashes, so the order on the screen can change nothing.
    options = np.argsort(pd.util.hash_array(documents.ravel()).reshape(documents.shape), axis=1, kind="stable")
    features = [
        (part, Feature(values.ravel(), anchor=part == "score" and form == 0))
        for part, measure in measures
        for form, values in enumerate(
            _against_rivals(np.take_along_axis(measure.reshape(options.shape), options, axis=1))
        )
    ]
    return Encoded.of(shown, features, options)


def _against_rivals(measure: np.ndarray) -> list[np.ndarray]:
    ordered = np.sort(measure, axis=1)
    best_rival = np.where(measure == ordered[:, -1:], ordered[:, -2:-1], ordered[:, -1:])
    return [measure - measure.mean(axis=1, keepdims=True), measure - best_rival, measure]


def sentences_read(whole: list[list[str]], highlights: Sequence[Highlight], count: int) -> list[list[str]]:
    """The first sentences of each document, or else the most marked, with the highlights taking turns."""
    if not highlights:
        return [sentences[:count] for sentences in whole]
    readings = []
    for sentences, *orders in zip(whole, *(highlight.reading_order() for highlight in highlights), strict=True):
        in_turns = np.column_stack([order[:count] for order in orders]).ravel()
        places = list(dict.fromkeys(in_turns.tolist()))[:count]
        readings.append([sentences[place] for place in places])
    return readings


def _lexical(candidates: Candidates, cases: np.ndarray, readings: list[list[str]]) -> list[np.ndarray]:
    """The shares of the query's words that were read, and of the words read that are the query's, by rarity."""
    library = candidates.library
    read = library.tfidf([" ".join(sentences) for sentences in readings]) > 0
    asked = library.tfidf(candidates.queries) > 0
    shared = paired_products(read.astype(float), sparse.csr_array(asked * library.rarity), np.arange(len(cases)), cases)
    return [shared / np.maximum(total, 1e-12) for total in ((asked @ library.rarity)[cases], read @ library.rarity)]


def _semantic(candidates: Candidates, cases: np.ndarray, readings: list[list[str]]) -> list[np.ndarray]:
    """The cosine between the meanings of the query and of what was read."""
    embed = candidates.library.embed
    return [paired_products(pooled(embed, readings), meanings(embed, candidates.queries), np.arange(len(cases)), cases)]


_JUDGES = {"lexical": _lexical, "semantic": _semantic}
