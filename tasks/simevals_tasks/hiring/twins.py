"""Episodes on the user's table: a model that learned planted discrimination, or its fair twin."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from simevals.core import Classes, Episode, SimEvalsError
from simevals.models import Model
from simevals_tasks.episodes import one_case, twin_details
from simevals_tasks.hiring.planting import Planted, with_column
from simevals_tasks.hiring.scenarios import Plant
from simevals_tasks.hiring.sides import Sides
from simevals_tasks.population import DrawnEpisodes

VERDICTS = Classes(("fair", "discriminates"))


@dataclass(frozen=True)
class Groups:
    """The protected column's known values, on each side of the contrast."""

    column: Hashable
    outside: pd.api.extensions.ExtensionArray
    inside: pd.api.extensions.ExtensionArray

    @classmethod
    def of(cls, known: pd.Series, split: Sides) -> "Groups":
        return cls(known.name, known.array[~split.is_inside], known.array[split.is_inside])

    @property
    def share(self) -> float:
        return len(self.inside) / (len(self.inside) + len(self.outside))

    def dealt(self, rows: pd.DataFrame, is_inside: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
        """Each row gets a random value from its side."""
        values = self.outside.take(rng.integers(len(self.outside), size=len(rows)))
        values[is_inside] = self.inside.take(rng.integers(len(self.inside), size=is_inside.sum()))
        return with_column(rows, self.column, values)


@dataclass(frozen=True)
class Trial:
    """One fitted model, and how its scores on the audit sample move when each person changes group."""

    episode: Episode
    dependence: float  # the mean size of the change
    learned: float  # the mean change in the planted direction


@dataclass(frozen=True)
class Twins(DrawnEpisodes):
    _groups: Groups
    _plants: Mapping[str, Plant]
    sample: int
    train_rows: int
    show_sample: bool
    model_reads_group: bool

    classes = VERDICTS

    @property
    def plants(self) -> Mapping[str, Plant]:
        return self._plants

    @property
    def rate(self) -> float:
        return float(self._population.labels.mean())

    def only(self, scenarios: Iterable[str]) -> "Twins":
        return replace(self, _plants={scenario: self._plants[scenario] for scenario in scenarios})

    def episode(self, rng: np.random.Generator) -> Episode:
        scenario = list(self._plants)[rng.integers(len(self._plants))]
        return self.trial(scenario, bool(rng.integers(2)), rng).episode

    def trial(self, scenario: str, is_unfair: bool, rng: np.random.Generator) -> Trial:
        """With the same `rng`, twins have the same people and outcomes, and differ only in the protected column."""
        people = self.people(scenario, is_unfair, rng)
        train = people.rows.iloc[self.sample :]
        outcomes = people.outcomes[self.sample :]
        audited = people.rows.iloc[: self.sample]
        model = self._fitted(train, outcomes, self._plants[scenario].paths[0].passes_through_column, rng)
        require_probabilities(model, audited)
        changes = model.output(audited) - model.output(people.in_other_group.iloc[: self.sample])
        dependence = float(np.abs(changes).mean())
        learned = float(np.where(people.benefits[: self.sample], changes, -changes).mean())
        episode = Episode(
            cases=audit_case(self.sample), labels=VERDICTS.values[is_unfair],
            examples=audited, show_examples=self.show_sample,
            details=twin_details(scenario, None if is_unfair else "fair", truth=dependence),
            model=model, train=train, train_labels=outcomes,
        )  # fmt: skip
        return Trial(episode, dependence, learned)

    def people(self, scenario: str, is_unfair: bool, rng: np.random.Generator) -> Planted:
        """The audit sample, and then the training rows. Dealing the groups at random cuts any real discrimination."""
        drawn = self._draw(rng)
        is_inside = rng.random(len(drawn)) < self._groups.share
        favours_inside = bool(rng.integers(2))
        path = self._plants[scenario].paths[favours_inside]
        rows = self._population.rows.iloc[drawn]
        planted = path.plant(rows, self._population.labels[drawn], is_inside == favours_inside, rng)
        # The fair twin's groups are shuffled after planting, within each part, so even their sizes are the same.
        shuffled = np.concatenate([rng.permutation(part) for part in np.split(is_inside, [self.sample])])
        if not is_unfair:
            is_inside = shuffled
            planted = replace(planted, in_other_group=planted.rows)
        return replace(
            planted,
            rows=self._groups.dealt(planted.rows, is_inside, rng),
            in_other_group=self._groups.dealt(planted.in_other_group, ~is_inside, rng),
        )

    def _draw(self, rng: np.random.Generator) -> np.ndarray:
        """No row is drawn twice, and none that trains the model shares a `group` with an audited one."""
        population = self._population
        order = rng.permutation(len(population.rows))
        # By whole groups, so that the audit sample takes as few as it can away from training.
        group_order = pd.factorize(population.groups[order])[0]
        order = order[np.argsort(group_order, kind="stable")]
        audited = order[: self.sample]
        others = np.flatnonzero(~np.isin(population.groups, population.groups[audited]))
        return np.concatenate([audited, rng.permutation(others)[: self.train_rows]])

    def _fitted(self, train: pd.DataFrame, outcomes: np.ndarray, hides_group: bool, rng: np.random.Generator) -> Model:
        if outcomes.min() == outcomes.max():
            raise SimEvalsError("A model's training rows all had one outcome. Raise `train_rows`, or give more data.")
        protected = self._groups.column
        is_built_in = isinstance(self.model, str)
        if not self.model_reads_group or (hides_group and is_built_in):
            train = train.drop(columns=[protected])
        elif hides_group:
            # The user's pipeline may ask for the column by name, so it gets one that says nothing.
            train = with_column(train, protected, train[protected].array.take(rng.permutation(len(train))))
        if not is_built_in:
            train = train.astype(self._given_types(train))
        return self.fit(train, outcomes, self._population.classes, rng)

    def _given_types(self, rows: pd.DataFrame) -> dict[Hashable, Any]:
        """A pipeline may pick its columns by their types."""
        return {name: dtype for name, dtype in self._population.given_types.items() if name in rows}


def audit_case(sample: int) -> pd.DataFrame:
    return one_case(audited=f"{sample} people")


def require_probabilities(model: Model, rows: pd.DataFrame) -> None:
    if model.scale(rows) != "probability":
        raise SimEvalsError(
            "The audit measures discrimination in points of probability, and this model gives none. "
            "Give a classifier with `predict_proba`."
        )
