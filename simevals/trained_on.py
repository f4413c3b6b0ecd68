"""Which of a table's rows an already fitted model has seen."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from simevals.data.columns import Schema, find_column
from simevals.data.reading import read_table
from simevals.data.records import copied_records
from simevals.errors import SimEvalsError, blaming, listing
from simevals.table_layout import Layout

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
        listed = trained_on if isinstance(trained_on, pd.Series) else pd.Series(_as_list(trained_on))
    if _is_mask(listed):
        seen = _masked(listed, table, layout, has_index=listed is trained_on)
    else:
        seen = _named(pd.Index(listed.tolist()), table, layout)
    return Training(layout.frame.loc[seen, layout.features], layout.targets[seen], seen)


def _as_list(values: Any) -> list[Any]:
    return values.to_pylist() if hasattr(values, "to_pylist") else list(values)


def _is_mask(listed: pd.Series) -> bool:
    """More than two zeros and ones cannot be a list of distinct rows."""
    known = listed.dropna().astype(object)
    if pd.api.types.infer_dtype(known) == "boolean":
        return True
    return len(known) > 2 and bool(known.isin([0, 1]).all())


def _masked(mask: pd.Series, table: pd.DataFrame, layout: Layout, *, has_index: bool) -> np.ndarray:
    if mask.isna().any():
        raise SimEvalsError(f"The mask `trained_on` is empty in {mask.isna().sum():,} rows. Fill in true or false.")
    mask, labelled = mask.astype(bool), layout.frame.index
    if has_index and not mask.index.equals(table.index):
        if mask.index.is_unique and table.index.is_unique and labelled.isin(mask.index).all():
            return mask.loc[labelled].to_numpy()
        if not mask.index.equals(pd.RangeIndex(len(mask))) and not mask.index.equals(labelled):
            raise SimEvalsError(
                "The index of the mask `trained_on` does not say which of the data's rows is which. "
                "Give it the data's own index, or give an array in the order of the data's rows."
            )
    if len(mask) == len(labelled):
        return mask.to_numpy()
    if len(mask) != len(table):
        raise SimEvalsError(f"The mask `trained_on` has {len(mask):,} values for {len(table):,} rows. Give one each.")
    outcomes = [name for name in (layout.label, layout.target) if name is not None]
    return mask.to_numpy()[table[outcomes].notna().all(axis=1).to_numpy()]


def _named(index: pd.Index, table: pd.DataFrame, layout: Layout) -> np.ndarray:
    absent = index.difference(table.index, sort=False)
    if len(absent) or index.empty:
        raise SimEvalsError(
            f"`trained_on` should list rows of the data's index, and {listing(absent, 3) or 'none'} are not in it. "
            'If the model was trained on other rows, give its training table or "other-data".'
        )
    return layout.frame.index.isin(index)


def _match_table(table: pd.DataFrame, layout: Layout) -> Training:
    wanted = [*layout.features, layout.target] if layout.classes else layout.features
    table = table[[find_column(table.columns, name, "trained_on") for name in wanted]].set_axis(wanted, axis=1)
    labels = layout.classes.codes(table[layout.target]) if layout.classes else np.zeros(len(table), dtype=int)
    if (labels < 0).any():
        raise SimEvalsError(
            f"In `trained_on`, {layout.target!r} is empty or has classes that the data lacks. Mend those rows."
        )
    train = table[layout.features]
    both = pd.concat([train, layout.frame[layout.features]], ignore_index=True)
    # Single precision, since a table saved as text may differ from its original in the last digits.
    codes = pd.DataFrame(Schema.of(both).codes(both).astype(np.float32))
    records = copied_records(codes, np.r_[labels, layout.targets])
    seen = records[len(train) :] < len(train)
    # Rows of a few categories match by chance, so there the index must match too.
    keyed = codes.assign(index=train.index.append(layout.frame.index).to_flat_index())
    seen |= keyed.duplicated().to_numpy()[len(train) :]
    return Training(train, labels, seen)
