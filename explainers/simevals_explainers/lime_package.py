from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from lime.lime_tabular import LimeTabularExplainer
from pydantic import PositiveInt

from simevals.core import Context
from simevals.data import column_type
from simevals.kinds import Attribution
from simevals.models import Model, require_model
from simevals.plugins import explains
from simevals_explainers.lime.bins import Bins
from simevals_explainers.variables import (
    Variable,
    is_discrete,
    rounded_at_random,
    variables_of,
    weights_on_columns,
    within_bounds,
)


@explains("tables", needs=("model",))
@dataclass(frozen=True)
class LimePackage:
    """The `lime` package itself, one row at a time. Slow."""

    samples: PositiveInt = 5000
    features: PositiveInt = 10
    bins: bool = True

    def __call__(self, cases: pd.DataFrame, context: Context) -> Attribution:
        model = require_model(context)
        rows = cases[model.columns]
        train = context.require_train()[model.columns]
        variables = variables_of(model, rows, train)
        inputs = [_input_for(variable, train, rows, self.bins) for variable in variables]
        explainer = LimeTabularExplainer(
            np.column_stack([one.train for one in inputs]),
            mode="regression",
            categorical_features=[place for place, one in enumerate(inputs) if isinstance(one, _BinInput)],
            discretize_continuous=self.bins,
            random_state=int(context.rng.integers(2**31)),
        )
        weights = np.zeros((len(rows), len(variables)))
        for case, numbers in enumerate(np.column_stack([one.cases for one in inputs])):
            output = partial(_outputs, model, inputs, rows.iloc[[case]], context.rng)
            explanation = explainer.explain_instance(
                numbers, output, num_features=self.features, num_samples=self.samples
            )
            for feature, weight in explanation.local_exp[1]:
                weights[case, feature] = weight
        method = f"lime {version('lime')}, {self.samples:,} samples, {self.features} features"
        method += "" if self.bins else ", unbinned"
        return Attribution(weights_on_columns(weights, variables, rows), scale=model.scale(cases), method=method)


class _NumberInput:
    """A column that the package perturbs as a number."""

    def __init__(self, train: pd.Series, cases: pd.Series) -> None:
        self.train = train.to_numpy(dtype=float)
        self.cases = cases.to_numpy(dtype=float)
        self._values = train
        self._is_discrete = is_discrete(self.train)
        self._distinct, self._first = np.unique(self.train, return_index=True)

    def columns(self, made_up: np.ndarray, rng: np.random.Generator) -> dict[Hashable, Any]:
        if not self._is_discrete:
            return {self._values.name: within_bounds(made_up, self._distinct)}
        places = rounded_at_random(made_up, self._distinct, rng.random(len(made_up)))
        return {self._values.name: self._values.array.take(self._first[places])}


class _BinInput:
    """The package draws a bin as it would a category, and the model gets a training value from that bin."""

    def __init__(self, variable: Variable, train: pd.DataFrame, cases: pd.DataFrame) -> None:
        bins = Bins(variable, train)
        self.train = bins.of_train.astype(float)
        self.cases = bins.of(cases).astype(float)
        self._variable = variable
        self._rows = train
        self._by_bin = np.argsort(self.train, kind="stable")
        self._ordered = self.train[self._by_bin]

    def columns(self, made_up: np.ndarray, rng: np.random.Generator) -> dict[Hashable, Any]:
        first = np.searchsorted(self._ordered, made_up)
        stop = np.searchsorted(self._ordered, made_up, "right")
        return self._variable.taken(self._rows, self._by_bin[rng.integers(first, stop)])


def _input_for(variable: Variable, train: pd.DataFrame, cases: pd.DataFrame, bins: bool) -> _NumberInput | _BinInput:
    in_train, of_cases = variable.values(train), variable.values(cases)
    is_complete_number = column_type(in_train) == "number" and not (in_train.hasnans or of_cases.hasnans)
    if is_complete_number and not (bins and is_discrete(in_train.to_numpy(dtype=float))):
        return _NumberInput(in_train, of_cases)
    return _BinInput(variable, train, cases)


def _outputs(
    model: Model,
    inputs: list[_NumberInput | _BinInput],
    case: pd.DataFrame,
    rng: np.random.Generator,
    samples: np.ndarray,
) -> np.ndarray:
    """The package's first sample is the case itself."""
    columns: dict[Hashable, Any] = {}
    for one, made_up in zip(inputs, samples[1:].T, strict=True):
        columns |= one.columns(made_up, rng)
    return model.output(model.stack(case, pd.DataFrame(columns)))
