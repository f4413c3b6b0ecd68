"""The keywords of `run` and `evaluate`, for editors and type checkers. docs/studies.md describes each."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal, TypedDict

from simevals.core.view import Hidden, TopK


class ViewSettings(TypedDict, total=False):
    top_k: TopK
    digits: int
    sign_only: bool
    hidden: Hidden


class SweepSettings(TypedDict, total=False):
    top_k: Sequence[TopK]
    digits: Sequence[int]
    sign_only: Sequence[bool]
    hidden: Sequence[Hidden]


class _ScreeningSettings(TypedDict, total=False):
    agents: Sequence[Any]
    seed: int
    show: ViewSettings
    margin: float
    trusted: Sequence[str]
    oracle: bool
    holdout: float
    confirm: bool
    curves: bool | Sequence[int]
    sweep: bool | SweepSettings
    tune: bool | int
    diagnostics: Sequence[Literal["faithfulness", "stability"]]


class StudySettings(_ScreeningSettings, total=False):
    """The keys of a study file."""

    task: Any
    explainers: Sequence[Any]


class EvaluateSettings(_ScreeningSettings, total=False):
    """The keywords of `run`, less the task and the explainers, which `evaluate` makes."""

    out: str | PathLike[str] | None
    jobs: int | None
    scheduler: Any
    cache: bool
    progress: bool
