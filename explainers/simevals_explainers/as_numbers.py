"""Tables as the numeric matrices that the original packages expect."""

import numpy as np
import pandas as pd

from simevals.data.columns import column_type
from simevals.models.model import Model


class NumericView:
    """Complete numeric columns stay as they are. In any other, each value (missing included) gets a code."""

    def __init__(self, model: Model, cases: pd.DataFrame, train: pd.DataFrame) -> None:
        self._model, self._levels, columns = model, {}, []
        for index, (_, values) in enumerate(model.stack(cases, train).items()):
            if column_type(values) == "number" and values.notna().all():
                columns.append(values.to_numpy(dtype=float))
            else:
                codes, levels = pd.factorize(values, use_na_sentinel=False)
                self._levels[index] = levels.array
                columns.append(codes)
        self.coded = list(self._levels)
        self.cases, self.train = np.split(np.column_stack(columns).astype(float), [len(cases)])

    def output(self, matrix: np.ndarray) -> np.ndarray:
        columns = {
            name: self._levels[index].take(values.astype(int)) if index in self._levels else values
            for index, (name, values) in enumerate(zip(self._model.columns, matrix.T, strict=True))
        }
        return self._model.output(pd.DataFrame(columns))
