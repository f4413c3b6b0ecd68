from collections.abc import Hashable
from dataclasses import dataclass
from typing import Annotated, Literal, Unpack, get_args

import numpy as np
from pydantic import Field

from simevals.core import Classes, Episode, SimEvalsError, Task
from simevals.data import column_type, find_column
from simevals_tasks.episodes import CaseCount, Share, one_case, twin_details
from simevals_tasks.population import DrawnEpisodes, LabelledRows
from simevals_tasks.tables import ColumnName, DataOptions

Bug = Literal["missing-values", "redundant-feature", "flipped-labels"]


def data_bugs(
    *,
    bug: Bug | Literal["any"] = "missing-values",
    size: Annotated[int, Field(ge=1, le=10_000)] = 10,
    share: Share = 0.3,
    column: ColumnName | None = None,
    cases: CaseCount = 400,
    train_rows: Annotated[int, Field(ge=100, le=1_000_000)] = 10_000,
    **options: Unpack[DataOptions],
) -> Task:
    """Tell from a set of predictions whether the model's data had a bug."""
    population = LabelledRows.of(options, size)
    model = options.get("model", "lightgbm")
    rows = population.rows
    bugs = get_args(Bug) if bug == "any" else (bug,)
    numbers = [name for name, values in rows.items() if column_type(values) == "number" and values.nunique() > 2]
    corrupted_column = [*numbers, *rows.columns][0] if column is None else find_column(rows.columns, column, "column")
    if rows[corrupted_column].nunique() < 2:
        raise SimEvalsError(f"The column {corrupted_column!r} has one value, so no bug could show in it. Set `column`.")
    return Task(
        name="data-bugs",
        shows="tables",
        question="Was there a bug in this model's data?",
        synthetic=population.synthetic,
        cases=_Bugs(population, bugs, size, share, corrupted_column, train_rows, count=cases, model=model),
        model=model,
        selection_is_message=True,
    )


@dataclass(frozen=True)
class _Bugs(DrawnEpisodes):
    bugs: tuple[Bug, ...]
    size: int
    share: float
    column: Hashable
    train_rows: int

    classes = Classes(("clean", "bug"))

    def notes(self) -> list[str]:
        bugs = {
            "missing-values": f"{self.column!r} is set to {self._filler()} in {self.share:.0%} of the positive rows",
            "redundant-feature": f"{self._copy!r} repeats {self.column!r}, where otherwise it is a shuffled copy",
            "flipped-labels": f"{self.share:.0%} of the labels are wrong",
        }
        return [f"In an episode with a bug, {'; or '.join(bugs[bug] for bug in self.bugs)}.", *super().notes()]

    def episode(self, rng: np.random.Generator) -> Episode:
        population = self._population
        scenario = self.bugs[rng.integers(len(self.bugs))]
        bug = scenario if rng.random() < 0.5 else None
        drawn = np.concatenate(population.draw(self.size, self.train_rows, rng))
        rows, labels = population.rows.iloc[drawn], population.labels[drawn]
        # By the table's own rows, so that a row drawn twice is spoiled both times or neither.
        is_corrupted = (rng.random(len(population.rows)) < self.share)[drawn]
        if bug == "missing-values":
            rows[self.column] = rows[self.column].mask(
                is_corrupted & (labels == len(population.classes) - 1), self._filler()
            )
        if bug == "flipped-labels":
            shift = rng.integers(1, len(population.classes), len(population.rows))[drawn]
            labels = (labels + is_corrupted * shift) % len(population.classes)
        if "redundant-feature" in self.bugs:
            shuffled = population.rows[self.column].array.take(rng.permutation(len(population.rows))[drawn])
            rows[self._copy] = rows[self.column].array if bug == "redundant-feature" else shuffled
        train, train_labels = rows.iloc[self.size :], labels[self.size :]
        return Episode(
            cases=one_case(), labels="bug" if bug else "clean", examples=rows.iloc[: self.size],
            model=self.fit(train, train_labels, population.classes, rng), train=train, train_labels=train_labels,
            details=twin_details(scenario, None if bug else "clean"),
        )  # fmt: skip

    @property
    def _copy(self) -> str:
        name = f"{self.column} 2"
        while name in self._population.rows:
            name += "'"
        return name

    def _filler(self) -> object:
        """What careless imputation would put there: the mean, or the commonest value."""
        values = self._population.rows[self.column]
        if column_type(values) != "number":
            return values.value_counts().idxmax()
        return int(values.mean()) if (values.dropna() % 1 == 0).all() else values.mean()
