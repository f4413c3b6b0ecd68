"""Tables from files, frames and the Hugging Face hub."""

import json
import re
import sys
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simevals.data.cells import dates_from_text
from simevals.errors import SimEvalsError, blaming, listing, suggestion

_DELIMITED = (".csv", ".tsv", ".txt")
_JSON_LINES = (".jsonl", ".ndjson")
_PARQUET = (".parquet", ".pq")
_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+")


def read_table(source: Any) -> pd.DataFrame:
    frame = _read(source)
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
    return bool(_HUB_NAME.fullmatch(name)) and Path(name).suffix.lower() not in _DELIMITED + _JSON_LINES + _PARQUET


def _read_named(name: str) -> pd.DataFrame:
    path = Path(name).expanduser()
    if path.is_file():
        return _read_file(path)
    if path.is_dir():
        files = sorted(child.name for child in path.iterdir())
        raise SimEvalsError(f"{path} is a folder. Name one table in it: {listing(files)}.")
    if is_hub_name(name) and not path.parent.is_dir():
        import datasets

        with blaming(f"There is no file {name}, and loading it from the hub", "Check the name and the connection."):
            return _from_dataset(datasets.load_dataset(name))
    nearby = [child.name for child in path.parent.glob("*.*")]
    raise SimEvalsError(f"There is no file {path}. {suggestion(path.name, nearby) if nearby else 'Check the path.'}")


def _read_file(path: Path) -> pd.DataFrame:
    suffix = path.suffix.lower()
    with blaming(f"Reading {path}", "Check that the file is what its ending says."):
        if suffix in _PARQUET:
            return pd.read_parquet(path)
        if suffix in _JSON_LINES:
            with path.open(encoding="utf-8-sig") as lines:
                return pd.DataFrame([json.loads(line) for line in lines if line.strip()]).apply(dates_from_text)
        if suffix in _DELIMITED:
            from simevals.data.delimited import read_delimited

            return read_delimited(path)
    raise SimEvalsError(f"Cannot read {path}. Save it as CSV (.csv), Parquet (.parquet) or JSON Lines (.jsonl).")


def _from_dataset(dataset: Any) -> pd.DataFrame:
    """All splits as one table, since a study makes its own."""
    import datasets

    if isinstance(dataset, datasets.DatasetDict):
        dataset = datasets.concatenate_datasets(list(dataset.values()))
    frame = dataset.to_pandas()
    for name, feature in dataset.features.items():
        if isinstance(feature, datasets.ClassLabel):
            frame[name] = pd.Categorical.from_codes(frame[name].fillna(-1).astype(int), feature.names)
    return frame
