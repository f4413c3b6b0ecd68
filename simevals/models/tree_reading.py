"""Reading a tree model. A reading is used only if it reproduces the model's own predictions."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from simevals.models.foreign import library_of
from simevals.models.model import Model, unnamed_inputs
from simevals.models.readers import catboost, lightgbm, sklearn, xgboost
from simevals.models.readers.reading import Reading
from simevals.models.tree_outputs import predict
from simevals.models.trees import Ensemble

_CHECKED_ROWS = 128
_READERS = {"catboost": catboost.read, "lightgbm": lightgbm.read, "sklearn": sklearn.read, "xgboost": xgboost.read}
_read: WeakKeyDictionary[Model, tuple[Reading, Ensemble] | None] = WeakKeyDictionary()


def read_trees(model: Model, rows: pd.DataFrame) -> tuple[Ensemble, np.ndarray] | None:
    """The ensemble, and `rows` as the matrix that it tests."""
    if model not in _read:
        _read[model] = _unchecked(model)
    if (inner := model.unwrapped) is None or (known := _read[model]) is None:
        return None
    reading, ensemble = known
    checked = slice(None, None, len(rows) // _CHECKED_ROWS + 1)
    try:
        with unnamed_inputs():
            inputs = inner.inputs(rows)
            matrix = (reading.matrix or inner.as_matrix)(inputs)
            expected = reading.predict(inputs.iloc[checked] if isinstance(inputs, pd.DataFrame) else inputs[checked])
    except (ValueError, TypeError):
        model.output(rows)  # rows that the model itself rejects are reported as such
        return None
    matrix = matrix.astype(reading.precision, copy=False).astype(float, copy=False)
    gaps = expected - predict(ensemble, matrix[checked])
    intercept = float(np.median(gaps)) if reading.has_intercept else 0.0
    if np.abs(gaps - intercept).max() > reading.tolerance * max(1, np.abs(expected).max()):
        return None
    return replace(ensemble, intercept=intercept), matrix


def _unchecked(model: Model) -> tuple[Reading, Ensemble] | None:
    inner = model.unwrapped
    reader = inner and _READERS.get(library_of(inner.estimator))
    if not inner or not reader or not (reading := reader(inner.estimator, model.positive)):
        return None
    return replace(reading, trees=[]), Ensemble.of(reading.trees, inner.sources, len(model.columns), 0.0, reading.scale)
