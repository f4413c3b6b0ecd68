"""Weighted spans of text."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import cycle
from math import isfinite
from typing import Any, Self

import numpy as np
import pandas as pd

from simevals.core.blocks import Card
from simevals.core.errors import SimEvalsError
from simevals.core.face_value import Answers, FaceValue, are_signs
from simevals.core.panel import Feature, Panel
from simevals.core.screen import Screen
from simevals.core.values import round_significant
from simevals.core.view import View
from simevals.data.segments import sentences, terms, words
from simevals.data.topics import topics
from simevals.kinds.documents import Documents
from simevals.kinds.drawing.passages import Mark, texts_card
from simevals.kinds.for_class import EXPLAINED, ForClass

_TOPICS = 24


@dataclass(frozen=True, eq=False)
class Highlight(ForClass):
    """Each cell holds the marks on one document. Marks may overlap, and their weights then add up.

    Args:
        texts: The documents, in the shape of `values`. A mark is (start, end, weight), in characters.
        method: How they were found, for the report.
        errors: Where it was measured, each document's error as a share of its weights, such as from sampling.

    >>> reviews = pd.DataFrame({"review": ["A lovely stay"]})
    >>> simevals.Highlight.on(reviews, [[(2, 8, 0.7)]]).draw(0)
    [('review', '[lovely]+0.7')]
    """

    texts: pd.DataFrame
    method: str = ""
    errors: np.ndarray | None = field(default=None, kw_only=True)

    @classmethod
    def of(cls, cases: Documents, marks: Iterable[Sequence[Mark]], method: str = "") -> "Highlight":
        """`marks` come in the order of `cases.pairs()`."""
        return cls.on(cases.documents, marks, method)

    @classmethod
    def on(cls, texts: pd.DataFrame, marks: Iterable[Sequence[Mark]], method: str = "") -> "Highlight":
        return cls(_cells(marks, texts), texts, method)

    @classmethod
    def by_pair(cls, cases: Documents, mark: Callable[[str, str], Sequence[Mark]], method: str = "") -> "Highlight":
        """Call `mark(query, document)` once for each distinct pair."""
        once = cache(mark)
        return cls.of(cases, (once(*pair) for pair in cases.pairs()), method)

    def marked(self) -> Iterable[tuple[str, Sequence[Mark]]]:
        return zip(self.texts.to_numpy().ravel(), self.values.to_numpy().ravel(), strict=True)

    def checked(self, cases: pd.DataFrame, culprit: str) -> Self:
        highlight = replace(self, texts=cases[self.values.columns])
        for text, marks in highlight.marked():
            for start, end, weight in marks:
                if not (0 <= start < end <= len(text) and isfinite(weight)):
                    raise SimEvalsError(
                        f"{culprit} marked ({start}, {end}) with weight {weight} in a text of {len(text)} characters. "
                        "Give spans within the text, and finite weights."
                    )
        return highlight

    def limited(self, view: View) -> Self:
        count = None if view.top_k == "all" else view.top_k
        kept = [
            sorted(sorted((mark for mark in marks if mark[2]), key=lambda mark: -abs(mark[2]))[:count])
            for _, marks in self.marked()
        ]
        weights = np.array([weight for marks in kept for *_, weight in marks])
        shown = iter((np.sign(weights) if view.sign_only else round_significant(weights, view.digits)).tolist())
        return self._with([(start, end, next(shown)) for start, end, _ in marks] for marks in kept)

    def placebo(self, donors: np.ndarray, rng: np.random.Generator) -> Self:
        """Another case's marks, at random places. A document's own would still tell by their number and weight."""
        from_donors = zip(self.take(donors).marked(), self.texts.to_numpy().ravel(), strict=True)
        return self._with(_moved(marks, source, text, rng) for (source, marks), text in from_donors)

    def encode(self) -> list[Feature]:
        """Of single texts: how much is marked and how strongly, and which words count for and against, as topics."""
        weights = [np.array([weight for *_, weight in marks]) for _, marks in self.marked()]
        measures = [
            self.totals().ravel(),
            self.amounts().ravel(),
            np.array([len(text_weights) for text_weights in weights]),
            np.array([text_weights.clip(min=0).sum() for text_weights in weights]),
            np.array([text_weights.max(initial=0) for text_weights in weights]),
            np.array([text_weights.min(initial=0) for text_weights in weights]),
            *topics([_marked_terms(text, marks) for text, marks in self.marked()], _TOPICS).T,
        ]
        by_case = [column for measure in measures for column in measure.reshape(self.values.shape).T]
        return [*map(Feature, by_case), *self.encode_explained()]

    def draw(self, case: int) -> list[tuple[str, str]]:
        return [
            (str(name), " ".join(f"[{text[start:end]}]{weight:+g}" for start, end, weight in marks) or "nothing marked")
            for name, text, marks in zip(self.values, self.texts.iloc[case], self.values.iloc[case], strict=True)
        ]

    def card(self, screen: Screen) -> Card:
        """The marks are drawn onto the texts, which are then not shown again."""
        texts = screen.data.documents if isinstance(screen.data, Documents) else self.texts
        return texts_card(texts.iloc[0].to_dict(), self.values.iloc[0].to_dict(), self.for_scored_class(screen))

    def totals(self) -> np.ndarray:
        """The sum of the weights on each document."""
        return np.reshape([sum(weight for *_, weight in marks) for _, marks in self.marked()], self.values.shape)

    def amounts(self) -> np.ndarray:
        """The share of each document's characters that is marked, counting overlaps twice."""
        shares = [sum(end - start for start, end, _ in marks) / max(len(text), 1) for text, marks in self.marked()]
        return np.reshape(shares, self.values.shape)

    def marked_texts(self) -> list[list[str]]:
        """For each document, the passages that are marked."""
        return [[text[start:end] for start, end, _ in marks] for text, marks in self.marked()]

    def reading_order(self) -> list[list[int]]:
        """Each document's sentences by the weight that falls on them, and otherwise from the top."""
        return [_by_salience(text, marks) for text, marks in self.marked()]

    def leaning(self, read: pd.DataFrame | None) -> np.ndarray:
        """At a glance: each candidate's share of the weight on the screen, or the balance of a single text's marks."""
        totals = self.totals()
        if totals.shape[1] > 1:
            return totals / np.maximum(np.abs(totals).sum(axis=1, keepdims=True), 1e-300)
        sizes = np.array([[sum(abs(weight) for *_, weight in marks)] for _, marks in self.marked()])
        balance = totals / np.maximum(sizes, 1e-300)
        return balance if self.explained is None else balance * self.explained_indicators()

    def face_value(self, answers: Answers, rows: pd.DataFrame | None = None) -> FaceValue | None:
        """Of several candidates, the one marked most. In one text, the marks for the class against those against it."""
        if self.values.shape[1] > 1:
            return FaceValue(self.totals(), towards=np.arange(self.values.shape[1]))
        weights = pd.DataFrame([[weight for *_, weight in marks] for _, marks in self.marked()], dtype=float)
        terms = weights.fillna(0.0).to_numpy()
        if answers is None and are_signs(terms):
            return None
        # Marks that are never negative only say where to look.
        return FaceValue(terms, self.towards(answers), is_relative=True) if (terms < 0).any() else None

    def side_channels(self) -> dict[str, np.ndarray]:
        if self.values.shape[1] == 1:
            return {"sum": self.totals()[:, 0], "selection": self.amounts()}
        return {"selection": np.hstack([self.amounts(), self.totals()])}

    def diagnostics(self) -> dict[str, float]:
        measured = np.empty(0) if self.errors is None else self.errors[~np.isnan(self.errors)]
        return {"mean_error": float(measured.mean()), "largest_error": float(measured.max())} if len(measured) else {}

    def stored(self) -> pd.DataFrame:
        cells = self.values.map(
            lambda marks: [dict(zip(("start", "end", "weight"), mark, strict=True)) for mark in marks]
        )
        return self.with_explained_column(cells)

    @classmethod
    def restored(cls, stored: pd.DataFrame, description: Mapping[str, Any], data: Panel | None) -> Self:
        assert data is not None
        cells = stored[[name for name in description["columns"] if name != EXPLAINED]]
        marks = cells.map(lambda cell: [(mark["start"], mark["end"], mark["weight"]) for mark in cell])
        marks = pd.concat([marks, stored.filter([EXPLAINED])], axis=1)
        texts = data.values[cells.columns]
        return cls(marks, texts, description.get("method", ""), class_names=description.get("class_names"))

    def packed(self) -> dict[str, Any]:
        """Without the texts, which `checked` takes from the cases."""
        cells = self.values.to_numpy().ravel()
        marks = np.reshape([mark for text_marks in cells for mark in text_marks], (-1, 3))
        counts = np.array([len(text_marks) for text_marks in cells])
        about = {name: getattr(self, name) for name in ("method", "explained", "class_names", "errors")}
        return {"marks": marks, "counts": counts, "columns": self.values.columns.tolist(), "about": about}

    @classmethod
    def unpacked(cls, packed: dict[str, Any]) -> Self:
        counts, columns = packed["counts"], packed["columns"]
        blank = pd.DataFrame("", range(len(counts) // len(columns)), columns)
        marks = (text_marks.tolist() for text_marks in np.split(packed["marks"], np.cumsum(counts)[:-1]))
        return cls(_cells(marks, blank), blank, **packed["about"])

    def take(self, cases: np.ndarray) -> Self:
        errors = None if self.errors is None else self.errors[cases]
        return replace(super().take(cases), texts=self.texts.iloc[cases], errors=errors)

    def followed_by(self, others: Sequence[Self]) -> Self:
        every = [self, *others]
        measured = [highlight.errors for highlight in every if highlight.errors is not None]
        errors = np.vstack(measured) if len(measured) == len(every) else None
        texts = pd.concat([highlight.texts for highlight in every])
        return replace(super().followed_by(others), texts=texts, errors=errors)

    def _with(self, marks: Iterable[Sequence[Mark]]) -> Self:
        return replace(self, values=_cells(marks, self.texts))


def _cells(marks: Iterable[Sequence[Mark]], like: pd.DataFrame) -> pd.DataFrame:
    cells = np.fromiter(
        ([(int(start), int(end), float(weight)) for start, end, weight in text_marks] for text_marks in marks),
        dtype=object,
    )
    return pd.DataFrame(cells.reshape(like.shape), like.index, like.columns)


def _marked_terms(text: str, marks: Sequence[Mark]) -> dict[str, float]:
    """A word that counts against is another term than the same word counting for."""
    strengths: dict[str, float] = defaultdict(float)
    for start, end, weight in marks:
        for term in terms(text[start:end]):
            strengths[f"+{term}" if weight > 0 else f"-{term}"] += abs(weight)
    return strengths


def _moved(marks: Sequence[Mark], source: str, text: str, rng: np.random.Generator) -> list[Mark]:
    """Marks on `source`, put on `text`: whole sentences go to sentences, and other marks to as many words."""
    targets = sentences(text)
    target_words = words(text)
    if not target_words:
        return []
    new_sentence = dict(zip(sentences(source), cycle(targets[place] for place in rng.permutation(len(targets)))))
    source_starts = [word.start for word in words(source)]
    moved: list[Mark] = []
    for (start, end, weight), draw in zip(marks, rng.random(len(marks)), strict=True):
        if (start, end) in new_sentence:
            start, end = new_sentence[start, end]
            moved.append((start, end, weight))
            continue
        length = bisect_left(source_starts, end) - bisect_left(source_starts, start)
        length = min(max(length, 1), len(target_words))
        first = int(draw * (len(target_words) - length + 1))
        moved.append((target_words[first].start, target_words[first + length - 1].end, weight))
    return sorted(moved)


def _by_salience(text: str, marks: Sequence[Mark]) -> list[int]:
    spans = sentences(text)
    ends = [end for _, end in spans]
    salience = [0.0] * len(spans)
    for start, end, weight in marks:
        place = bisect_right(ends, start)
        while place < len(spans) and spans[place][0] < end:
            salience[place] += abs(weight) * (min(end, ends[place]) - max(start, spans[place][0])) / (end - start)
            place += 1
    return sorted(range(len(spans)), key=lambda place: -salience[place])
