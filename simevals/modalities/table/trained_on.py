"""Which of a table's rows an already fitted model has seen."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from simevals.core.errors import SimEvalsError, blaming, listing
from simevals.data.columns import Schema, find_column
from simevals.data.reading import read_table
from simevals.data.records import copied_records
from simevals.data.text_copies import first_copies
from simevals.modalities.table.layout import Layout

_FORMS = 'Give the index of the model\'s training rows, a mask, its training table, or "other-data".'


@dataclass(frozen=True)
class Training:
    rows: pd.DataFrame
    labels: np.ndarray
    seen: np.ndarray  # a mask of the layout's rows


def is_other_data(trained_on: Any) -> bool:
    return isinstance(trained_on, str) and trained_on == "other-data"


def find_training(trained_on: Any, table: pd.DataFrame, layout: Layout) -> Training:
    """`table` is the data as it was given, rows without a label included."""
    if isinstance(trained_on, str | PathLike) or len(getattr(trained_on, "shape", ())) == 2:
        return _match_table(read_table(trained_on), layout)
    with blaming("Reading `trained_on`", _FORMS):
        if isinstance(trained_on, tuple) and len(trained_on) == 1 and isinstance(trained_on[0], np.ndarray):
            trained_on = _mask_of_positions(trained_on[0], table)  # as `np.where` gives them
        listed = trained_on if isinstance(trained_on, pd.Series) else pd.Series(_as_list(trained_on))
        if is_mask(listed):
            seen = _masked(listed, table, layout, has_index=listed is trained_on)
        else:
            are_labels = isinstance(trained_on, pd.Index | pd.Series | set)
            seen = _named(pd.Index(listed.tolist()), table, layout, are_labels=are_labels)
    return Training(layout.frame.loc[seen, layout.features], layout.labels[seen], seen)


def _as_list(values: Any) -> list[Any]:
    if hasattr(values, "to_pylist"):
        return values.to_pylist()
    return values.tolist() if hasattr(values, "numpy") else list(values)  # a tensor's items are tensors


def is_mask(listed: pd.Series) -> bool:
    """More than two zeros and ones cannot be a list of distinct rows."""
    known = listed.dropna().astype(object)
    if pd.api.types.infer_dtype(known) == "boolean":
        return True
    return len(known) > 2 and bool(known.isin([0, 1]).all())


def _masked(mask: pd.Series, table: pd.DataFrame, layout: Layout, *, has_index: bool) -> np.ndarray:
    if mask.isna().any():
        raise SimEvalsError(f"The mask `trained_on` is empty in {mask.isna().sum():,} rows. Fill in true or false.")
    mask = mask.astype(bool)
    labelled = layout.frame.index
    if not has_index or mask.index.equals(table.index):
        return _in_order(mask, table, layout)
    if not (mask.index.is_unique and table.index.is_unique and labelled.isin(mask.index).all()):
        if _is_default(mask.index) or mask.index.equals(labelled):
            return _in_order(mask, table, layout)
        raise SimEvalsError(
            "The index of the mask `trained_on` does not say which of the data's rows is which. "
            "Give it the data's own index, or give an array in the order of the data's rows."
        )
    by_index = mask.loc[labelled].to_numpy()
    # An index that only counts may never have named the rows.
    may_be_in_order = len(mask) in (len(table), len(labelled)) and (_is_default(mask.index) or _is_default(table.index))
    if may_be_in_order and (by_index != _in_order(mask, table, layout)).any():
        raise SimEvalsError(
            "The mask `trained_on` picks some rows by its index and others by its order. Give `mask.to_numpy()` "
            "if it is in the order of the data's rows, or `mask.index[mask == 1]` if its index names them."
        )
    return by_index


def _is_default(index: pd.Index) -> bool:
    return index.equals(pd.RangeIndex(len(index)))


def _in_order(mask: pd.Series, table: pd.DataFrame, layout: Layout) -> np.ndarray:
    if len(mask) == len(layout.frame):
        return mask.to_numpy()
    if len(mask) != len(table):
        raise SimEvalsError(f"The mask `trained_on` has {len(mask):,} values for {len(table):,} rows. Give one each.")
    outcomes = [name for name in (layout.label, layout.target, layout.text) if name is not None]
    return mask.to_numpy()[table[outcomes].notna().all(axis=1).to_numpy()]


def _mask_of_positions(positions: np.ndarray, table: pd.DataFrame) -> np.ndarray:
    mask = np.zeros(len(table), dtype=bool)
    mask[positions] = True
    return mask


def _named(index: pd.Index, table: pd.DataFrame, layout: Layout, *, are_labels: bool) -> np.ndarray:
    absent = index.difference(table.index, sort=False)
    if len(absent) or index.empty:
        raise SimEvalsError(
            f"`trained_on` should list rows of the data's index, and {listing(absent, 3) or 'none'} are not in it. "
            'If the model was trained on other rows, give its training table or "other-data".'
        )
    may_be_positions = not are_labels and index.dtype.kind in "iu" and index.min() >= 0 and index.max() < len(table)
    if may_be_positions and (table.index.isin(index) != _mask_of_positions(index.to_numpy(), table)).any():
        raise SimEvalsError(
            "The numbers in `trained_on` could be the rows' positions or their index, which differ. "
            "Give `data.index[numbers]` for positions, or `pandas.Index(numbers)` for the index."
        )
    return layout.frame.index.isin(index)


def _match_table(table: pd.DataFrame, layout: Layout) -> Training:
    target = layout.classes or layout.quantity
    wanted = [*layout.model_features, layout.target] if target else layout.model_features
    table = table[[find_column(table.columns, name, "trained_on") for name in wanted]].set_axis(wanted, axis=1)
    labels = target.encode(table[layout.target]) if target else np.zeros(len(table), dtype=int)
    strata = target.strata(labels) if target else labels
    if (strata < 0).any():
        raise SimEvalsError(
            f"In `trained_on`, {layout.target!r} is empty or has classes that the data lacks. Mend those rows."
        )
    train = table[layout.model_features]
    if layout.text is not None:
        train = train.fillna("").map(str)
        copies = first_copies([*train[layout.text], *layout.frame[layout.text]])
        return Training(train, labels, copies[len(train) :] < len(train))
    both = pd.concat([train, layout.frame[layout.model_features]], ignore_index=True)
    # Single precision, since a table saved as text may differ from its original in the last digits.
    codes = pd.DataFrame(Schema.of(both).codes(both).astype(np.float32))
    records = copied_records(codes, np.r_[strata, layout.targets])
    seen = records[len(train) :] < len(train)
    # Rows of a few categories match by chance, so there the index must match too.
    keyed = codes.assign(index=train.index.append(layout.frame.index).to_flat_index())
    seen |= keyed.duplicated().to_numpy()[len(train) :]
    return Training(train, labels, seen)
