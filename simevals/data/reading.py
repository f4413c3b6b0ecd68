"""Tables from files, frames and the Hugging Face hub."""

import gzip
import json
import re
import sys
from collections.abc import Sequence
from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pyarrow import parquet

from simevals.data.cells import dates_from_text
from simevals.data.limits import MAX_BYTES, check_bytes, check_shape
from simevals.errors import SimEvalsError, blaming, listing, suggestion

_DELIMITED = (".csv", ".tsv", ".txt", ".data", ".test", ".dat")
_EXCEL = (".xlsx", ".xlsm", ".xls", ".ods")
_JSON_LINES = (".jsonl", ".ndjson")
_PARQUET = (".parquet", ".pq")
TABLE_SUFFIXES = (*_DELIMITED, *_EXCEL, *_JSON_LINES, *_PARQUET, ".gz")
_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+")


def read_table(source: Any, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """`columns` renames all the columns, in order."""
    frame = _read(source)
    check_shape(*frame.shape)
    if columns is not None:
        if len(columns) != frame.shape[1]:
            raise SimEvalsError(
                f"`columns` gives {len(columns)} names for {frame.shape[1]} columns. Give one for each."
            )
        frame = frame.set_axis(list(columns), axis=1)
    if frame.empty:
        raise SimEvalsError("The data has no rows or no columns. Give a table with a header and one row per case.")
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()].unique()
        raise SimEvalsError(f"More than one column is named {listing(repeated)}. Give each its own name.")
    return frame


def read_tables(source: Any) -> pd.DataFrame:
    """A table, or all those in a folder as one."""
    if not (isinstance(source, str | PathLike) and Path(source).is_dir()):
        return read_table(source)
    tables = [read_table(path) for path in tables_in(Path(source))]
    if not tables or any(set(table) != set(tables[0]) for table in tables):
        raise SimEvalsError(
            f"The folder {source} should hold one or more tables, all with the same columns. Name one file."
        )
    return pd.concat(tables, ignore_index=True)


def tables_in(folder: Path) -> list[Path]:
    return sorted(
        path for path in folder.glob("[!.]*") if path.suffix.lower() in (".csv", ".tsv", *_JSON_LINES, *_PARQUET)
    )


def _read(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    if hasattr(source, "toarray"):
        check_shape(*source.shape)
        return pd.DataFrame(source.toarray())
    if isinstance(source, np.ndarray) and source.ndim in (1, 2):
        return pd.DataFrame(source)
    if isinstance(source, str | PathLike):
        return _read_named(str(source))
    if (datasets := sys.modules.get("datasets")) and isinstance(source, datasets.Dataset | datasets.DatasetDict):
        return _from_dataset(source)
    raise SimEvalsError(
        f"A table should be a path, a hub name, a DataFrame, an array or a Dataset; got {type(source).__name__}."
    )


def is_hub_name(name: str) -> bool:
    return bool(_HUB_NAME.fullmatch(name)) and Path(name).suffix.lower() not in TABLE_SUFFIXES


def _read_named(name: str) -> pd.DataFrame:
    path = Path(name).expanduser()
    if path.is_file():
        return _read_file(path)
    if (workbook := Path(str(path).rpartition("#")[0])).is_file():
        return _read_file(workbook, sheet=name.rpartition("#")[2])
    if path.is_dir():
        files = sorted(child.name for child in path.iterdir())
        raise SimEvalsError(f"{path} is a folder. Name one table in it: {listing(files)}.")
    if is_hub_name(name) and not path.parent.is_dir():
        import datasets

        with blaming(f"There is no file {name}, and loading it from the hub", "Check the name and the connection."):
            return _from_dataset(datasets.load_dataset(name))
    nearby = [child.name for child in path.parent.glob("*.*")]
    raise SimEvalsError(f"There is no file {path}. {suggestion(path.name, nearby) if nearby else 'Check the path.'}")


def _read_file(path: Path, sheet: str | None = None) -> pd.DataFrame:
    from simevals.data.grids import read_delimited, read_workbook

    zipped = path.suffix.lower() == ".gz"
    suffix = Path(path.stem if zipped else path).suffix.lower()
    with blaming(f"Reading {path}", "Check that the file is what its ending says."):
        if suffix in _PARQUET and not zipped:
            about = parquet.read_metadata(path)
            check_shape(about.num_rows, about.num_columns)
            return pd.read_parquet(path)
        if suffix in (*_DELIMITED, *_EXCEL, *_JSON_LINES):
            check_bytes(path.stat().st_size)
            with gzip.open(path) if zipped else path.open("rb") as file:
                content = b"".join(islice(iter(partial(file.read, 2**24), b""), MAX_BYTES // 2**24 + 1))
            check_bytes(len(content))
            if suffix in _EXCEL:
                return read_workbook(content, str(path), sheet)
            check_shape(content.count(b"\n") - 1, 0)
            if suffix in _DELIMITED:
                return read_delimited(content, str(path))
            return pd.DataFrame([json.loads(line) for line in content.splitlines() if line.strip()]).apply(
                dates_from_text
            )
    raise SimEvalsError(f"Cannot read {path}. Save it as .csv, .xlsx, .parquet or .jsonl.")


def _from_dataset(dataset: Any) -> pd.DataFrame:
    """All splits as one table, since a study makes its own."""
    import datasets

    if isinstance(dataset, datasets.DatasetDict):
        dataset = datasets.concatenate_datasets(list(dataset.values()))
    check_shape(*dataset.shape)
    frame = dataset.to_pandas()
    for name, feature in dataset.features.items():
        if isinstance(feature, datasets.ClassLabel):
            frame[name] = pd.Categorical.from_codes(frame[name].fillna(-1).astype(int), feature.names)
    return frame
