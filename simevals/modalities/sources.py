"""From a task's declaration to its episodes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

from simevals.cache.entries import Cache
from simevals.core import seeds
from simevals.core.episode import Episode
from simevals.core.errors import SimEvalsError, blaming
from simevals.core.task import Source, Task
from simevals.modalities.episodes import adapted
from simevals.modalities.questions import CORRECTNESS, Question, cannot_ask
from simevals.modalities.table.row_cases import RowCases
from simevals.modalities.table.source import table_source
from simevals.modalities.text.source import text_source

_LEAVE_OUT = "Leave it out"
# The fields that describe one table, and what a generator does in their place.
_FOR_TABLES = {
    "label": "Give each Episode its `labels`",
    "text": "Give each Episode its texts as `cases`",
    "two_classes": _LEAVE_OUT,
    "model": "Give each Episode its fitted `model`",
    "model_classes": "Each episode has its own model. Give `model_classes` to Episode",
    "model_scale": "Each episode has its own model. Give `model_scale` to Episode",
    "score": "Give each Episode a `model` or a `score`",
    "target": _LEAVE_OUT,
    "trained_on": "Give each Episode its `train` rows, and cases that are none of them",
    "allow_pickle": _LEAVE_OUT,
    "columns": "Name the columns of each Episode's `cases`",
    "train_share": "Give each Episode its `train` rows",
    "max_cases": "Have the generator make fewer cases",
    "group": "Give each Episode its `groups`",
    "time": _LEAVE_OUT,
    "subgroup": "Give each Episode `details` with a column named subgroup",
    "truth": "Give each Episode `details` with a column named truth",
    "drop": "Leave those columns out of each Episode's `cases`",
}


def source_of(task: Task, seed: int, cache: bool = True) -> Source:
    """Check the data and plan the episodes, leaving the long work until they are read."""
    if callable(task.cases):
        return _generated_source(task, seed)
    if task.shows == "text":
        return text_source(task, seed, Cache(cache))
    return table_source(task, seed, Cache(cache), RowCases())


def _generated_source(task: Task, seed: int) -> Source:
    _refuse_idle(task, _FOR_TABLES.keys() - {"model"})
    if task.shows == "matching" and task.ask != "outcome":
        raise cannot_ask(task.ask, f"the model of the {task.name} task ranks candidates, and gives no class.")
    with blaming("The task's generator"):
        made = task.cases(seeds.generator(seed, "episodes"))
    if isinstance(made, Source):
        # Here `model` says what the generator fits, for the report and for the choice of explainers.
        _check_source(task, made)
        source = made
    else:
        _refuse_idle(task, {"model"})
        source = Source(
            made, positive=task.positive, model_predicts_label=task.model_predicts_label, label_type=task.label_type
        )

    threshold = source.threshold if task.domain.threshold is None else task.domain.threshold
    question = None if task.ask in ("outcome", source.ask) else Question(task.ask, threshold)
    if question is not None and threshold not in (None, 0.5):
        note = f"A model with no threshold of its own is taken to predict the positive class above {threshold:g}."
        source = replace(source, notes=[*source.notes, note])
    settings = _Settings(task.positive, task.model_columns, question)
    if task.positive is not None or task.model_columns is not None or question is not None:
        source = replace(source, episodes=settings.on_each(source.episodes))
    if question is None:
        return source
    return replace(
        source,
        classes=CORRECTNESS if task.ask == "model-correct" else None,
        quantity=None,
        label_type=None,
        ask=task.ask,
        relabelled=True,
        model_predicts_label=False,
    )


def _refuse_idle(task: Task, names: set[str]) -> None:
    idle = [
        f"`{field.name}` has no effect on a generator of episodes. {_FOR_TABLES[field.name]}."
        for field in fields(task)
        if field.name in names and getattr(task, field.name) is not field.default
    ]
    if idle:
        raise SimEvalsError("\n".join(idle))


def _check_source(task: Task, source: Source) -> None:
    """A generator that gives a whole Source has settled what its labels are, and what its models read."""
    if task.positive is not None and task.positive != source.positive:
        raise SimEvalsError(f"`positive` has no effect on the {task.name} task, whose generator sets the classes.")
    if task.label_type not in (None, source.label_type):
        raise SimEvalsError("`label_type` has no effect on a generator that gives a Source. Set it there.")
    if task.model_predicts_label and not source.model_predicts_label:
        raise SimEvalsError("`model_predicts_label` has no effect on a generator that gives a Source. Set it there.")
    if task.model_columns is not None:
        raise SimEvalsError(f"`model_columns` has no effect on the {task.name} task, which makes its own models.")
    if task.ask == source.ask or task.ask == "outcome":
        return
    if not source.model_predicts_label:
        raise cannot_ask(task.ask, f"the {task.name} task asks about the model itself, which predicts something else.")


@dataclass(frozen=True)
class _Settings:
    """What a task says of all its episodes."""

    positive: Any
    model_columns: Any
    question: Question | None

    def on_each(self, episodes: Iterable[Any]) -> Iterator[Any]:
        for episode in episodes:
            yield partial(_with_settings, episode, self) if callable(episode) else _with_settings(episode, self)


def _with_settings(given: Any, settings: _Settings) -> Any:
    episode = given() if callable(given) else given
    if not isinstance(episode, Episode):
        return episode
    for name in ("positive", "model_columns"):
        if getattr(episode, name) is None:
            episode = replace(episode, **{name: getattr(settings, name)})
    return episode if settings.question is None else settings.question.posed(adapted(episode))
