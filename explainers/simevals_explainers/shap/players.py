"""The players of a Shapley game that asks the model about made-up rows."""

import numpy as np
import pandas as pd

from simevals.models import Model
from simevals_explainers.variables import variable_of_each, variables_of, weights_on_columns


class Players:
    """Each column, except that a set of dummies is one player, so that no made-up row mixes its levels."""

    def __init__(self, model: Model, cases: pd.DataFrame, train: pd.DataFrame) -> None:
        self._cases = cases[model.columns]
        # A few rows cannot show which columns form a set.
        evidence = max(train[model.columns], self._cases, key=len)
        self._variables = variables_of(model, self._cases, evidence)
        self._player_of = variable_of_each(model.columns, self._variables)
        self._has_sets = len(self._variables) < len(model.columns)

    def __len__(self) -> int:
        return len(self._variables)

    @property
    def note(self) -> str:
        """To end a method's description."""
        return ", each set of dummies as one feature" if self._has_sets else ""

    def column_picks(self, picks: np.ndarray) -> np.ndarray:
        """The row that each column is taken from, given each player's."""
        return picks[:, self._player_of] if self._has_sets else picks

    def on_columns(self, values: np.ndarray) -> pd.DataFrame:
        """The cases' values under the model's columns. A set's goes to the case's level."""
        return weights_on_columns(values, self._variables, self._cases)
