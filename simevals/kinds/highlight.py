"""Weighted spans of text."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
import pandas as pd

from simevals.kinds.documents import Documents
from simevals.kinds.panel import Panel, round_significant
from simevals.study import View
from simevals.text.segments import sentences, words

Mark = tuple[int, int, float]  # text[start:end], and its weight


@dataclass(frozen=True, eq=False)
class Highlight(Panel):
    """Each cell holds the marks on one document. Marks may overlap, and their weights then add up."""

    texts: pd.DataFrame
    method: str = ""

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

    def limited(self, view: View) -> Self:
        count = None if view.top_k == "all" else view.top_k
        kept = [
            sorted(sorted((mark for mark in own if mark[2]), key=lambda mark: -abs(mark[2]))[:count])
            for _, own in self.marked()
        ]
        weights = np.array([weight for own in kept for *_, weight in own])
        shown = iter((np.sign(weights) if view.sign_only else round_significant(weights, view.digits)).tolist())
        return self._with([(start, end, next(shown)) for start, end, _ in own] for own in kept)

    def placebo(self, donors: np.ndarray, rng: np.random.Generator) -> Self:
        """Another case's spans would not fit, so each document's own marks move to random places in it."""
        return self._with(_moved(text, marks, rng) for text, marks in self.marked())

    def draw(self, case: int) -> list[tuple[str, str]]:
        return [
            (str(name), " ".join(f"[{text[start:end]}]{weight:+g}" for start, end, weight in marks) or "nothing marked")
            for name, text, marks in zip(self.values, self.texts.iloc[case], self.values.iloc[case], strict=True)
        ]

    def totals(self) -> np.ndarray:
        """The sum of the weights on each document."""
        return np.reshape([sum(weight for *_, weight in marks) for _, marks in self.marked()], self.values.shape)

    def amounts(self) -> np.ndarray:
        """The share of each document's characters that is marked, counting overlaps twice."""
        shares = [sum(end - start for start, end, _ in marks) / max(len(text), 1) for text, marks in self.marked()]
        return np.reshape(shares, self.values.shape)

    def reading_order(self) -> list[list[int]]:
        """Each document's sentences by the weight that falls on them, and otherwise from the top."""
        return [_by_salience(text, marks) for text, marks in self.marked()]

    def leaning(self, read: pd.DataFrame | None) -> np.ndarray:
        """Each candidate's share of the weight on the screen, which is seen at a glance."""
        totals = self.totals()
        return totals / np.maximum(np.abs(totals).sum(axis=1, keepdims=True), 1e-300)

    def side_channels(self) -> dict[str, np.ndarray]:
        return {"selection": np.hstack([self.amounts(), self.totals()])}

    def stored(self) -> pd.DataFrame:
        return self.values.map(
            lambda marks: [dict(zip(("start", "end", "weight"), mark, strict=True)) for mark in marks]
        )

    def take(self, cases: np.ndarray) -> Self:
        return replace(super().take(cases), texts=self.texts.iloc[cases])

    def followed_by(self, others: Sequence[Self]) -> Self:
        return replace(super().followed_by(others), texts=pd.concat([own.texts for own in (self, *others)]))

    def _with(self, marks: Iterable[Sequence[Mark]]) -> Self:
        return replace(self, values=_cells(marks, self.texts))


def _cells(marks: Iterable[Sequence[Mark]], like: pd.DataFrame) -> pd.DataFrame:
    cells = np.fromiter(
        ([(int(start), int(end), float(weight)) for start, end, weight in own] for own in marks), dtype=object
    )
    return pd.DataFrame(cells.reshape(like.shape), like.index, like.columns)


def _moved(text: str, marks: Sequence[Mark], rng: np.random.Generator) -> list[Mark]:
    """Whole sentences go to sentences, and other marks to as many words."""
    whole, every = sentences(text), words(text)
    new_sentence = dict(zip(whole, (whole[place] for place in rng.permutation(len(whole))), strict=True))
    starts = [word.start for word in every]
    moved: list[Mark] = []
    for (start, end, weight), draw in zip(marks, rng.random(len(marks)), strict=True):
        if (start, end) in new_sentence or not every:
            start, end = new_sentence.get((start, end), (start, end))
            moved.append((start, end, weight))
            continue
        length = max(bisect_left(starts, end) - bisect_left(starts, start), 1)
        first = int(draw * (len(every) - length + 1))
        moved.append((every[first].start, every[first + length - 1].end, weight))
    return sorted(moved)


def _by_salience(text: str, marks: Sequence[Mark]) -> list[int]:
    spans = sentences(text)
    ends, salience = [end for _, end in spans], [0.0] * len(spans)
    for start, end, weight in marks:
        place = bisect_right(ends, start)
        while place < len(spans) and spans[place][0] < end:
            salience[place] += abs(weight) * (min(end, ends[place]) - max(start, spans[place][0])) / (end - start)
            place += 1
    return sorted(range(len(spans)), key=lambda place: -salience[place])
