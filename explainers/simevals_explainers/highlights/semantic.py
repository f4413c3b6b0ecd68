from collections.abc import Sequence
from functools import cache

import numpy as np
from pydantic import PositiveInt

from simevals.core import Context
from simevals.data import Span, segments, unit_length
from simevals.kinds import Candidates, Highlight, Mark, require_candidates
from simevals.plugins import explains

_PHRASE_WORDS = 4


@explains("matching")
def semantic(cases: Candidates, context: Context, *, sentences: PositiveInt = 3, threshold: float = 0.6) -> Highlight:
    """Text: the sentences that together mean most nearly what the query does, and their similar phrases."""
    embed = require_candidates(cases).library.embed
    pairs = list(dict.fromkeys(cases.pairs()))
    # Each stage's texts are embedded together, so that the steps after it only look them up.
    texts = list(dict.fromkeys(text for pair in pairs for text in pair))
    embed([sentence for text in texts for sentence in segments.sentence_texts(text)])
    vectors = cache(lambda text: embed(segments.sentence_texts(text)))
    chosen = {
        (query, document): _greedy(unit_length(vectors(query).sum(axis=0)), vectors(document), sentences)
        for query, document in pairs
    }
    phrases = cache(_phrases)

    def wording(text: str, places: Sequence[int] | None = None) -> list[str]:
        by_sentence = phrases(text)
        return [
            text[start:end].lower() for place in places or range(len(by_sentence)) for start, end in by_sentence[place]
        ]

    asked = {query: list(dict.fromkeys(wording(query))) for query in dict.fromkeys(cases.queries)}
    offered = [phrase for (_, document), picked in chosen.items() for phrase in wording(document, list(picked))]
    embed([*offered, *(phrase for query_phrases in asked.values() for phrase in query_phrases), ""])
    asked_vectors = {query: embed(query_phrases) for query, query_phrases in asked.items() if query_phrases}

    def mark(query: str, document: str) -> list[Mark]:
        sentence_weights = chosen[query, document]
        marks = [(*segments.sentences(document)[place], weight) for place, weight in sentence_weights.items()]
        inner = [(*span, weight) for place, weight in sentence_weights.items() for span in phrases(document)[place]]
        if not inner or query not in asked_vectors:
            return marks
        likeness = (embed(wording(document, list(sentence_weights))) @ asked_vectors[query].T).max(axis=1)
        return marks + [phrase for phrase, alike in zip(inner, likeness, strict=True) if alike >= threshold]

    return Highlight.by_pair(cases, mark, "greedy sentences by embedding, and similar phrases")


def _greedy(query: np.ndarray, vectors: np.ndarray, most: int) -> dict[int, float]:
    """Sentences added while their sum comes closer to the query, each with its own similarity."""
    chosen: dict[int, float] = {}
    total = np.zeros_like(query)
    reached = -np.inf
    for _ in range(min(most, len(vectors))):
        closeness = unit_length(total + vectors) @ query
        closeness[list(chosen)] = -np.inf
        best = int(closeness.argmax())
        if closeness[best] <= reached:
            break
        chosen[best] = float(vectors[best] @ query)
        total = total + vectors[best]
        reached = closeness[best]
    return chosen


def _phrases(text: str) -> list[list[Span]]:
    """For each sentence, short runs of content words with no punctuation between them."""
    by_sentence = []
    for sentence in segments.words_by_sentence(text):
        runs: list[list[segments.Word]] = []
        for word in (word for word in sentence if segments.is_content(word.term)):
            if runs and len(runs[-1]) < _PHRASE_WORDS and text[runs[-1][-1].end : word.start] in ("", " ", "-"):
                runs[-1].append(word)
            else:
                runs.append([word])
        by_sentence.append([(run[0].start, run[-1].end) for run in runs])
    return by_sentence
