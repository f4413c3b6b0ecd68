"""Reading a linear model. A reading is used only if it reproduces the model's own outputs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from simevals.models.checking import reproduces, rounding_error
from simevals.models.links import Link, needed_margins
from simevals.models.model import Model, unnamed_inputs
from simevals.models.readers import sklearn, xgboost
from simevals.models.wrappers import predicting_library

_READERS = {"sklearn": sklearn.read_linear, "xgboost": xgboost.read_linear}


@dataclass(frozen=True)
class LinearTerms:
    """A row's margin is `intercept` plus its terms."""

    terms: np.ndarray  # (rows, the model's columns)
    intercept: float
    link: Link


def read_linear(model: Model, rows: pd.DataFrame) -> LinearTerms | None:
    """The terms of `rows`, if they give the model's output on each of them."""
    inner = model.unwrapped
    if inner is None:
        return None
    reader = _READERS.get(predicting_library(inner.estimator) or "")
    reading = None if reader is None else reader(inner.estimator)
    if reading is None or reading.coefficients.shape[1] != len(inner.sources):
        return None
    outputs = model.output(rows)
    with unnamed_inputs():
        matrix = (reading.to_matrix or inner.as_matrix)(inner.inputs(rows))
    for link in reading.links:
        margins, sign = needed_margins(link, len(reading.intercepts), model.positive)
        coefficients = sign * reading.coefficients[margins]
        intercepts = sign * reading.intercepts[margins]
        magnitude = (np.abs(matrix) @ np.abs(coefficients).T + np.abs(intercepts)).max()
        error = rounding_error(magnitude, matrix.shape[1], reading.sum_precision)
        if reproduces(outputs, matrix @ coefficients.T + intercepts, link, error):
            return LinearTerms(inner.by_column(matrix * coefficients[0]), float(intercepts[0]), link)
    return None
