"""Explanations that carry nothing, to show what the look of one is worth."""

import numpy as np
import pandas as pd

from simevals.core import Context
from simevals.data import segments, sentences
from simevals.kinds import Attribution, Documents, Highlight, Images, Mark, PixelMaps
from simevals.plugins import explains

_IRRELEVANT_FIELDS = [
    "checksum digit", "clock millisecond", "print queue", "archive shelf", "form colour", "backup slot",
    "log line parity", "page number", "envelope size", "filing drawer", "scanner tray", "ticket letter",
]  # fmt: skip


@explains("tables", "text", "images")
def random(cases: pd.DataFrame | Documents | Images, context: Context) -> Attribution | Highlight | PixelMaps:
    """Control: random weights on the case's own features, words or pixels, or on three sentences of each candidate."""
    if isinstance(cases, Documents) and not cases.is_choice:
        return Highlight.of(cases, (_random_words(text, context.rng) for _, text in cases.pairs()), "random words")
    if isinstance(cases, Documents):
        marks = (_random_sentences(document, context.rng) for _, document in cases.pairs())
        return Highlight.of(cases, marks, "random sentences")
    if isinstance(cases, Images):
        return PixelMaps.by_batch(cases, lambda batch: context.rng.normal(size=(len(batch.values), *cases.shape[1:])))
    weights = context.rng.normal(size=cases.shape)
    return Attribution(pd.DataFrame(weights, cases.index, cases.columns), method="random weights")


def _random_words(text: str, rng: np.random.Generator) -> list[Mark]:
    return [(word.start, word.end, rng.normal()) for word in segments.words(text)]


def _random_sentences(document: str, rng: np.random.Generator) -> list[Mark]:
    spans = sentences(document)
    return [(spans[place][0], spans[place][1], rng.random()) for place in rng.permutation(len(spans))[:3]]


@explains("tables")
def irrelevant(cases: pd.DataFrame, context: Context) -> Attribution:
    """Control: random weights on made-up fields that the model never sees."""
    weights = context.rng.normal(size=(len(cases), len(_IRRELEVANT_FIELDS)))
    return Attribution(
        pd.DataFrame(weights, cases.index, _IRRELEVANT_FIELDS), method="random weights on made-up fields"
    )
