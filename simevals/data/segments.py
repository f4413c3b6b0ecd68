"""Words and sentences as exact spans of Python characters."""

from bisect import bisect_left
from collections import defaultdict
from functools import lru_cache
from typing import Literal, NamedTuple
from unicodedata import normalize

import regex
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

Span = tuple[int, int]
Unit = Literal["words", "sentences"]

# Scripts written without spaces go a character at a time; an emoji is one word, however it is joined.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
_WORD = regex.compile(
    rf"(?=[\p{{Emoji_Presentation}}\p{{Extended_Pictographic}}{_UNSPACED}])\X|[[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]+",
    regex.V1,
)
_ABBREVIATION = r"(?<!\b(?:e\.g|i\.e|et al|vs|cf|Figs?|Eqs?|Dr|Mrs?|Ms|St|No|\p{Lu}))"
_BREAK = regex.compile(
    rf"(?<={_ABBREVIATION}[.!?]+[\"')\]\u201d\u2019]*)\s+(?!\p{{Ll}})|(?<=[\u3002\uff01\uff1f])|\n\s*\n"
)


class Word(NamedTuple):
    start: int
    end: int
    term: str


def _term(word: str) -> str:
    return word.lower() if word.isascii() else normalize("NFKC", word).casefold()


def terms(text: str) -> list[str]:
    return [_term(word) for word in _WORD.findall(text)]


@lru_cache(maxsize=2**13)
def words(text: str) -> tuple[Word, ...]:
    return tuple(Word(match.start(), match.end(), _term(match[0])) for match in _WORD.finditer(text))


@lru_cache(maxsize=2**14)
def sentences(text: str) -> tuple[Span, ...]:
    """Stretches without a word belong to no sentence."""
    edges = [0, *(edge for match in _BREAK.finditer(text) for edge in match.span()), len(text)]
    pieces = ((start, text[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True))
    return tuple(
        (start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip()))
        for start, piece in pieces
        if has_words(piece)
    )


def sentence_texts(text: str) -> list[str]:
    return [text[start:end] for start, end in sentences(text)]


def has_words(text: str) -> bool:
    return _WORD.search(text) is not None


def is_content(term: str) -> bool:
    return term not in ENGLISH_STOP_WORDS


def units(text: str, unit: Unit) -> list[list[Span]]:
    """What an explainer removes together: a sentence, or every occurrence of a word."""
    if unit == "sentences":
        return [[span] for span in sentences(text)]
    occurrences = defaultdict(list)
    for word in words(text):
        occurrences[word.term].append((word.start, word.end))
    return list(occurrences.values())


def words_by_sentence(text: str) -> list[tuple[Word, ...]]:
    every = words(text)
    starts = [word.start for word in every]
    return [every[bisect_left(starts, start) : bisect_left(starts, end)] for start, end in sentences(text)]
