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

    def __call__(self, cases: pd.DataFrame, context: Context) -> Importance:
        model, train = context.require_model(), context.require_train()
        chosen = np.sort(context.rng.permutation(len(train))[: self.rows])
        mixer, own = Mixer(model, train.iloc[chosen]), np.arange(len(chosen))
        outputs = mixer.whole(own)
        # Without labels, as for a regression, the error is the distance from the model's own output.
        labelled = context.labels is not None and model.scale(train) == "probability"
        truth = context.labels[chosen] == context.labels.max() if labelled and context.labels is not None else outputs
        picks, growth = np.tile(own[:, None], (self.repeats, len(model.columns))), []
        for column in picks.T:
            column[:] = context.rng.permuted(column.reshape(self.repeats, -1), axis=1).ravel()
            growth.append(np.mean((mixer(picks).reshape(self.repeats, -1) - truth) ** 2 - (outputs - truth) ** 2))
            column[:] = np.tile(own, self.repeats)
        loss = "Brier score" if labelled else "squared change in output"
        return Importance(
            pd.DataFrame(np.tile(growth, (len(cases), 1)), cases.index, model.columns),
            method=f"permutation importance by {loss}, {len(chosen):,} training rows",
            signed=False,
        )
