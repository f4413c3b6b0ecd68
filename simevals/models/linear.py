"""Reading a linear model."""

import numpy as np

from simevals.models.model import Model
from simevals.models.readers.reading import margin


def read_linear(model: Model) -> tuple[np.ndarray, float] | None:
    """The positive class's coefficients and intercept. The caller checks that they give the model's answers."""
    inner = model.unwrapped
    if inner is None or not hasattr(inner.estimator, "coef_") or not hasattr(inner.estimator, "intercept_"):
        return None
    by_class = np.atleast_2d(inner.estimator.coef_)
    terms = np.column_stack([by_class, np.broadcast_to(inner.estimator.intercept_, len(by_class))])
    own = margin(terms.T if len(terms) > 1 else terms[0], model.positive)
    return (own[:-1], float(own[-1])) if len(own) == len(inner.sources) + 1 else None
