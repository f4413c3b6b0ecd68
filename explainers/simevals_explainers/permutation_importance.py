from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from simevals.core import Context
from simevals.data import column_groups
from simevals.kinds import Importance
from simevals.models import Mixer, require_model
from simevals.plugins import explains


@explains("tables", needs=("model",))
@dataclass(frozen=True)
class PermutationImportance:
    """How much the squared error on the training rows grows when each feature is shuffled."""

    rows: PositiveInt = 1000
    repeats: PositiveInt = 5

    covers_every_class = True

    def __call__(self, cases: pd.DataFrame, context: Context) -> Importance:
        model = require_model(context)
        train = context.require_train()
        chosen = np.sort(context.rng.permutation(len(train))[: self.rows])
        rows = train.iloc[chosen]
        # Without labels, as for a regression, the error is the distance from the model's own output.
        labels = None if context.labels is None or model.scale(rows) != "probability" else context.labels[chosen]
        positive = model.predict_proba(rows.iloc[:1]).shape[1] - 1
        # Where no class is singled out, the errors in all of them add up.
        columns = range(positive + 1) if model.explains_predicted else [positive]
        groups = column_groups(train[model.columns])
        wanted = np.unique(groups[[name in (context.domain.shown or model.columns) for name in model.columns]])
        growth = np.zeros(len(model.columns))
        for column in columns:
            class_model = model.for_class(column) if model.explains_predicted else model
            truth = None if labels is None else labels == column
            mixer = Mixer(class_model, rows)
            growth += self._growth(mixer, truth, len(rows), groups, wanted, deepcopy(context.rng))
        loss = "squared change in output" if labels is None else "Brier score"
        return Importance(
            pd.DataFrame(np.tile(growth, (len(cases), 1)), cases.index, model.columns),
            method=f"permutation importance by {loss}, {len(chosen):,} training rows",
            signed=False,
        )

    def _growth(
        self,
        mixer: Mixer,
        truth: np.ndarray | None,
        count: int,
        groups: np.ndarray,
        wanted: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """For each column of the `wanted` groups, on the mixer's `count` rows. A set of dummies shares its growth."""
        positions = np.tile(np.arange(count), (self.repeats, 1))
        outputs = mixer.whole(positions[0])
        truth = outputs if truth is None else truth
        picks = np.tile(positions.reshape(-1, 1), len(groups))
        growth = np.zeros(len(groups))
        for group in wanted:
            members = np.flatnonzero(groups == group)
            picks[:, members] = rng.permuted(positions, axis=1).reshape(-1, 1)
            shuffled = mixer(picks).reshape(self.repeats, -1)
            growth[members] = np.mean((shuffled - truth) ** 2 - (outputs - truth) ** 2) / len(members)
            picks[:, members] = positions.reshape(-1, 1)
        return growth
