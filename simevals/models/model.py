"""One way to ask any model for its output."""

import warnings
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from simevals.data.labels import Classes
from simevals.errors import SimEvalsError, blaming, listing
from simevals.kinds.attribution import Scale
from simevals.models.encoder import TableEncoder
from simevals.models.foreign import conventional, library_of, own_classes, with_categories
from simevals.models.pipelines import Unwrapped, fitted_columns, unwrap, with_columns
from simevals.models.thresholds import tuned_threshold


class Model:
    """A fitted estimator or a function. `columns` are those it reads, in its own order."""

    def __init__(
        self,
        estimator: Any,
        columns: Sequence[Hashable],
        classes: Classes | None = None,
        *,
        takes_arrays: bool = False,
        predicts_codes: bool = False,
    ) -> None:
        estimator = conventional(estimator, classifies=classes is not None)
        if not (hasattr(estimator, "predict") or hasattr(estimator, "predict_proba") or callable(estimator)):
            raise SimEvalsError(
                f"A model should have `predict_proba` or `predict`, or be a function; got {type(estimator).__name__}."
            )
        if own_classes(estimator) is not None and not hasattr(estimator, "predict_proba"):
            raise SimEvalsError(
                f"{type(estimator).__name__} gives no probabilities. Wrap it in scikit-learn's CalibratedClassifierCV."
            )
        self.estimator = estimator
        named = fitted_columns(estimator, columns)
        self.columns = list(columns) if named is None else named
        if absent := [name for name in self.columns if name not in columns]:
            raise SimEvalsError(
                f"The model was fitted on {listing(absent)}, which the cases lack. "
                "Keep those columns in the data and out of `drop`, or refit the model without them."
            )
        if (expected := getattr(estimator, "n_features_in_", 0) or len(self.columns)) != len(self.columns):
            raise SimEvalsError(
                f"The model was fitted on {expected} unnamed columns and the cases have {len(self.columns)}. "
                "Give exactly the columns that it was fitted on, in order."
            )
        self.takes_arrays = takes_arrays and named is None
        self.classes = classes
        self._width = 0  # of the outputs, once seen
        self._gives_probabilities = not hasattr(estimator, "fit") or hasattr(estimator, "predict_proba")
        self._order = None if predicts_codes else _class_order(estimator, classes)

    def content(self) -> Any:
        return self.estimator, self.columns, self.classes, self._order, self.takes_arrays

    @property
    def positive(self) -> int:
        """Where the positive class stands among the estimator's own outputs."""
        return -1 if self._order is None else int(self._order[-1])

    def predict_proba(self, rows: pd.DataFrame) -> np.ndarray:
        """A column for each class, the positive one last; or one column, for a regression or raw function."""
        rows = with_columns(rows, self.columns).copy(deep=False)
        estimator, inputs = self.estimator, rows.to_numpy() if self.takes_arrays else rows
        # Our own pipeline is taken by hand, since its checks cost more than a prediction on a few rows.
        if type(estimator) is Pipeline and len(estimator.steps) == 2 and type(estimator.steps[0][1]) is TableEncoder:
            (_, encoder), (_, estimator) = estimator.steps
            with blaming("The model", "Check that it accepts these columns."):
                inputs = encoder.transform(rows)
            if library_of(estimator) == "lightgbm":
                estimator = partial(estimator.booster_.predict, num_threads=max(estimator.n_jobs or 0, 0))
        outputs = self.ask(estimator, inputs)
        self._width = outputs.shape[1]
        return outputs

    def output(self, rows: pd.DataFrame) -> np.ndarray:
        """What explainers explain: the positive class's probability, or the raw output."""
        return self.predict_proba(rows)[:, -1]

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        """The class that the model decides on, or the raw output."""
        if self.scale(rows) == "raw":
            return self.output(rows)
        known = self.classes.values if self.classes else getattr(self.estimator, "classes_", range(self._width))
        return np.asarray(known)[self.decisions(rows)]

    def decisions(self, rows: pd.DataFrame) -> np.ndarray:
        """The class that the estimator's own `predict` gives, as a position among `predict_proba`'s columns."""
        known = own_classes(self.estimator)
        if known is None or not hasattr(self.estimator, "predict"):
            return self.predict_proba(rows).argmax(axis=1)
        rows = with_columns(rows, self.columns)
        with blaming("The model", "Check that it is fitted and accepts these columns."), unnamed_inputs():
            inputs = rows.to_numpy() if self.takes_arrays else with_categories(self.estimator, rows)
            positions = pd.Index(known).get_indexer(np.ravel(self.estimator.predict(inputs)))
        return positions if self._order is None else np.argsort(self._order)[positions]

    @property
    def threshold(self) -> float | None:
        """The `output` above which the model decides on the positive class, if it was tuned to one."""
        return tuned_threshold(self.estimator, self.positive)

    def scale(self, rows: pd.DataFrame) -> Scale:
        self._width = self._width or self.predict_proba(rows.iloc[:1]).shape[1]
        return "probability" if self._width > 1 else "raw"

    def stack(self, rows: pd.DataFrame, more: pd.DataFrame) -> pd.DataFrame:
        """Both tables' rows, in the columns and types that the model reads."""
        both = pd.concat([rows[self.columns], more[self.columns]], ignore_index=True)
        # pandas drops the categorical type where two tables list different levels.
        return both.astype(dict.fromkeys(rows[self.columns].select_dtypes("category").columns, "category"))

    @cached_property
    def column_index(self) -> pd.Index:
        return pd.Index(self.columns)

    @cached_property
    def unwrapped(self) -> Unwrapped | None:
        """The final estimator and its inputs, where each of those comes from one of our columns."""
        return unwrap(self.estimator, self.columns)

    def ask(self, estimator: Any, rows: Any) -> np.ndarray:
        """Checked outputs of the estimator, or of its last step, on inputs in the form that it takes."""
        method = getattr(estimator, "predict_proba", None) or getattr(estimator, "predict", estimator)
        with blaming("The model", "Check that it is fitted and accepts these columns."), unnamed_inputs():
            outputs = np.asarray(method(with_categories(estimator, rows)), dtype=float)
        if outputs.ndim not in (1, 2) or len(outputs) != len(rows) or not np.isfinite(outputs).all():
            raise SimEvalsError(
                f"The model should give a finite number, or one for each class, for each of {len(rows):,} rows. "
                f"It gave shape {outputs.shape} with {np.sum(~np.isfinite(outputs)):,} NaN or infinite values."
            )
        outputs = outputs.reshape(len(rows), -1)
        if outputs.shape[1] == 1 and self.classes and len(self.classes) == 2 and self._gives_probabilities:
            if outputs.min() < 0 or outputs.max() > 1:
                raise SimEvalsError(
                    f"The model should give the positive class's probability; it gave {outputs.min():.3g} to "
                    f"{outputs.max():.3g}. Pass its output through a sigmoid."
                )
            outputs = np.column_stack([1 - outputs, outputs])
        return outputs if self._order is None else outputs[:, self._order]


def _class_order(estimator: Any, classes: Classes | None) -> np.ndarray | None:
    own = own_classes(estimator)
    if classes is None or own is None:
        return None
    codes = classes.codes(own)
    if (codes < 0).all() and library_of(estimator) == "xgboost" and len(own) == len(classes) == 2:
        return None  # it knows its classes only as 0 and 1, and 1 is the positive one
    if sorted(codes) != list(range(len(classes))):
        raise SimEvalsError(
            f"The model predicts {listing(own)}, but the label's classes are {listing(classes.values)}. "
            "Spell the label as it was when the model was fitted."
        )
    return np.argsort(codes)


@contextmanager
def unnamed_inputs() -> Iterator[None]:
    """Columns are put in the model's order here, so scikit-learn's warnings about names do not apply."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X (has|does not have valid) feature names")
        yield
