"""Weights from another library, which come for every class or for that library's own second class."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from simevals.core.errors import SimEvalsError, blaming
from simevals.core.panel import Panel
from simevals.models.outputs import Outputs

_CLEARLY = 0.7  # a correlation between the sums of weights and the output that they explain
_TELLING_OUTPUTS = 5  # different ones, that sums do not follow exactly by luck
_SLACK = 0.01  # of the outputs' range, by which rounded weights may fail to add up
_SATURATED = 1e-4  # nearer to 0 or 1, a probability has lost the digits of its log-odds


@dataclass(frozen=True)
class Aim:
    """What weights should explain."""

    outputs: Outputs | None
    probabilities: Callable[[], np.ndarray] | None = None  # of the cases, as `outputs` reads them
    predicted: np.ndarray | None = None  # each case's column of those; by default, the last

    def check(self, weights: pd.DataFrame) -> None:
        """Stop if the weights add up to another class's output. Any that are merely poor or misleading pass."""
        outputs = self.outputs
        if outputs is None or outputs.classes is None or outputs.scale == "raw" or self.probabilities is None:
            return
        if outputs.order == (0, 1):
            return  # libraries explain this very class, so weights that face the other way were meant to
        sums = weights.to_numpy(dtype=float).sum(axis=1)
        probabilities = self.probabilities()
        wanted = np.array([len(outputs.order) - 1]) if self.predicted is None else np.unique(self.predicted)
        matches = [column for column in range(len(outputs.order)) if _add_up(sums, probabilities[:, column])]
        if matches and not set(wanted) <= set(matches):
            names = outputs.classes.names
            aim = repr(names[-1]) if self.predicted is None else "each case's predicted class"
            remedy = "Negate them" if len(names) == 2 else "Give them for every class, on a last axis"
            raise SimEvalsError(
                f"The weights add up to the model's output for {names[matches[0]]!r}, and should explain {aim}. "
                f"{remedy}, or set `positive` to that class. If they are meant to mislead, wrap them in "
                "simevals.Attribution."
            )

    def check_from(self, culprit: str, weights: pd.DataFrame) -> None:
        """The same, naming where the weights came from."""
        try:
            self.check(weights)
        except SimEvalsError as error:
            raise SimEvalsError(f"{culprit} explains the wrong class. {error}") from error

    def named(self, panel: Panel, given: Any) -> Panel:
        """With each case's predicted class as the one explained, if the weights are known to be for it."""
        if self.predicted is None or self.probabilities is None or self.outputs is None or self.outputs.classes is None:
            return panel
        is_known = isinstance(given, ClassWeights) and given.has_class_axis
        if not is_known:
            sums = panel.values.to_numpy(dtype=float).sum(axis=1)
            is_known = _add_up(sums, self.probabilities()[np.arange(len(sums)), self.predicted], self.predicted)
        return panel.about(self.predicted, self.outputs.classes.names) if is_known else panel


