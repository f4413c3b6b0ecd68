"""A replay's `explanations.jsonl`, matched to its cases."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from simevals.core.errors import SimEvalsError, blaming, listing, suggestion
from simevals.core.panel import Panel
from simevals.data.contents import read_contents
from simevals.humans.replay_files import EXPLANATIONS_FILE
from simevals.validation.cases import levels_of
from simevals.validation.lines import KINDS, Beside, Line
from simevals.validation.names import matched
from simevals.validation.settings import ReplaySettings


@dataclass(frozen=True)
class Explanation:
    panel: Panel  # a case that has no line borrows another's
    has_line: np.ndarray
    notes: list[str]


def read_lines(folder: Path) -> dict[str, list[Line]]:
    """By explanation. A replay that shows none needs no file."""
    path = folder / EXPLANATIONS_FILE
    if not path.exists():
        return {}
    lines = defaultdict(list)
    for number, text in enumerate(read_contents(path, None, ()).text().split("\n"), start=1):
        if text.strip():
            line = _line(text, f"line {number:,} of {EXPLANATIONS_FILE}")
            lines[line.explanation].append(line)
    return dict(lines)


def _line(text: str, place: str) -> Line:
    try:
        given = json.loads(text)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise SimEvalsError(f"In {place}: each line should be one whole JSON object. Got {text.strip()!r:.80}.")
    kind = str(given.get("kind"))
    if kind not in KINDS:
        fault = f"There is no kind {kind!r}." if "kind" in given else "`kind` is missing."
        raise SimEvalsError(f"In {place}: {fault} {suggestion(kind, KINDS)}")
    return KINDS[kind].checked(given, place)


def explanation_of(name: str, lines: list[Line], rows: pd.DataFrame, settings: ReplaySettings) -> Explanation:
    """`rows` are the features, indexed by case."""
    kinds = sorted({line.kind for line in lines})
    if len(kinds) > 1:
        raise SimEvalsError(f"The explanation {name!r} is of several kinds ({listing(kinds)}). Give it one.")
    by_case = _by_case(name, lines, rows.index)
    stand_in = by_case.get(None, lines[0])
    each_case = [by_case.get(case, stand_in) for case in rows.index]
    speller = _Speller(rows)
    try:
        with blaming("Reading it", f"Check the fields of the kind {kinds[0]!r}."):
            panel = stand_in.panel(each_case, Beside(settings, rows, speller.respell))
    except SimEvalsError as error:
        raise SimEvalsError(f"In the explanation {name!r}: {error}") from error
    doubts = list(speller.doubts())
    unread = dict.fromkeys(key for line in lines for key in line.unread)
    if unread:
        doubts.append(f"has keys that are not read: {listing(unread)}")
    has_line = rows.index.isin(list(by_case)) | (None in by_case)
    return Explanation(panel, has_line, [f"the explanation {name!r} {doubt}." for doubt in doubts])


def _by_case(name: str, lines: list[Line], cases: pd.Index) -> dict[str | None, Line]:
    spellings = matched((line.case for line in lines if line.case is not None), cases)
    by_case: dict[str | None, Line] = {}
    for line in lines:
        case = None if line.case is None else spellings.get(line.case, line.case)
        if case in by_case:
            which = "all cases" if case is None else f"the case {case!r}"
            raise SimEvalsError(f"{EXPLANATIONS_FILE} has two lines of {name!r} for {which}. Keep one.")
        by_case[case] = line
    return by_case


class _Speller:
    """Gives each `feature` or `feature=level` the cases' spelling, and remembers those that they lack."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self._rows = rows
        self._spellings: dict[str, str] = {}
        self._strangers: list[str] = []
        self._levels_met: dict[str, list[bool]] = defaultdict(list)  # for each level that is named, by feature

    def respell(self, name: str) -> str:
        if name not in self._spellings:
            self._spellings[name] = self._spelling(name)
        return self._spellings[name]

    def _spelling(self, name: str) -> str:
        # Either part may itself hold an equals sign, so the longest feature is tried first.
        for end in [len(name), *(place for place in reversed(range(len(name))) if name[place] == "=")]:
            for feature in matched([name[:end]], self._rows.columns).values():
                return feature if end == len(name) else f"{feature}={self._level(feature, name[end + 1 :])}"
        self._strangers.append(name)
        return name

    def _level(self, feature: str, level: str) -> str:
        found = matched([level], levels_of(self._rows[feature]))
        self._levels_met[feature].append(bool(found))
        return found.get(level, level)

    def doubts(self) -> Iterator[str]:
        if self._strangers:
            yield f"names {listing(self._strangers, 5)}, which `features` does not"
        # A single rare level may well be absent from the cases, while the other features' are there.
        fewest = 2 if any(map(any, self._levels_met.values())) else 1
        unmet = [feature for feature, met in self._levels_met.items() if len(met) >= fewest and not any(met)]
        if unmet:
            yield f"names only levels of {listing(unmet, 5)} that no case has"
