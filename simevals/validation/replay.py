"""What the people of a published study were shown. Nothing here reads how they did."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from simevals.core.episode import Outcomes
from simevals.core.errors import SimEvalsError, listing, suggestion
from simevals.core.labels import Classes
from simevals.core.panel import Panel
from simevals.core.quantity import Quantity
from simevals.core.score import Score
from simevals.data.columns import find_column
from simevals.data.reading import read_table
from simevals.kinds.changes import CHANGE, Changes
from simevals.kinds.observations import Observations
from simevals.kinds.table import Table
from simevals.validation.explanations import LinesByCase, case_name, explained_cases, panel_of, read_lines
from simevals.validation.settings import POOL, PRACTICE, SETTINGS_FILE, Condition, ReplaySettings, read_settings

CASES_FILE = "cases.csv"
ANSWERS = ("0", "1")


@dataclass(frozen=True)
class Screened:
    """One condition's screens and right answers, for all the replay's cases."""

    condition: Condition
    shown: Observations
    outcomes: Outcomes
    is_explained: np.ndarray  # a pool case may lack its explanation


@dataclass(frozen=True)
class Replay:
    name: str
    folder: Path
    settings: ReplaySettings
    roles: np.ndarray
    conditions: list[Screened]

    @property
    def family(self) -> str:
        return self.settings.family or self.name

    @property
    def is_number(self) -> bool:
        return self.settings.measure == "absolute-error"

    @property
    def digest(self) -> str:
        """Of the numbers that describe the tested cases, whatever their order and whatever anything is called."""
        tested = self.conditions[0].shown.data.values[~np.isin(self.roles, [PRACTICE, POOL])]
        numbers = tested.select_dtypes("number").to_numpy(dtype=np.float32, na_value=np.inf)
        return hashlib.sha256(np.sort(numbers, axis=None).tobytes()).hexdigest()[:16]


def find_replays(folders: Iterable[str | PathLike[str]]) -> list[Path]:
    """Each folder is a replay, or holds replays."""
    found: dict[Path, Path] = {}
    for folder in map(Path, folders):
        inside = [folder] if (folder / SETTINGS_FILE).is_file() else sorted(folder.glob(f"*/{SETTINGS_FILE}"))
        if not inside:
            raise SimEvalsError(f"There is no {SETTINGS_FILE} in {folder} or in a folder within it.")
        for path in inside:
            replay = path if path.is_dir() else path.parent
            found[replay.resolve()] = replay
    names = pd.Index([path.name for path in found])
    if names.has_duplicates:
        raise SimEvalsError(f"More than one replay is named {listing(names[names.duplicated()])}. Rename a folder.")
    return list(found.values())


def read_replay(folder: Path) -> Replay:
    name = folder.resolve().name
    try:
        settings = read_settings(folder)
        cases = _read_cases(folder)
        roles = cases[find_column(cases.columns, "role", CASES_FILE)].astype(str).str.strip().to_numpy(dtype=object)
        _check_roles(settings, roles)
        reader = _Reader(settings, cases, roles, read_lines(folder))
        return Replay(name, folder, settings, roles, [reader.screened(condition) for condition in settings.conditions])
    except SimEvalsError as error:
        raise SimEvalsError(f"The replay {name!r} cannot be read. {error}") from error


def _read_cases(folder: Path) -> pd.DataFrame:
    cases = read_table(folder / CASES_FILE)
    names = pd.Index(cases[find_column(cases.columns, "case", CASES_FILE)].astype(object).map(case_name))
    if names.has_duplicates:
        raise SimEvalsError(f"{CASES_FILE} has the case {listing(names[names.duplicated()], 3)} more than once.")
    return cases.set_axis(names.rename(None))


def _check_roles(settings: ReplaySettings, roles: np.ndarray) -> None:
    for condition in settings.conditions:
        if condition.test in (PRACTICE, POOL) or np.sum(roles == condition.test) < 2:
            raise SimEvalsError(
                f"The condition {condition.name!r} needs at least two test cases with the role {condition.test!r}. "
                + suggestion(condition.test, set(roles) - {PRACTICE, POOL})
            )


class _Reader:
    def __init__(
        self, settings: ReplaySettings, cases: pd.DataFrame, roles: np.ndarray, lines: Mapping[str, LinesByCase]
    ) -> None:
        self._settings, self._cases, self._roles, self._lines = settings, cases, roles, lines
        self._features = self._columns(settings.features, "features")
        self._data: Panel = Table(self._features)
        if settings.question == "predict-change":
            self._data = Changes.of(self._features, self._columns(CHANGE, "question"))
        self._panels: dict[str, Panel] = {}

    def screened(self, condition: Condition) -> Screened:
        is_explained = np.full(len(self._cases), True)
        for name in condition.explanations:
            is_explained &= self._explained(name, condition)
            if name not in self._panels:
                self._panels[name] = panel_of(name, self._lines[name], self._features)
        # Numbered, since an explanation may have been given the name of another part of the screen.
        panels = {f"explanation {place}": self._panels[name] for place, name in enumerate(condition.explanations, 1)}
        shown = Observations(self._data, self._advice(condition), panels)
        return Screened(condition, shown, self._outcomes(condition), is_explained)

    def _explained(self, name: str, condition: Condition) -> np.ndarray:
        if name not in self._lines:
            raise SimEvalsError(f"There is no explanation {name!r}. {suggestion(name, self._lines)}")
        has_line = explained_cases(self._lines[name], self._cases.index)
        seen = [PRACTICE, condition.test] if condition.explanation_at_test else [PRACTICE]
        lacking = self._cases.index[np.isin(self._roles, seen) & ~has_line]
        if len(lacking):
            raise SimEvalsError(f"The explanation {name!r} has no line for the case {listing(lacking, 3)}.")
        return has_line

    def _advice(self, condition: Condition) -> Score | None:
        if condition.advice is None:
            return None
        advice = self._numbers(condition.advice, "advice")
        if self._settings.measure == "absolute-error":
            return Score(advice.to_frame("output"), about_label=True)
        if not advice.between(0, 1).all():
            raise SimEvalsError(f"The advice {condition.advice!r} should be a probability of 1, from 0 to 1.")
        return Score(pd.DataFrame(dict(zip(ANSWERS, (1 - advice, advice), strict=True))), about_label=True)

    def _outcomes(self, condition: Condition) -> Outcomes:
        answers = self._numbers(condition.answer, "answer").to_numpy()
        weights, groups, details = np.ones(len(answers)), np.arange(len(answers)), self._cases.iloc[:, :0]
        if self._settings.measure == "absolute-error":
            return Outcomes(Quantity.of(answers), answers, weights, groups, details)
        if not np.isin(answers, (0, 1)).all():
            raise SimEvalsError(f"The measure is accuracy, so the answer {condition.answer!r} should be 0 or 1.")
        return Outcomes(Classes((0, 1)), answers.astype(int), weights, groups, details)

    def _numbers(self, name: str, setting: str) -> pd.Series:
        given = self._columns([name], setting)[name]
        numbers = pd.to_numeric(given.astype(object), errors="coerce").astype(float)
        lacking = numbers.index[~np.isfinite(numbers)]
        if len(lacking):
            raise SimEvalsError(f"The {setting} {name!r} is not a number for the case {listing(lacking, 3)}.")
        return numbers

    def _columns(self, names: Iterable[str], setting: str) -> pd.DataFrame:
        return pd.DataFrame({name: self._cases[find_column(self._cases.columns, name, setting)] for name in names})
