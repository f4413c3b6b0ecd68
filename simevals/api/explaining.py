"""The explainers on their own, outside a study."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from simevals.core import seeds
from simevals.core.episode import Context
from simevals.core.errors import Problems, SimEvalsError, listing
from simevals.core.labels import MAX_CLASSES, Classes
from simevals.core.panel import Panel
from simevals.core.predictor import ModelScale
from simevals.data.columns import unusable_columns
from simevals.engine.by_class import is_model_free
from simevals.engine.explainer_calls import call_explainer
from simevals.kinds.table import Table
from simevals.modalities import row_input
from simevals.modalities.modality import PICTURES, TEXTS
from simevals.models import foreign
from simevals.models.fitting import needs_fitting
from simevals.models.model import Model, columns_read
from simevals.models.outputs import Stated
from simevals.models.pipelines import fitted_columns, with_columns
from simevals.plugins import registry


def explain(
    explainer: Any,
    model: Any,
    rows: Any,
    background: Any = None,
    *,
    seed: int = 0,
    labels: Any = None,
    positive: Any = None,
    model_classes: Sequence[Any] | None = None,
    model_scale: ModelScale | None = None,
    **options: Any,
) -> Panel:
    """Explain a fitted model's output on `rows`: a table, one row, texts or images.

    `positive` is the class to explain. By default it is the model's second of two, or each case's predicted class
    among more. `model_classes` and `model_scale` say what the model's outputs are, where it does not itself.
    `labels` are the background's; other keywords go to the explainer.

    Methods that need a background and are given none use `rows`.

    Args:
        explainer: A name, `file.py:name`, a function of (cases, context), or what `get_explainer` gives.
        model: A fitted model, or a function of the rows. For texts, also a Transformers model's name or folder.
        background: Rows to compare with, usually the training rows.
        seed: For methods that sample.
        **options: The explainer's, as in docs/explainers.md.

    >>> from sklearn.linear_model import LinearRegression
    >>> rows = pd.DataFrame({"baths": [1, 2, 3], "floors": [2, 1, 3]})
    >>> model = LinearRegression().fit(rows, 10 * rows["baths"] + rows["floors"])
    >>> simevals.explain("shap", model, rows).values["baths"].round().tolist()
    [-10.0, 0.0, 10.0]
    """
    plugin = registry.resolve("explainer", {"name": explainer, **options} if options else explainer)
    is_images = row_input.is_images(rows, model)
    is_texts = not is_images and row_input.is_texts(rows, model, background)
    is_named = is_texts and isinstance(model, str)
    if model is not None and not is_named and needs_fitting(model):
        raise SimEvalsError("`explain` needs a fitted model. Fit it first.")
    stated = Stated(None, positive, model_classes, model_scale)
    context = Context(None, None, None, seeds.generator(seed, "explain"), given_background=background is not None)
    if is_images or is_texts:
        cases, adapted = (PICTURES if is_images else TEXTS).open(rows, model, stated)
        return call_explainer(plugin, cases, replace(context, model=adapted))
    model = foreign.conventional(model)
    return _explain_table(plugin, model, rows, background, labels, stated, context)


def _explain_table(
    explainer: registry.Plugin,
    estimator: Any,
    rows: Any,
    background: Any,
    labels: Any,
    stated: Stated,
    context: Context,
) -> Panel:
    cases, takes = row_input.read_rows(rows, estimator, background)
    if takes != "frame":
        cases = _with_names(cases, estimator, background)
    columns = list(cases.columns) if estimator is None else columns_read(estimator, list(cases.columns))
    train = cases if background is None else row_input.read_background(background, columns)
    _check_tables(cases, train, columns, labels)
    cases, train = _with_model_types(estimator, cases, train, columns)

    model = None
    if labels is not None:
        stated = _with_labels(stated, pd.Series(labels), estimator, is_model_free(explainer))
    if estimator is not None:
        sample = cases if train is cases else pd.concat([cases[columns], train[columns].iloc[:100]])
        model = Model(estimator, list(cases.columns), stated, takes=takes, sample=sample)
        if takes == "sparse":
            _check_stored_zeros(model, rows, cases)
    classes = stated.classes if model is None else model.classes
    codes = None if labels is None or classes is None else classes.codes(labels)
    if model is not None and codes is not None and stated.classes is not None:
        model.check_against(train, codes, np.arange(len(train)))

    panel = call_explainer(explainer, Table(cases), replace(context, model=model, train=train, labels=codes))
    names = panel.values.columns
    is_weights = panel.feature_weights() is not None
    if is_weights and not names.equals(cases.columns) and names.isin(cases.columns).all():
        return replace(panel, values=panel.values.reindex(columns=cases.columns, fill_value=0.0))
    return panel


def _with_names(cases: pd.DataFrame, estimator: Any, background: Any) -> pd.DataFrame:
    """Bare rows are in the order that the model was fitted on."""
    names = fitted_columns(estimator, list(getattr(background, "columns", ())))
    if names is not None and len(names) != cases.shape[1]:
        raise SimEvalsError(f"The rows have {cases.shape[1]} values, and the model reads {listing(names)}. Give those.")
    return cases if names is None else cases.set_axis(names, axis=1)


def _check_tables(cases: pd.DataFrame, train: pd.DataFrame, columns: list[Any], labels: Any) -> None:
    problems = Problems()
    tables = [cases] if train is cases else [cases, train]
    messages = (message for table in tables for message in unusable_columns(with_columns(table, columns)))
    problems.messages += dict.fromkeys(messages)
    if labels is not None and np.ndim(labels) != 1:
        problems.add(
            "`labels` should be one value for each background row. Of several targets, give the one explained."
        )
    elif labels is not None and len(labels) != len(train):
        problems.add(f"`labels` has {len(labels):,} values for {len(train):,} background rows. Give one for each.")
    problems.raise_any()


def _with_model_types(
    estimator: Any, cases: pd.DataFrame, train: pd.DataFrame, columns: list[Any]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both tables with the categories that the model was trained on, and with what it takes as missing marked so."""

    def typed(table: pd.DataFrame) -> pd.DataFrame:
        return foreign.with_missing_marked(estimator, foreign.with_category_types(estimator, table, columns))

    if train is cases:
        cases = typed(cases)
        return cases, cases
    train = typed(train)
    return typed(row_input.with_types_of(cases, train)), train


