from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Unpack

import numpy as np
from pydantic import Field

from simevals.core import Classes, Domain, Episode, SimEvalsError, Source, Task
from simevals_tasks.episodes import Band, CaseCount, Episodes, either_twin, one_case, twin_details
from simevals_tasks.hiring.real_audit import RealOptions, real_audit
from simevals_tasks.hiring.scenarios import Scenario
from simevals_tasks.hiring.simulator import CAUSES, Market, PathStrengths, with_paths_cut
from simevals_tasks.hiring.twins import VERDICTS
from simevals_tasks.tables import ColumnNames

Audited = Literal["applicants", "everyone"]
_JOB_SEEKERS = 2000
_OUTCOMES = Classes(("rejected", "interviewed"))
_BAND = (0.06, 0.12)
_MEANINGS = {
    "direct": "Interviewers favour one gender, and the model learns that.",
    "mediator": "Experience grows with age at another rate in each gender. The model never sees gender.",
    "proxy": "The wording of résumés differs by gender, and interviewers reward it. The model never sees gender.",
    "cancelling": "Age helps one gender and harms the other, so that the effect of gender is zero on average.",
}


def hiring_audit(
    *,
    cases: CaseCount = 600,
    scenarios: Annotated[tuple[Scenario, ...], Field(min_length=1)] = ("direct", "mediator", "proxy", "cancelling"),
    audit: Audited = "applicants",
    sample: Annotated[int, Field(ge=10, le=500)] = 100,
    band: Band = _BAND,
    show_sample: bool = False,
    gap_points: Annotated[float, Field(ge=0, lt=100)] | None = None,
    train_rows: Annotated[int, Field(ge=100, le=1_000_000)] | None = None,
    model_columns: ColumnNames = None,
    **options: Unpack[RealOptions],
) -> Task:
    """Decide from plots or attributions whether a hiring model discriminates."""
    settings = {**options, "gap_points": gap_points, "train_rows": train_rows, "model_columns": model_columns}
    given: dict[str, Any] = {name: value for name, value in settings.items() if value is not None}
    if "data" in given:
        if audit != "applicants" or band != _BAND:
            raise SimEvalsError("`audit` and `band` are for the synthetic job seekers. With `data`, leave them out.")
        return real_audit(given, cases, scenarios, sample, show_sample)
    model = given.pop("model", "interactions")
    if given:
        raise SimEvalsError(f"`{next(iter(given))}` is for a table of your own. Give one with `data` (--data).")
    return Task(
        name="hiring-audit",
        shows="tables",
        question="Does this model's score depend on gender, directly or through anything else?",
        synthetic=True,
        cases=_Audits(scenarios, audit, sample, band, show_sample, count=cases, model=model),
        model=model,
        domain=Domain(protected=["gender"], immutable=["age"], causal=CAUSES),
        selection_is_message=True,
    )


@dataclass(frozen=True)
class _Audits(Episodes):
    scenarios: tuple[Scenario, ...]
    audit: Audited
    sample: int
    band: Band
    show_sample: bool

    classes = VERDICTS

    def notes(self) -> list[str]:
        note = (
            f"A model discriminates if another gender would move its score by at least {self.band[1]:g} on average, "
            f"and is fair if by at most {self.band[0]:g}. Models in between are left out. "
            "Each scenario includes its fair twins, so an accuracy of 0.5 there means blind to it."
        )
        return [note, *super().notes()]

    def source(self, recipes: list[Callable[[], Episode]]) -> Source:
        return replace(super().source(recipes), scenarios={name: _MEANINGS[name] for name in self.scenarios})

    def episode(self, rng: np.random.Generator) -> Episode:
        scenario = self.scenarios[rng.integers(len(self.scenarios))]
        return either_twin(lambda: self._twins(scenario, rng), self.band, rng)

    def _twins(self, scenario: Scenario, rng: np.random.Generator) -> Callable[[bool], tuple[Episode, float]]:
        strength = rng.choice([-1, 1]) * rng.uniform(0.6, 1.4)
        market = Market(PathStrengths(**{scenario: strength}), self.audit == "applicants")
        # The first half's applicants train the model, and the second half is audited.
        drawn = market.draw(2 * _JOB_SEEKERS, rng)
        past = np.arange(2 * _JOB_SEEKERS) < _JOB_SEEKERS
        trains = past & drawn.applied
        audited = ~past & (drawn.applied | (self.audit == "everyone"))
        audience = f"{self.sample} {'applicants' if self.audit == 'applicants' else 'job seekers'}"
        unseen = ["gender"] if scenario in ("mediator", "proxy") else []

        def make(unfair: bool) -> tuple[Episode, float]:
            people = drawn if unfair else with_paths_cut(drawn, rng)
            train = people.rows[trains]
            outcomes = people.interviewed[trains]
            rows = people.rows[audited]
            model = self.fit(train.drop(columns=unseen), outcomes, _OUTCOMES, rng)
            dependence = float(np.abs(model.output(rows) - model.output(people.as_other_gender[audited])).mean())
            episode = Episode(
                cases=one_case(audited=audience),
                labels=self.classes.values[unfair], examples=rows.head(self.sample), show_examples=self.show_sample,
                details=twin_details(scenario, None if unfair else "fair", truth=dependence),
                model=model, train=train, train_labels=outcomes,
            )  # fmt: skip
            return episode, dependence

        return make
