from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from simevals.cases import Context
from simevals.domain import Causes
from simevals.errors import SimEvalsError
from simevals.fit import explains
from simevals.kinds.curves import Curves
from simevals.models.mixing import outputs_on
from simevals_explainers.plots.dependence import Dependence
from simevals_explainers.plots.equations import Equations
from simevals_explainers.plots.partial import Plots

Effect = Literal["total", "direct", "indirect"]
_ROWS_AT_ONCE = 200_000


@explains("tables", needs=("model", "causal"))
@dataclass(frozen=True)
class CausalPdp(Plots):
    """Causal dependence: a feature moves and its effects respond (total), stay (direct), or move alone (indirect)."""

    causal: Causes | None = None
    effects: tuple[Effect, ...] = ("total", "direct", "indirect")

    def __call__(self, cases: pd.DataFrame, context: Context) -> Curves:
        if not (causes := self.causal or context.domain.causal) or not self.effects:
            raise SimEvalsError("it needs a causal model and an effect to draw. Give it `causal` and `effects`.")
        plots = Dependence(cases, context, self.features, self.points)
        equations = Equations(causes, cases.columns, context)
        direct = plots.averaged(np.ones((len(cases), 1), dtype=bool))[:, 0]
        heights = {"direct": direct, "total": direct.copy()}
        heights["indirect"] = np.full_like(direct, plots.model.output(cases).mean())
        for place, name in enumerate(plots.plots):
            if equations.has_effects(name):
                heights["total"][place], heights["indirect"][place] = self._responding(plots, equations, name)
        lines = list(dict.fromkeys(self.effects))
        method = f"causal dependence, {equations.origin}, {self.points} points"
        return plots.curves(np.stack([heights[line] for line in lines], axis=1), lines, method)

    def _responding(self, plots: Dependence, equations: Equations, name: object) -> np.ndarray:
        sums, size = np.zeros((2, self.points)), _ROWS_AT_ONCE // self.points
        for first in range(0, len(plots.cases), size):
            cases = plots.cases.iloc[first : first + size]
            actual = cases.iloc[np.tile(np.arange(len(cases)), self.points)].reset_index(drop=True)
            moved = actual.copy(deep=False)
            moved[name] = plots.axes[name].values.take(np.repeat(np.arange(self.points), len(cases)))
            total = equations.respond(actual, moved, name)
            indirect = total.copy(deep=False)
            indirect[name] = actual[name]
            sums += [outputs_on(plots.model, own).reshape(self.points, -1).sum(axis=1) for own in (total, indirect)]
        return sums / len(plots.cases)
