from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt
from scipy.stats import beta

from simevals.core import Context
from simevals.kinds import Rules
from simevals.models import require_model
from simevals.plugins import explains
from simevals_explainers.anchors.conditions import Conditions
from simevals_explainers.deciding import decider_for

_SIEVES = ((32, 6), (256, 2))  # samples for each candidate, and how many candidates go on
_CONFIDENCE = 0.9
_CELLS_AT_ONCE = 2**23


@explains("tables", needs=("model", "classes"))
@dataclass(frozen=True)
class Anchors:
    """A short rule that the case meets, under which the model nearly always decides the same."""

    precision: Annotated[float, Field(gt=0, lt=1)] = 0.95
    conditions: PositiveInt = 6
    samples: Annotated[int, Field(ge=100, le=100_000)] = 1000  # to test a rule with
    threshold: float | None = None

    def __call__(self, cases: pd.DataFrame, context: Context) -> Rules:
        model = require_model(context)
        decider = decider_for(self.threshold, cases, context)
        space = Conditions(decider, cases, context.background(10_000), int(context.rng.integers(2**31)))
        size = _CELLS_AT_ONCE // (6 * len(model.columns) ** 2) + 1
        runs = np.split(np.arange(len(cases)), np.arange(size, len(cases), size))
        rules = np.concatenate([self._search(space, run) for run in runs])
        # Measured on samples that played no part in the search, which would flatter it.
        precision = space.precision(rules, np.arange(len(cases)), self.samples, "report")
        method = f"anchors by greedy search, precision {self.precision:g}, {decider.description}"
        return space.statements(rules, cases, precision, method)

    def _search(self, space: Conditions, cases: np.ndarray) -> np.ndarray:
        rules = space.empty(len(cases))
        searching = np.arange(len(cases))
        searching = searching[~self._is_anchor(space.precision(rules, cases, self.samples, "test"))]
        for _ in range(self.conditions):
            if not len(searching):
                break
            candidates, new = space.narrowed(rules[searching], cases[searching])
            explained = cases[searching, None]
            rows = np.arange(len(searching))[:, None]
            for samples, kept in _SIEVES:
                precision = self._measured(space, candidates, new, explained, samples, "sieve")
                best = np.argsort(-precision, axis=1, kind="stable")[:, :kept]
                candidates, new = candidates[rows, best], new[rows, best]
            precision = self._measured(space, candidates, new, explained, self.samples, "test")
            passes = self._is_anchor(precision)
            # Of rules that are precise enough, the widest; otherwise the most precise.
            worth = precision.copy()
            worth[passes] = 2 + space.coverage(candidates[passes])
            best = worth.argmax(axis=1)
            grows = new.any(axis=1)
            rules[searching[grows]] = candidates[rows[:, 0], best][grows]
            searching = searching[grows & ~passes.any(axis=1)]
        return rules

    def _measured(
        self, space: Conditions, rules: np.ndarray, new: np.ndarray, cases: np.ndarray, samples: int, purpose: str
    ) -> np.ndarray:
        precision = np.full(new.shape, -1.0)
        precision[new] = space.precision(rules[new], np.broadcast_to(cases, new.shape)[new], samples, purpose)
        return precision

    def _is_anchor(self, precision: np.ndarray) -> np.ndarray:
        """By the Clopper-Pearson lower bound."""
        agreeing = np.arange(1, self.samples + 1)
        enough = beta.ppf(1 - _CONFIDENCE, agreeing, self.samples - agreeing + 1) >= self.precision
        return precision >= (agreeing[enough.argmax()] if enough.any() else self.samples) / self.samples
