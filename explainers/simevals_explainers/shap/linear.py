"""The closed form for linear models: coefficient times distance from the background's mean."""

import numpy as np
import pandas as pd
from scipy.special import expit

from simevals.kinds.attribution import Attribution, Scale
from simevals.models.linear import read_linear
from simevals.models.model import Model, unnamed_inputs
from simevals.models.readers.reading import margin


def linear_shap(model: Model, cases: pd.DataFrame, background: pd.DataFrame) -> Attribution | None:
    if (inner := model.unwrapped) is None or (reading := read_linear(model)) is None:
        return None
    estimator, (coefficients, intercept) = inner.estimator, reading
    outputs = model.output(cases)
    matrix, centre = inner.matrix(cases), inner.matrix(background).mean(axis=0)
    with unnamed_inputs():
        margins = margin(
            getattr(estimator, "decision_function", estimator.predict)(inner.inputs(cases)), model.positive
        )
    base = float(intercept + centre @ coefficients)
    values = inner.by_column((matrix - centre) * coefficients)
    # A link function, as in Poisson regression, leaves the output not linear after all.
    if not np.allclose(base + values.sum(axis=1), margins, rtol=1e-5, atol=1e-4):
        return None
    logistic = np.allclose(expit(margins), outputs, atol=1e-5)
    scale: Scale = "log-odds" if logistic else "raw"
    method = f"exact linear SHAP, {len(background):,} background rows"
    return Attribution(pd.DataFrame(values, cases.index, model.columns), base, scale, method)
