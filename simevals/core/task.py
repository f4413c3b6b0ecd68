"""Declaring a decision task."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from simevals.cache.entries import Cache
from simevals.core import seeds
from simevals.core.domain import Domain
from simevals.core.episode import Episode
from simevals.core.errors import SimEvalsError, blaming
from simevals.core.labels import Classes
from simevals.models.scales import ModelScale
from simevals.plugins.compatibility import Cases
from simevals.scoring.metrics import Metric

if TYPE_CHECKING:
    import pandas as pd

    from simevals.models.model import Model


@dataclass(frozen=True)
class Source:
    """A task's episodes for one seed. They are made as they are asked for."""

    episodes: Iterable[Episode | Callable[[], Episode]]  # functions are called in parallel
    classes: Classes | None = None
    notes: list[str] = field(default_factory=list)
    sizes: dict[str, int] = field(default_factory=dict)
    positive: Any = None  # for when the classes are known only once every label is
    fingerprint: str = ""  # of the data
    model_predicts_label: bool = False
    threshold: float | None = None  # the score at which the metric's decision turns


@dataclass(frozen=True, kw_only=True, eq=False)
class Task:
    """A decision, on a table or on episodes from `cases(rng)`. docs/tasks.md describes each field."""

    cases: Any
    label: "Hashable | Callable[[pd.DataFrame, Model | None], Any]" = None
    positive: Any = None
    two_classes: bool = False
    metric: str | Metric = "accuracy"
    model: Any = None
    model_classes: Sequence[Any] | None = None
    model_scale: ModelScale | None = None
    score: Sequence[Hashable] | Hashable = None
    target: Hashable = None
    trained_on: Any = None
    allow_pickle: bool = False
    columns: Sequence[str] | None = None
    train_share: float | None = None
    max_cases: int | None = None
    group: Hashable = None
    time: Hashable = None
    subgroup: Sequence[Hashable] | Hashable = None
    truth: Hashable = None
    drop: Sequence[Hashable] | Hashable = None
    keep: Sequence[Hashable] | Hashable = None
    domain: Domain = field(default_factory=Domain)
    shows: Cases = "tables"
    show_score: bool = True
    selection_is_message: bool = False
    name: str = "custom"
    question: str = ""
    synthetic: bool = False

    def source(self, seed: int, cache: bool = True) -> Source:
        """Check the data and plan the episodes, leaving the long work until they are read."""
        if callable(self.cases):
            if self.model_classes is not None or self.model_scale is not None:
                raise SimEvalsError(
                    "Each episode has its own model. Give `model_classes` and `model_scale` to Episode."
                )
            rng = seeds.generator(seed, "episodes")
            with blaming("The task's generator"):
                made = self.cases(rng)
            if isinstance(made, Source):
                return made
            episodes = made if self.positive is None else _each_with_positive(made, self.positive)
            return Source(episodes, positive=self.positive)
        from simevals.modalities.table.source import table_source

        return table_source(self, seed, Cache(cache))


def _each_with_positive(episodes: Iterable[Any], positive: Any) -> Iterator[Any]:
    for episode in episodes:
        yield partial(_with_positive, episode, positive) if callable(episode) else _with_positive(episode, positive)


def _with_positive(given: Any, positive: Any) -> Any:
    episode = given() if callable(given) else given
    return replace(episode, positive=positive) if isinstance(episode, Episode) and episode.positive is None else episode
