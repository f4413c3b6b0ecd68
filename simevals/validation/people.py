"""How the people of a replay did."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from simevals.core.errors import SimEvalsError, listing, suggestion
from simevals.data.reading import read_csv
from simevals.humans.replay_files import RESULTS_FILE
from simevals.validation.cases import required_column
from simevals.validation.names import matched
from simevals.validation.replay import Replay


@dataclass(frozen=True)
class Observed:
    people: float
    mean: float
    standard_error: float


def read_people(replay: Replay) -> dict[str, Observed]:
    """By condition. It is empty for a study that has not been run, which can still be forecast."""
    path = replay.folder / RESULTS_FILE
    if not path.exists():
        return {}
    try:
        return _observed(read_csv(path, verbatim=["condition"]), replay)
    except SimEvalsError as error:
        raise SimEvalsError(f"The results of the replay {replay.name!r} cannot be read. {error}") from error


def _observed(table: pd.DataFrame, replay: Replay) -> dict[str, Observed]:
    given, *columns = (required_column(table, name, RESULTS_FILE) for name in ("condition", "people", "mean", "se"))
    names = _conditions(given, [condition.name for condition in replay.settings.conditions])
    people, means, errors = (pd.to_numeric(column, errors="coerce").to_numpy(dtype=float) for column in columns)
    is_sound = (people > 0) & (means >= 0) & (errors >= 0) & np.isfinite(people + means + errors)
    if not is_sound.all():
        raise SimEvalsError(
            f"For {listing(names[~is_sound])}, `people` should be above 0, and `mean` and `se` numbers from 0 up."
        )
    is_too_large = np.maximum(means, errors) > (np.inf if replay.is_number else 1)
    if is_too_large.any():
        raise SimEvalsError(
            f"For {listing(names[is_too_large])}, `mean` and `se` should be shares, such as 0.75 for 75%."
        )
    return {name: Observed(*map(float, row)) for name, *row in zip(names, people, means, errors, strict=True)}


def _conditions(given: pd.Series, known: list[str]) -> pd.Series:
    names = given.map(matched(given, known))
    for stray in given[names.isna()]:
        raise SimEvalsError(f"The replay has no condition {stray!r}. {suggestion(stray, known)}")
    if names.duplicated().any():
        raise SimEvalsError(f"{RESULTS_FILE} has {listing(names[names.duplicated()].unique())} more than once.")
    return names
