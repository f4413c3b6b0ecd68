"""What the people of a published study were shown. Nothing here reads how they did."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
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
from simevals.humans.replay_files import EXPLANATIONS_FILE, POOL, PRACTICE, SETTINGS_FILE
from simevals.kinds.changes import Changes
from simevals.kinds.observations import Observations
from simevals.kinds.table import Table
from simevals.validation.cases import Cases, read_cases
from simevals.validation.explanations import Explanation, explanation_of, read_lines
from simevals.validation.lines import Line
from simevals.validation.settings import Condition, ReplaySettings, read_settings

ANSWERS = ("0", "1")


@dataclass(frozen=True)
class Screened:
    """One condition's screens and right answers, for all the replay's cases.

    A case that nobody met under this condition may lack a part. It then holds a stand-in, which must not be used.
    """

    condition: Condition
    shown: Observations
    outcomes: Outcomes
    can_practise: np.ndarray  # the case has its answer, and all that is shown in practice
    can_test: np.ndarray  # and likewise in the test


@dataclass(frozen=True)
class Replay:
    name: str
    folder: Path
    settings: ReplaySettings
    roles: np.ndarray
    conditions: list[Screened]
    notes: list[str]  # what looks amiss, each to follow "In NAME,"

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
        if not numbers.size:
            # Or all studies of categories alone would be taken for one.
            numbers = np.concatenate([values.value_counts().to_numpy() for _, values in tested.items()])
        return hashlib.sha256(np.sort(numbers, axis=None).tobytes()).hexdigest()[:16]


def find_replays(folders: Iterable[str | PathLike[str]]) -> list[Path]:
    """Each folder is a replay, or holds replays."""
    found: dict[Path, Path] = {}
    for folder in (Path(given).expanduser() for given in folders):
        if not folder.is_dir():
            raise SimEvalsError(f"There is no folder {folder}. Give the folder that holds a {SETTINGS_FILE}.")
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
        cases = read_cases(folder, settings)
        reader = _Reader(settings, cases, read_lines(folder))
        conditions = [reader.screened(condition) for condition in settings.conditions]
    except SimEvalsError as error:
        raise SimEvalsError(f"The replay {name!r} cannot be read. {error}") from error
    return Replay(name, folder, settings, cases.roles, conditions, list(reader.notes()))


class _Reader:
    def __init__(self, settings: ReplaySettings, cases: Cases, lines: Mapping[str, list[Line]]) -> None:
        self._settings, self._cases, self._lines = settings, cases, lines
        self._features = cases.features(settings.features)
        self._data: Panel = Table(self._features)
        if settings.question == "predict-change":
            self._data = Changes.of(self._features, cases.changes(self._features))
        self._explanations: dict[str, Explanation] = {}

    def screened(self, condition: Condition) -> Screened:
        is_practised = self._cases.have_role(PRACTICE) & (self._settings.practice != 0)
        is_met = is_practised | self._cases.have_role(condition.test)
        answers = self._cases.numbers(condition.answer, "answer", needed=is_met | self._cases.have_role(POOL))
        is_whole = answers.notna().to_numpy()
        score = None
        if condition.advice is not None:
            advice = self._cases.numbers(condition.advice, "advice", needed=is_met)
            is_whole = is_whole & advice.notna().to_numpy()
            score = self._score(_with_stand_ins(advice))
        needs_line = is_met if condition.explanation_at_test else is_practised
        explanations = [self._explanation(name, needs_line) for name in condition.explanations]
        can_practise = np.logical_and.reduce([is_whole, *(explanation.has_line for explanation in explanations)])
        # Numbered, since an explanation may have been given the name of another part of the screen.
        panels = {f"explanation {place}": explanation.panel for place, explanation in enumerate(explanations, 1)}
        return Screened(
            condition=condition,
            shown=Observations(self._data, score, panels),
            outcomes=self._outcomes(_with_stand_ins(answers)),
            can_practise=can_practise,
            can_test=can_practise if condition.explanation_at_test else is_whole,
        )

    def notes(self) -> Iterator[str]:
        settings = self._settings
        if settings.unread:
            yield f"{SETTINGS_FILE} has keys that are not read: {listing(settings.unread)}."
        unused = set(self._cases.roles) - {PRACTICE, POOL, *(condition.test for condition in settings.conditions)}
        if unused:
            yield f"no condition is tested on the cases with the role {listing(sorted(unused), 5)}."
        for answer in dict.fromkeys(condition.answer for condition in settings.conditions):
            if answer in settings.features:
                yield f"the answer {answer!r} is among the `features`, and so is on the screen."
        for explanation in self._explanations.values():
            yield from explanation.notes

    def _explanation(self, name: str, needed: np.ndarray) -> Explanation:
        if name not in self._lines:
            raise SimEvalsError(f"{EXPLANATIONS_FILE} has no explanation {name!r}. {suggestion(name, self._lines)}")
        if name not in self._explanations:
            self._explanations[name] = explanation_of(name, self._lines[name], self._features, self._settings)
        explanation = self._explanations[name]
        lacking = needed & ~explanation.has_line
        if lacking.any():
            raise SimEvalsError(f"The explanation {name!r} has no line for {self._cases.named(lacking)}.")
        return explanation

    def _score(self, advice: pd.Series) -> Score:
        about_label = self._settings.model_answers
        if self._settings.measure == "absolute-error":
            return Score(advice.to_frame("output"), about_label)
        if not advice.between(0, 1).all():
            raise SimEvalsError(f"The advice {advice.name!r} should be a probability of 1, from 0 to 1.")
        return Score(pd.DataFrame(dict(zip(ANSWERS, (1 - advice, advice), strict=True))), about_label)

    def _outcomes(self, given: pd.Series) -> Outcomes:
        answers = given.to_numpy()
        weights = np.ones(len(answers))
        groups = np.arange(len(answers))
        details = self._features.iloc[:, :0]
        if self._settings.measure == "absolute-error":
            return Outcomes(Quantity.of(answers), answers, weights, groups, details)
        if not np.isin(answers, (0, 1)).all():
            raise SimEvalsError(f"The measure is accuracy, so the answer {given.name!r} should be 0 or 1.")
        return Outcomes(Classes((0, 1)), answers.astype(int), weights, groups, details)


def _with_stand_ins(numbers: pd.Series) -> pd.Series:
    return numbers.ffill().bfill()
