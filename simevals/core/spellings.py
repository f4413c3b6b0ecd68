"""Which spellings mean the same, and mending slips. Text that may mean something else is left as it is."""

import re
from collections import defaultdict
from collections.abc import Iterable
from unicodedata import normalize

import pandas as pd

_ANSWERS = {"yes", "no", "true", "false"}
_SLIP_SHARE = 0.2  # of the usual spelling's count, at most


def plain(text: object) -> str:
    """A name or label without its letter case, stray spaces and Unicode variants."""
    return " ".join(normalize("NFKC", str(text)).replace("_", " ").split()).casefold()


def one_spelling(cells: pd.Series) -> pd.Series:
    counts = cells.value_counts()
    if len(counts) > len(cells) / 2:  # ids or free text
        return cells
    variants = defaultdict(list)
    for text in counts.index:  # the commonest first
        variants[_folded(text)].append(text)
    mended = {}
    for texts in variants.values():
        looks: dict[str, str] = {}
        for text in texts:
            mended[text] = looks.setdefault(_as_seen(text), text.strip())
        if len(texts) > 1 and are_one_word(texts):
            usual = texts[0]
            is_answer = _folded(usual) in _ANSWERS
            slips = [text for text in texts if is_answer or counts[text] <= _SLIP_SHARE * counts[usual]]
            mended |= dict.fromkeys(slips, usual.strip())
    return cells.replace({text: usual for text, usual in mended.items() if text != usual})


def are_one_word(texts: Iterable[str]) -> bool:
    """Whether texts that differ in letter case are a word, as Web and WEB are, and not codes, as AA and Aa are."""
    return all(map(_is_word, texts))


def _is_word(text: str) -> bool:
    folded = _folded(text)
    if folded in _ANSWERS:
        return True
    parts = re.findall(r"[^\W\d_]+", normalize("NFKC", text))
    has_usual_case = all(part.isupper() or part[1:] == part[1:].lower() for part in parts)
    return has_usual_case and len(set("".join(parts).casefold())) >= 3 and not re.search(r"\d", text)


def _as_seen(text: str) -> str:
    """The same for texts that no reader could tell apart."""
    return " ".join(normalize("NFC", text).split())


def _folded(text: str) -> str:
    return normalize("NFKC", _as_seen(text)).casefold().removesuffix(".")
