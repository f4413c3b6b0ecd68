"""What is shown of how a past case turned out."""

import numpy as np

from simevals.core import Context, SimEvalsError


def outcomes_of(context: Context, rows: np.ndarray) -> tuple[str, np.ndarray]:
    """A heading, and a value for each of these positions among the training cases."""
    model = context.model
    if context.labels is not None:
        if context.labels_are_numbers:
            return "outcome", context.labels[rows].astype(float)
        names = model.classes.names if model and model.classes else None
        known = context.labels.dtype.kind in "iu" and names and context.labels.max() < len(names)
        return "outcome", np.array(names)[context.labels[rows]] if known else context.labels[rows].astype(str)
    if model is None:
        raise SimEvalsError("it needs the training rows' labels, or a model. Give one.")
    return "model's output", model.predict_proba(context.require_train().iloc[rows])[:, -1]
