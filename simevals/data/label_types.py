"""Whether a label holds classes or a number."""

from typing import Any

import pandas as pd

from simevals.core.errors import SimEvalsError
from simevals.core.labels import MAX_CLASSES, Classes
from simevals.core.quantity import Quantity
from simevals.core.target import LabelType, Target
from simevals.data.columns import column_type, header_ending, header_words, names_a_code
from simevals.data.identifiers import identifying_columns, row_id_columns

_FEWEST_AMBIGUOUS = 4  # different numbers; fewer are plainly classes
_MOST_AMBIGUOUS = 100  # different whole numbers, which may still be codes of classes
_DATE_HEADER = header_ending("date|datetime|timestamp")


def target_of(labels: pd.Series, label_type: LabelType | None = None, positive: Any = None) -> Target:
    """Unless `label_type` says, more different numbers than there may be classes are a quantity."""
    name = _name_of(labels)
    has_many_values = labels.nunique() > MAX_CLASSES
    if column_type(labels) in ("date", "duration") and (has_many_values or label_type == "number"):
        raise SimEvalsError(
            f"{name} holds {column_type(labels)}s. To ask how long something takes, give a column of days or seconds."
        )
    if label_type is None and has_many_values and column_type(labels) == "number":
        _refuse_codes(labels)
        label_type = "number"
    if label_type != "number":
        return Classes.of(labels, positive)
    if positive is not None:
        raise SimEvalsError(f"{name} is a number, so it has no `positive` class. Leave that out.")
    return Quantity.of(labels)


def label_type_notes(labels: pd.Series, label_type: LabelType | None) -> list[str]:
    """Which was taken, where nobody said and it could be either."""
    count = labels.nunique()
    if label_type is not None or column_type(labels) != "number" or count < _FEWEST_AMBIGUOUS:
        return []
    if count <= MAX_CLASSES:
        return [
            f"{_name_of(labels)} has {count} different numbers, which are taken as classes with no order. "
            'If it is a rating or a count, set `label_type` to "number".'
        ]
    if count <= _MOST_AMBIGUOUS and _are_whole(labels):
        return [
            f"{_name_of(labels)} has {count} different whole numbers, which are taken as a quantity. "
            f"If they are codes, merge them into at most {MAX_CLASSES} classes."
        ]
    return []


def _refuse_codes(labels: pd.Series) -> None:
    if not _are_whole(labels):
        return
    alone = labels.astype(float).clip(-(2.0**62), 2.0**62).astype("int64").to_frame()
    if _DATE_HEADER.search(header_words(labels.name)) or _spell_dates(alone.iloc[:, 0]):
        content = "dates"
    elif names_a_code(labels.name) or identifying_columns(alone) or (labels.is_unique and row_id_columns(alone)):
        content = "identifiers or codes"
    else:
        return
    raise SimEvalsError(
        f"{_name_of(labels)} has {labels.nunique():,} different values, which look like {content}. Name the column "
        'that holds the outcome of the decision or, if this is a quantity, set `label_type` to "number".'
    )


def _spell_dates(numbers: pd.Series) -> bool:
    """As 20240131 does."""
    if not numbers.between(1900_01_01, 2100_12_31).all():
        return False
    return bool(pd.to_datetime(numbers.astype(str), format="%Y%m%d", errors="coerce").notna().all())


def _are_whole(labels: pd.Series) -> bool:
    return bool((labels.astype(float) % 1 == 0).all())


def _name_of(labels: pd.Series) -> str:
    is_named = labels.name is not None and not str(labels.name).startswith("<")  # `evaluate` makes up a name
    return f"The label {labels.name!r}" if is_named else "The label"
