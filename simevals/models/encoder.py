"""Preprocessing for the models that SimEvals fits itself."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from simevals.data.columns import Schema


class TableEncoder(TransformerMixin, BaseEstimator):
    """Any table as numbers: category codes for trees, or else indicators and standardised, filled-in values."""

    def __init__(self, for_trees: bool = True) -> None:
        self.for_trees = for_trees

    def fit(self, rows: pd.DataFrame, labels: object = None) -> Self:
        self.schema_ = Schema.of(rows)
        self.feature_names_in_ = rows.columns.to_numpy()
        self.sources_ = np.arange(rows.shape[1])
        if self.for_trees:
            return self
        codes = pd.DataFrame(self.schema_.codes(rows))
        self.numeric_ = np.setdiff1d(self.sources_, self.schema_.categorical)
        self.centre_ = codes[self.numeric_].mean().fillna(0).to_numpy()
        self.spread_ = codes[self.numeric_].std().fillna(1).replace(0, 1).to_numpy()
        self.incomplete_ = np.flatnonzero(codes.isna().any())
        levels = [
            (index, level)
            for index in self.schema_.categorical
            for level in self.schema_.columns[index].common_levels(codes[index].to_numpy())
        ]
        self.indicated_, self.levels_ = np.array(levels, dtype=int).reshape(-1, 2).T
        self.sources_ = np.concatenate([self.numeric_, self.incomplete_, self.indicated_])
        return self

    def transform(self, rows: pd.DataFrame) -> np.ndarray:
        codes = self.schema_.codes(rows)
        if self.for_trees:
            return codes
        numbers = np.nan_to_num((codes[:, self.numeric_] - self.centre_) / self.spread_)
        return np.hstack([numbers, np.isnan(codes[:, self.incomplete_]), codes[:, self.indicated_] == self.levels_])
