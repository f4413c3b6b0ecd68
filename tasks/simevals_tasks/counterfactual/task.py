from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from simevals.core import Classes, Episode, Task
from simevals_tasks.episodes import CaseCount, Episodes

_COLUMNS = pd.Index(["x1", "x2"])


def counterfactual(
    *, cases: CaseCount = 1500, train_rows: Annotated[int, Field(ge=100, le=1_000_000)] = 4000, model: Any = "lightgbm"
) -> Task:
    """Say whether the outcome would rise with one input, from a single prediction."""
    saddles = _Saddles(train_rows, count=cases, model=model)
    return Task(
        name="counterfactual",
        question="Would y rise if x2 rose?",
        synthetic=True,
        cases=saddles,
        model=model,
        shows="tables",
    )


@dataclass(frozen=True)
class _Saddles(Episodes):
    train_rows: int

    classes = Classes(("falls", "rises"))

    def episode(self, rng: np.random.Generator) -> Episode:
        centre = rng.uniform(10, 15, 2)
        sign = rng.choice([-1, 1])
        offsets = rng.uniform(-5, 5, (self.train_rows, 2))
        query = rng.uniform(11.25, 13.75, (1, 2))
        train = pd.DataFrame(centre + offsets, columns=_COLUMNS)
        model = self.fit(train, 30 + sign * (offsets[:, 1] ** 2 - offsets[:, 0] ** 2), None, rng)
        label = self.classes.values[int(sign * (query[0, 1] - centre[1]) > 0)]
        return Episode(cases=pd.DataFrame(query, columns=_COLUMNS), labels=label, model=model, train=train)
