"""Explaining each case's predicted class, with an explainer that knows only of one positive class."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace

import numpy as np

from simevals.core.episode import Context
from simevals.core.panel import Panel
from simevals.plugins.registry import Plugin

Explain = Callable[[Panel, Context], Panel]


def is_model_free(explainer: Plugin) -> bool:
    """Only a built-in is held to what it declares; another may read the model without saying so."""
    demands = getattr(explainer.instance, "demands", None)
    return explainer.built_in and demands is not None and "model" not in demands.needs


def needs_each_class(explainer: Plugin, context: Context) -> bool:
    if not getattr(context.model, "explains_predicted", False):
        return False
    return not is_model_free(explainer) and not getattr(explainer.instance, "covers_every_class", False)


def class_contexts(context: Context, predicted: np.ndarray) -> Iterator[tuple[np.ndarray, Context]]:
    """For each class that is predicted, its cases and a context in which it is the positive class."""
    count = len(context.model.classes)
    for column in np.unique(predicted).tolist():
        labels = context.labels
        if labels is not None and labels.dtype.kind in "iu":
            labels = np.where(labels == column, count - 1, labels - (labels > column))
        # Each class gets the same random numbers, and so the same background and samples.
        seen = replace(context, model=context.model.for_class(column), labels=labels, rng=deepcopy(context.rng))
        yield np.flatnonzero(predicted == column), seen


def explain_predicted(explainer: Plugin, explain: Explain, data: Panel, context: Context) -> Panel:
    predicted = context.model.decisions(data.values)
    parts = _explain_apart(explain, data, context, predicted) if explainer.built_in else None
    if parts is None:
        parts, first = [], None
        for cases, class_context in class_contexts(context, predicted):
            panel = explain(data, class_context)
            if first is None:
                first = panel
            elif len(parts) == 1 and panel.same_as(first):
                return panel  # it does not depend on the class
            parts.append(panel.take(cases))
    panel = _in_case_order(parts, predicted)
    if method := getattr(panel, "method", ""):
        panel = replace(panel, method=f"{method}, for the predicted class")  # type: ignore[call-arg]
    return panel.about(predicted, context.model.classes.names)


def _explain_apart(explain: Explain, data: Panel, context: Context, predicted: np.ndarray) -> list[Panel] | None:
    """Each class on its own cases alone, which is quicker. None if the answer would then depend on that split."""
    parts = []
    for cases, class_context in class_contexts(context, predicted):
        parts.append(explain(data.take(cases), class_context))
        averages_over_cases = parts[-1].about_all() is not None
        took_another_path = getattr(parts[-1], "scale", None) != getattr(parts[0], "scale", None)
        if averages_over_cases or took_another_path:
            return None
    return parts


def _in_case_order(parts: list[Panel], predicted: np.ndarray) -> Panel:
    joined = parts[0].followed_by(parts[1:])
    return joined.take(np.argsort(np.argsort(predicted, kind="stable")))
