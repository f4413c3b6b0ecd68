"""Everything that one arm shows."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from simevals.core.panel import Feature, Panel
from simevals.core.roles import DATA, SCORE, Role
from simevals.core.score import Score
from simevals.kinds.sets import Sets

_COLUMNS_AT_ONCE = 16  # a cache line of the matrix's rows


@dataclass(frozen=True)
class Observations:
    """The cases, perhaps the model's score, and any number of explanations, each under its explainer's name."""

    data: Panel
    score: Score | Sets | None = None
    explanations: Mapping[str, Panel] = field(default_factory=dict)

    @property
    def panels(self) -> dict[str, Panel]:
        """Everything on the screen, by name: `data`, `score`, then the explanations."""
        score = {} if self.score is None else {SCORE: self.score}
        return {DATA: self.data, **score, **self.explanations}

    @property
    def case_score(self) -> Score | None:
        """The score, unless it is that of a set of examples."""
        return None if self.score is None else self.score.as_score()

    def take(self, cases: np.ndarray) -> "Observations":
        score = None if self.score is None else self.score.take(cases)
        explanations = {name: panel.take(cases) for name, panel in self.explanations.items()}
        return Observations(self.data.take(cases), score, explanations)

    def shows_the_same(self, other: "Observations") -> bool:
        ours, theirs = self.panels, other.panels
        return ours.keys() == theirs.keys() and all(ours[name].same_as(theirs[name]) for name in ours)

    def unreadable(self) -> list[str]:
        """What people could read in the explanations and agents cannot."""
        return [column for panel in self.explanations.values() for column in panel.unreadable()]

    def salience(self) -> pd.DataFrame | None:
        """How strongly each item draws the eye. Several explanations have equal say, whatever their units."""
        saliences = [panel.salience() for panel in self.explanations.values()]
        pointing = [salience for salience in saliences if salience is not None]
        if len(pointing) < 2:
            return pointing[0] if pointing else None
        relative = [salience.div(salience.max(axis=1), axis=0).reset_index(drop=True) for salience in pointing]
        return pd.concat(relative).fillna(0.0).groupby(level=0).max()

    def encode(self) -> "Encoded":
        features = [(part, feature) for part, panel in self._parts() for feature in self.features_of(panel)]
        return Encoded.of(self, features)

    def features_of(self, panel: Panel) -> list[Feature]:
        """One of `panels` for agents. An explanation is read together with the cases that it stands beside."""
        return panel.encode() if panel is self.data or panel is self.score else self.data.encode_explanation(panel)

    def encode_members(self) -> tuple["Encoded", np.ndarray] | None:
        """A row for each place in each case's set, and a mask of those in use. None if no set is shown."""
        sets = [(part, panel) for part, panel in self._parts() if isinstance(panel, Sets)]
        if not sets:
            return None
        if isinstance(self.data, Sets) or len(sets) == 1:  # the score and the explanations are of the same members
            present = sets[0][1].rows >= 0
            features = [(part, feature) for part, panel in sets for feature in panel.encode_members()]
        else:
            present = np.hstack([panel.rows >= 0 for _, panel in sets])
            features = _one_after_another(sets, present.shape[1])
        return Encoded.of(self, features or [("data", Feature(present.ravel(), indicator=True))]), present

    def _parts(self) -> list[tuple[str, Panel]]:
        """Each panel with the part of the screen that it belongs to: `data`, `score` or `explanation`."""
        score = [] if self.score is None else [("score", self.score)]
        return [("data", self.data), *score, *(("explanation", panel) for panel in self.explanations.values())]


@dataclass(frozen=True)
class Arm:
    name: str
    role: Role
    observations: Observations

    def contains(self, other: "Arm") -> bool:
        """Whether this arm shows all the other's explanations and more, as a combination does each of its parts."""
        ours = self.observations.explanations.keys()
        theirs = other.observations.explanations.keys()
        return bool(theirs) and theirs < ours


@dataclass(frozen=True)
class Encoded:
    """Observations as a matrix, with what each column belongs to."""

    observations: Observations
    values: np.ndarray
    parts: np.ndarray
    items: list[Hashable | None]
    indicator: np.ndarray
    anchor: np.ndarray  # positions of the columns that agents start from
    options: np.ndarray | None = None  # in a choice, each case has a row for each of these candidates

    @classmethod
    def of(
        cls, shown: Observations, features: list[tuple[str, Feature]], options: np.ndarray | None = None
    ) -> "Encoded":
        rows = len(features[0][1].values if features else shown.data.values)
        # A constant says nothing, but an agent needs at least one column.
        kept = [
            (part, feature)
            for part, feature in features
            if (feature.values != feature.values[0]).any() and pd.notna(feature.values).any()
        ]
        values = np.zeros((rows, max(len(kept), 1)), dtype=np.float32)
        for start in range(0, len(kept), _COLUMNS_AT_ONCE):
            block = [
                feature.values if feature.indicator else _fit_float32(feature.values)
                for _, feature in kept[start : start + _COLUMNS_AT_ONCE]
            ]
            values[:, start : start + len(block)] = np.array(block, dtype=np.float32).T
        return cls(
            observations=shown,
            values=values,
            parts=np.array([part for part, _ in kept] or ["data"]),
            items=[feature.item for _, feature in kept] or [None],
            indicator=np.array([feature.indicator for _, feature in kept] or [True]),
            anchor=np.flatnonzero([feature.anchor for _, feature in kept]),
            options=options,
        )

    def columns_of(self, item: Hashable, part: str) -> np.ndarray:
        return np.flatnonzero(np.array([column_item == item for column_item in self.items]) & (self.parts == part))


def _one_after_another(sets: list[tuple[str, Sets]], places: int) -> list[tuple[str, Feature]]:
    """Separate sets as one of `places` members, each of which has only the features of the set that it came from."""
    features, start = [], 0
    for part, panel in sets:
        cases, size = panel.rows.shape
        membership = Feature(np.ones(cases * size), indicator=True)
        for feature in (membership, *panel.encode_members()):
            values = np.full((cases, places), 0.0 if feature.indicator else np.nan)
            values[:, start : start + size] = feature.values.reshape(cases, size)
            features.append((part, replace(feature, values=values.ravel())))
        start += size
    return features


def _fit_float32(values: np.ndarray) -> np.ndarray:
    """Change origin and unit so that timestamps and tiny weights keep their digits. Scaling undoes both."""
    shifted = values - np.median(values[pd.notna(values)])
    return np.ldexp(shifted, -np.frexp(np.nanmax(np.abs(shifted)))[1]).astype(np.float32)
