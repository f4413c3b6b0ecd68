"""Checking a table of replay.toml or a line of explanations.jsonl."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from simevals.core.errors import SimEvalsError
from simevals.validation.names import meant


class Described(BaseModel):
    """A lab may add keys of its own to describe its study. One that looks like a slip for a known key is refused."""

    model_config = ConfigDict(extra="allow", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @classmethod
    def checked(cls, given: Mapping[str, Any], place: str) -> Self:
        absent = [key for key in cls.model_fields if key not in given]
        slips = {key: meant(key, absent) for key in given if key not in cls.model_fields}
        faults = [f"There is no key {key!r}. Did you mean {known!r}?" for key, known in slips.items() if known]
        if faults:
            raise SimEvalsError(f"In {place}: {' '.join(faults)}")
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise SimEvalsError(f"In {place}: {_in_words(error)}") from error

    @property
    def unread(self) -> list[str]:
        return list(self.model_extra or {})


def _in_words(error: ValidationError) -> str:
    """The first fault of each key."""
    faults: dict[object, str] = {}
    for detail in error.errors():
        key = detail["loc"][0]
        wanted = detail["msg"].partition("should ")[2] or "be otherwise"
        wrong = f"`{key}` should {wanted}. Got {detail['input']!r:.80}."
        faults.setdefault(key, f"`{key}` is missing." if detail["type"] == "missing" else wrong)
    return " ".join(faults.values())
