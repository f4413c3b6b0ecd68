from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from simevals.core import Context, Foil
from simevals.data import Unit
from simevals.kinds import Attribution, Documents, Highlight
from simevals.models import Model, predict, read_trees, require_model
from simevals.plugins import explains
from simevals_explainers.shap.black_box import black_box_shap
from simevals_explainers.shap.foils import foil_rows
from simevals_explainers.shap.interventional import interventional_shap
from simevals_explainers.shap.linear import linear_shap
from simevals_explainers.shap.path_dependent import path_dependent_shap
from simevals_explainers.shap.players import Players
from simevals_explainers.shap.text import text_shap


@explains("tables", "text", needs=("model",))
@dataclass(frozen=True)
class Shap:
    """Shapley values: exact on trees and linear models, sampled on anything else."""

    background: PositiveInt | Literal["all"] | None = None  # training rows to use; trees default to none
    samples: PositiveInt | None = None  # model calls for each case or document
    unit: Unit | None = None  # of text
    foil: Foil | None = None  # what the case is compared with

    def __call__(self, cases: pd.DataFrame | Documents, context: Context) -> Attribution | Highlight:
        if isinstance(cases, Documents):
            return text_shap(cases, context, self.unit, self.samples)
        model = require_model(context)
        foil = self.foil or context.domain.foil
        train = cases if context.train is None else context.train
        if foil is not None:
            context = replace(context, train=foil_rows(foil, model, context.require_train()), given_background=True)
        values = self._on_trees(model, cases, context)
        if values is None:
            background = context.background(self.background)
            values = linear_shap(model, cases, background)
            if values is None:
                players = Players(model, cases, train)
                values = black_box_shap(model, cases, background, players, self.samples or 1024, context.rng)
        return values if foil is None else replace(values, method=f"{values.method}, foil: {foil}")

    def _on_trees(self, model: Model, cases: pd.DataFrame, context: Context) -> Attribution | None:
        interventional = context.wants_background(self.background)
        rows = model.stack(cases, context.background(self.background)) if interventional else cases
        reading = read_trees(model, rows)
        if reading is None:
            return None
        ensemble, matrix = reading
        if not interventional:
            values = path_dependent_shap(ensemble, matrix)
            base = ensemble.expected
            method = "exact path-dependent tree SHAP"
        else:
            explained, foil = np.split(matrix, [len(cases)])
            values = interventional_shap(ensemble, explained, foil)
            base = float(predict(ensemble, foil).mean())
            method = f"exact interventional tree SHAP, {len(foil):,} background rows"
        return Attribution(pd.DataFrame(values, cases.index, model.columns), base, ensemble.scale, method)
