"""Tables from files, frames and the Hugging Face hub."""

import re
import sys
from collections.abc import Collection, Hashable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from simevals.core.errors import SimEvalsError, blaming, listing, suggestion
from simevals.data.contents import ZIPPED_SUFFIXES, Contents, read_contents, suffix_of
from simevals.data.delimited import read_delimited
from simevals.data.json_tables import read_json
from simevals.data.limits import check_before_loading, check_shape

_DELIMITED = (".csv", ".tsv", ".tab", ".txt", ".data", ".test", ".dat")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_JSON_LINES = (".jsonl", ".ndjson")
_JSON = (*_JSON_LINES, ".json")
_PARQUET = (".parquet", ".pq")
_FEATHER = (".feather", ".arrow")
_STATISTICAL = (".dta", ".sav", ".zsav", ".arff")
_UNZIPPED = (*_DELIMITED, *_WORKBOOKS, *_JSON, *_PARQUET, *_FEATHER, *_STATISTICAL)
TABLE_SUFFIXES = (*_UNZIPPED, *ZIPPED_SUFFIXES)
_FORMULA_GUARD = re.compile(r"^'(?=\s*[-=+@])")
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
    elif isinstance(source, str | PathLike) and frame.columns.has_duplicates:
        frame = _with_distinct_names(frame)
    if frame.empty:
        raise SimEvalsError("The data has no rows or no columns. Give a table with a header and one row per case.")
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()].unique()
        raise SimEvalsError(f"More than one column is named {listing(repeated)}. Give each its own name.")
    return frame


def read_csv(path: Path, verbatim: Collection[str]) -> pd.DataFrame:
    """A file whose `verbatim` columns are names, so that 007 and NA stay as they are written.

    The apostrophe that keeps a spreadsheet from running text as a formula is not part of the text.
    """
    if not path.is_file():
        raise SimEvalsError(f"There is no file {path}.")
    with blaming(f"Reading {path}", "Check that it is a CSV file."):
        frame = read_delimited(read_contents(path, None, ()), [*verbatim, *(f"'{name}" for name in verbatim)])
    frame = frame.rename(columns=lambda name: _FORMULA_GUARD.sub("", name))
    return read_table(_with_distinct_names(frame).replace(_FORMULA_GUARD, "", regex=True))


def _with_distinct_names(frame: pd.DataFrame) -> pd.DataFrame:
    """A second `age` becomes `age.1`, as in pandas. An exact copy is left out, or it would outlive `drop = "age"`."""
    columns: dict[Hashable, pd.Series] = {}
    for name, values in frame.items():
        if name in columns and values.equals(columns[name]):
            continue
        distinct, number = name, 0
        while distinct in columns or (number and distinct in frame.columns):
            number += 1
            distinct = f"{name}.{number}"
        columns[distinct] = values
    return pd.DataFrame(columns)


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


def table_files(folder: Path) -> list[Path]:
    """Every file that may be a table. Text files are taken for notes."""
    return sorted(path for path in folder.glob("[!.]*") if suffix_of(path) in set(TABLE_SUFFIXES) - {".txt"})


def tables_in(folder: Path) -> list[Path]:
    """Beside CSV, JSON Lines or Parquet files, those of other formats are taken for copies or descriptions."""
    files = table_files(folder)
    return [path for path in files if suffix_of(path) in (".csv", ".tsv", *_JSON_LINES, *_PARQUET)] or files


