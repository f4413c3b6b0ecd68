"""One thing's name in several files, which a spreadsheet, JSON and a person each spell in their own way."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from difflib import get_close_matches

from simevals.core.spellings import plain

_DECIMAL = re.compile(r"(-?)0*(\d+)(?:\.(\d*?)0*)?")
_ALIKE = 0.8  # difflib's ratio


def matched(names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """The known spelling of each name that has one. 007 is 7, and Male is male, unless both are in use."""
    names = list(dict.fromkeys(names))
    known = set(known)
    spellings = defaultdict(list)
    for name in known.difference(names):
        spellings[_loosely(name)].append(name)
    found = {}
    for name in names:
        candidates = [name] if name in known else spellings[_loosely(name)]
        if len(candidates) == 1:
            found[name] = candidates[0]
    return found


def _loosely(name: str) -> str:
    text = plain(name)
    number = _DECIMAL.fullmatch(text)
    return "{}{}.{}".format(*number.groups("")) if number else text


def meant(word: str, known: Collection[str]) -> str | None:
    """The known word that this is a slip for, if it looks like one: a letter or two is wrong, lost or out of place."""
    text = plain(word).replace("-", " ")
    for name in known:
        is_close = abs(len(name) - len(text)) <= 2 and get_close_matches(text, [plain(name)], cutoff=_ALIKE)
        if is_close or sorted(text) == sorted(plain(name)):
            return name
    return None
