"""The cases given to `explain`, in whatever holds them."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from simevals.core.errors import SimEvalsError, blaming, listing
from simevals.data.reading import read_table
from simevals.models.foreign import is_network
from simevals.models.model import InputForm


def is_images(rows: Any, model: Any) -> bool:
    first = rows[0] if isinstance(rows, list | tuple) and len(rows) else None
    if any(type(image).__module__.startswith("PIL.") for image in (rows, first)):
        return True
    if first is None:
        return len(getattr(rows, "shape", ())) >= 3
    return is_network(model) and np.ndim(first) >= 2


def is_texts(rows: Any, model: Any, background: Any) -> bool:
    """One row of a table may be all words too, but then the model or the background has those columns."""
    if not isinstance(rows, list | tuple | pd.Series | np.ndarray) or not len(rows):
        return False
    if not all(isinstance(row, str) for row in rows):
        return False
    names = getattr(model, "feature_names_in_", background.columns if isinstance(background, pd.DataFrame) else ())
    return not (isinstance(rows, pd.Series) and rows.index.isin(names).all())


def read_rows(rows: Any, model: Any, background: Any) -> tuple[pd.DataFrame, InputForm]:
    """The rows as a table, and the form in which a model that knows no column names gets them."""
    rows = _without_tensor(rows)
    if isinstance(rows, Mapping) and not any(map(pd.api.types.is_list_like, rows.values())):
        rows = [rows]
    if _is_flat(rows):
        rows = _row_or_column(rows, _width(model, background))
    has_names = isinstance(rows, list | tuple) and len(rows) and isinstance(rows[0], Mapping | pd.Series)
    table = _as_table(rows)
    if sparse.issparse(rows):
        return table, "sparse"
    return table, "array" if isinstance(rows, np.ndarray | list | tuple) and not has_names else "frame"


def read_background(background: Any, columns: list[Any]) -> pd.DataFrame:
    background = _without_tensor(background)
    table = _as_table(_row_or_column(background, len(columns)) if _is_flat(background) else background)
    if table.columns.equals(pd.RangeIndex(len(columns))):
        return table.set_axis(columns, axis=1)
    if absent := [name for name in columns if name not in table]:
        raise SimEvalsError(f"The background lacks {listing(absent)}. Give it the same columns as the rows.")
    return table


def with_types_of(cases: pd.DataFrame, background: pd.DataFrame) -> pd.DataFrame:
    """A row that was taken out of its table has lost its categories."""
    cases = cases.copy(deep=False)
    for name, values in background.select_dtypes("category").items():
        if name in cases and not isinstance(cases[name].dtype, pd.CategoricalDtype):
            unseen = [value for value in cases[name].dropna().unique() if value not in values.cat.categories]
            cases[name] = cases[name].astype(object).astype(values.cat.add_categories(unseen).dtype)
    return cases


def _as_table(rows: Any) -> pd.DataFrame:
    if isinstance(rows, list | tuple):
        widths = {len(row) for row in rows if pd.api.types.is_list_like(row) and not isinstance(row, Mapping)}
        if len(widths) > 1:
            raise SimEvalsError(f"The rows have from {min(widths)} to {max(widths)} values. Give each the same number.")
    if isinstance(rows, list | tuple | dict):
        with blaming("Reading the rows"):
            rows = pd.DataFrame(rows)
    return read_table(rows)


def _without_tensor(rows: Any) -> Any:
    torch = sys.modules.get("torch")
    return rows.detach().cpu().numpy() if torch and isinstance(rows, torch.Tensor) else rows


def _is_flat(rows: Any) -> bool:
    if isinstance(rows, list | tuple):
        return len(rows) > 0 and all(map(pd.api.types.is_scalar, rows))
    return isinstance(rows, pd.Series | np.ndarray) and rows.ndim == 1


def _width(model: Any, background: Any) -> int | None:
    """How many features a row has, if anything says."""
    if hasattr(model, "num_feature"):  # a LightGBM Booster
        return int(model.num_feature())
    if getattr(model, "n_features_in_", 0):
        return int(model.n_features_in_)
    if background is None or _is_flat(background):
        return None
    return _as_table(_without_tensor(background)).shape[1]


def _row_or_column(values: Any, width: int | None) -> Any:
    """A flat list is one case's features, or the cases of a model of one feature."""
    is_series = isinstance(values, pd.Series)
    names_features = is_series and all(isinstance(name, str) for name in values.index)
    if width == 1 and not (names_features and len(values) == 1):
        return values.to_frame() if is_series else [[value] for value in values]
    if width != len(values) and not names_features:
        raise SimEvalsError(
            f"It is unclear whether these {len(values):,} values are one row or one column. "
            "Give a table, such as `[row]` for one row."
        )
    return pd.DataFrame([values]).infer_objects() if is_series else [list(values)]
