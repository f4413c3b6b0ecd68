"""The roles of a study's arms, and the names of those that it adds itself."""

from typing import Literal

Role = Literal["reference", "baseline", "explanation", "placebo", "oracle"]
DATA, SCORE, ORACLE = "data", "score", "oracle"


def placebo_name(arm: str) -> str:
    return f"{arm}-placebo"
