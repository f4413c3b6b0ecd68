"""Reading responses from a frame, a file or a folder."""

import os
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from simevals.core.errors import SimEvalsError, listing, suggestion
from simevals.data.columns import find_column
from simevals.data.reading import read_table, table_files, tables_in
from simevals.humans.answers import spelled, spelling
from simevals.humans.columns import check_roles, find_roles, with_time_unit, words_of
from simevals.humans.key import SCREEN, find_study, marked_with, read_key
from simevals.humans.trials import Trials, trials_of
from simevals.results.folder import RESULTS


def read_trials(
    responses: Any,
    *,
    near: str | PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
    answers: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
    threshold: float | None = None,
    keep_inattentive: bool = False,
) -> Trials:
    """An exported study's key is looked for in `near` and above the responses."""
    path = Path(os.path.expanduser(responses)) if isinstance(responses, str | PathLike) else None
    if path is not None and not path.exists() and "#" not in path.name:
        raise SimEvalsError(f"There is no file or folder {path}. Give the responses as a table, or a folder of them.")
    if path is not None and path.is_dir():
        table, notes = _folder(path, columns or {})
    else:
        table = read_table(responses).reset_index(drop=True)
        notes = []
    for name, value in (where or {}).items():
        cells = table[find_column(table.columns, name, "--where")]
        table = table[spelled(cells) == spelling(value)]
        if table.empty:
            raise SimEvalsError(f"No row has {name} = {value!r}. {suggestion(value, cells.dropna().unique())}")
        notes.append(f"Only rows with {name} = {value} are read.")
    if _is_exported(table):
        table = table.rename(columns=words_of)
        places = [*([Path(near)] if near else []), *([path, *path.absolute().parents[:2]] if path else [])]
        study = find_study(table[SCREEN], places)
        trials = replace(marked_with(read_key(study), table, threshold, keep_inattentive), study=study)
    else:
        table, named = with_time_unit(table, columns or {})
        trials = trials_of(table, named, answers or {}, threshold)
    trials.notes[:0] = notes
    return trials


def _is_exported(table: pd.DataFrame) -> bool:
    """Responses to an exported study name each screen by a code, and only its key knows the arm."""
    names = set(map(words_of, table.columns))
    return {SCREEN, "participant"} <= names and bool({"choice", "answer"} & names) and "arm" not in names


def _folder(folder: Path, named: Mapping[str, str]) -> tuple[pd.DataFrame, list[str]]:
    """Tables that are not responses, such as a summary, are passed over."""
    if (folder / RESULTS).is_file():
        raise SimEvalsError(f"{folder} is a run's folder. Give the responses after it: simevals compare DIR RESPONSES.")
    if (folder / "responses").is_dir():
        folder = folder / "responses"
    tables, passed = {}, {}
    paths = tables_in(folder)
    for path in paths:
        try:
            table = read_table(path)
        except SimEvalsError as error:
            raise SimEvalsError(f"{path.name}: {error}") from error
        try:
            if not _is_exported(table):
                check_roles(find_roles(table.columns, named), table.columns)
        except SimEvalsError as error:
            passed[path.name] = f"{path.name}: {error}"
            continue
        tables[path.name] = table
    if not tables:
        raise SimEvalsError(
            next(iter(passed.values()), f"There are no responses in {folder} yet. Put CSV files there.")
        )
    first, *_ = tables
    unlike = [name for name, table in tables.items() if set(table) != set(tables[first])]
    if unlike and not all(map(_is_exported, tables.values())):
        raise SimEvalsError(f"In {folder}, {first} and {unlike[0]} have different columns. Name one file.")
    notes = [f"Passed over, since they hold no trials: {listing(passed)}."] if passed else []
    unread = [path.name for path in table_files(folder) if path not in paths]
    if unread:
        notes.append(f"Not read, since they are in another format: {listing(unread)}.")
    return pd.concat(tables.values(), ignore_index=True), notes
