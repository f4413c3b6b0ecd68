"""One way to ask any model for its output."""

import warnings
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from simevals.core.episode import Context
from simevals.core.errors import SimEvalsError, blaming, listing
from simevals.core.labels import Classes
from simevals.core.predictor import Scale
from simevals.models import foreign
from simevals.models.chance import check_model_order, check_order_confirmed, checked_cases
from simevals.models.encoder import TableEncoder
from simevals.models.outputs import ModelEvidence, Outputs, Stated, settle_outputs
from simevals.models.pipelines import Unwrapped, fitted_columns, unwrap, with_columns
from simevals.models.thresholds import tuned_threshold

InputForm = Literal["frame", "array", "sparse", "texts"]
_SAMPLED_ROWS = 64


class Model:
    """A fitted estimator or a function. `columns` are those it reads, in its own order.

    What its outputs mean is settled once, on the `sample` or else on the first rows that it is asked about.
    """

    def __init__(
        self,
        estimator: Any,
        columns: Sequence[Hashable],
        stated: Stated | Classes | None = None,
        *,
        takes: InputForm = "frame",
        sample: pd.DataFrame | None = None,
    ) -> None:
        self.estimator = foreign.conventional(estimator)
        foreign.check_usable(self.estimator)
        self.columns = list(columns) if takes == "texts" else columns_read(self.estimator, columns)
        knows_names = takes == "array" and fitted_columns(self.estimator, columns) is not None
        self.takes = "frame" if knows_names else takes
        self._stated = stated if isinstance(stated, Stated) else Stated(stated)
        self._outputs: Outputs | None = None
        if sample is not None:
            self.predict_proba(sample.iloc[:: len(sample) // _SAMPLED_ROWS + 1])
        elif (names := foreign.fitted_classes(self.estimator)) is not None:
            even_odds = np.full((1, len(names)), 1 / len(names))
            observed = ModelEvidence(
                "classifier", even_odds, names, objective_scale=foreign.objective_scale(self.estimator)
            )
            self._outputs = settle_outputs(self._stated, observed)

    def content(self) -> Any:
        return self.estimator, self.columns, self._stated, self._outputs, self.takes

    @property
    def outputs(self) -> Outputs:
        assert self._outputs is not None, "The model has not been asked about any rows yet."
        return self._outputs

    @property
    def classes(self) -> Classes | None:
        """In the order of `predict_proba`'s columns."""
        return self._stated.classes if self._outputs is None else self._outputs.classes

    @property
    def positive(self) -> int:
        """Where the explained class or target stands among the estimator's own outputs."""
        if self._outputs is None or (self._outputs.order == (0,) and self._stated.positive is None):
            return -1
        return self._outputs.order[-1]

    @property
    def explains_predicted(self) -> bool:
        return self._outputs is not None and self._outputs.explains_predicted

    @property
    def knows_class_order(self) -> bool:
        """Whether the user, the model or its library says which output is which class."""
        if self._stated.model_classes is not None or foreign.sorts_classes(self.estimator):
            return True
        return foreign.output_names(self.estimator, self._stated) is not None

    def for_class(self, column: int) -> Self:
        """The same model, with the class in that column of `predict_proba` as the positive one."""
        model = copy(self)
        model._outputs = self.outputs.for_class(column)
        model._stated = replace(self._stated, classes=model.classes)
        return model

    def predict_proba(self, rows: pd.DataFrame) -> np.ndarray:
        """A column for each class, the positive one last; or one column, for a regression or raw function."""
        estimator = self.estimator
        inputs = self._inputs(rows)
        # Our own pipeline is taken by hand, since its checks cost more than a prediction on a few rows.
        if type(estimator) is Pipeline and len(estimator.steps) == 2 and type(estimator.steps[0][1]) is TableEncoder:
            (_, encoder), (_, estimator) = estimator.steps
            with blaming("The model", "Check that it accepts these columns."):
                inputs = encoder.transform(inputs)
            if foreign.library_of(estimator) == "lightgbm":
                estimator = partial(estimator.booster_.predict, num_threads=max(estimator.n_jobs or 0, 0))
        return self.ask(estimator, inputs)

    def output(self, rows: pd.DataFrame) -> np.ndarray:
        """What explainers explain: the positive class's probability, or the raw output."""
        return self.predict_proba(rows)[:, -1]

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        """The class that the model decides on, or the raw output."""
        if self.scale(rows) == "raw":
            return self.output(rows)
        assert self.classes is not None
        return np.asarray(self.classes.values)[self.decisions(rows)]

    def decisions(self, rows: pd.DataFrame) -> np.ndarray:
        """The class that the estimator's own `predict` gives, as a position among `predict_proba`'s columns."""
        estimator = self.estimator
        if self.scale(rows) == "probability" and hasattr(estimator, "predict") and hasattr(estimator, "predict_proba"):
            with _calling_the_model():
                predicted = np.ravel(estimator.predict(foreign.with_categories(estimator, self._inputs(rows))))
            positions = self._positions_of(predicted)
            if len(positions) == len(rows) and (positions >= 0).all():
                return np.argsort(self.outputs.order)[positions]
        outputs = self.predict_proba(rows)
        return self.outputs.likeliest(outputs)

    def _positions_of(self, predicted: np.ndarray) -> np.ndarray:
        """Among the estimator's own outputs; -1 for what is no class."""
        names = foreign.fitted_classes(self.estimator)
        if names is None:
            names = self.outputs.model_classes
            answers_by_position = predicted.dtype.kind in "biuf" and all(isinstance(name, str) for name in names)
            names = list(range(len(names))) if answers_by_position else names
        return Classes(tuple(names)).codes(predicted)

    @property
    def threshold(self) -> float | None:
        """The `output` above which the model decides on the positive class, if it has one of its own."""
        if foreign.estimator_type(self.estimator) == "outlier_detector":
            return 0.0
        return tuned_threshold(self.estimator, self.positive)

    def scale(self, rows: pd.DataFrame) -> Scale:
        if self._outputs is None:
            self.predict_proba(rows.iloc[:_SAMPLED_ROWS])
        return "raw" if self.outputs.scale == "raw" else "probability"

    def check_against(self, rows: pd.DataFrame, labels: np.ndarray, groups: np.ndarray) -> None:
        """Stop if the labels show the outputs' order to be wrong, or leave it in doubt. A stated order stands."""
        if self._stated.model_classes is not None or self.scale(rows) != "probability":
            return
        cases = checked_cases(labels)
        evidence = self.predict_proba(rows.iloc[cases]), labels[cases], groups[cases]
        check_model_order(*evidence, self.outputs)
        if not self.knows_class_order and self._stated.classes is not None:
            check_order_confirmed(*evidence, self.outputs, self._stated.classes)

    def stack(self, rows: pd.DataFrame, more: pd.DataFrame) -> pd.DataFrame:
        """Both tables' rows, in the columns and types that the model reads."""
        both = pd.concat([rows[self.columns], more[self.columns]], ignore_index=True)
        # pandas drops the categorical type where two tables list different levels.
        for name, values in rows[self.columns].select_dtypes("category").items():
            if not isinstance(both[name].dtype, pd.CategoricalDtype):
                added = pd.Index(more[name].dropna().unique().tolist()).difference(values.cat.categories, sort=False)
                both[name] = both[name].astype(values.cat.add_categories(added).dtype)
        return both

    @cached_property
    def unwrapped(self) -> Unwrapped | None:
        """The final estimator and its inputs, where each of those comes from one of our columns."""
        inner = unwrap(self.estimator, self.columns)
        if inner is None or self.takes != "sparse":
            return inner
        return replace(inner, steps=[FunctionTransformer(_as_sparse), *inner.steps])

    def ask(self, estimator: Any, rows: Any) -> np.ndarray:
        """Checked outputs of the estimator, or of its last step, on inputs in the form that it takes."""
        count = len(rows) if isinstance(rows, list) else rows.shape[0]
        with _calling_the_model():
            raw = np.asarray(foreign.raw_outputs(estimator, rows), dtype=float)
        if raw.ndim not in (1, 2) or len(raw) != count or not np.isfinite(raw).all():
            raise SimEvalsError(
                f"The model should give a finite number, or one for each class, for each of {count:,} rows. "
                f"It gave shape {raw.shape} with {np.sum(~np.isfinite(raw)):,} NaN or infinite values."
            )
        raw = raw.reshape(count, -1)
        if self._outputs is None:
            self._outputs = settle_outputs(self._stated, self._observed(raw, rows))
        return self._outputs.read(raw)

    def _observed(self, sample: np.ndarray, inputs: Any) -> ModelEvidence:
        family = foreign.family_of(self.estimator)
        names = foreign.output_names(self.estimator, self._stated)
        if family != "network":
            return ModelEvidence(family, sample, names, objective_scale=foreign.objective_scale(self.estimator))
        from simevals.models.network import Network

        return ModelEvidence(family, sample, names, partial(Network(self.estimator, [len(self.columns)]).probe, inputs))

    def _inputs(self, rows: pd.DataFrame) -> Any:
        rows = with_columns(rows, self.columns)
        match self.takes:
            case "array":
                return rows.to_numpy()
            case "sparse":
                return _as_sparse(rows)
            case "texts":
                return rows.iloc[:, 0].tolist()
        return rows.copy(deep=False)


def require_model(context: Context) -> Model:
    if context.model is None:
        raise SimEvalsError("it explains a model, and the task has none. Set `model`, or leave it out.")
    return context.model


def columns_read(estimator: Any, available: Sequence[Hashable]) -> list[Hashable]:
    """The columns that the estimator reads, in its own order."""
    columns = fitted_columns(estimator, available) or list(available)
    if absent := [name for name in columns if name not in available]:
        raise SimEvalsError(
            f"The model was fitted on {listing(absent)}, which the cases lack. "
            "Keep those columns in the data and out of `drop`, or refit the model without them."
        )
    expected = getattr(estimator, "n_features_in_", 0)
    if expected and expected != len(columns):
        raise SimEvalsError(
            f"The model was fitted on {expected} unnamed columns and the cases have {len(columns)}. "
            "Give exactly the columns that it was fitted on, in order."
        )
    return columns


def _as_sparse(rows: pd.DataFrame) -> sparse.csr_matrix:
    return sparse.csr_matrix(rows.to_numpy())


@contextmanager
def _calling_the_model() -> Iterator[None]:
    with blaming("The model", "Check that it is fitted and accepts these columns."), unnamed_inputs():
        yield


@contextmanager
def unnamed_inputs() -> Iterator[None]:
    """Columns are put in the model's order here, so scikit-learn's warnings about names do not apply."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X (has|does not have valid) feature names")
        yield
