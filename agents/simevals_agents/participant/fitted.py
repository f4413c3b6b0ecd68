"""The output of `scripts/fit_participants.py`."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from simevals.core import TrackRecord
from simevals_agents.participant.parameters import NAMES

FILE = Path(__file__).with_name("fitted.json")


@dataclass(frozen=True)
class Fit:
    """A normal approximation to what the studies say of the parameters, on their unbounded scale."""

    means: dict[str, float]
    covariance: list[list[float]]
    track_record: TrackRecord

    def draws(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """In mirrored pairs, so that their mean is the fitted one."""
        means = np.array([self.means[name] for name in NAMES])
        half = rng.standard_normal((count // 2, len(NAMES))) @ np.linalg.cholesky(self.covariance).T
        return means + np.vstack([half, -half, np.zeros((count % 2, len(NAMES)))])


@dataclass(frozen=True)
class Fold:
    """A fit that left out one family of studies, which are known by the digests of their cases."""

    studies: list[str]
    fit: Fit


@dataclass(frozen=True)
class Fits:
    whole: Fit
    folds: list[Fold]

    def without(self, study: str) -> Fit:
        """The fullest fit that never saw this study or its family."""
        return next((fold.fit for fold in self.folds if study in fold.studies), self.whole)

    def write(self, path: Path) -> None:
        path.write_bytes(TypeAdapter(Fits).dump_json(self, indent=1) + b"\n")


@cache
def shipped_fits() -> Fits:
    return TypeAdapter(Fits).validate_json(FILE.read_bytes())
