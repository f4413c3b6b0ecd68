"""From a task's declaration to its episodes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from simevals.cache.entries import Cache
from simevals.core import seeds
from simevals.core.episode import Episode
from simevals.core.errors import SimEvalsError, blaming
from simevals.core.task import Source, Task
from simevals.modalities.table.source import table_source


def source_of(task: Task, seed: int, cache: bool = True) -> Source:
    """Check the data and plan the episodes, leaving the long work until they are read."""
    if callable(task.cases):
        return _generated_source(task, seed)
    return table_source(task, seed, Cache(cache))


def _generated_source(task: Task, seed: int) -> Source:
    if task.model_classes is not None or task.model_scale is not None:
        raise SimEvalsError("Each episode has its own model. Give `model_classes` and `model_scale` to Episode.")
    rng = seeds.generator(seed, "episodes")
    with blaming("The task's generator"):
        made = task.cases(rng)
    if isinstance(made, Source):
        return made
    episodes = made if task.positive is None else _each_with_positive(made, task.positive)
    return Source(episodes, positive=task.positive)


def _each_with_positive(episodes: Iterable[Any], positive: Any) -> Iterator[Any]:
    for episode in episodes:
        yield partial(_with_positive, episode, positive) if callable(episode) else _with_positive(episode, positive)


def _with_positive(given: Any, positive: Any) -> Any:
    episode = given() if callable(given) else given
    return replace(episode, positive=positive) if isinstance(episode, Episode) and episode.positive is None else episode
