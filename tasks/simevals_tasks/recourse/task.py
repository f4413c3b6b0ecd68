from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import expit

from simevals.core import Classes, Domain, Episode, Foil, SimEvalsError, Task
from simevals_tasks.episodes import CaseCount, Episodes

Response = Literal["linear", "saturating", "peaked"]
# Each feature's mean and spread. A change on offer is one spread, up or down.
_CHANGEABLE = {"amount": (20_000, 5000), "term_months": (48, 12), "deposit": (4000, 1000)}
_IMMUTABLE = {"age": (45, 8), "years_of_history": (16, 4)}
_CHANGES = [(name, direction) for name in _CHANGEABLE for direction in ("lower", "raise")]
_OUTCOMES = Classes(("refused", "approved"))
_PEOPLE = 10  # for each model
_TRAINING_ROWS, _CANDIDATES = 3000, 200
_WORTHWHILE = 0.05


def recourse(
    *,
    cases: CaseCount = 3000,
    responses: Annotated[tuple[Response, ...], Field(min_length=1)] = ("saturating", "peaked"),
    foil: Foil | None = None,
    model: Any = "lightgbm",
) -> Task:
    """Say which change would most improve a refused applicant's chances."""
    steps = ", ".join(f"{name} by {spread:,}" for name, (_, spread) in _CHANGEABLE.items())
    return Task(
        name="recourse",
        shows="tables",
        question=f"Which one change would raise this applicant's score most? The steps are: {steps}.",
        synthetic=True,
        cases=_Lenders(responses, count=-(-cases // _PEOPLE), model=model),
        model=model,
        domain=Domain(immutable=list(_IMMUTABLE), foil=foil),
        selection_is_message=True,
    )


@dataclass(frozen=True)
class _Lenders(Episodes):
    responses: tuple[Response, ...]

    classes = Classes(tuple(f"{direction} {name}" for name, direction in _CHANGES))

    def episode(self, rng: np.random.Generator) -> Episode:
        means, spreads = np.transpose([*(_CHANGEABLE | _IMMUTABLE).values()])
        standard = rng.normal(size=(_TRAINING_ROWS + _CANDIDATES, len(means))).clip(-3, 3)
        shapes = rng.choice(self.responses, len(means))
        merit = np.sum(
            [_response(shape, column, rng) for shape, column in zip(shapes, standard.T, strict=True)], axis=0
        )
        rows = pd.DataFrame((means + spreads * standard).round(), columns=[*_CHANGEABLE, *_IMMUTABLE])
        train, people = rows[:_TRAINING_ROWS], rows[_TRAINING_ROWS:]
        approved = (rng.random(len(rows)) < expit(merit - np.median(merit))).astype(int)[:_TRAINING_ROWS]
        model = self.fit(train, approved, _OUTCOMES, rng)

        steps = [(name, _CHANGEABLE[name][1] * (1 if direction == "raise" else -1)) for name, direction in _CHANGES]
        tried = pd.concat([people, *(people.assign(**{name: people[name] + step}) for name, step in steps)])
        now, *after = model.output(tried).reshape(-1, len(people))
        ranked = np.sort(after, axis=0)
        best = np.argmax(after, axis=0)
        # Refused people for whom one change is the best, and worth making.
        asked = np.flatnonzero((now < 0.5) & (ranked[-1] > ranked[-2]) & (ranked[-1] - now >= _WORTHWHILE))[:_PEOPLE]
        if not len(asked):
            raise SimEvalsError("No change helps anyone under this model. Choose a `model` that can fit the responses.")
        scenarios = shapes[best[asked] // 2]
        return Episode(
            cases=people.iloc[asked], labels=np.array(self.classes.values)[best[asked]], model=model,
            train=train, train_labels=approved, details=pd.DataFrame({"scenario": scenarios}),
        )  # fmt: skip


def _response(shape: Response, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A feature's share of the log-odds. Each lender has its own."""
    centred = values - rng.uniform(-1, 1)
    size = rng.uniform(1, 2)
    sign = rng.choice([-1, 1])
    if shape == "peaked":
        return -size * centred**2 / 2
    return sign * size * (centred if shape == "linear" else np.tanh(1.5 * centred))
