"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from simevals.core.errors import SimEvalsError
from simevals.data.cells import typed_columns
from simevals.data.contents import Contents
from simevals.data.limits import check_before_loading, check_filled, check_shape

_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
_LARGEST_EXACT = 2**53  # above it, a float cannot tell whole numbers apart


def read_json(contents: Contents) -> pd.DataFrame:
    text = contents.text()
    values = list(_values(text, contents.name))
    if len(values) == 1 and _is_list_of(values[0], dict):
        table = _from_rows(values[0], contents.name)
    elif len(values) == 1 and contents.suffix == ".json":
        table = _from_document(values[0], contents.name)
    else:
        table = _from_rows(values, contents.name)
    return _typed(table)


def _values(text: str, name: str) -> Iterator[Any]:
    """Each top-level value, however it is spread over lines."""
    decoder = json.JSONDecoder()
    position = 0
    count = 0
    while True:
        gap = _BETWEEN_VALUES.match(text, position)
        position = gap.end() if gap else position
        if position == len(text):
            return
        try:
            value, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise SimEvalsError(f"Line {error.lineno:,} of {name} is not valid JSON ({error.msg}). Mend it.") from error
        count += 1
        check_shape(count, 0)
        yield value


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)


def _from_rows(rows: list[Any], name: str) -> pd.DataFrame:
    if _is_list_of(rows, dict):
        width = len(set().union(*rows))
    elif _is_list_of(rows, list):
        width = max(map(len, rows))
    else:
        raise SimEvalsError(f'{name} should hold an object for each row, such as {{"age": 39, "label": "yes"}}.')
    check_before_loading(len(rows), width)
    check_filled(len(rows), width, values=sum(map(len, rows)))
    return pd.DataFrame(rows, dtype=object)


def _from_document(document: Any, name: str) -> pd.DataFrame:
    """An array of rows, an object that holds one, or the columns as pandas writes them."""
    if not isinstance(document, dict):
        return _from_rows(document if isinstance(document, list) else [document], name)
    if "columns" in document and _is_list_of(document.get("data"), list):
        return _from_rows(document["data"], name).set_axis(document["columns"], axis=1)
    parts = list(document.values())
    tables = [part for part in parts if part and _is_list_of(part, dict)]
    if len(tables) == 1:
        return _from_rows(tables[0], name)
    are_lists = not tables and _is_list_of(parts, list) and len(set(map(len, parts))) == 1
    are_numbered = _is_list_of(parts, dict) and all(key.isdigit() for part in parts for key in part)
    if not (are_lists or are_numbered):
        raise SimEvalsError(f"{name} is not one table. Save it as an array with an object for each row.")
    rows = len(parts[0]) if are_lists else len(set().union(*parts))
    check_before_loading(rows, len(parts))
    check_filled(rows, len(parts), values=sum(map(len, parts)))
    return pd.DataFrame(document, dtype=object).reset_index(drop=True)


def _typed(table: pd.DataFrame) -> pd.DataFrame:
    """Columns that hold any text are read much as a CSV file's are. The others keep JSON's types."""
    columns, texts, quoted = {}, {}, set()
    for name, values in table.items():
        present = values.dropna()
        kinds = set(map(type, present))
        loses_digits = kinds == {int} and len(present) < len(values) and present.abs().max() > _LARGEST_EXACT
        if (str in kinds or loses_digits) and not kinds & {list, dict}:
            texts[name] = present.map(str).reindex(values.index, fill_value="").astype(str)
        if kinds == {str}:
            quoted.add(name)
        columns[name] = pd.Series(values.tolist())
    if texts:
        columns |= dict(typed_columns(pd.DataFrame(texts), has_points=True, quoted=quoted).items())
    return pd.DataFrame(columns)
