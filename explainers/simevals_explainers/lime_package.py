from dataclasses import dataclass
from importlib.metadata import version

import numpy as np
import pandas as pd
from lime.lime_tabular import LimeTabularExplainer
from pydantic import PositiveInt

from simevals.cases import Context
from simevals.fit import explains
from simevals.kinds.attribution import Attribution
from simevals_explainers.as_numbers import NumericView


@explains("tables", needs=("model",))
@dataclass(frozen=True)
class LimePackage:
    """The `lime` package itself, one row at a time. Slow."""

    samples: PositiveInt = 5000
    features: PositiveInt = 10
    bins: bool = True

    def __call__(self, cases: pd.DataFrame, context: Context) -> Attribution:
        model = context.require_model()
        view = NumericView(model, cases, context.require_train())
        explainer = LimeTabularExplainer(
            view.train,
            mode="regression",
            categorical_features=view.coded,
            discretize_continuous=self.bins,
            random_state=int(context.rng.integers(2**31)),
        )
        values = np.zeros(view.cases.shape)
        for row, weights in zip(view.cases, values, strict=True):
            explanation = explainer.explain_instance(
                row, view.output, num_features=self.features, num_samples=self.samples
            )
            for feature, weight in explanation.local_exp[1]:
                weights[feature] = weight
        method = f"lime {version('lime')}, {self.samples:,} samples, {self.features} features" + ", unbinned" * (
            not self.bins
        )
        return Attribution(pd.DataFrame(values, cases.index, model.columns), scale=model.scale(cases), method=method)