@dataclass(frozen=True)
class ClassWeights:
    values: np.ndarray  # (cases, features), or (cases, features, classes)
    features: list[Any] | None = None
    base: np.ndarray | None = None  # which only a shap.Explanation has

    @classmethod
    def of(cls, given: Any, cases: int | None = None) -> "ClassWeights":
        """An array, a list with one for each class, or a shap.Explanation."""
        with blaming("Reading the explanations", "Give an array with one row for each case."):
            if not is_explanation(given):
                values = np.asarray(given)
                one_for_each_class = isinstance(given, list) and values.ndim == 3 and values.shape[1] == cases
                return cls(np.moveaxis(values, 0, -1) if one_for_each_class else values)
            values = np.asarray(given.values)
            names = given.feature_names
            unnamed = names is None or list(names) == [f"Feature {place}" for place in range(len(names))]
            base = np.asarray(np.nan if given.base_values is None else given.base_values, dtype=float)
            return cls(values, None if unnamed else list(names), base)

    @property
    def has_class_axis(self) -> bool:
        return self.values.ndim == 3 and self.values.shape[2] > 1

    def totals(self) -> np.ndarray:
        """(cases, classes): what the weights add up to, with the base if that is known."""
        sums = self.values.sum(axis=1).reshape(len(self.values), -1)
        if self.base is None:
            return sums
        return sums + np.nan_to_num(self.base).reshape(-1, sums.shape[1])

    def toward(self, aim: Aim) -> pd.DataFrame:
        with blaming("Reading the explanations", "Give an array with one row for each case."):
            values = self._one_of_each_class(aim) if self.has_class_axis else self._facing_positive(aim)
            weights = pd.DataFrame(values, columns=self.features)
            if self.base is not None and not self.has_class_axis:
                aim.check(weights)
            return weights

    def _one_of_each_class(self, aim: Aim) -> np.ndarray:
        outputs = aim.outputs
        count = self.values.shape[2]
        if outputs is None:
            return self.values[..., -1]
        if outputs.scale == "raw":
            return self.values[..., outputs.order[-1]]
        if count != len(outputs.order):
            raise SimEvalsError(f"The explanations are for {count} classes, and there are {len(outputs.order)}.")
        if outputs.explains_predicted and aim.predicted is None:
            raise SimEvalsError(
                f"The explanations are for {count} classes, and nothing says which class is predicted. "
                "Choose one with `positive`, or give `evaluate` the probability of each as `score`."
            )
        order = np.array(outputs.order)
        if self._follows_our_order(aim, order):
            order = np.arange(count)
        columns = np.full(len(self.values), -1) if aim.predicted is None else aim.predicted
        return self.values[np.arange(len(self.values)), :, order[columns]]

    def _follows_our_order(self, aim: Aim, order: np.ndarray) -> bool:
        """They do if they were made from `context.model.predict_proba`, and not from the estimator itself."""
        if aim.probabilities is None or np.array_equal(order, np.arange(len(order))):
            return False
        totals = self.totals()
        probabilities = aim.probabilities()
        return _agreement(totals, probabilities) > max(_agreement(totals[:, order], probabilities), _CLEARLY)

    def _facing_positive(self, aim: Aim) -> np.ndarray:
        """The `shap` package explains the second of two classes. What raises that one lowers the first."""
        values = self.values[..., 0] if self.values.ndim == 3 else self.values
        if self.base is None or aim.outputs is None or aim.outputs.order != (1, 0):
            return values
        is_turned = aim.probabilities is not None and _agreement(self.totals(), aim.probabilities()[:, -1:]) > 0
        return values if is_turned else -values


def with_case_columns(weights: pd.DataFrame, cases: pd.DataFrame) -> pd.DataFrame:
    """Weights that have no names, and one column for each of the cases', take those columns' names by position."""
    is_unnamed = weights.columns.equals(pd.RangeIndex(cases.shape[1]))
    return weights.set_axis(cases.columns, axis=1) if is_unnamed else weights


def is_explanation(given: Any) -> bool:
    return hasattr(given, "base_values")


def _add_up(sums: np.ndarray, probabilities: np.ndarray, classes: np.ndarray | None = None) -> bool:
    """Whether the sums are the probabilities or their log-odds, but for a base that each class's cases share."""
    usable = np.abs(probabilities - 0.5) < 0.5 - _SATURATED
    bases = np.zeros(usable.sum()) if classes is None else classes[usable]
    if len(sums) != len(usable) or len(np.unique(probabilities[usable])) < _TELLING_OUTPUTS + len(np.unique(bases)):
        return False
    for outputs in (probabilities[usable], logit(probabilities[usable])):
        gaps = pd.Series(sums[usable] - outputs).groupby(bases)
        if (gaps.max() - gaps.min()).max() < _SLACK * np.ptp(outputs):
            return True
    return False


def _agreement(totals: np.ndarray, probabilities: np.ndarray) -> float:
    """1 if the totals are the probabilities or their log-odds, and otherwise the classes' mean rank correlation."""
    if np.allclose(totals, probabilities, atol=1e-4) or np.allclose(expit(totals), probabilities, atol=1e-4):
        return 1.0
    with np.errstate(all="ignore"):
        correlations = pd.DataFrame(totals).rank().corrwith(pd.DataFrame(probabilities).rank())
    return float(correlations.fillna(0).mean())
