"""How the people of a replay did."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from simevals.core.errors import SimEvalsError, listing
from simevals.data.columns import find_column
from simevals.data.reading import read_table
from simevals.validation.explanations import case_name
from simevals.validation.replay import Replay

RESULTS_FILE = "results.csv"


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
        return _observed(read_table(path), replay)
    except SimEvalsError as error:
        raise SimEvalsError(f"The {RESULTS_FILE} of the replay {replay.name!r} cannot be read. {error}") from error


def _observed(table: pd.DataFrame, replay: Replay) -> dict[str, Observed]:
    names, *columns = (
        table[find_column(table.columns, name, RESULTS_FILE)] for name in ("condition", "people", "mean", "se")
    )
    names = pd.Index(names.astype(object).map(case_name))
    people, means, errors = (pd.to_numeric(column, errors="coerce").to_numpy(dtype=float) for column in columns)
    unknown = names.difference([condition.name for condition in replay.settings.conditions])
    if len(unknown) or names.has_duplicates:
        wrong = listing([*unknown, *names[names.duplicated()]])
        raise SimEvalsError(f"Each row should be one of the replay's conditions, once. That is not so of {wrong}.")
    most = np.inf if replay.is_number else 1
    is_sound = (people > 0) & (means >= 0) & (means <= most) & (errors >= 0) & np.isfinite(people + means + errors)
    if not is_sound.all():
        raise SimEvalsError(
            f"The figures of {listing(names[~is_sound])} are missing or out of range. An accuracy runs from 0 to 1."
        )
    return {name: Observed(*map(float, row)) for name, *row in zip(names, people, means, errors, strict=True)}
