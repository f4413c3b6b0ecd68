"""Reading a tree model. A reading is used only if it reproduces the model's own predictions."""

from dataclasses import replace

import numpy as np
import pandas as pd

from simevals.models.foreign import library_of
from simevals.models.model import Model, unnamed_inputs
from simevals.models.readers import catboost, lightgbm, sklearn, xgboost
from simevals.models.trees import Ensemble

_CHECKED_ROWS = 512
_READERS = {"catboost": catboost.read, "lightgbm": lightgbm.read, "sklearn": sklearn.read, "xgboost": xgboost.read}


def read_trees(model: Model, rows: pd.DataFrame) -> tuple[Ensemble, np.ndarray] | None:
    """The ensemble, and `rows` as the matrix that it tests."""
    inner = model.unwrapped
    reader = inner and _READERS.get(library_of(inner.estimator))
    if not inner or not reader or not (reading := reader(inner.estimator, model.positive)):
        return None
    checked = np.arange(0, len(rows), len(rows) // _CHECKED_ROWS + 1)
    try:
        with unnamed_inputs():
            matrix = reading.matrix(inner.inputs(rows)) if reading.matrix else inner.matrix(rows)
            expected = reading.predict(inner.inputs(rows.iloc[checked]))
    except (ValueError, TypeError):
        model.output(rows)  # rows that the model itself rejects are reported as such
        return None
    matrix = matrix.astype(reading.precision, copy=False).astype(float, copy=False)
    ensemble = Ensemble.of(reading.trees, inner.sources, len(model.columns), 0.0, reading.scale)
    gaps = expected - ensemble.predict(matrix[checked])
    intercept = float(np.median(gaps)) if reading.has_intercept else 0.0
    if np.abs(gaps - intercept).max() > reading.tolerance * max(1, np.abs(expected).max()):
        return None
    return replace(ensemble, intercept=intercept), matrix
