"""A labelled table that many episodes draw their rows from. Without one, a synthetic census."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from simevals.cache import Keys
from simevals.core import Classes, Episode, Problems, SimEvalsError, Source
from simevals.data import column_type, read_table
from simevals.modalities import lay_out
from simevals_tasks.census import simulate_census
from simevals_tasks.episodes import Episodes
from simevals_tasks.tables import table_task

_MIN_GROUPS = 100


@dataclass(frozen=True)
class LabelledRows:
    rows: pd.DataFrame
    labels: np.ndarray
    groups: np.ndarray
    classes: Classes
    notes: list[str]
    synthetic: bool
    given_types: dict[Hashable, Any]  # of the columns that are now categories

    @classmethod
    def of(cls, options: Mapping[str, Any], shown: int) -> "LabelledRows":
        """Each episode will set `shown` rows aside."""
        task = table_task({**options, "model": None}, simulate_census, 15_000, {"label": "income", "positive": ">50K"})
        problems = Problems()
        with problems.collecting():
            layout = lay_out(task, read_table(task.cases, task.columns), problems)
        problems.raise_any()
        if layout.classes is None:
            raise SimEvalsError(
                f"The label {layout.label!r} is a number, and this task needs classes. The decision task takes numbers."
            )
        groups = len(np.unique(layout.groups))
        if groups < max(2 * shown, _MIN_GROUPS):
            raise SimEvalsError(
                f"The table has {groups:,} independent rows, and at least {max(2 * shown, _MIN_GROUPS):,} are needed "
                f"to show {shown:,} and train on others. Give more data, or show fewer."
            )
        rows = layout.frame[layout.features].reset_index(drop=True)
        # Fixed levels, so that every episode codes a category alike.
        levels = {name: column.dropna().unique() for name, column in rows.items() if column_type(column) == "category"}
        given_types = {name: rows[name].dtype for name in levels}
        rows = rows.astype(
            {name: pd.CategoricalDtype(list(categories), ordered=True) for name, categories in levels.items()}
        )
        return cls(rows, layout.targets, layout.groups, layout.classes, layout.notes, task.synthetic, given_types)

    def draw(self, shown: int, training: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Rows to show, and a bootstrap sample of the other groups that holds every class."""
        chosen = rng.choice(len(self.rows), shown, replace=False)
        others = np.flatnonzero(~np.isin(self.groups, self.groups[chosen]))
        sample = rng.choice(others, training)
        counts = np.bincount(self.labels[sample], minlength=len(self.classes))
        for place, label in enumerate(np.flatnonzero(counts == 0)):
            members = others[self.labels[others] == label]
            if not len(members):
                raise SimEvalsError(f"The class {self.classes.names[label]!r} has too few rows. Give more, or drop it.")
            sample[place] = rng.choice(members)
        return chosen, sample


@dataclass(frozen=True)
class DrawnEpisodes(Episodes):
    _population: LabelledRows

    def source(self, recipes: list[Callable[[], Episode]]) -> Source:
        source = super().source(recipes)
        population = self._population
        fingerprint = Keys().of(population.rows, population.labels, population.groups, population.classes) or ""
        return replace(source, notes=[*population.notes, *source.notes], fingerprint=fingerprint)
