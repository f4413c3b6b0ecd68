"""Several rows on one screen: examples of the model at work, or similar past cases."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from simevals.core.blocks import Card
from simevals.core.face_value import Answers, FaceValue
from simevals.core.panel import Feature, Panel
from simevals.core.score import Score
from simevals.core.screen import Screen, SetScreen
from simevals.core.values import mean_of_known, storable
from simevals.core.view import View
from simevals.data.columns import column_type
from simevals.kinds.storing import restore
from simevals.kinds.table import Table

EACH = "each/"
_MEMBERS_DRAWN = 3


@dataclass(frozen=True, eq=False)
class Sets(Panel):
    """Each case shows its own `values`, which may have no columns, and some rows of `members`, in no order.

    Args:
        rows: For each case, positions in `members`, and then -1 where its set is smaller than the largest.
        title: What one member is called.
        method: How they were chosen, for the report.

    >>> past = simevals.NamedValues(pd.DataFrame({"price": [100, 150, 200]}))
    >>> similar = simevals.Sets(pd.DataFrame(index=range(2)), past, np.array([[0, 1], [2, -1]]), "past sale")
    >>> similar.draw(1)
    [('past sale 1', 'price 200')]
    """

    members: Panel
    rows: np.ndarray  # (cases, largest set): positions in `members`, then -1 where a set is smaller
    title: str = "example"  # what one member is called
    method: str = ""

    @classmethod
    def shared(cls, values: pd.DataFrame, members: Panel) -> "Sets":
        """Every case shows all the members."""
        rows = np.tile(np.arange(len(members.values)), (len(values), 1))
        return cls(values, members, rows, method=getattr(members, "method", ""))

    @property
    def names(self) -> list[Hashable]:
        return list(dict.fromkeys([*self.values.columns, *self.members.names]))

    @property
    def innermost(self) -> Panel:
        return self.members

    def with_innermost(self, panel: Any) -> Self:
        return replace(self, members=panel)

    def of_case(self, case: int) -> Panel:
        return self.members.take(self.rows[case][self.rows[case] >= 0])

    def limited(self, view: View) -> Self:
        return replace(self, values=Table(self.values).limited(view).values, members=self.members.limited(view))

    def encode(self) -> list[Feature]:
        """For agents that read one row: each measure's mean over the set and, of numbers, their spread."""
        features = Table(self.values).encode()
        for feature in self._member_features():
            mean = self._mean(feature.values)
            features.append(Feature(mean, feature.item, feature.indicator, feature.anchor))
            if not feature.indicator and self.rows.shape[1] > 1:
                squares = self._mean_of_cells((feature.values[self.rows] - mean[:, None]) ** 2)
                features.append(Feature(np.sqrt(squares), feature.item))
        return features

    def unreadable(self) -> list[str]:
        return self.members.unreadable()

    def encode_members(self) -> list[Feature]:
        """A row for each place in `rows`."""
        return [replace(feature, values=feature.values[self.rows.ravel()]) for feature in self._member_features()]

    def draw(self, case: int) -> list[tuple[str, str]]:
        members = self.of_case(case)
        lines = super().draw(case)
        count = len(members.values)
        for place in range(min(count, _MEMBERS_DRAWN)):
            lines.append((f"{self.title} {place + 1}", ", ".join(" ".join(line) for line in members.draw(place))))
        if count > _MEMBERS_DRAWN:
            lines.append(("not printed", f"{count - _MEMBERS_DRAWN:,} more"))
        return lines

    def case_cards(self, screen: Screen) -> list[Card]:
        around = SetScreen(self.title, are_explanations=False, scores=_member_scores(screen))
        return [*Table(self.values).case_cards(screen), replace(self.of_case(0).set_card(around), slot="examples")]

    def card(self, screen: Screen) -> Card:
        members = self.of_case(0)
        if isinstance(screen.score, Score) and screen.score.about_label and "outcome" in members.values:
            named = members.values.astype({"outcome": str}).replace({"outcome": screen.answers})
            members = replace(members, values=named)
        examples = screen.data.of_case(0) if isinstance(screen.data, Sets) else None
        is_lined_up = examples is not None and len(examples.values) == len(members.values)
        return members.set_card(SetScreen(self.title, True, examples if is_lined_up else None, _member_scores(screen)))

    def needs_plugin(self) -> bool:
        return super().needs_plugin() or self.members.needs_plugin()

    def facts(self) -> list[pd.DataFrame]:
        return [self.values, *self.members.facts()]

    def content_in_words(self) -> str:
        each = self.members.content_in_words() or "none of its columns"
        members = f"up to {self.rows.shape[1]:,} {self.title}s, each with {each}"
        return f"{super().content_in_words()} and {members}" if self.values.shape[1] else members

    def explanation_in_words(self) -> str:
        return self.content_in_words()

    def salience(self) -> pd.DataFrame | None:
        each = self.members.salience()
        return (
            None
            if each is None
            else pd.DataFrame({name: self._mean(column.to_numpy()) for name, column in each.items()})
        )

    def face_value(self, answers: Answers, rows: pd.DataFrame | None = None) -> FaceValue | None:
        """Past cases vote with their outcomes."""
        if "outcome" not in self.members.values:
            return None
        outcomes = self.members.values["outcome"]
        present = self.rows >= 0
        if answers is not None:
            votes = pd.Index(answers).get_indexer(outcomes.astype(str))[self.rows]
            return FaceValue(present.astype(float), votes, steps=present.sum(axis=1))
        numbers = pd.to_numeric(outcomes, errors="coerce").to_numpy(dtype=float)
        if np.isnan(numbers).any():
            return None
        return FaceValue(self._mean(numbers)[:, None], steps=present.sum(axis=1))

    def side_channels(self) -> dict[str, np.ndarray]:
        if self.members.sort == "images":
            return {}  # how widely a network's maps spread is an honest sign of what it relies on
        return {
            name: np.column_stack([self._mean(column) for column in channel.reshape(len(channel), -1).T])
            for name, channel in self.members.side_channels().items()
        }

    def stored(self) -> pd.DataFrame:
        """A member's column becomes one of lists."""
        sets = [positions[positions >= 0] for positions in self.rows]
        cells = {}
        for name, column in storable(self.members.stored()).items():
            plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"
            values = column.to_numpy() if plain else column.astype(object).where(column.notna(), None).to_numpy()
            cells[f"{EACH}{name}"] = np.fromiter(
                (values[positions] for positions in sets), dtype=object, count=len(sets)
            )
        return pd.concat([self.values, pd.DataFrame(cells, self.values.index)], axis=1)

    def description(self) -> dict[str, Any]:
        return super().description() | {"members": self.members.description()}

    @classmethod
    def restored(cls, stored: pd.DataFrame, description: Mapping[str, Any], data: Panel | None) -> Self:
        lists = stored[[name for name in stored.columns if name.startswith(EACH)]]
        sizes = lists.iloc[:, 0].map(len).to_numpy() if lists.shape[1] else np.zeros(len(stored), dtype=int)
        cells = pd.DataFrame({name: np.concatenate(column.tolist()) for name, column in lists.items()})
        members = restore(description["members"], cells.infer_objects(), EACH)
        return super().restored(stored, {**description, "members": members, "rows": consecutive(sizes)}, data)

    def same_as(self, other: Panel) -> bool:
        return (
            isinstance(other, Sets)
            and super().same_as(other)
            and np.array_equal(self.rows, other.rows)
            and self.members.same_as(other.members)
        )

    def take(self, cases: np.ndarray) -> Self:
        return replace(super().take(cases), rows=self.rows[cases])

    def placebo(self, donors: np.ndarray, rng: np.random.Generator) -> Self:
        """A set keeps its size, which its rows show anyway."""
        theirs = self.rows[donors]
        places = np.arange(self.rows.shape[1]) % (theirs >= 0).sum(axis=1, keepdims=True)
        rows = np.where(self.rows >= 0, np.take_along_axis(theirs, places, axis=1), -1)
        return replace(super().placebo(donors, rng), rows=rows)

    def followed_by(self, others: Sequence[Self]) -> Self:
        every = [self, *others]
        starts = np.cumsum([0, *(len(panel.members.values) for panel in every)])
        rows = np.full((sum(len(panel.rows) for panel in every), max(panel.rows.shape[1] for panel in every)), -1)
        first = 0
        for panel, start in zip(every, starts, strict=False):
            rows[first : first + len(panel.rows), : panel.rows.shape[1]] = np.where(
                panel.rows >= 0, panel.rows + start, -1
            )
            first += len(panel.rows)
        members = self.members.followed_by([panel.members for panel in others])
        return replace(super().followed_by(others), members=members, rows=rows)

    def _member_features(self) -> list[Feature]:
        """A number that keeps recurring in a table catches the eye, and an explanation must not win by marking it."""
        features = self.members.encode()
        for name, values in self.members.values.items() if isinstance(self.members, Table) else ():
            if column_type(values) != "number":
                continue
            counts = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
            if len(counts) > 2 and counts.iloc[0] > 1:
                features.append(Feature(values.isin(counts.index[:1]).to_numpy(), name, indicator=True))
        return features

    def _mean(self, values: np.ndarray) -> np.ndarray:
        return self._mean_of_cells(values[self.rows].astype(float))

    def _mean_of_cells(self, cells: np.ndarray) -> np.ndarray:
        # Sorted, so that not even the last digit depends on the members' order.
        return mean_of_known(np.sort(np.where(self.rows >= 0, cells, np.nan), axis=1))


def consecutive(sizes: np.ndarray) -> np.ndarray:
    """The `rows` of sets of these sizes, whose members come one set after another."""
    places = np.arange(sizes.max())
    starts = np.cumsum(sizes) - sizes
    return np.where(places < sizes[:, None], starts[:, None] + places, -1)


def joined_episodes(panels: Sequence[Panel]) -> Panel:
    """A model of two classes has one summary, where a model of more has a set: one for each example's class."""
    if any(isinstance(panel, Sets) for panel in panels):
        panels = [panel if isinstance(panel, Sets) else _as_sets_of_one(panel) for panel in panels]
    return panels[0].followed_by(panels[1:])


def _as_sets_of_one(panel: Panel) -> Sets:
    rows = np.arange(len(panel.values))[:, None]
    return Sets(panel.values.iloc[:, :0], panel, rows, method=getattr(panel, "method", ""))


def _member_scores(screen: Screen) -> pd.DataFrame:
    scores = screen.score.of_case(0) if isinstance(screen.score, Sets) else None
    return scores.headed() if isinstance(scores, Score) else pd.DataFrame()
