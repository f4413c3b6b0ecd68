"""A replay's `replay.toml`. docs/replays.md gives the format."""

import tomllib
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from simevals.core.errors import SimEvalsError, blaming, listing
from simevals.plugins.study import explain_invalid

SETTINGS_FILE = "replay.toml"
PRACTICE, POOL = "practice", "pool"  # the roles that are not a test's


class Condition(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str
    answer: str
    advice: str | None = None
    explanation: str | list[str] | None = None
    explanation_at_test: bool = True
    test: str = "test"

    @property
    def explanations(self) -> list[str]:
        return [self.explanation] if isinstance(self.explanation, str) else list(self.explanation or [])


class ReplaySettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    title: str = ""
    citation: str = ""
    source: str = ""
    licence: str = ""
    notes: str = ""
    family: str = ""
    question: Literal["decide", "predict-model", "predict-change"]
    measure: Literal["accuracy", "absolute-error"]
    features: Annotated[list[str], Field(min_length=1)]
    practice: Annotated[int, Field(ge=0, le=200)] | None = None
    conditions: Annotated[list[Condition], Field(min_length=1, max_length=50)]


def read_settings(folder: Path) -> ReplaySettings:
    with blaming(f"Reading {SETTINGS_FILE}", "It should be TOML, in UTF-8."):
        given = tomllib.loads((folder / SETTINGS_FILE).read_text(encoding="utf-8-sig"))
    try:
        settings = ReplaySettings(**given)
    except ValidationError as error:
        known = {"": ReplaySettings.model_fields, "conditions": Condition.model_fields}
        raise SimEvalsError(f"In {SETTINGS_FILE}: {' '.join(explain_invalid(error, known))}") from error
    counts = Counter(condition.name for condition in settings.conditions)
    repeated = [name for name, count in counts.items() if count > 1]
    if repeated:
        raise SimEvalsError(f"More than one condition is named {listing(repeated)}. Give each its own name.")
    if settings.question == "predict-change" and settings.measure != "accuracy":
        raise SimEvalsError('`predict-change` asks whether the output rises, so its `measure` is "accuracy".')
    return settings
