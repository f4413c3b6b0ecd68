"""The explainers on their own, outside a study."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from simevals import registry, seeds
from simevals.cases import Context
from simevals.data.columns import unusable_columns
from simevals.data.labels import Classes
from simevals.data.reading import read_table
from simevals.engine.explanations import call_explainer
from simevals.errors import Problems, SimEvalsError, listing
from simevals.kinds.attribution import Attribution
from simevals.kinds.documents import Documents
from simevals.kinds.images import Images
from simevals.kinds.panel import Panel
from simevals.kinds.table import Table
from simevals.models.fitting import needs_fitting
from simevals.models.foreign import library_of, own_classes
from simevals.models.model import Model
from simevals.models.pipelines import with_columns
from simevals.text.models import Classifier


def explain(
    explainer: Any,
    model: Any,
    rows: Any,
    background: Any = None,
    *,
    seed: int = 0,
    labels: Any = None,
    positive: Any = None,
    **options: Any,
) -> Panel:
    """Explain a fitted model's output on `rows`, a table, a list of texts or an array of images.

    `labels` are the background's; other keywords go to the explainer.

    Methods that need a background and are given none use `rows`.
    """
    plugin = registry.resolve("explainer", {"name": explainer, **options} if options else explainer)
    if model is not None and needs_fitting(model):
        raise SimEvalsError("`explain` needs a fitted model. Fit it first.")
    if len(getattr(rows, "shape", ())) in (3, 4):
        return _explain_images(plugin, model, rows, seeds.generator(seed, "explain"))
    known = own_classes(model)
    classes = None if positive is None or known is None else Classes.of(pd.Series(known), positive)
    if _is_texts(rows):
        classifier = None if model is None else Classifier(Model(model, ["text"], classes))
        texts = Documents(pd.Series(rows, dtype=object).to_frame("text"))
        return call_explainer(plugin, texts, Context(classifier, None, None, seeds.generator(seed, "explain")))
    cases = read_table(rows)
    if sparse.issparse(rows) and library_of(model) == "xgboost":
        cases = cases.mask(cases == 0)  # it reads an absent entry as missing
        background = None if background is None else read_table(background).replace(0, np.nan).to_numpy()
    takes_arrays = isinstance(rows, np.ndarray) or sparse.issparse(rows)
    if takes_arrays and len(names := getattr(model, "feature_names_in_", ())) == cases.shape[1]:
        cases = cases.set_axis(names, axis=1)
    adapted = None if model is None else Model(model, list(cases.columns), classes, takes_arrays=takes_arrays)
    needed = adapted.columns if adapted else list(cases.columns)
    train = cases if background is None else _background(background, needed)
    problems = Problems()
    tables = [cases] if train is cases else [cases, train]
    problems.messages += dict.fromkeys(own for table in tables for own in unusable_columns(with_columns(table, needed)))
    if labels is not None and len(labels) != len(train):
        problems.add(f"`labels` has {len(labels):,} values for {len(train):,} background rows. Give one for each.")
    problems.raise_any()
    codes = None if labels is None else Classes.of(pd.Series(labels), positive).codes(labels)
    context = Context(adapted, train, codes, seeds.generator(seed, "explain"), given_background=background is not None)
    panel = call_explainer(plugin, Table(cases), context)
    names = panel.values.columns
    if isinstance(panel, Attribution) and not names.equals(cases.columns) and names.isin(cases.columns).all():
        return replace(panel, values=panel.values.reindex(columns=cases.columns, fill_value=0.0))
    return panel


def _explain_images(explainer: registry.Plugin, module: Any, rows: Any, rng: np.random.Generator) -> Panel:
    """Images are (count, height, width), or have channels after the count."""
    from simevals.models.network import Network

    if not hasattr(module, "eval"):
        raise SimEvalsError(f"A model of images should be a torch.nn.Module; got {type(module).__name__}.")
    pixels = np.asarray(rows)
    images = Images.of(pixels[:, None] if pixels.ndim == 3 else pixels)
    # A copy, so that the caller's network stays in training mode if it was.
    return call_explainer(explainer, images, Context(Network(deepcopy(module).eval(), images.shape), None, None, rng))


def _is_texts(rows: Any) -> bool:
    return (
        isinstance(rows, list | tuple | pd.Series | np.ndarray)
        and len(rows) > 0
        and all(isinstance(row, str) for row in rows)
    )


def _background(background: Any, columns: list[Any]) -> pd.DataFrame:
    table = read_table(background)
    if table.columns.equals(pd.RangeIndex(len(columns))):
        return table.set_axis(columns, axis=1)
    if absent := [name for name in columns if name not in table]:
        raise SimEvalsError(f"The background lacks {listing(absent)}. Give it the same columns as the rows.")
    return table
