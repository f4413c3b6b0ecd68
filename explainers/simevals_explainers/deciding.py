"""What anchors and counterfactuals take the model's decision to be."""

import pandas as pd

from simevals.errors import SimEvalsError
from simevals.models.model import Model


def decision_threshold(given: float | None, model: Model, cases: pd.DataFrame) -> float:
    """The decision is whether the output is above this."""
    if given is not None:
        return given
    if model.scale(cases) == "probability" or pd.Series(model.output(cases)).between(0, 1).all():
        return 0.5
    raise SimEvalsError("the model gives a quantity, not a class. Say where the decision turns with `threshold`.")
