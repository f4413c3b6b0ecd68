"""The things on a screen that a person may attend to and learn from."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from simevals.core import Feature, Panel
from simevals.kinds import Observations, encode_skimmed

_CLIP = 3.0  # standard deviations


@dataclass(frozen=True)
class Cue:
    panel: str  # "data", "score" or an explanation's name
    item: Hashable  # such as a feature's name


@dataclass(frozen=True)
class Cues:
    """A cue has one or more columns: a category has one for each level. The data's cues come first."""

    values: np.ndarray  # (cases, candidates, columns); there is one candidate unless the task is a choice
    cue_of: np.ndarray  # for each column, a position in `cues`
    cues: list[Cue]

    @classmethod
    def of(cls, screens: Observations, left_out: Collection[str]) -> Self:
        """`left_out` names the panels that are taken at face value, and so are not learned."""
        features = [(panel, feature) for panel, feature in _features(screens, left_out) if _varies(feature)]
        cases = len(screens.data.values)
        if not features:
            return cls(np.zeros((cases, 1, 1), dtype=np.float32), np.zeros(1, dtype=int), [Cue("data", None)])
        owners = [
            Cue(panel, ("column", place) if feature.item is None else feature.item)
            for place, (panel, feature) in enumerate(features)
        ]
        places = {cue: place for place, cue in enumerate(dict.fromkeys(owners))}
        cue_of = np.array([places[cue] for cue in owners])
        values = np.stack([_scaled(feature) for _, feature in features], axis=-1).reshape(cases, -1, len(features))
        return cls(_one_vote_each(values, cue_of), cue_of, list(places))

    @property
    def is_data(self) -> np.ndarray:
        """For each column, whether it was there to be seen before the study."""
        return np.array([cue.panel == "data" for cue in self.cues])[self.cue_of]

    def summed(self, by_column: np.ndarray) -> np.ndarray:
        """Along the last axis, from columns to cues."""
        return by_column @ np.eye(len(self.cues), dtype=np.float32)[self.cue_of]

    def salience(self, screens: Observations) -> np.ndarray:
        """(cases, cues): each cue's share of what the explanations point at. A row is zero if they point at nothing."""
        total = np.zeros((len(self.values), len(self.cues)))
        for name, panel in screens.explanations.items():
            total += as_shares(self._pull(name, panel))
        return as_shares(total)

    def _pull(self, name: str, panel: Panel) -> np.ndarray:
        salience = panel.salience()
        if salience is None:
            # It points at nothing else, so it draws the eye to itself.
            return np.array([cue.panel == name for cue in self.cues], dtype=float)
        column_of = {item: place for place, item in enumerate(salience.columns)}
        places = [column_of.get(cue.item, -1) for cue in self.cues]
        with_nothing = np.column_stack([np.nan_to_num(salience.to_numpy(dtype=float)), np.zeros(len(salience))])
        return with_nothing[:, places]


def as_shares(amounts: np.ndarray) -> np.ndarray:
    total = amounts.sum(axis=-1, keepdims=True)
    return amounts / np.where(total > 0, total, 1)


def _features(screens: Observations, left_out: Collection[str]) -> list[tuple[str, Feature]]:
    if screens.data.is_choice:
        return _features_of_candidates(screens, left_out)
    learned = {name: panel for name, panel in screens.panels.items() if name not in left_out}
    return [(name, feature) for name, panel in learned.items() for feature in screens.features_of(panel)]


def _features_of_candidates(screens: Observations, left_out: Collection[str]) -> list[tuple[str, Feature]]:
    """How well one sentence of each candidate fits the query: the most marked one, or else the first."""
    encoded = encode_skimmed(screens, sentences=1, judge="lexical")
    assert encoded.options is not None
    cases, candidates = encoded.options.shape
    on_screen = np.argsort(encoded.options, axis=1) + candidates * np.arange(cases)[:, None]
    learned = next((name for name in screens.explanations if name not in left_out), "explanation")
    panels = [learned if part == "explanation" else str(part) for part in encoded.parts]
    columns = zip(panels, encoded.values[on_screen.ravel()].T, strict=True)
    return [(panel, Feature(column)) for panel, column in columns if panel not in left_out]


def _varies(feature: Feature) -> bool:
    known = feature.values[pd.notna(feature.values)]
    return bool(len(known)) and bool(known.min() < known.max())


def _scaled(feature: Feature) -> np.ndarray:
    """A level is there or not. A number is judged against its usual values, and a missing one says nothing."""
    if feature.indicator:
        return np.nan_to_num(feature.values.astype(np.float32))
    values = feature.values.astype(float)
    standardised = (values - np.nanmean(values)) / np.nanstd(values)
    return np.clip(np.nan_to_num(standardised), -_CLIP, _CLIP).astype(np.float32)


def _one_vote_each(values: np.ndarray, cue_of: np.ndarray) -> np.ndarray:
    """Scale down a cue whose columns say the same thing several times over, so that it counts as one."""
    sizes = np.bincount(cue_of, (values**2).mean(axis=(0, 1)))
    return values / np.sqrt(np.maximum(sizes, 1), dtype=np.float32)[cue_of]
