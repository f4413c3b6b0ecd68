"""Which explainers suit which tasks, known before any work starts."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, get_args

from simevals.core.errors import SimEvalsError, Unsuited, listing, suggestion
from simevals.core.panel import Cases
from simevals.core.task import Task
from simevals.plugins import registry
from simevals.plugins.registry import Plugin

Need = Literal["model", "trees", "protected", "causal", "classes", "single"]
T = TypeVar("T")

_LACKS = {
    "model": "it explains a model, and the task has none. Set `model`, or leave it out.",
    "trees": "it needs a tree model whose inputs each come from one column. Use `shap`, which explains any model.",
    "protected": "it needs a column to condition on. Give it `by`, or give the task `protected`.",
    "causal": "it needs a causal model. Give it, or the task, `causal`.",
    "classes": "it needs classes, and the label is a number.",
    "single": "it explains a single case, and these are candidates for a query.",
}
# With these, an explainer brings what the task lacks.
_OPTIONS = {"protected": "by", "causal": "causal", "classes": "threshold"}


@dataclass(frozen=True)
class _Demands:
    cases: tuple[Cases, ...]
    needs: tuple[Need, ...]


def explains(*cases: Cases, needs: tuple[Need, ...] = ()) -> Callable[[T], T]:
    """Declare what an explainer, a class or a function, works on. One that does not is tried on anything.

    Args:
        cases: Any of "tables", "text", "matching" and "images". One for "text" is also given matching's documents.
        needs: What the task must have: "model", "trees", "protected" or "causal". One that needs "classes" is not
            suggested for a number, and must refuse it itself. One that needs "single" texts is not for matching.

    >>> @explains("tables")
    ... def above_mean(cases, context):
    ...     return cases - context.train.mean()
    """
    for sort in set(cases) - set(get_args(Cases)):
        raise SimEvalsError(f"There are no cases of the sort {sort!r}. {suggestion(sort, get_args(Cases))}")

    def declare(explainer: Any) -> Any:
        explainer.demands = _Demands(cases, needs)
        return explainer

    return declare


def wrong_cases(explainer: Plugin, cases: Cases | None) -> str:
    demands = _demands(explainer)
    if demands is None or cases is None or cases in demands.cases:
        return ""
    if cases == "matching" and "text" in demands.cases:
        return ""
    return f"it is for {' or '.join(demands.cases)}, and these cases are {cases}."


def require_sort(explainer: Plugin, cases: Cases) -> None:
    """For cases whose sort was not declared, and is known only now."""
    if reason := wrong_cases(explainer, cases):
        others = listing(fitting(Task(cases=lambda rng: (), shows=cases)), 100)
        message = f"The explainer {explainer.name!r} cannot run: {reason} These are for {cases}: {others}."
        raise Unsuited(message, {explainer.name: reason})


def misfit(explainer: Plugin, task: Task, *, is_number: bool = False) -> str:
    """Why the explainer cannot run on the task; empty if it can, as far as declarations tell."""
    if reason := wrong_cases(explainer, task.shows):
        return reason
    has_model = task.model is not None or callable(task.cases)
    has = {
        "model": has_model,
        "trees": has_model and not (isinstance(task.model, str) and task.model in ("logistic", "interactions", "mlp")),
        "protected": bool(task.domain.protected),
        "causal": bool(task.domain.causal),
        "classes": not is_number,
        "single": task.shows != "matching",
    }
    demands = _demands(explainer)
    lacking = (need for need in (demands.needs if demands else ()) if not has[need])
    return next((_LACKS[need] for need in lacking if explainer.options.get(_OPTIONS.get(need, "")) is None), "")


def fitting(task: Task, *, is_number: bool = False) -> list[str]:
    """The installed explainers that declare themselves fit for the task."""
    names = []
    for name in registry.available("explainer"):
        with suppress(SimEvalsError):  # it cannot be made without options
            explainer = registry.get_explainer(name)
            if declares(explainer) and not misfit(explainer, task, is_number=is_number):
                names.append(name)
    return names


def alternatives(task: Task, *, is_number: bool = False, refused: Collection[str] = ()) -> str:
    if task.shows is None:
        return ""
    names = [name for name in fitting(task, is_number=is_number) if name not in refused]
    return f"These explainers fit the task: {listing(names, 100)}."


def declares(explainer: Plugin) -> bool:
    return _demands(explainer) is not None


def _demands(explainer: Plugin) -> _Demands | None:
    declared = getattr(getattr(explainer.instance, "func", explainer.instance), "demands", None)
    return declared if isinstance(declared, _Demands) else None