def _with_labels(stated: Stated, labels: pd.Series, estimator: Any, model_free: bool) -> Stated:
    """The labels name the classes of a model that does not, but do not change which of them it is explained for."""
    if estimator is None or model_free:
        return replace(stated, classes=Classes.of(labels, stated.positive), positive=None)
    family = foreign.family_of(estimator)
    if family != "classifier" and _are_quantities(labels):
        return replace(stated, model_scale=stated.model_scale or "raw")
    scale = stated.model_scale or foreign.objective_scale(estimator) or "raw"
    if family in ("regressor", "detector") and (scale == "raw" or labels.nunique() != 2):
        return stated
    names = stated.model_classes or foreign.output_names(estimator, stated)
    if names is not None and (Classes(tuple(names)).codes(labels.dropna()) >= 0).all():
        return stated
    classes = Classes.of(labels, stated.positive)
    return replace(stated, classes=classes, positive=None, keeps_model_order=stated.positive is None)


def _are_quantities(labels: pd.Series) -> bool:
    if not pd.api.types.is_numeric_dtype(labels) or labels.nunique() <= 2:
        return False
    return labels.nunique() > MAX_CLASSES or bool((labels.dropna() % 1 != 0).any())


def _check_stored_zeros(model: Model, rows: Any, cases: pd.DataFrame) -> None:
    """A table cannot tell a stored zero from an absent entry, as XGBoost does."""
    if rows.count_nonzero() < rows.nnz and not np.allclose(
        model.ask(model.estimator, rows), model.predict_proba(cases)
    ):
        raise SimEvalsError(
            "The sparse rows store some zeros, and the model reads those differently from absent entries. "
            "Call `eliminate_zeros()` on them, or give dense rows with NaN for the absent entries."
        )
