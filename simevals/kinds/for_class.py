"""Explanations of one class's score, where the class may differ from case to case."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from simevals.core.face_value import Answers, positive_place
from simevals.core.panel import Feature, Panel
from simevals.core.screen import Screen

EXPLAINED = "<explained class>"  # the stored column


@dataclass(frozen=True, eq=False)
class ForClass(Panel):
    """`explained` names each case's class, among `class_names`. Both are None if every case's is the positive one.

    A placebo keeps the case's own class, so that an arm gains nothing just by naming the prediction.
    """

    explained: np.ndarray | None = field(default=None, kw_only=True)
    class_names: list[str] | None = field(default=None, kw_only=True)

    holds_facts = False

    def __post_init__(self) -> None:
        """A stored panel comes back with its classes as a column."""
        if self.class_names is not None and self.explained is None:
            object.__setattr__(self, "explained", self.values[EXPLAINED].to_numpy(dtype=object))
            object.__setattr__(self, "values", self.values.drop(columns=EXPLAINED))

    def about(self, positions: np.ndarray, class_names: list[str]) -> Self:
        return replace(self, explained=np.array(class_names, dtype=object)[positions], class_names=class_names)

    def about_positive(self, name: str) -> Self:
        return self.about(np.zeros(len(self.values), dtype=int), [name]) if self.explained is None else self

    def names_prediction(self) -> bool:
        return self.class_names is not None and len(self.class_names) > 1

    def about_no_class(self) -> Self:
        if self.explained is not None:
            return self
        return replace(self, explained=np.full(len(self.values), None), class_names=[])

    def explained_indicators(self) -> np.ndarray:
        """(cases, classes), with no columns if the class never differs."""
        if self.explained is None:
            return np.empty((len(self.values), 0), dtype=bool)
        return self.explained[:, None] == np.array(self.class_names, dtype=object)

    def towards(self, answers: Answers) -> np.ndarray | int:
        """The position among `answers` of the class that each case's weights speak for, or -1 if it is not there."""
        if self.explained is None:
            return positive_place(answers)
        return pd.Index(answers or []).get_indexer(self.explained)[:, None]

    def encode_explained(self) -> list[Feature]:
        return [Feature(column, indicator=True) for column in self.explained_indicators().T]

    def for_explained_class(self, screen: Screen) -> str:
        """Where each case is explained for a class of its own, the words that name it."""
        name = None if self.explained is None else self.explained[0]
        return "" if pd.isna(name) else f" for {screen.answers.get(str(name), name)}"

    def for_scored_class(self, screen: Screen) -> str:
        """The same or, failing that, the words that name the positive class."""
        return self.for_explained_class(screen) or (f" for {screen.positive}" if screen.positive else "")

    def stored(self) -> pd.DataFrame:
        return self.with_explained_column(super().stored())

    def with_explained_column(self, values: pd.DataFrame) -> pd.DataFrame:
        return values if self.explained is None else values.assign(**{EXPLAINED: self.explained})

    def description(self) -> dict[str, Any]:
        description = super().description()
        if self.explained is not None:
            description["columns"].append(EXPLAINED)
        return description

    def take(self, cases: np.ndarray) -> Self:
        taken = super().take(cases)
        return taken if self.explained is None else replace(taken, explained=self.explained[cases])

    def followed_by(self, others: Sequence[Self]) -> Self:
        joined = super().followed_by(others)
        every = [self, *others]
        if all(panel.explained is None for panel in every):
            return joined
        # An episode whose model met only two of the classes has one positive class, which is not named.
        parts = [np.full(len(panel.values), None) if panel.explained is None else panel.explained for panel in every]
        names = dict.fromkeys(name for panel in every for name in panel.class_names or ())
        return replace(joined, explained=np.concatenate(parts), class_names=list(names))
