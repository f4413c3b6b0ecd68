"""Calling an explainer, and checking what comes back."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simevals.core.episode import Context
from simevals.core.errors import SimEvalsError, Unsuited, blaming, listing
from simevals.core.panel import Panel
from simevals.engine.by_class import explain_predicted, needs_each_class
from simevals.kinds.attribution import Attribution
from simevals.kinds.prose import Prose, as_texts
from simevals.kinds.storing import try_out
from simevals.modalities.table.class_weights import ClassWeights, is_explanation, with_case_columns
from simevals.plugins.compatibility import require_sort
from simevals.plugins.imported import aim_of
from simevals.plugins.registry import Plugin


def call_explainer(explainer: Plugin, data: Panel, context: Context) -> Panel:
    """Of three or more classes, each case's predicted one is explained, unless a positive one was chosen."""
    if needs_each_class(explainer, context):
        return explain_predicted(explainer, partial(_call_once, explainer), data, context)
    return _call_once(explainer, data, context)


def _call_once(explainer: Plugin, data: Panel, context: Context) -> Panel:
    """Explainers get a table as a DataFrame, and any other kind of data as its panel."""
    culprit = f"The explainer {explainer.name!r}"
    require_sort(explainer, data.sort)
    # Copies, since the same cases and training rows go on to the other arms. pandas makes them when written to.
    train = None if context.train is None else context.train.copy(deep=False)
    labels = None if context.labels is None else context.labels.copy()
    with blaming(culprit):
        try:
            output = explainer.instance(data.for_explainer(), replace(context, train=train, labels=labels))
        except SimEvalsError as error:
            raise Unsuited(f"{culprit} cannot run: {error}", {explainer.name: str(error)}) from error
    texts = as_texts(output)
    if texts is not None:
        output = Prose.of(texts)
    panel = output if isinstance(output, Panel) else data.explanation_from(output, culprit)
    if panel is None:
        return _bare_weights(output, data.values, context, culprit)
    panel = as_panel(panel, data.values, culprit)
    if panel.needs_plugin():
        try_out(panel, data, culprit)
    return panel


def _bare_weights(output: Any, cases: pd.DataFrame, context: Context, culprit: str) -> Panel:
    """They may come straight from another library, and so be for another class."""
    aim = aim_of(cases, context)
    if _has_classes(output, cases):
        output = ClassWeights.of(output, len(cases)).toward(aim)
        output = output.set_axis(cases.index) if len(output) == len(cases) else output
    panel = as_panel(output, cases, culprit)
    aim.check_from(culprit, panel.values)
    return panel


def _has_classes(output: Any, cases: pd.DataFrame) -> bool:
    """Whether weights come as another library gives them: for every class, or for the one that it chose."""
    if isinstance(output, list):
        return len(output) > 0 and all(getattr(weights, "shape", None) == cases.shape for weights in output)
    return is_explanation(output) or getattr(output, "ndim", 0) == 3


def as_panel(output: Any, cases: pd.DataFrame, culprit: str) -> Panel:
    """A checked panel with a row for each case, in the cases' order."""
    panel = output if isinstance(output, Panel) else Attribution(_weights_on_columns(output, cases, culprit))
    order = aligned(pd.Series(np.arange(len(panel.values)), panel.values.index), cases.index, culprit)
    in_order = panel if order.is_monotonic_increasing else panel.take(order.to_numpy())
    return in_order.with_index(cases.index).checked(cases, culprit)


def _weights_on_columns(output: Any, cases: pd.DataFrame, culprit: str) -> pd.DataFrame:
    advice = "Return one weight for each case and column, or wrap other values in simevals.NamedValues."
    if isinstance(output, pd.DataFrame):
        weights = with_case_columns(output, cases)
        strays = weights.columns.symmetric_difference(cases.columns, sort=False)
        if len(strays) or weights.shape[1] != cases.shape[1]:
            raise SimEvalsError(f"{culprit} gave columns that differ from the cases' in {listing(strays, 5)}. {advice}")
        return weights[cases.columns]
    with blaming(culprit, advice):
        array = np.asarray(output)
    if array.shape != cases.shape:
        given = f"shape {array.shape}" if array.ndim else type(output).__name__
        raise SimEvalsError(f"{culprit} gave {given} for cases of shape {cases.shape}. {advice}")
    return pd.DataFrame(array, cases.index, cases.columns)


def aligned(values: Any, index: pd.Index, culprit: str) -> Any:
    """A frame or series in the order of `index`: by its own index, or by position if it has the default one."""
    if len(values) != len(index):
        raise SimEvalsError(f"{culprit} gave {len(values):,} rows for {len(index):,} cases. Give one row for each.")
    if values.index.equals(index):
        return values
    same_cases = index.is_unique and index.isin(values.index).all()
    positional = values.index.equals(pd.RangeIndex(len(index)))
    if same_cases != positional:
        return values.loc[index] if same_cases else values.set_axis(index)
    raise SimEvalsError(
        f"{culprit} has an index that does not say which row is which case's. "
        "Give it the cases' own index, or give an array in the cases' order."
    )
