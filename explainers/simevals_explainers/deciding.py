"""What anchors and counterfactuals take the model's decision to be."""

import pandas as pd

from simevals.cases import Context
from simevals.errors import SimEvalsError


def decision_threshold(given: float | None, cases: pd.DataFrame, context: Context) -> float:
    """The decision is whether the output is above this."""
    model = context.require_model()
    if (known := context.domain.threshold if given is None else given) is not None:
        return known
    if model.scale(cases) == "probability" or pd.Series(model.output(cases)).between(0, 1).all():
        return 0.5
    raise SimEvalsError("the model gives a quantity, not a class. Say where the decision turns with `threshold`.")
