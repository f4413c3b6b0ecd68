"""What anchors and counterfactuals take the model's decision to be, on cases and on hybrids of rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simevals.core import Context, SimEvalsError
from simevals.models import Mixer, Model, last_step, require_model
from simevals_explainers.changes import CandidateChanges

_TIE = 1e-6  # the Mixer's outputs may differ from the model's by this much
_CHECKED_ROWS = 1000
_LIBRARIES = ("sklearn", "lightgbm", "xgboost", "catboost")


class Decider(ABC):
    """Hybrids are given as `picks` from `rows`, as a `Mixer` takes them."""

    model: Model

    @property
    def imposed_threshold(self) -> str:
        """Where the decision turns, if that is not the model's own choice."""
        return ""

    @property
    @abstractmethod
    def description(self) -> str: ...

    @abstractmethod
    def decisions(self, rows: pd.DataFrame) -> np.ndarray: ...

    @abstractmethod
    def on_hybrids(self, mixer: Mixer, rows: pd.DataFrame, picks: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def after_changes(
        self, changes: CandidateChanges, picks: np.ndarray, held: np.ndarray, wanted: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Whether each `wanted` change turns a hybrid from its `held` decision, and how near it comes to that."""


@dataclass(frozen=True)
class ByThreshold(Decider):
    """Whether the output is above a threshold, which the Mixer's quick routes can tell."""

    model: Model
    threshold: float
    is_imposed: bool

    @property
    def imposed_threshold(self) -> str:
        return f"{self.threshold:g}" if self.is_imposed else ""

    @property
    def description(self) -> str:
        return f"threshold {self.threshold:g}"

    def decisions(self, rows: pd.DataFrame) -> np.ndarray:
        if self.is_imposed or self.model.scale(rows) != "probability":
            return self.model.output(rows) > self.threshold
        return self.model.decisions(rows) == 1

    def on_hybrids(self, mixer: Mixer, rows: pd.DataFrame, picks: np.ndarray) -> np.ndarray:
        outputs = mixer(picks)
        is_above = outputs > self.threshold
        is_tied = self._is_tied(outputs)
        if is_tied.any():
            is_above[is_tied] = self.decisions(_hybrids(rows, picks[is_tied]))
        return is_above

    def after_changes(
        self, changes: CandidateChanges, picks: np.ndarray, held: np.ndarray, wanted: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        outputs = changes.outputs(picks)
        is_above = outputs > self.threshold
        for hybrids, made, changed in changes.in_batches(picks, wanted & self._is_tied(outputs)):
            is_above[hybrids, made] = self.decisions(_hybrids(changes.rows, changed))
        return wanted & (is_above != held[:, None]), outputs * np.where(held, -1.0, 1.0)[:, None]

    def _is_tied(self, outputs: np.ndarray) -> np.ndarray:
        """A forest's votes often tie, and only the model knows which way it then goes."""
        margin = _TIE * max(abs(self.threshold), 1)
        return (outputs > self.threshold - margin) & (outputs < self.threshold + margin)


@dataclass(frozen=True)
class ByPrediction(Decider):
    """The class that the model's `predict` gives."""

    model: Model
    picks_likeliest: bool

    @property
    def description(self) -> str:
        return "the model's own predictions"

    def decisions(self, rows: pd.DataFrame) -> np.ndarray:
        return self.model.decisions(rows)

    def on_hybrids(self, mixer: Mixer, rows: pd.DataFrame, picks: np.ndarray) -> np.ndarray:
        return self.decisions(_hybrids(rows, picks))

    def after_changes(
        self, changes: CandidateChanges, picks: np.ndarray, held: np.ndarray, wanted: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        turns = np.zeros(wanted.shape, dtype=bool)
        nearness = np.zeros(wanted.shape)
        for hybrids, made, changed in changes.in_batches(picks, wanted):
            rows = _hybrids(changes.rows, changed)
            rivals_lead = _rivals_lead(self.model.predict_proba(rows), held[hybrids])
            is_turned = rivals_lead > 0
            asked = np.abs(rivals_lead) < _TIE if self.picks_likeliest else np.ones(len(rows), dtype=bool)
            if asked.any():
                is_turned[asked] = self.decisions(rows[asked]) != held[hybrids[asked]]
            turns[hybrids, made], nearness[hybrids, made] = is_turned, rivals_lead
        return turns, nearness


def decider_for(threshold: float | None, cases: pd.DataFrame, context: Context) -> Decider:
    """`threshold` is the explainer's option. The task's threshold serves only for a model that has made no choice."""
    model = require_model(context)
    task_threshold = context.domain.threshold
    if threshold is not None:
        return ByThreshold(model, threshold, is_imposed=True)
    if model.scale(cases) != "probability":
        return _for_quantity(model, cases, task_threshold)

    train = context.require_train()
    checked = model.stack(train.iloc[:: len(train) // _CHECKED_ROWS + 1], cases.iloc[:_CHECKED_ROWS])
    probabilities = model.predict_proba(checked)
    decisions = model.decisions(checked)
    is_binary = probabilities.shape[1] == 2
    is_standard = _has_standard_predict(model)
    if is_binary and model.threshold is not None:
        margins = np.where(decisions == 1, 1, -1) * (probabilities[:, 1] - model.threshold)
        if is_standard and (margins > -_TIE).all():
            return ByThreshold(model, model.threshold, is_imposed=False)
        return ByPrediction(model, picks_likeliest=False)

    picks_likeliest = bool((_rivals_lead(probabilities, decisions) < _TIE).all())
    if is_binary and picks_likeliest and task_threshold is not None:
        return ByThreshold(model, task_threshold, is_imposed=True)
    if is_binary and picks_likeliest and is_standard:
        return ByThreshold(model, 0.5, is_imposed=False)
    return ByPrediction(model, picks_likeliest and is_standard)


def _for_quantity(model: Model, cases: pd.DataFrame, task_threshold: float | None) -> Decider:
    if model.threshold is not None:
        return ByThreshold(model, model.threshold, is_imposed=False)
    if task_threshold is not None:
        return ByThreshold(model, task_threshold, is_imposed=True)
    if pd.Series(model.output(cases)).between(0, 1).all():
        return ByThreshold(model, 0.5, is_imposed=True)
    raise SimEvalsError("the model gives a quantity, not a class. Say where the decision turns with `threshold`.")


def _has_standard_predict(model: Model) -> bool:
    """A user's own `predict` may hold any rule, and so may an SVM's, whose probabilities are fitted apart."""
    for estimator in (model.estimator, last_step(model.estimator)):
        module = getattr(getattr(estimator, "predict", None), "__module__", None)
        if module is not None and (module.partition(".")[0] not in _LIBRARIES or module.startswith("sklearn.svm")):
            return False
    return True


def _rivals_lead(probabilities: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """How far the likeliest other class is ahead of each row's class."""
    is_held = np.arange(probabilities.shape[1]) == classes[:, None]
    return np.where(is_held, -np.inf, probabilities).max(axis=1) - probabilities[is_held]


def _hybrids(rows: pd.DataFrame, picks: np.ndarray) -> pd.DataFrame:
    columns = {name: values.array.take(picks[:, place]) for place, (name, values) in enumerate(rows.items())}
    return pd.DataFrame(columns, copy=False)
