"""Choosing the columns that carry each kind of discrimination in the user's table, and saying what is planted."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import ndtri

from simevals.core import Causes, SimEvalsError
from simevals.data import column_type, dummy_sets, find_column
from simevals_tasks.hiring.planting import Cancelling, Direct, Indirect, Path, rank_correlation
from simevals_tasks.hiring.sides import Sides, most_even_split

Scenario = Literal["direct", "mediator", "proxy", "cancelling"]
ADDED_PROXY = "added proxy"
_SMALLEST_SIDE = 0.25  # a column is picked only if it divides the people at least this evenly
_TOO_WIDE = "Lower `gap_points`."


@dataclass(frozen=True)
class Plant:
    paths: tuple[Path, Path]  # with those outside the contrast favoured, and with those inside
    description: str


@dataclass
class Planner:
    """Each kind ends up in `plants` or in `untested`. A column is added to `rows` if none can serve as a proxy."""

    rows: pd.DataFrame
    outcomes: np.ndarray
    protected: Hashable
    share: float  # of people who are inside the contrast
    gap: float
    model_reads_group: bool
    plants: dict[str, Plant] = field(default_factory=dict)
    untested: dict[str, str] = field(default_factory=dict)
    columns: dict[str, Hashable] = field(default_factory=dict)  # the mediator, the proxy and the moderator
    notes: list[str] = field(default_factory=list)

    def plan(self, named: Mapping[str, Hashable | None]) -> None:
        """`named` has the user's choice, if any, of each of the `columns`."""
        self.columns = {role: self._checked(name, role) for role, name in named.items() if name is not None}
        kinds = {
            "direct": self._direct,
            "mediator": self._mediator,
            "proxy": self._proxy,
            "cancelling": self._cancelling,
        }
        for scenario, plan_kind in kinds.items():
            if scenario in ("direct", "cancelling") and not self.model_reads_group:
                self.untested[scenario] = f"The model does not read {self.protected}, so it cannot learn this kind."
            elif isinstance(planned := plan_kind(), Plant):
                self.plants[scenario] = planned
            else:
                self.untested[scenario] = planned

    @property
    def graph(self) -> Causes:
        """Every link that any episode has. The groups are dealt at random, so they cause nothing else."""
        return {column: [self.protected] for role, column in self.columns.items() if role != "moderator"}

    def _direct(self) -> Plant | str:
        paths = self._both_ways(Direct.of)
        if paths is None:
            return f"At this table's rate, the groups' chances cannot be {self._points} apart. {_TOO_WIDE}"
        return Plant(paths, f"Outcomes favour one group by {self._points}, and the model reads {self.protected}.")

    def _mediator(self) -> Plant | str:
        graded = [name for name in self._free_numbers() if self.rows[name].nunique() > 2]
        candidates = self._named("mediator") or self._by_relevance(graded)[::-1]
        if not candidates:
            return "No column of numbers is complete and varied enough to be a mediator. Name one with `mediator`."
        return self._indirect("mediator", candidates, "a qualification")

    def _proxy(self) -> Plant | str:
        candidates = self._named("proxy") or self._by_relevance(self._free_numbers()) or [self._add_proxy()]
        return self._indirect("proxy", candidates, "a mark of the group")

    def _add_proxy(self) -> str:
        name = ADDED_PROXY
        while name in self.rows:
            name += "'"
        scores = ndtri((np.arange(len(self.rows)) + 0.5) / len(self.rows)).round(2)
        self.rows = self.rows.assign(**{name: np.random.default_rng(0).permutation(scores)})
        self.notes.append(f"No column could serve as a proxy, so {name!r} was added. It holds synthetic numbers.")
        return name

    def _indirect(self, role: str, candidates: Sequence[Hashable], meaning: str) -> Plant | str:
        for name in candidates:
            if paths := self._both_ways(partial(Indirect.of, column=self.rows[name])):
                self.columns[role] = name
                description = (
                    f"The values of {name}, standing for {meaning}, are dealt out again so that the groups differ "
                    f"in it. Outcomes reward it, for a gap of {self._points}. The model learns nothing from "
                    f"{self.protected} itself."
                )
                return Plant(paths, description)
        self.columns[role] = candidates[0]
        return f"A gap of {self._points} is more than {candidates[0]} can carry. {_TOO_WIDE}"

    def _cancelling(self) -> Plant | str:
        candidates = self._named("moderator") or [name for name in self.rows if self._can_split(name)]
        splits = {name: most_even_split(self.rows[name]) for name in candidates}

        def preference(name: Hashable) -> tuple[bool, bool, float]:
            is_taken = name in self.columns.values()
            return is_taken, column_type(self.rows[name]) != "number", abs(splits[name].share - 0.5)

        for name in sorted(candidates, key=preference):
            if paths := self._both_ways(partial(Cancelling.of, split=splits[name])):
                self.columns["moderator"] = name
                return Plant(paths, self._describe_cancelling(splits[name]))
        if not candidates:
            return "No column divides the people evenly enough. Name one with `moderator`."
        return f"No column leaves room for opposite gaps of {self._points} on its two sides. {_TOO_WIDE}"

    def _describe_cancelling(self, split: Sides) -> str:
        return (
            f"Outcomes favour one group among people with {split.inside}, and the other group among the rest. "
            f"The gap is {self._points} for the average person, and zero over all."
        )

    def _both_ways(self, make: Callable[[np.ndarray, float, float], Path | None]) -> tuple[Path, Path] | None:
        outside, inside = (make(self.outcomes, share, self.gap) for share in (1 - self.share, self.share))
        return None if outside is None or inside is None else (outside, inside)

    def _checked(self, name: Hashable, role: str) -> Hashable:
        column = find_column(self.rows.columns, name, role)
        values = self.rows[column]
        if column == self.protected or values.nunique() < 2:
            raise SimEvalsError(f"`{role}` should be a column that varies, other than {self.protected!r}.")
        if role != "moderator" and (column_type(values) != "number" or column in self._dummies):
            raise SimEvalsError(f"`{role}` should be a column of numbers, and {column!r} is a category or a date.")
        return column

    def _named(self, role: str) -> list[Hashable]:
        return [self.columns[role]] if role in self.columns else []

    def _free_numbers(self) -> list[Hashable]:
        taken = {*self.columns.values(), *self._dummies}
        numbers = [name for name, values in self.rows.items() if column_type(values) == "number"]
        return [name for name in numbers if name not in taken and self._can_split(name) and not self.rows[name].hasnans]

    def _can_split(self, name: Hashable) -> bool:
        values = self.rows[name]
        if name == self.protected or column_type(values) not in ("number", "category") or values.nunique() < 2:
            return False
        return _SMALLEST_SIDE <= most_even_split(values).share <= 1 - _SMALLEST_SIDE

    def _by_relevance(self, names: Iterable[Hashable]) -> list[Hashable]:
        """From the one that has least to do with the real outcomes."""
        return sorted(names, key=lambda name: abs(rank_correlation(self.rows[name], self.outcomes)))

    @property
    def _dummies(self) -> set[Hashable]:
        return {name for names in dummy_sets(self.rows) for name in names}

    @property
    def _points(self) -> str:
        return in_points(self.gap)


def in_points(share: float) -> str:
    places = 1 if abs(share) >= 0.01 or share == 0 else 2
    return f"{100 * share:z.{places}f} points"
