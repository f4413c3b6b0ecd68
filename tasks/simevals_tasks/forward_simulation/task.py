from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Unpack

import numpy as np
from pydantic import Field

from simevals.core import Episode, Source, Task
from simevals_tasks.episodes import CaseCount
from simevals_tasks.population import DrawnEpisodes, LabelledRows
from simevals_tasks.tables import DataOptions

_QUESTIONS = 10  # about each model


def forward_simulation(
    *,
    explain: Literal["examples", "case"] = "examples",
    examples: Annotated[int, Field(ge=1, le=1000)] = 16,
    cases: CaseCount = 2000,
    train_rows: Annotated[int, Field(ge=100, le=1_000_000)] = 500,
    **options: Unpack[DataOptions],
) -> Task:
    """Predict what a model will say about a new row, after seeing it explained on others."""
    examples = examples if explain == "examples" else 0
    population = LabelledRows.of(options, examples + _QUESTIONS)
    model = options.get("model", "lightgbm")
    return Task(
        name="forward-simulation",
        shows="tables",
        ask="model-output",
        question="What will the model predict for this case?",
        synthetic=population.synthetic,
        cases=_Lessons(population, examples, train_rows, count=-(-cases // _QUESTIONS), model=model),
        model=model,
        show_score=bool(examples),  # of the examples; the case's own score is the answer
    )


@dataclass(frozen=True)
class _Lessons(DrawnEpisodes):
    examples: int
    train_rows: int

    def notes(self) -> list[str]:
        note = "The row asked about is itself explained, so a gain may only restate the model's answer."
        return super().notes() if self.examples else [*super().notes(), note]

    def source(self, recipes: list[Callable[[], Episode]]) -> Source:
        return replace(super().source(recipes), classes=self._population.classes, ask="model-output")

    def episode(self, rng: np.random.Generator) -> Episode:
        population = self._population
        shown, trains = population.draw(self.examples + _QUESTIONS, self.train_rows, rng)
        train = population.rows.iloc[trains]
        train_labels = population.labels[trains]
        model = self.fit(train, train_labels, population.classes, rng)
        cases = population.rows.iloc[shown[self.examples :]]
        return Episode(
            cases=cases, labels=model.predict(cases), model=model, train=train, train_labels=train_labels,
            examples=population.rows.iloc[shown[: self.examples]] if self.examples else None,
        )  # fmt: skip
