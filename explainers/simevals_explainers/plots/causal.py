from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from simevals.core import Causes, Context, SimEvalsError
from simevals.kinds import Curves
from simevals.models import outputs_on
from simevals.plugins import explains
from simevals_explainers.grid import Axis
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
        causes = self.causal or context.domain.causal
        if not causes or not self.effects:
            raise SimEvalsError("it needs a causal model and an effect to draw. Give it `causal` and `effects`.")
        plots = Dependence(cases, context, self.features, self.points)
        equations = Equations(causes, cases, context)
        direct = plots.averaged(np.ones((len(cases), 1), dtype=bool))[:, 0]
        heights = {"direct": direct, "total": direct.copy()}
        heights["indirect"] = np.where(np.isnan(direct), np.nan, plots.model.output(cases).mean())
        for place, axis in enumerate(plots.axes):
            if equations.has_effects(axis.tried.columns):
                drawn = (place, slice(len(axis.x)))
                heights["total"][drawn], heights["indirect"][drawn] = _responding(plots, equations, axis)
        lines = list(dict.fromkeys(self.effects))
        method = f"causal dependence, {equations.origin}, {self.points} points"
        return plots.curves(np.stack([heights[line] for line in lines], axis=1), lines, method)


def _responding(plots: Dependence, equations: Equations, axis: Axis) -> np.ndarray:
    """The total line and the indirect one."""
    causes = list(axis.tried.columns)
    count = len(axis.tried)
    sums = np.zeros((2, len(axis.x)))
    size = _ROWS_AT_ONCE // count + 1
    for first in range(0, len(plots.cases), size):
        run = slice(first, min(first + size, len(plots.cases)))
        cases = np.repeat(np.arange(run.start, run.stop), count)
        actual = plots.cases.iloc[cases].reset_index(drop=True)
        moved = actual.copy(deep=False)
        for name in causes:
            moved[name] = axis.tried[name].array.take(np.arange(len(cases)) % count)
        total = equations.respond(actual, moved, causes, cases)
        indirect = total.copy(deep=False)
        for name in causes:
            indirect[name] = actual[name]
        for line, rows in enumerate((total, indirect)):
            sums[line] += axis.heights(outputs_on(plots.model, rows).reshape(-1, count), run).sum(axis=0)
    return sums / len(plots.cases)