def _read(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    if hasattr(source, "toarray"):
        check_before_loading(*source.shape)
        return pd.DataFrame(source.toarray())
    if isinstance(source, np.ndarray) and source.ndim in (1, 2):
        return pd.DataFrame(source)
    if isinstance(source, str | PathLike):
        return _read_named(str(source))
    datasets = sys.modules.get("datasets")
    polars = sys.modules.get("polars")
    if datasets and isinstance(source, datasets.Dataset | datasets.DatasetDict):
        return _from_dataset(source)
    if polars and isinstance(source, polars.LazyFrame):
        source = source.collect()
    is_one_column = len(getattr(source, "shape", ())) == 1
    if hasattr(source, "__arrow_c_stream__") and not is_one_column:
        with blaming(f"Reading the {type(source).__name__} as a table"):
            return pa.table(source).to_pandas(date_as_object=False)
    raise SimEvalsError(
        "A table should be a path, a hub name, a pandas, Polars or Arrow table, an array or a Dataset; "
        f"got {type(source).__name__}."
    )


def is_hub_name(name: str) -> bool:
    """`owner/name`, or `owner/name#configuration`."""
    repository = name.partition("#")[0]
    return bool(_HUB_NAME.fullmatch(repository)) and suffix_of(repository) not in TABLE_SUFFIXES


def load_from_hub(name: str) -> Any:
    import datasets

    repository, _, configuration = name.partition("#")
    fix = f"Check the name and the connection. To choose a configuration, write '{repository}#NAME'."
    with blaming(f"There is no file {name}, and loading it from the hub", fix):
        return datasets.load_dataset(repository, configuration) if configuration else datasets.load_dataset(repository)


def _read_named(name: str) -> pd.DataFrame:
    path = Path(name).expanduser()
    if path.is_file():
        return _read_file(path)
    for mark in re.finditer("#", name):
        container = Path(name[: mark.start()]).expanduser()
        if container.is_file():
            return _read_file(container, part=name[mark.end() :])
    if path.is_dir():
        files = sorted(child.name for child in path.iterdir())
        raise SimEvalsError(f"{path} is a folder. Name one table in it: {listing(files)}.")
    if is_hub_name(name) and not path.parent.is_dir():
        with blaming(f"Joining the splits of {name}", "Load one with `datasets`, and give that."):
            return _from_dataset(load_from_hub(name))
    nearby = [child.name for child in path.parent.glob("*.*")]
    raise SimEvalsError(f"There is no file {path}. {suggestion(path.name, nearby) if nearby else 'Check the path.'}")


def _read_file(path: Path, part: str | None = None) -> pd.DataFrame:
    suffix = suffix_of(path)
    if suffix not in TABLE_SUFFIXES:
        raise _unknown_format(str(path))
    with blaming(f"Reading {path}", "Check that the file is what its ending says."):
        if suffix in (*_PARQUET, *_FEATHER):
            return _read_columnar(path, suffix)
        return _read_contents(read_contents(path, part, _UNZIPPED))


def _unknown_format(name: str) -> SimEvalsError:
    return SimEvalsError(f"Cannot read {name}. Save it as .csv, .xlsx, .parquet or .jsonl.")


def _read_contents(contents: Contents) -> pd.DataFrame:
    if contents.suffix in _DELIMITED:
        return read_delimited(contents)
    if contents.suffix in _JSON:
        return read_json(contents)
    if contents.suffix in (*_PARQUET, *_FEATHER):
        return _read_columnar(pa.BufferReader(contents.data), contents.suffix)
    # These load their libraries only when needed.
    if contents.suffix in _WORKBOOKS:
        from simevals.data.workbooks import read_workbook

        return read_workbook(contents)
    if contents.suffix in _STATISTICAL:
        from simevals.data.statistical import read_arff, read_stata_or_spss

        return read_arff(contents) if contents.suffix == ".arff" else read_stata_or_spss(contents)
    raise _unknown_format(contents.name)


def _read_columnar(file: Path | pa.BufferReader, suffix: str) -> pd.DataFrame:
    if suffix in _PARQUET:
        about = parquet.read_metadata(file)
        check_before_loading(about.num_rows, about.num_columns)
        return pd.read_parquet(file)
    from pyarrow import dataset, fs

    fragment = dataset.IpcFileFormat().make_fragment(file, fs.LocalFileSystem() if isinstance(file, Path) else None)
    check_before_loading(fragment.count_rows(), len(fragment.physical_schema))
    return fragment.to_table().to_pandas(date_as_object=False)


def _from_dataset(dataset: Any) -> pd.DataFrame:
    """All splits as one table, since a study makes its own."""
    import datasets

    if isinstance(dataset, datasets.DatasetDict):
        dataset = datasets.concatenate_datasets(list(dataset.values()))
    check_before_loading(*dataset.shape)
    frame = dataset.to_pandas()
    for name, feature in dataset.features.items():
        if isinstance(feature, datasets.ClassLabel):
            frame[name] = pd.Categorical.from_codes(frame[name].fillna(-1).astype(int), feature.names)
    return frame
