"""The roles of a study's arms, and the names of those that it adds itself."""

from dataclasses import dataclass
from typing import Literal

Role = Literal["reference", "baseline", "explanation", "placebo", "oracle"]
DATA, SCORE, ORACLE = "data", "score", "oracle"


@dataclass(frozen=True)
class Combination:
    """An arm that shows the explanations of several other arms together."""

    name: str
    parts: tuple[str, ...]  # those arms' names, in the order of the screen

    @property
    def placebo_parts(self) -> tuple[str, ...]:
        """The names of its placebo's panels. They come from one donor, so they are not the parts' own placebos."""
        return tuple(f"{placebo_name(self.name)}/{part}" for part in self.parts)


def placebo_name(arm: str) -> str:
    return f"{arm}-placebo"
