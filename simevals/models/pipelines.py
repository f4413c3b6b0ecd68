"""Seeing through scikit-learn pipelines to the estimator at the end."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from simevals.data.columns import is_plainly_numeric
from simevals.models.encoder import TableEncoder
from simevals.models.foreign import library_of, with_categories
from simevals.models.wrappers import predicting_library, without_wrappers

_COLUMN_BY_COLUMN = (
    preprocessing.MaxAbsScaler,
    preprocessing.MinMaxScaler,
    preprocessing.OrdinalEncoder,
    preprocessing.PowerTransformer,
    preprocessing.QuantileTransformer,
    preprocessing.RobustScaler,
    preprocessing.StandardScaler,
    preprocessing.TargetEncoder,
)


@dataclass(frozen=True)
class Unwrapped:
    estimator: Any
    steps: list[Any]
    columns: list[Hashable]
    sources: np.ndarray  # for each of the estimator's inputs, the position of the column it is made from

    def inputs(self, rows: pd.DataFrame) -> Any:
        """What the estimator is handed."""
        values = with_columns(rows, self.columns)
        for step in self.steps:
            values = step.transform(values)
        return with_categories(self.estimator, values)

    def matrix(self, rows: pd.DataFrame) -> np.ndarray:
        return self.as_matrix(self.inputs(rows))

    def as_matrix(self, inputs: Any) -> np.ndarray:
        if not isinstance(inputs, pd.DataFrame):
            return np.asarray(inputs.toarray() if sparse.issparse(inputs) else inputs, dtype=float)
        if is_plainly_numeric(inputs):
            return inputs.to_numpy(dtype=float)
        # LightGBM numbers a frame's categories as it did in training.
        booster = getattr(self.estimator, "booster_", self.estimator)
        trained_levels = getattr(booster, "pandas_categorical", None) or []
        inputs = inputs.copy(deep=False)
        for name, levels in zip(inputs.select_dtypes("category").columns, trained_levels, strict=False):
            codes = pd.Index(levels).get_indexer(inputs[name].astype(object))
            inputs[name] = np.where(codes < 0, np.nan, codes)
        return inputs.to_numpy(dtype=float, na_value=np.nan)

    def by_column(self, values: np.ndarray) -> np.ndarray:
        """Add up per-input values, such as a one-hot group's, under our own columns."""
        if np.array_equal(self.sources, np.arange(len(self.columns))):
            return values
        return values @ sparse.eye_array(len(self.columns), format="csr")[self.sources]


def holds_numbers(inputs: Any) -> bool:
    dtypes = inputs.dtypes if isinstance(inputs, pd.DataFrame) else [getattr(inputs, "dtype", object)]
    return all(map(pd.api.types.is_numeric_dtype, dtypes))


def with_columns(rows: pd.DataFrame, columns: list[Hashable]) -> pd.DataFrame:
    return rows if rows.columns.tolist() == columns else rows[columns]


def fitted_columns(estimator: Any, columns: Sequence[Hashable]) -> list[Hashable] | None:
    """The columns that the estimator was fitted on, if it knows them by name."""
    if hasattr(estimator, "feature_name"):
        names = estimator.feature_name()
    elif library_of(estimator) in ("catboost", "xgboost") and not hasattr(estimator, "feature_names_in_"):
        names = getattr(estimator, "feature_names_", None) or getattr(estimator, "feature_names", None)
    else:
        names = getattr(estimator, "feature_names_in_", getattr(estimator, "feature_name_", None))
    if names is None or all(str(name).removeprefix("Column_") == str(place) for place, name in enumerate(names)):
        return None
    # LightGBM stores names as strings, with underscores for spaces.
    ours = {str(column).replace(" ", "_"): column for column in columns} | {str(column): column for column in columns}
    return [ours.get(name, name) for name in names]


def unwrap(estimator: Any, columns: Sequence[Hashable]) -> Unwrapped | None:
    steps = []
    estimator = without_wrappers(estimator)
    while isinstance(estimator, Pipeline) and predicting_library(estimator):
        steps += _transformers(estimator.steps[:-1])
        estimator = without_wrappers(estimator[-1])
    sources = _through(steps, np.arange(len(columns)))
    return None if sources is None else Unwrapped(estimator, steps, list(columns), sources)


def _transformers(named_steps: Sequence[tuple[str, Any]]) -> list[Any]:
    """The steps that act in predicting. An imbalanced-learn sampler acts only in fitting."""
    steps = [step for _, step in named_steps]
    return [step for step in steps if step not in (None, "passthrough") and not hasattr(step, "fit_resample")]


def _through(steps: Sequence[Any], sources: np.ndarray) -> np.ndarray | None:
    for step in steps:
        following = _sources(step, sources)
        if following is None:
            return None
        sources = following
    return sources


def _sources(step: Any, sources: np.ndarray) -> np.ndarray | None:
    step = without_wrappers(step)
    if step == "passthrough":
        return sources
    if type(step) is TableEncoder:
        return sources[step.sources_]
    if not predicting_library(step):
        return None
    if isinstance(step, preprocessing.FunctionTransformer) and step.func is None:
        return sources
    if isinstance(step, _COLUMN_BY_COLUMN):
        return sources if len(step.get_feature_names_out()) == len(sources) else None
    if isinstance(step, SelectorMixin):
        return sources[step.get_support()]
    if isinstance(step, Pipeline):
        return _through(_transformers(step.steps), sources)
    if isinstance(step, SimpleImputer):
        kept = sources[pd.notna(step.statistics_) | step.keep_empty_features]
        return np.r_[kept, sources[step.indicator_.features_]] if step.add_indicator else kept
    if isinstance(step, preprocessing.OneHotEncoder):
        rare = getattr(step, "infrequent_categories_", [None] * len(sources))
        dropped = [None] * len(sources) if step.drop_idx_ is None else step.drop_idx_
        widths = [
            len(levels) - (0 if merged is None else len(merged) - 1) - (drop is not None)
            for levels, merged, drop in zip(step.categories_, rare, dropped, strict=True)
        ]
        return np.repeat(sources, widths)
    if isinstance(step, ColumnTransformer):
        return _column_transformer_sources(step, sources)
    return None


def _column_transformer_sources(step: ColumnTransformer, sources: np.ndarray) -> np.ndarray | None:
    by_name = pd.Series(sources, getattr(step, "feature_names_in_", None))
    parts = []
    for name, inner, chosen in step.transformers_:
        if step.output_indices_[name].stop == step.output_indices_[name].start:
            continue
        first = chosen.start or chosen.stop if isinstance(chosen, slice) else np.ravel(chosen)[0]
        picked = by_name.loc[chosen] if isinstance(first, str) else by_name.iloc[chosen]
        part = _sources(inner, np.atleast_1d(picked))
        if part is None:
            return None
        parts.append(part)
    return np.concatenate(parts)
