"""Checking, rounding and writing the values that panels hold."""

import numpy as np
import pandas as pd

from simevals.core.errors import SimEvalsError, blaming, listing


def checked_weights(values: pd.DataFrame, dtype: type, culprit: str) -> pd.DataFrame:
    """Finite numbers: a missing weight is a fault."""
    if values.to_numpy().dtype != dtype:
        with blaming(f"Reading numbers from {culprit[0].lower()}{culprit[1:]}", "An attribution holds numbers only."):
            values = values.astype(float)
    refuse_faults(values, ~np.isfinite(values.to_numpy()), culprit)
    return values


def refuse_faults(numbers: pd.DataFrame, faults: np.ndarray, culprit: str) -> None:
    if faults.any():
        raise SimEvalsError(
            f"{culprit} gave NaN or infinite values for {faults.any(axis=1).sum():,} of {len(numbers):,} cases, in "
            f"{listing(numbers.columns[faults.any(axis=0)], 5)}. Give finite numbers, with 0 for an unselected feature."
        )


def as_text(value: object) -> str:
    if pd.isna(value):
        return "(missing)"
    return f"{value:.8g}" if isinstance(value, float | np.floating) else str(value)


def round_significant(values: np.ndarray, digits: int) -> np.ndarray:
    size = np.abs(values)
    exponent = np.floor(np.log10(np.where(size > 1e-290, size, 1.0)))
    shift = digits - 1 - exponent
    # Powers of ten are exact only when positive, so the two directions are kept apart.
    up = 10.0 ** np.maximum(shift, 0)
    down = 10.0 ** np.maximum(-shift, 0)
    return np.round(values * up / down) * down / up


def mean_of_known(values: np.ndarray) -> np.ndarray:
    """Along the last axis, leaving out NaN."""
    count = (~np.isnan(values)).sum(axis=-1)
    return np.nansum(values, axis=-1) / np.where(count > 0, count, np.nan)


def storable(frame: pd.DataFrame) -> pd.DataFrame:
    """Parquet has no column of mixed types."""
    frame = frame.copy(deep=False)
    for name in [name for name, values in frame.items() if _is_mixed(values)]:
        frame[name] = frame[name].astype(object).map(str, na_action="ignore")
    return frame


def _is_mixed(values: pd.Series) -> bool:
    mixed = pd.api.types.infer_dtype(np.asarray(values)).startswith("mixed")
    return mixed and not isinstance(values.iloc[0], list | np.ndarray)


def sum_and_selection(weights: np.ndarray) -> dict[str, np.ndarray]:
    selected = weights != 0
    return {"sum": weights.sum(axis=1), "selection": np.column_stack([selected, selected.sum(axis=1)])}
