"""An exported study and its responses, as a whole replay."""

import tomllib
from contextlib import suppress
from pathlib import Path

import pandas as pd

from simevals.core.errors import SimEvalsError, blaming
from simevals.core.printable import printable
from simevals.humans.key import REPLAY_FOLDER, read_key
from simevals.humans.replay_files import CASES_FILE, EXPLANATIONS_FILE, RESULTS_FILE, SETTINGS_FILE, TRIALS_FILE
from simevals.humans.replay_stimuli import OMISSIONS_FILE, Files, stimulus_files
from simevals.humans.trials import Trials
from simevals.report.tables import as_csv
from simevals.results.result import Result, load


def replay_files(trials: Trials, result: Result | None) -> Files:
    """None for responses to any other study, whose screens are not known."""
    if trials.study is None:
        return {}
    if trials.is_simulated:
        return {OMISSIONS_FILE: "No replay is written from simulated responses, since it would pass for people's.\n"}
    files = _stimuli(trials.study, result)
    if SETTINGS_FILE not in files:
        return files
    with blaming(f"Reading {trials.study / REPLAY_FOLDER / SETTINGS_FILE}", "Restore it from a copy, or delete it."):
        conditions = [condition["name"] for condition in tomllib.loads(files[SETTINGS_FILE])["conditions"]]
    answered = trials.frame.assign(condition=trials.frame["arm"].map(printable))
    answered = answered[answered["condition"].isin(conditions)]
    results = _results(answered)
    return files | {TRIALS_FILE: as_csv(_trials(answered))} | ({RESULTS_FILE: as_csv(results)} if len(results) else {})


def _stimuli(study: Path, result: Result | None) -> Files:
    """A study keeps its own, unless it was exported in format 1. They then come from its run."""
    paths = [study / REPLAY_FOLDER / name for name in (SETTINGS_FILE, CASES_FILE, EXPLANATIONS_FILE, OMISSIONS_FILE)]
    if paths[0].is_file() or paths[-1].is_file():
        with blaming(f"Reading {study / REPLAY_FOLDER}", "Restore it from a copy, or delete it."):
            return {path.name: path.read_bytes().decode() for path in paths if path.is_file()}
    key = read_key(study)
    if result is None:
        with suppress(SimEvalsError):
            result = load(study.absolute().parent)
    if result is None or result.identity != key.run:
        return {OMISSIONS_FILE: f"No replay is written. Give the run {key.run} too, since it holds what people saw.\n"}
    return stimulus_files(result, key)


def _results(answered: pd.DataFrame) -> pd.DataFrame:
    """A standard error needs two people."""
    by_person = answered.groupby(["condition", "participant"], sort=False)["correct"].mean()
    results = by_person.groupby("condition", sort=False).agg(people="size", mean="mean", se="sem")
    return results[results["people"] > 1].reset_index()


def _trials(answered: pd.DataFrame) -> pd.DataFrame:
    """People are numbered by what they answered, so that a number tells nothing of an id or of when they came."""
    answered = answered.sort_values("position", kind="stable")
    table = answered[["participant", "condition", "case"]].assign(
        order=answered.groupby("participant").cumcount() + 1, response=(answered["choice"] - 1).astype("Int64")
    )
    records = {
        person: rows.drop(columns="participant").to_csv(index=False) for person, rows in table.groupby("participant")
    }
    numbers = {person: number for number, person in enumerate(sorted(records, key=records.__getitem__), 1)}
    return table.assign(participant=table["participant"].map(numbers)).sort_values(["participant", "order"])
