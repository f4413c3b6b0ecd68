"""Tables as the numeric matrices that the original packages expect."""

from typing import Any

import numpy as np
import pandas as pd

from simevals.data.columns import column_type
from simevals.models.model import Model


class NumericView:
    """Complete numeric columns stay as they are, unless `code_numbers`. In any other, each value gets a code."""

    def __init__(self, model: Model, cases: pd.DataFrame, train: pd.DataFrame, code_numbers: bool = False) -> None:
        rows = model.stack(cases, train)
        self._model, self._dtypes, self._levels, columns = model, list(rows.dtypes), {}, []
        for index, (_, values) in enumerate(rows.items()):
            if not code_numbers and column_type(values) == "number" and values.notna().all():
                columns.append(values.to_numpy(dtype=float))
            else:
                codes, levels = pd.factorize(values, use_na_sentinel=False)
                self._levels[index] = levels.array
                columns.append(codes)
        self.coded = list(self._levels)
        self.cases, self.train = np.split(np.column_stack(columns).astype(float), [len(cases)])

    def output(self, matrix: np.ndarray) -> np.ndarray:
        columns = {name: self._decoded(index, matrix[:, index]) for index, name in enumerate(self._model.columns)}
        return self._model.output(pd.DataFrame(columns))

    def _decoded(self, index: int, numbers: np.ndarray) -> Any:
        if index in self._levels:
            return self._levels[index].take(numbers.astype(int))
        # A column of integers may hold codes, between which there is nothing.
        return np.rint(numbers).astype(np.int64) if pd.api.types.is_integer_dtype(self._dtypes[index]) else numbers
