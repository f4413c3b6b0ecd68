"""A model, as a task's or a plugin's own code sees it."""

from typing import Literal, Protocol

import numpy as np
import pandas as pd

ModelScale = Literal["probability", "log-probability", "logit", "raw"]  # of what a model gives
Scale = Literal["probability", "log-odds", "log", "raw"]  # of the output that an explanation adds up to


class Predictor(Protocol):
    """A model of tables, whatever its library."""

    def predict_proba(self, rows: pd.DataFrame) -> np.ndarray:
        """A column for each class, the positive one last; or one column, for a model of a quantity."""

    def output(self, rows: pd.DataFrame) -> np.ndarray:
        """The positive class's probability, or the quantity."""

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        """The model's decision on each row."""
