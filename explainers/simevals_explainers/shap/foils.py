"""The rows that a case is compared with."""

import pandas as pd

from simevals.data.columns import column_type, find_column
from simevals.domain import Foil
from simevals.errors import SimEvalsError
from simevals.models.model import Model


def foil_rows(foil: Foil, model: Model, train: pd.DataFrame) -> pd.DataFrame:
    if foil == "everyone":
        return train
    if foil in ("positive", "negative"):
        outputs = model.predict_proba(train)
        if outputs.shape[1] == 1:
            raise SimEvalsError(f"the foil {foil!r} needs a classifier. Choose another.")
        chosen = (outputs.argmax(axis=1) == outputs.shape[1] - 1) == (foil == "positive")
        if not chosen.any():
            raise SimEvalsError(f"the model calls no training row {foil}. Choose another foil.")
        return train[chosen]
    row = {name: _typical(values, foil == "zero") for name, values in train.items()}
    for name, value in foil.items() if isinstance(foil, dict) else ():
        column = find_column(train.columns, name, "foil")
        if column_type(train[column]) == "category" and not (train[column] == value).any():
            raise SimEvalsError(f"the foil gives {column!r} the value {value!r}, which no training row has.")
        row[column] = value
    types = {name: values.dtype for name, values in train.items() if column_type(values) != "number"}
    return pd.DataFrame([row]).astype(types)


def _typical(values: pd.Series, zero: bool) -> object:
    """A number's median, or the commonest of anything else."""
    if column_type(values) == "number":
        return 0.0 if zero else values.astype(float).median()
    return values.value_counts(sort=False).idxmax() if values.notna().any() else values.iloc[0]
