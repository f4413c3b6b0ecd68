"""Probabilities or predictions that come as columns, in place of a model."""

import numpy as np
import pandas as pd

from simevals.core.errors import SimEvalsError, listing
from simevals.core.labels import Classes
from simevals.data.columns import column_type
from simevals.models.outputs import ModelEvidence, Stated, settle_outputs
from simevals.models.scales import are_distributions, within_unit_range


def class_probabilities(scores: pd.DataFrame, classes: Classes) -> np.ndarray:
    """A column for each class, the positive one last."""
    numeric = all(column_type(values) == "number" for _, values in scores.items())
    matrix = scores.to_numpy(dtype=float, na_value=np.nan) if numeric else np.full(scores.shape, np.nan)
    if scores.shape[1] == 1 and len(classes) == 2 and within_unit_range(matrix):
        return np.column_stack([1 - matrix, matrix])
    if scores.shape[1] != len(classes) or not are_distributions(matrix):
        raise SimEvalsError(
            f"`score` should have a probability for each of {listing(classes.sorted_values)}, adding up to 1; "
            "or the probability of the positive one of two classes, from 0 to 1, for every case. "
            'If the label is a rating or a count, set `label_type` to "number".'
        )
    named = sorted(classes.codes(scores.columns)) == list(range(len(classes)))
    observed = ModelEvidence("classifier", matrix, list(scores.columns) if named else None)
    return settle_outputs(Stated(classes), observed).read(matrix)


def predicted_numbers(scores: pd.DataFrame) -> np.ndarray:
    """The model's prediction of a label that is a number."""
    values = scores.iloc[:, 0]
    is_one_number = scores.shape[1] == 1 and column_type(values) == "number"
    if not is_one_number or not np.isfinite(values.to_numpy(dtype=float, na_value=np.nan)).all():
        raise SimEvalsError("The label is a number, so `score` should be one number for every case: its prediction.")
    return values.to_numpy(dtype=float)
