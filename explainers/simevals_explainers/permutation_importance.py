from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from simevals.cases import Context
from simevals.fit import explains
from simevals.kinds.attribution import Importance
from simevals.models.mixing import Mixer


@explains("tables", needs=("model",))
@dataclass(frozen=True)
class PermutationImportance:
    """How much the squared error on the training rows grows when each feature is shuffled."""

    rows: PositiveInt = 1000
    repeats: PositiveInt = 5

    covers_every_class = True

    def __call__(self, cases: pd.DataFrame, context: Context) -> Importance:
        model, train = context.require_model(), context.require_train()
        chosen = np.sort(context.rng.permutation(len(train))[: self.rows])
        rows = train.iloc[chosen]
        # Without labels, as for a regression, the error is the distance from the model's own output.
        labels = None if context.labels is None or model.scale(rows) != "probability" else context.labels[chosen]
        positive = model.predict_proba(rows.iloc[:1]).shape[1] - 1
        # Where no class is singled out, the errors in all of them add up.
        columns = range(positive + 1) if model.explains_predicted else [positive]
        growth = np.zeros(len(model.columns))
        for column in columns:
            class_model = model.for_class(column) if model.explains_predicted else model
            truth = None if labels is None else labels == column
            growth += self._growth(Mixer(class_model, rows), truth, (len(rows), len(growth)), deepcopy(context.rng))
        loss = "squared change in output" if labels is None else "Brier score"
        return Importance(
            pd.DataFrame(np.tile(growth, (len(cases), 1)), cases.index, model.columns),
            method=f"permutation importance by {loss}, {len(chosen):,} training rows",
            signed=False,
        )

    def _growth(
        self, mixer: Mixer, truth: np.ndarray | None, shape: tuple[int, int], rng: np.random.Generator
    ) -> list[float]:
        """For each column of the mixer's rows, which have that `shape`."""
        positions = np.arange(shape[0])
        outputs = mixer.whole(positions)
        truth = outputs if truth is None else truth
        picks, growth = np.tile(positions[:, None], (self.repeats, shape[1])), []
        for column in picks.T:
            column[:] = rng.permuted(column.reshape(self.repeats, -1), axis=1).ravel()
            growth.append(np.mean((mixer(picks).reshape(self.repeats, -1) - truth) ** 2 - (outputs - truth) ** 2))
            column[:] = np.tile(positions, self.repeats)
        return growth
