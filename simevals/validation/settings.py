"""A replay's `replay.toml`. docs/replays.md gives the format."""

import tomllib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from simevals.core.errors import SimEvalsError, blaming, listing
from simevals.data.contents import read_contents
from simevals.humans.replay_files import SETTINGS_FILE, TEST
from simevals.validation.records import Described

_CREDITS = ("title", "citation", "source", "licence", "notes")


class Condition(Described):
    name: Annotated[str, Field(min_length=1)]
    answer: str
    advice: str | None = None
    explanation: str | list[str] | None = None
    explanation_at_test: bool = True
    test: str = TEST

    @property
    def explanations(self) -> list[str]:
        return [self.explanation] if isinstance(self.explanation, str) else list(self.explanation or [])


class ReplaySettings(Described):
    title: str = ""
    citation: str = ""
    source: str = ""
    licence: str = ""
    notes: str = ""
    family: str = ""
    question: Literal["decide", "predict-model", "predict-change"]
    measure: Literal["accuracy", "absolute-error"]
    features: Annotated[list[str], Field(min_length=1)]
    categories: tuple[str, ...] = ()  # features that are categories even if they are written as numbers
    practice: Annotated[int, Field(ge=0, le=200)] | None = None
    test_trials: Annotated[int, Field(ge=1, le=500)] | None = None
    # These three are as in `Briefing`, and the last two are of the answer 1.
    model_answers: bool = True
    score_odds: Annotated[float, Field(gt=0)] | None = None
    expected_share: Annotated[float, Field(gt=0, lt=1)] | None = None
    conditions: Annotated[list[Condition], Field(min_length=1, max_length=50)]

    @property
    def unread(self) -> list[str]:
        return list(dict.fromkeys([*super().unread, *(key for each in self.conditions for key in each.unread)]))


def read_settings(folder: Path) -> ReplaySettings:
    with blaming(f"Reading {SETTINGS_FILE}", "It should be TOML."):
        given = tomllib.loads(read_contents(folder / SETTINGS_FILE, None, ()).text())
    if "conditions" in given:
        given["conditions"] = _conditions(given["conditions"])
    settings = ReplaySettings.checked(given, SETTINGS_FILE)
    for key in given.keys() & {"advice", "explanation_at_test"}:
        raise SimEvalsError(f"In {SETTINGS_FILE}, `{key}` belongs to a condition. Move it below a [[conditions]] line.")
    _refuse_repeats((condition.name for condition in settings.conditions), "condition")
    _refuse_repeats(settings.features, "feature")
    strays = [name for name in settings.categories if name not in settings.features]
    if strays:
        raise SimEvalsError(f"`categories` names {listing(strays)}, which `features` does not.")
    if settings.measure != "accuracy":
        _check_for_numbers(settings)
    return settings


def _conditions(tables: Any) -> list[Condition]:
    if not (isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
        raise SimEvalsError(f"In {SETTINGS_FILE}, each condition should be a table that starts with [[conditions]].")
    conditions = []
    for number, table in enumerate(tables, 1):
        place = f"condition {number} of {SETTINGS_FILE}"
        # TOML gives a key at the foot of the file to the last table.
        for key in table.keys() & ReplaySettings.model_fields.keys() - {*_CREDITS}:
            raise SimEvalsError(f"In {place}, `{key}` is for the whole replay. Move it above the first condition.")
        conditions.append(Condition.checked(table, place))
    return conditions


def _refuse_repeats(names: Iterable[str], what: str) -> None:
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise SimEvalsError(f"More than one {what} is named {listing(repeated)}. Give each its own name.")


def _check_for_numbers(settings: ReplaySettings) -> None:
    if settings.question == "predict-change":
        raise SimEvalsError('`predict-change` asks whether the output rises, so its `measure` is "accuracy".')
    for key in settings.model_fields_set & {"score_odds", "expected_share"}:
        raise SimEvalsError(f"`{key}` is for answers of 0 and 1. Leave it out where they are numbers.")
