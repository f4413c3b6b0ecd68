import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import shap
from pydantic import PositiveInt

from simevals.cases import Context
from simevals.fit import explains
from simevals.kinds.attribution import Attribution
from simevals.models.model import Model
from simevals.models.readers.reading import margin
from simevals.models.tree_reading import read_trees
from simevals_explainers.as_numbers import NumericView

_PACKAGE_BACKGROUND = 100


@explains("tables", needs=("model",))
@dataclass(frozen=True)
class ShapPackage:
    """The `shap` package itself: its tree explainer, or its permutation explainer on other models. Slow."""

    background: PositiveInt | Literal["all"] | None = None

    def __call__(self, cases: pd.DataFrame, context: Context) -> Attribution:
        model = context.require_model()
        return self._on_trees(model, cases, context) or self._on_outputs(model, cases, context)

    def _on_trees(self, model: Model, cases: pd.DataFrame, context: Context) -> Attribution | None:
        interventional = context.wants_background(self.background)
        rows = model.stack(cases, context.background(self.background)) if interventional else cases
        if model.unwrapped is None or (reading := read_trees(model, rows)) is None:
            return None
        ensemble, (own, foil) = reading[0], np.split(reading[1], [len(cases)])
        if len(foil) and len(ensemble.nodes.category_bits):
            return None  # with a background, the package cannot follow categorical splits
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "LightGBM binary classifier")
            explainer = shap.TreeExplainer(model.unwrapped.estimator, _masker(foil) if len(foil) else None)
            explanation = explainer(own)
        values = margin(np.reshape(explanation.values, (own.size, -1)).squeeze(), model.positive).reshape(own.shape)
        base = float(margin(explanation.base_values, model.positive)[0])
        frame = pd.DataFrame(model.unwrapped.by_column(values), cases.index, model.columns)
        return Attribution(
            frame,
            base,
            ensemble.scale,
            f"shap {shap.__version__} TreeExplainer, {explainer.feature_perturbation}",
        )

    def _on_outputs(self, model: Model, cases: pd.DataFrame, context: Context) -> Attribution:
        size = self.background if context.wants_background(self.background) else _PACKAGE_BACKGROUND
        view = NumericView(model, cases, context.background(size))
        explainer = shap.PermutationExplainer(view.output, _masker(view.train), seed=int(context.rng.integers(2**31)))
        explanation = explainer(view.cases, max_evals=max(500, 2 * len(model.columns) + 1), silent=True)
        frame = pd.DataFrame(explanation.values, cases.index, model.columns)
        method = f"shap {shap.__version__} PermutationExplainer, {len(view.train):,} background rows"
        return Attribution(frame, float(explanation.base_values[0]), model.scale(cases), method)


def _masker(background: np.ndarray) -> shap.maskers.Independent:
    """Left to itself, the package keeps only 100 background rows."""
    return shap.maskers.Independent(background, max_samples=len(background))
