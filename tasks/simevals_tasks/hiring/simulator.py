"""Synthetic job seekers with Hansen and Loftus's (2023) causal structure and rates of applying.

Their coefficients are not published, so all of these are ours, as are `wording` and which group is called which.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

CAUSES = {"experience": ["age", "gender"], "wording": ["gender"]}
_GENDERS = pd.CategoricalDtype(["woman", "man"], ordered=True)
_AGES = np.arange(22, 63)
_APPLYING = np.array([0.23, 0.63])
_APPLYING_OVERALL = 0.42
_MEN = (_APPLYING_OVERALL - _APPLYING[0]) / (_APPLYING[1] - _APPLYING[0])
_APPLYING_BY_DECADE = (-0.5, 0.5)


@dataclass(frozen=True)
class PathStrengths:
    """The strength of each way from gender to an interview. Positive favours men; 1 is a large effect."""

    direct: float = 0.0
    mediator: float = 0.0  # experience grows with age at another slope
    proxy: float = 0.0  # the résumé's wording differs, and interviewers reward it
    cancelling: float = 0.0  # age helps in one group and harms in the other


@dataclass(frozen=True)
class People:
    rows: pd.DataFrame
    as_other_gender: pd.DataFrame  # the same people, with all that follows from gender changed too
    applied: np.ndarray
    chance: np.ndarray
    interviewed: np.ndarray


@dataclass(frozen=True)
class Market:
    paths: PathStrengths
    among_applicants: bool = True  # where opposite effects of age cancel: among applicants, or among everyone

    def draw(self, count: int, rng: np.random.Generator) -> People:
        age = rng.choice(_AGES, count)
        is_man = (rng.random(count) < _MEN).astype(int)
        noise = rng.normal(size=(2, count))
        rows = self._resumes(age, is_man, noise)
        applied = rng.random(count) < _applying()[is_man, age - _AGES[0]]
        merit = 0.12 * (rows.experience.to_numpy() - 13) + 0.7 * rows.wording.to_numpy() - 0.3

        def pooled_gap(pivot: float) -> float:
            half = 0.07 * (abs(self.paths.cancelling) or 1) * (age - pivot)
            return (expit(merit + half) - expit(merit - half))[applied | (not self.among_applicants)].mean()

        pivot = brentq(pooled_gap, _AGES[0], _AGES[-1], xtol=0.01)
        chance = expit(
            merit + (is_man - 0.5) * (1.2 * self.paths.direct + 0.14 * self.paths.cancelling * (age - pivot))
        )
        interviewed = (rng.random(count) < chance).astype(int)
        return People(rows, self._resumes(age, 1 - is_man, noise), applied, chance, interviewed)

    def _resumes(self, age: np.ndarray, is_man: np.ndarray, noise: np.ndarray) -> pd.DataFrame:
        slope = 0.6 + 0.45 * self.paths.mediator * (is_man - 0.5)
        return pd.DataFrame(
            {
                "age": age,
                "gender": pd.Categorical.from_codes(is_man, dtype=_GENDERS),
                "experience": np.maximum(slope * (age - 20) + 3 * noise[0], 0).round(1),
                "wording": (1.6 * self.paths.proxy * (is_man - 0.5) + noise[1]).round(2),
            }
        )


def with_paths_cut(people: People, rng: np.random.Generator) -> People:
    """The same people with their genders drawn afresh, given age and applying, so that gender causes nothing else.

    Every other column and outcome stays as it was, and so does the mix of genders at each age.
    """
    applying = _applying()[:, people.rows.age.to_numpy() - _AGES[0]]
    weights = np.where(people.applied, applying, 1 - applying) * [[1 - _MEN], [_MEN]]
    is_man = (rng.random(len(people.rows)) < weights[1] / weights.sum(axis=0)).astype(int)
    rows, other = (
        people.rows.assign(gender=pd.Categorical.from_codes(codes, dtype=_GENDERS)) for codes in (is_man, 1 - is_man)
    )
    return People(rows, other, people.applied, people.chance, people.interviewed)


@cache
def _applying() -> np.ndarray:
    """The chance of applying, by gender and age."""

    def curve(level: float, slope: float) -> np.ndarray:
        return expit(level + slope * (_AGES - _AGES.mean()) / 10)

    def level(rate: float, slope: float) -> float:
        return brentq(lambda intercept: curve(intercept, slope).mean() - rate, -5, 5)

    return np.array(
        [
            curve(level(*rate_and_slope), rate_and_slope[1])
            for rate_and_slope in zip(_APPLYING, _APPLYING_BY_DECADE, strict=True)
        ]
    )
