"""The closed form for linear models: coefficient times distance from the background's mean."""

import numpy as np
import pandas as pd

from simevals.kinds import Attribution
from simevals.models import SCALES, Model, read_linear


def linear_shap(model: Model, cases: pd.DataFrame, background: pd.DataFrame) -> Attribution | None:
    linear = read_linear(model, model.stack(cases, background))
    if linear is None:
        return None
    terms, background_terms = np.split(linear.terms, [len(cases)])
    mean_terms = background_terms.mean(axis=0)
    values = pd.DataFrame(terms - mean_terms, cases.index, model.columns)
    method = f"exact linear SHAP, {len(background):,} background rows"
    return Attribution(values, linear.intercept + float(mean_terms.sum()), SCALES[linear.link], method)
