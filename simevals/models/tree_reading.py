"""Reading a tree model. A reading is used only if it reproduces the model's own outputs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from simevals.core.stopwatch import start_up
from simevals.models.checking import reproduces, rounding_error
from simevals.models.links import needed_margins
from simevals.models.model import Model, unnamed_inputs
from simevals.models.readers import catboost, lightgbm, sklearn, xgboost
from simevals.models.tree_outputs import predict
from simevals.models.trees import Ensemble
from simevals.models.wrappers import predicting_library

_READERS = {
    "catboost": catboost.read_trees,
    "imblearn": sklearn.read_trees,
    "lightgbm": lightgbm.read_trees,
    "sklearn": sklearn.read_trees,
    "xgboost": xgboost.read_trees,
}


@dataclass(frozen=True)
class _Unchecked:
    ensembles: list[Ensemble]  # the explained margin's, and then any rivals'
    to_matrix: Callable[[Any], np.ndarray]
    input_precision: type
    rounding_error: float


_read: WeakKeyDictionary[Model, _Unchecked | None] = WeakKeyDictionary()


def is_tree_model(model: Model) -> bool:
    return _read_once(model) is not None


def read_trees(
    model: Model, rows: pd.DataFrame, checked: np.ndarray | slice = slice(None)
) -> tuple[Ensemble, np.ndarray] | None:
    """The ensemble, and `rows` as the matrix that it tests, if it gives the model's output on each row `checked`."""
    inner = model.unwrapped
    reading = _read_once(model)
    if inner is None or reading is None:
        return None
    outputs = model.output(rows.iloc[checked])  # first, so that rows which the model rejects are reported as such
    try:
        with unnamed_inputs():
            matrix = reading.to_matrix(inner.inputs(rows))
    except (ValueError, TypeError):
        return None
    matrix = matrix.astype(reading.input_precision, copy=False).astype(float, copy=False)
    margins = np.column_stack([predict(ensemble, matrix[checked]) for ensemble in reading.ensembles])
    explained = reading.ensembles[0]
    return (explained, matrix) if reproduces(outputs, margins, explained.link, reading.rounding_error) else None


def _read_once(model: Model) -> _Unchecked | None:
    if model not in _read:
        _read[model] = _unchecked(model)
    return _read[model]


@start_up()
def _unchecked(model: Model) -> _Unchecked | None:
    inner = model.unwrapped
    if inner is None:
        return None
    reader = _READERS.get(predicting_library(inner.estimator) or "")
    reading = None if reader is None else reader(inner.estimator)
    if reading is None:
        return None
    margins, sign = needed_margins(reading.link, len(reading.intercepts), model.positive)
    ensembles = []
    for margin in margins:
        trees = reading.trees_of(margin)
        if not trees:
            return None
        intercept = float(reading.intercepts[margin])
        ensemble = Ensemble.of(trees, inner.sources, len(model.columns), intercept, reading.link)
        ensembles.append(ensemble.negated() if sign < 0 else ensemble)
    error = max(rounding_error(ensemble.magnitude, ensemble.trees, reading.sum_precision) for ensemble in ensembles)
    return _Unchecked(ensembles, reading.to_matrix or inner.as_matrix, reading.input_precision, error)
