"""What a table's shown columns are to the model and to agents."""

from typing import Any

import numpy as np
import pandas as pd

from simevals.cache.entries import Cache
from simevals.core.labels import Classes
from simevals.core.task import Task
from simevals.modalities.table.layout import Layout
from simevals.models.fitting import fit_model, needs_fitting
from simevals.models.model import Model
from simevals.models.outputs import Stated


class RowCases:
    """Each case is its row. A subclass makes another sort of case of it, and the rows are still divided alike."""

    def values(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The shown columns, as models and explainers get them."""
        return rows

    def cases(self, rows: pd.DataFrame) -> Any:
        """The same, as an episode holds them."""
        return rows

    def needs_fitting(self, model: Any) -> bool:
        return needs_fitting(model)

    def fit(
        self, model: Any, rows: pd.DataFrame, targets: np.ndarray, classes: Classes | None, seed: int, cache: Cache
    ) -> Any:
        return fit_model(model, rows, targets, classes, seed, cache)

    def adapt(self, task: Task, layout: Layout, cases: np.ndarray) -> Any:
        """The task's fitted model, checked against the labels of the rows at `cases`."""
        rows = layout.frame[layout.model_features].iloc[cases]
        stated = Stated(layout.classes, None, task.model_classes, "raw" if layout.quantity else task.model_scale)
        model = Model(task.model, layout.model_features, stated, sample=rows)
        if layout.classes is not None:
            model.check_against(rows, layout.targets[cases], layout.groups[cases])
        return model

    def notes(self, model: Any, layout: Layout, cases: np.ndarray) -> list[str]:
        """On how the model fares with the rows at `cases`."""
        return []
