"""An exported study's answer key, and marking responses with it."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simevals.core.errors import SimEvalsError, blaming, listing
from simevals.data.columns import as_id
from simevals.humans.answers import spelled, spelling
from simevals.humans.trials import Trials

SCREEN = "screen"
KEY_FILE = Path("private", "key.json")
REPLAY_FOLDER = Path("private", "replay")
PREVIEW = "preview"
SIMULATED = "simulated"  # marks a rehearsal: in its key's settings, its people's ids and a column of its tables
PRACTICE, CHECK, TEST = "practice", "check", "test"


@dataclass(frozen=True)
class Key:
    """Each of `screens` has `screen`, `kind` (practice, check or test), `arm`, `case`, `group`, `weight` and `truth`,
    and may have `model_choice`, `model_score` and `amount`. Choices count from 1."""

    run: str
    baseline: str
    options: list[str]
    settings: dict[str, Any]
    screens: list[dict[str, Any]]

    def as_json(self) -> str:
        return json.dumps(asdict(self), indent=1)


def read_key(study: Path) -> Key:
    with blaming(f"Reading {study / KEY_FILE}", "Restore the key from a copy."):
        return Key(**json.loads((study / KEY_FILE).read_text(encoding="utf-8")))


def find_study(screens: pd.Series, places: Iterable[Path]) -> Path:
    """The study whose key knows these screens: one of the `places`, or a folder directly inside one."""
    for place in places:
        for path in sorted([*place.glob(str(KEY_FILE)), *place.glob(f"*/{KEY_FILE}")]):
            study = path.parent.parent
            if screens.isin([screen[SCREEN] for screen in read_key(study).screens]).any():
                return study
    raise SimEvalsError(
        f"These are responses to an exported study, and its {KEY_FILE} was not found. "
        "Give the folder that `simevals export` wrote with --study."
    )


def marked_with(key: Key, table: pd.DataFrame, threshold: float | None, keep_inattentive: bool) -> Trials:
    screens = pd.DataFrame(key.screens).set_index(SCREEN)
    unknown = table.loc[~table[SCREEN].isin(screens.index), SCREEN].unique()
    if len(unknown):
        raise SimEvalsError(
            f"The screens {listing(unknown, 3)} are not in this study's key. Keep each study's responses apart."
        )
    if table["participant"].isna().any():
        raise SimEvalsError("Some responses have no participant. Fill in or remove those rows.")
    notes: list[str] = []
    table = _first_attempts(table.assign(participant=table["participant"].map(as_id)), notes)
    frame = screens.loc[table[SCREEN]].set_axis(table.index)
    choice = _choices(table, key.options)
    frame = frame.assign(participant=table["participant"], correct=(choice == frame["truth"]).astype(float))
    frame = frame.assign(choice=choice, position=_positions(table))
    for name in (name for name in ("seconds", "confidence") if name in table and table[name].notna().any()):
        frame[name] = table[name]
    if "seconds" in frame:
        with blaming("Reading the column 'seconds'", "It should hold numbers."):
            frame["seconds"] = frame["seconds"].astype(float)
        if "reloaded" in table:
            frame["seconds"] = frame["seconds"].mask(spelled(table["reloaded"]) == "1")
    if threshold is not None and "model_score" in frame:
        frame["model_choice"] = 1 + (frame["model_score"] > threshold)
    if "model_choice" in frame:
        if "model_score" in frame and threshold is None:
            notes.append(f"The model is taken to say {key.options[1]!r} when its score is above 0.5 (--threshold).")
        frame["model_correct"] = (frame["model_choice"] == frame["truth"]).astype(float)
        frame["followed"] = (frame["model_choice"] == choice).astype(float)
    if "amount" in frame:
        frame["is_fraud"] = frame["truth"] == 2
        frame["declined"] = frame["is_fraud"] == (frame["correct"] == 1)
    failed = frame[(frame["kind"] == CHECK) & (frame["correct"] == 0)].drop_duplicates("participant")
    if len(failed):
        by_arm = ", ".join(f"{count} under {arm}" for arm, count in failed["arm"].value_counts().items())
        fate = "kept" if keep_inattentive else "left out (--keep-inattentive keeps them)"
        notes.append(f"Participants who failed an attention check are {fate}: {by_arm}.")
    kept = (frame["kind"] == TEST) & (keep_inattentive | ~frame["participant"].isin(failed["participant"]))
    if not kept.any():
        raise SimEvalsError(" ".join(["No test trials are left.", *notes]))
    if unanswered := choice[kept].isna().sum():
        notes.append(f"{unanswered:,} trials without an answer count as wrong.")
    if unfinished := (frame[kept].groupby("participant").size() < key.settings["trials"]).sum():
        notes.append(f"{unfinished:,} participants have fewer than {key.settings['trials']} trials. They are kept.")
    if not np.allclose(frame.loc[kept, "weight"], 1, atol=0.1):
        notes.append(
            "Accuracy is on the study's mix of answers. Weighted accuracy and regret are for the run's own mix."
        )
    order = frame["arm"].map(key.settings["arms"].index)[kept].sort_values(kind="stable").index
    frame = frame.loc[order].reset_index(drop=True)
    return Trials(frame, notes, baseline=key.baseline, run=key.run, is_simulated=SIMULATED in key.settings)


def _positions(table: pd.DataFrame) -> pd.Series:
    """A survey tool may give none, and its rows are then taken to be in order."""
    if "position" in table:
        return pd.to_numeric(table["position"], errors="coerce")
    return table.groupby("participant").cumcount() + 1


def _first_attempts(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """A file may be downloaded twice, and a person may start again in another browser."""
    previews = table["participant"] == PREVIEW
    if previews.any():
        notes.append("Previews are left out.")
        table = table[~previews]
    if "started" in table:
        started = pd.to_datetime(table["started"], errors="coerce", utc=True)
        again = started > started.groupby(table["participant"]).transform("min")
        if again.any():
            people = table.loc[again, "participant"].nunique()
            notes.append(f"{people:,} participants took the study again; only their first attempt counts.")
            table = table[~again]
    if copies := table.duplicated(["participant", SCREEN]).sum():
        notes.append(f"{copies:,} rows were delivered more than once, and count once.")
    return table.drop_duplicates(["participant", SCREEN])


def _choices(table: pd.DataFrame, options: list[str]) -> pd.Series:
    """The site gives each choice's number; a survey tool may give its text."""
    column = "choice" if "choice" in table else "answer"
    valid = [str(number) for number in range(1, len(options) + 1)] if column == "choice" else options
    choices = (
        spelled(table[column]).map({spelling(choice): number for number, choice in enumerate(valid, 1)}).astype(float)
    )
    strays = table.loc[choices.isna() & table[column].notna(), column].unique()
    if len(strays):
        raise SimEvalsError(f"Column {column!r} holds {listing(strays, 4)}. It should hold {listing(valid)}.")
    return choices
