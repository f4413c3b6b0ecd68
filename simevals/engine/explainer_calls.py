"""Calling an explainer, and checking what comes back."""

from dataclasses import replace
from functools import partial
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd

from simevals.core.episode import Context
from simevals.core.errors import SimEvalsError, Unsuited, blaming, listing
from simevals.core.panel import Panel
from simevals.core.task import Cases
from simevals.engine.by_class import explain_predicted, needs_each_class
from simevals.kinds.attribution import Attribution
from simevals.kinds.curves import Curves
from simevals.kinds.highlight import Highlight
from simevals.kinds.images import Images, PixelMaps
from simevals.kinds.table import Table
from simevals.modalities.table.class_weights import ClassWeights, is_explanation, with_case_columns
from simevals.plugins.compatibility import wrong_cases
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
    is_table = isinstance(data, Table)
    shows: Cases = "tables" if is_table else "images" if isinstance(data, Images) else "text"
    if reason := wrong_cases(explainer, shows):
        raise Unsuited(f"{culprit} cannot run: {reason}", {explainer.name: reason})
    cases = data.values.copy(deep=False) if is_table else replace(data, values=data.values.copy(deep=False))
    # Copies, since the same cases and training rows go on to the other arms. pandas makes them when written to.
    train = None if context.train is None else context.train.copy(deep=False)
    labels = None if context.labels is None else context.labels.copy()
    with blaming(culprit):
        try:
            output = explainer.instance(cases, replace(context, train=train, labels=labels))
        except SimEvalsError as error:
            raise Unsuited(f"{culprit} cannot run: {error}", {explainer.name: str(error)}) from error
    if isinstance(data, Images) and not isinstance(output, Panel):
        output = _weights_on_pixels(output, data, culprit)
    if not is_table and not isinstance(output, Panel):
        raise SimEvalsError(f"{culprit} should return a simevals.Highlight for text; it gave {type(output).__name__}.")
    if isinstance(output, Panel):
        return as_panel(output, data.values, culprit)
    return _bare_weights(output, data.values, context, culprit)


def _bare_weights(output: Any, cases: pd.DataFrame, context: Context, culprit: str) -> Panel:
    """They may come straight from another library, and so be for another class."""
    aim = aim_of(cases, context)
    if _has_classes(output, cases):
        output = ClassWeights.of(output, len(cases)).toward(aim)
        output = output.set_axis(cases.index) if len(output) == len(cases) else output
    panel = as_panel(output, cases, culprit)
    try:
        aim.check(panel.values)
    except SimEvalsError as error:
        raise SimEvalsError(f"{culprit} explains the wrong class. {error}") from error
    return panel


def _has_classes(output: Any, cases: pd.DataFrame) -> bool:
    """Whether weights come as another library gives them: for every class, or for the one that it chose."""
    if isinstance(output, list):
        return len(output) > 0 and all(getattr(weights, "shape", None) == cases.shape for weights in output)
    return is_explanation(output) or getattr(output, "ndim", 0) == 3


def as_panel(output: Any, cases: pd.DataFrame, culprit: str) -> Panel:
    """A checked panel with a row for each case, in the cases' order."""
    panel = output if isinstance(output, Panel) else Attribution(_weights_on_columns(output, cases, culprit))
    values = aligned(panel.values, cases.index, culprit)
    if isinstance(panel, Highlight):
        return _checked_spans(replace(panel, values=values, texts=cases[values.columns]), culprit)
    weighs = isinstance(panel, Attribution | PixelMaps)
    if weighs and values.to_numpy().dtype != (float if isinstance(panel, Attribution) else np.float32):
        with blaming(f"Reading numbers from {culprit[0].lower()}{culprit[1:]}", "An attribution holds numbers only."):
            values = values.astype(float)
    numbers = values if weighs or isinstance(panel, Curves) else values.select_dtypes("number")
    cells = numbers.to_numpy(dtype=float)
    # A missing named value is a fact about the case; a missing weight is a fault.
    faults = ~np.isfinite(cells) if weighs else np.isinf(cells)
    if faults.any():
        raise SimEvalsError(
            f"{culprit} gave NaN or infinite values for {faults.any(axis=1).sum():,} of {len(cases):,} cases, in "
            f"{listing(numbers.columns[faults.any(axis=0)], 5)}. Give finite numbers, with 0 for an unselected feature."
        )
    return replace(panel, values=values)


def _checked_spans(highlight: Highlight, culprit: str) -> Highlight:
    for text, marks in highlight.marked():
        for start, end, weight in marks:
            if not (0 <= start < end <= len(text) and isfinite(weight)):
                raise SimEvalsError(
                    f"{culprit} marked ({start}, {end}) with weight {weight} in a text of {len(text)} characters. "
                    "Give spans within the text, and finite weights."
                )
    return highlight


def _weights_on_pixels(output: Any, images: Images, culprit: str) -> PixelMaps:
    with blaming(culprit, "Return a weight for each image and pixel, with or without an axis of channels."):
        weights = np.asarray(output, dtype=float).reshape(len(images.values), -1, *images.shape[1:])
    return PixelMaps.of(weights.sum(axis=1)).with_index(images.values.index)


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
