"""The rows that a case is compared with."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from simevals.core import Foil, SimEvalsError, listing
from simevals.data import column_type, dummy_sets, find_column
from simevals.models import Model
from simevals_explainers.variables import is_discrete


def foil_rows(foil: Foil, model: Model, train: pd.DataFrame) -> pd.DataFrame:
    if foil == "everyone":
        return train
    if foil in ("positive", "negative"):
        if model.scale(train) != "probability" or model.classes is None:
            raise SimEvalsError(f"the foil {foil!r} needs a classifier. Choose another.")
        chosen = (model.decisions(train) == len(model.classes) - 1) == (foil == "positive")
        if not chosen.any():
            raise SimEvalsError(f"the model calls no training row {foil}. Choose another foil.")
        return train[chosen]
    row = {name: _typical(values, foil == "zero") for name, values in train.items()}
    given = {}
    for name, value in foil.items() if isinstance(foil, dict) else ():
        column = find_column(train.columns, name, "foil")
        if column_type(train[column]) == "category" and not (train[column] == value).any():
            raise SimEvalsError(f"the foil gives {column!r} the value {value!r}, which no training row has.")
        given[column] = value
    for dummies in dummy_sets(train):
        row |= _typical_level(train[dummies], given)
    row |= given
    types = {name: values.dtype for name, values in train.items() if column_type(values) != "number"}
    return pd.DataFrame([row]).astype(types)


def _typical_level(dummies: pd.DataFrame, given: dict[Hashable, Any]) -> dict[Hashable, Any]:
    """The commonest level that agrees with what is given. Column by column, the commonest is often no level."""
    agrees = np.ones(len(dummies), dtype=bool)
    for name in dummies.columns.intersection(list(given)):
        agrees &= dummies[name].isin([given[name]]).to_numpy()
    if not agrees.any():
        raise SimEvalsError(f"no training row has the foil's values in the dummy columns {listing(dummies.columns)}.")
    commonest = dummies[agrees].value_counts(dropna=False).index[0]
    return dict(zip(dummies.columns, commonest, strict=True))


def _typical(values: pd.Series, zero: bool) -> object:
    """A number's median, or the commonest of anything else. Between two codes, the median is the lower."""
    if column_type(values) == "number":
        if zero:
            return 0.0
        known = values.dropna().astype(float)
        return known.quantile(0.5, "lower" if is_discrete(known.to_numpy()) else "midpoint")
    return values.value_counts(sort=False).idxmax() if values.notna().any() else values.iloc[0]
