from dataclasses import dataclass

import lightgbm
import numpy as np
import pandas as pd
from pydantic import PositiveInt

from simevals.core import Context
from simevals.data import Schema
from simevals.kinds import Attribution
from simevals.models import require_model
from simevals.plugins import explains
from simevals_explainers.log_odds import clipped_log_odds


@explains("tables", needs=("model",))
@dataclass(frozen=True)
class Gam:
    """Each feature's term in an additive surrogate of the model."""

    rounds: PositiveInt = 200
    rows: PositiveInt = 20_000

    def __call__(self, cases: pd.DataFrame, context: Context) -> Attribution:
        model = require_model(context)
        train = context.background(self.rows)[model.columns]
        schema = Schema.of(train)
        is_probability = model.scale(cases) == "probability"

        def outputs(rows: pd.DataFrame) -> np.ndarray:
            return clipped_log_odds(model.output(rows)) if is_probability else model.output(rows)

        settings = {
            "interaction_constraints": [[place] for place in range(train.shape[1])],
            "num_leaves": 4, "learning_rate": 0.3, "max_bin": 63, "min_data_in_leaf": 5, "min_data_per_group": 5,
            "cat_smooth": 1, "deterministic": True, "force_col_wise": True, "num_threads": 1, "verbose": -1,
        }  # fmt: skip
        data = lightgbm.Dataset(schema.codes(train), outputs(train), categorical_feature=schema.categorical)
        # Each tree tests one feature, so its contributions are the terms themselves.
        terms = lightgbm.train(settings, data, self.rounds).predict(schema.codes(cases), pred_contrib=True)
        terms = np.asarray(terms)
        return Attribution(
            pd.DataFrame(terms[:, :-1], cases.index, model.columns),
            float(terms[0, -1]),
            "log-odds" if is_probability else "raw",
            f"additive surrogate of the same model, {self.rounds} boosted trees of one feature each",
        )
