import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
import shap
from pydantic import PositiveInt

from simevals.core import Context, SimEvalsError
from simevals.kinds import Attribution
from simevals.models import (
    Ensemble,
    Model,
    ThroughFrames,
    needed_margins,
    predict,
    predicting_library,
    read_trees,
    reproduces,
    require_model,
    rounding_error,
    same_outputs,
)
from simevals.plugins import explains
from simevals_explainers.shap.players import Players

_PACKAGE_BACKGROUND = 100


@explains("tables", needs=("model",))
@dataclass(frozen=True)
class ShapPackage:
    """The `shap` package itself: its tree explainer, or its permutation explainer on other models. Slow."""

    background: PositiveInt | Literal["all"] | None = None

    def __call__(self, cases: pd.DataFrame, context: Context) -> Attribution:
        model = require_model(context)
        values = self._on_trees(model, cases, context)
        return self._on_outputs(model, cases, context) if values is None else values

    def _on_trees(self, model: Model, cases: pd.DataFrame, context: Context) -> Attribution | None:
        """None where the package cannot read the trees, or its values do not add up to the model's margins."""
        interventional = context.wants_background(self.background)
        rows = model.stack(cases, context.background(self.background)) if interventional else cases
        inner = model.unwrapped
        reading = read_trees(model, rows)
        if inner is None or reading is None:
            return None
        ensemble, matrix = reading
        explained, foil = np.split(matrix, [len(cases)])
        if not _package_can_read(inner.estimator, ensemble, interventional):
            return None
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "LightGBM binary classifier")
                explainer = shap.TreeExplainer(inner.estimator, _masker(foil) if interventional else None)
                by_margin = explainer.shap_values(explained, check_additivity=False)
        except Exception:  # it refuses the models that it does not know with errors of every type
            return None
        by_margin = np.reshape(by_margin, (*explained.shape, -1))
        (margin, *_), sign = needed_margins(ensemble.link, by_margin.shape[2], model.positive)
        values = sign * by_margin[..., margin]
        base = sign * float(np.ravel(explainer.expected_value)[margin])

        # `read_trees` has checked our margins against the model.
        margins = np.append(predict(ensemble, explained), ensemble.expected)
        if interventional:
            margins[-1] = predict(ensemble, foil).mean()
        error = rounding_error(ensemble.magnitude, len(ensemble.nodes.left), np.float32)
        if not reproduces(margins, base + np.append(values.sum(axis=1), 0), "identity", error):
            return None
        method = f"shap {shap.__version__} TreeExplainer, {explainer.feature_perturbation}"
        frame = pd.DataFrame(inner.by_column(values), cases.index, model.columns)
        return Attribution(frame, base, ensemble.scale, method)

    def _on_outputs(self, model: Model, cases: pd.DataFrame, context: Context) -> Attribution:
        size = self.background if context.wants_background(self.background) else _PACKAGE_BACKGROUND
        background = context.background(size)
        players = Players(model, cases, context.require_train())
        rows = model.stack(background, cases)
        route = ThroughFrames(model, rows)

        def output(picks: np.ndarray) -> np.ndarray:
            return route.in_batches(players.column_picks(picks.astype(int)))

        # The package mixes only numbers, and takes nearly equal ones for equal. So it is given the rows' positions.
        positions = np.repeat(np.arange(len(rows), dtype=float)[:, None], len(players), axis=1)
        foil, explained = np.split(positions, [len(background)])
        explainer = shap.PermutationExplainer(output, _masker(foil), seed=int(context.rng.integers(2**31)))
        explanation = explainer(explained, max_evals=max(500, 2 * len(players) + 1), silent=True)
        base = float(explanation.base_values[0])
        outputs = np.append(model.output(cases), model.output(background).mean())
        if not same_outputs(outputs, base + np.append(explanation.values.sum(axis=1), 0)):
            raise SimEvalsError(
                "its values do not add up to the model's output. Check that the model gives a row the same output "
                "each time, whichever rows it is asked about with."
            )
        method = f"shap {shap.__version__} PermutationExplainer, {len(background):,} background rows"
        return Attribution(players.on_columns(explanation.values), base, model.scale(cases), method + players.note)


def _package_can_read(estimator: Any, ensemble: Ensemble, interventional: bool) -> bool:
    library = predicting_library(estimator)
    if library == "catboost":
        # With several margins, the package builds trees of the wrong size and overruns its memory.
        _, biases = estimator.get_scale_and_bias()
        return np.size(biases) == 1
    # It follows categorical splits only by asking the booster itself, which takes no background.
    asks_booster = library in ("lightgbm", "xgboost") and not interventional
    return asks_booster or len(ensemble.nodes.category_bits) == 0


def _masker(background: np.ndarray) -> shap.maskers.Independent:
    """Left to itself, the package keeps only 100 background rows."""
    return shap.maskers.Independent(background, max_samples=len(background))
