"""Planting discrimination of a stated size in a table whose groups were dealt at random.

Every kind works the same way. It gives each person a chance of the positive outcome, and just enough real outcomes are
reversed to reach those chances. Nothing is assumed about what caused the real outcomes.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, ndtr

from simevals_tasks.hiring.sides import Sides

_STRONGEST = 3.0  # standard deviations between the groups, and log-odds for each
_LATENT = np.linspace(-9, 9, 3601)  # edges of the cells that an indirect path is integrated over


@dataclass(frozen=True)
class Planted:
    """The people of one episode."""

    rows: pd.DataFrame
    in_other_group: pd.DataFrame  # the same people, with all that follows from the group changed
    outcomes: np.ndarray
    benefits: np.ndarray  # whether a person's own group is the one that serves them better


class Path(ABC):
    """One way from the group to the outcome, for one choice of the favoured side."""

    passes_through_column: ClassVar[bool] = False

    @abstractmethod
    def plant(
        self, rows: pd.DataFrame, outcomes: np.ndarray, is_favoured: np.ndarray, rng: np.random.Generator
    ) -> Planted:
        """`rows` are indexed by their positions in the whole table. The protected column is left to the caller."""


@dataclass(frozen=True)
class Direct(Path):
    rate: float
    chances: np.ndarray  # of the others, and of the favoured

    @classmethod
    def of(cls, outcomes: np.ndarray, favoured_share: float, gap: float) -> Self | None:
        rate = float(outcomes.mean())
        chances = _chances_apart(rate, favoured_share, gap)
        return cls(rate, chances) if _are_chances(chances) else None

    def plant(
        self, rows: pd.DataFrame, outcomes: np.ndarray, is_favoured: np.ndarray, rng: np.random.Generator
    ) -> Planted:
        chances = self.chances[is_favoured.astype(int)]
        return Planted(rows, rows, _reversed_to_reach(chances, outcomes, self.rate, rng), is_favoured)


@dataclass(frozen=True)
class Cancelling(Path):
    """The favoured group gains inside the split and loses outside it. On average, the gap is zero."""

    is_inside: np.ndarray
    rates: np.ndarray  # outside the split, and inside
    chances: np.ndarray  # by side of the split, and then by group

    @classmethod
    def of(cls, outcomes: np.ndarray, favoured_share: float, gap: float, split: Sides) -> Self | None:
        if not 0 < split.share < 1:
            return None
        rates = np.array([outcomes[~split.is_inside].mean(), outcomes[split.is_inside].mean()])
        # Each side holds half of the whole effect, so the smaller side has the wider gap.
        gaps = [-gap / (2 * (1 - split.share)), gap / (2 * split.share)]
        chances = np.array([_chances_apart(rates[side], favoured_share, gaps[side]) for side in (0, 1)])
        return cls(split.is_inside, rates, chances) if _are_chances(chances) else None

    def plant(
        self, rows: pd.DataFrame, outcomes: np.ndarray, is_favoured: np.ndarray, rng: np.random.Generator
    ) -> Planted:
        is_inside = self.is_inside[rows.index]
        side = is_inside.astype(int)
        chances = self.chances[side, is_favoured.astype(int)]
        return Planted(
            rows, rows, _reversed_to_reach(chances, outcomes, self.rates[side], rng), is_favoured == is_inside
        )


@dataclass(frozen=True)
class Indirect(Path):
    """A column's own values are dealt out again, the better ones mostly to the favoured, and outcomes follow them.

    One `strength` sets both links, so that a gap of zero leaves neither.
    """

    column: Hashable
    values: pd.Series  # all that are known, from the worst to the best
    merit: np.ndarray  # of each of those: its rank, standardised
    rate: float
    favoured_share: float
    strength: float

    passes_through_column = True

    @classmethod
    def of(cls, outcomes: np.ndarray, favoured_share: float, gap: float, column: pd.Series) -> "Indirect | None":
        higher_is_better = rank_correlation(column, outcomes) >= 0
        values = column.dropna().sort_values(ascending=higher_is_better, ignore_index=True)
        if values.nunique() < 2:
            return None
        ranks = values.rank(ascending=higher_is_better).to_numpy(dtype=float)
        merit = (ranks - ranks.mean()) / ranks.std()

        def path(strength: float) -> Indirect:
            return cls(column.name, values, merit, float(outcomes.mean()), favoured_share, strength)

        if gap == 0:
            return path(0.0)
        if path(_STRONGEST).gap() < gap:
            return None
        return path(brentq(lambda strength: path(strength).gap() - gap, 0, _STRONGEST, xtol=1e-5))

    def gap(self) -> float:
        """The favoured group's mean chance, less the others'."""
        chances = self._chances()[self._places((_LATENT[1:] + _LATENT[:-1]) / 2)]
        others, favoured = (chances @ np.diff(ndtr(_LATENT - mean)) for mean in (0, self.strength))
        return float(favoured - others)

    def plant(
        self, rows: pd.DataFrame, outcomes: np.ndarray, is_favoured: np.ndarray, rng: np.random.Generator
    ) -> Planted:
        noise = rng.normal(size=len(rows))
        places = self._places(noise + self.strength * is_favoured)
        places_otherwise = self._places(noise + self.strength * ~is_favoured)
        return Planted(
            with_column(rows, self.column, self.values.array.take(places)),
            with_column(rows, self.column, self.values.array.take(places_otherwise)),
            _reversed_to_reach(self._chances()[places], outcomes, self.rate, rng),
            is_favoured,
        )

    def _places(self, latent: np.ndarray) -> np.ndarray:
        """Among `values`. Both groups together get each as often as the table has it."""
        below = (1 - self.favoured_share) * ndtr(latent) + self.favoured_share * ndtr(latent - self.strength)
        return np.minimum((below * len(self.values)).astype(int), len(self.values) - 1)

    def _chances(self) -> np.ndarray:
        """For each of `values`, with the table's own rate on average."""
        log_odds = self.strength * self.merit
        reach = 20 + np.abs(log_odds).max()
        level = brentq(lambda level: expit(level + log_odds).mean() - self.rate, -reach, reach)
        return expit(level + log_odds)


def with_column(rows: pd.DataFrame, name: Hashable, values: pd.api.extensions.ExtensionArray) -> pd.DataFrame:
    changed = rows.copy(deep=False)
    changed[name] = values
    return changed


def rank_correlation(column: pd.Series, outcomes: np.ndarray) -> float:
    is_known = column.notna().to_numpy()
    ranks = column[is_known].rank().to_numpy(dtype=float)
    if len(ranks) < 2 or not ranks.std() or not outcomes[is_known].std():
        return 0.0
    return float(np.corrcoef(ranks, outcomes[is_known])[0, 1])


def _chances_apart(rate: float, favoured_share: float, gap: float) -> np.ndarray:
    """The others' chance and the favoured group's, which are `gap` apart and average `rate`."""
    return rate + gap * np.array([-favoured_share, 1 - favoured_share])


def _are_chances(values: np.ndarray) -> bool:
    return bool(((values >= 0) & (values <= 1)).all())


def _reversed_to_reach(
    chances: np.ndarray, outcomes: np.ndarray, rate: float | np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Where a chance is above the real `rate`, some negative outcomes turn positive; where it is below, the reverse."""
    uniform = rng.random(len(outcomes))
    turns_positive = uniform * (1 - rate) < chances - rate
    turns_negative = uniform * rate < rate - chances
    return np.where(outcomes == 1, ~turns_negative, turns_positive).astype(int)
