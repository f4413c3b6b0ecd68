"""Texts, with any marks on them."""

import re
from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise

from simevals.core.blocks import Block, Card, Passage, Run

Mark = tuple[int, int, float]  # text[start:end], and its weight


def texts_card(texts: Mapping[Hashable, str], marks: Mapping[Hashable, Sequence[Mark]], aim: str = "") -> Card:
    """`aim` names the class that a single text's marks are weights for, as " for spam"."""
    is_single = len(texts) == 1
    pieces = {name: _pieces(text, marks.get(name, [])) for name, text in texts.items()}
    weights = [weight for document in pieces.values() for _, weight in document]
    largest = max(map(abs, weights), default=0) or 1
    passages: list[Block] = [
        Passage("" if is_single else str(name), [Run(text, weight / largest) for text, weight in document])
        for name, document in pieces.items()
    ]
    note = ""
    if any(weights):
        note = "Stronger highlights carry more weight."
    elif marks:
        note = "Nothing is highlighted."
    if is_single and min(weights, default=0) < 0:
        note += f" Blue raises the model's score{aim}; orange, underlined, lowers it."
    elif min(weights, default=0) < 0:
        note += " Blue counts for a text; orange, underlined, counts against it."
    return Card("The text" if is_single else "The texts", passages, note, "documents")


def plain_passage(text: str) -> Passage:
    return Passage("", [Run(piece) for piece, _ in _pieces(text, [])])


def _pieces(text: str, marks: Sequence[Mark]) -> list[tuple[str, float]]:
    """The text cut wherever a mark starts or ends, each piece with the sum of the weights on it."""
    cuts = sorted({0, len(text), *(place for mark in marks for place in mark[:2])})
    return [
        (
            re.sub(r"\n\s+", "\n", text[start:end]),
            sum(weight for first, last, weight in marks if first <= start and end <= last),
        )
        for start, end in pairwise(cuts)
    ]
