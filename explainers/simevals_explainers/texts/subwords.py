"""From a weight for each token to a weight for each word, at the characters of the original text."""

import re
from collections.abc import Sequence

import numpy as np

from simevals.data import Span, segments
from simevals.kinds import Mark
from simevals.modalities import Window

_VISIBLE = re.compile(r"\S+")


def marks_by_text(texts: Sequence[str], windows: Sequence[Window], weights: Sequence[np.ndarray]) -> list[list[Mark]]:
    """`weights` are those of each window's tokens. A window counts by its share of the text, as its logits do."""
    offsets: list[list[list[int]]] = [[] for _ in texts]
    token_weights: list[list[float]] = [[] for _ in texts]
    for window, of_window in zip(windows, weights, strict=True):
        assert window.offsets is not None
        offsets[window.text] += window.offsets[~window.is_special].tolist()
        token_weights[window.text] += (window.share * of_window[~window.is_special]).tolist()
    return list(map(word_marks, texts, offsets, token_weights))


def word_marks(text: str, offsets: Sequence[Sequence[int]], weights: Sequence[float]) -> list[Mark]:
    """The marks add up to the tokens' weights. A run of punctuation is marked like a word."""
    words = [(word.start, word.end) for word in segments.words(text)]
    spans = sorted([*words, *_punctuation(text, words)])
    if not spans:
        return []
    is_word = set(words)
    span_of = np.full(len(text), -1)
    for place, (start, end) in enumerate(spans):
        span_of[start:end] = place
    starts = np.array([start for start, _ in spans])
    totals = np.zeros(len(spans))
    for (start, end), weight in zip(offsets, weights, strict=True):
        covered = [place for place in span_of[start:end].tolist() if place >= 0]
        # A token such as "'s" is its word's. One that is only a space leads the next word.
        in_words = [place for place in covered if spans[place] in is_word]
        receivers = in_words or covered or [min(int(starts.searchsorted(start)), len(spans) - 1)]
        for place in receivers:
            totals[place] += weight / len(receivers)
    return [(start, end, total) for (start, end), total in zip(spans, totals.tolist(), strict=True)]


def _punctuation(text: str, words: Sequence[Span]) -> list[Span]:
    edges = [0, *(edge for word in words for edge in word), len(text)]
    gaps = zip(edges[::2], edges[1::2], strict=True)
    return [match.span() for start, end in gaps for match in _VISIBLE.finditer(text, start, end)]
