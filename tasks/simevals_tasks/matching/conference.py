"""Reading a conference's three tables."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from simevals.core import Problems, SimEvalsError
from simevals.data import as_id, column_type, find_column, read_table, table_files, tables_in
from simevals_tasks.matching.corpus import as_document, counted, texts_in

_COLUMNS = {
    "expertise": ["reviewer_id", "paper_id", "expertise"],
    "papers": ["paper_id", "title", "abstract"],
    "reviewers": ["reviewer_id", "paper_ids"],
}


@dataclass(frozen=True)
class Conference:
    ratings: pd.DataFrame
    papers: dict[str, str]
    past_papers: dict[str, list[str]]
    notes: list[str]


def named_columns(table: pd.DataFrame, columns: list[str], purpose: str) -> pd.DataFrame:
    """The wanted columns under their usual spellings, with ids as text."""
    chosen = table[[find_column(table.columns, name, purpose) for name in columns]].set_axis(columns, axis=1)
    return chosen.assign(**{name: chosen[name].map(as_id) for name in columns if name.endswith("_id")})


def _files_by_name(folder: Path) -> dict[str, Path]:
    """Of two files with one name, the one that `tables_in` prefers."""
    paths = [*table_files(folder), *tables_in(folder)]
    return {path.name.lower().removesuffix(".gz").removesuffix(".zip").rsplit(".", 1)[0]: path for path in paths}


def read_conference(data: Any) -> Conference:
    sources = data if isinstance(data, Mapping) else _files_by_name(Path(data))
    problems, tables = Problems(), {}
    for name, columns in _COLUMNS.items():
        with problems.collecting():
            if name not in sources:
                raise SimEvalsError(f"`data` should be a folder with a table named {name} (such as {name}.csv).")
            tables[name] = named_columns(read_table(sources[name]), columns, name)
    problems.raise_any()
    ratings = tables["expertise"].drop_duplicates()
    listed = tables["papers"]
    if column_type(ratings["expertise"]) != "number":
        raise SimEvalsError("The expertise column should hold numbers, higher for more expertise.")
    twice = ratings.duplicated(["reviewer_id", "paper_id"])
    if twice.any():
        reviewer, paper, _ = ratings[twice].iloc[0]
        raise SimEvalsError(f"Reviewer {reviewer} has two different ratings for paper {paper}. Keep one.")
    texts = {paper: as_document([title, *texts_in(abstract)]) for paper, title, abstract in listed.to_numpy()}
    papers = {paper: text for paper, text in texts.items() if text}
    rated = set(zip(ratings["reviewer_id"], ratings["paper_id"], strict=True))
    wanted = {reviewer: _ids(cell) for reviewer, cell in tables["reviewers"].to_numpy()}
    past = {}
    for reviewer, ids in wanted.items():
        # A submission in its own reviewer's profile would match itself.
        profile = [paper for paper in ids if paper in papers and (reviewer, paper) not in rated]
        if profile:
            past[reviewer] = profile
    usable = ratings["reviewer_id"].isin(past) & ratings["paper_id"].isin(papers) & ratings["expertise"].notna()
    counts = {
        "Papers with no abstract, shown by title alone": sum(not texts_in(abstract) for abstract in listed["abstract"]),
        "Past papers left out of profiles for having no text": sum(
            past_paper not in papers for ids in wanted.values() for past_paper in ids
        ),
        "Ratings left out for lacking a value, a text or a profile": int((~usable).sum()),
    }
    if not usable.any():
        raise SimEvalsError(
            "No rating has both a paper and a profile. Check that the ids match across the three tables."
        )
    return Conference(ratings[usable].reset_index(drop=True), papers, past, counted(counts))


def _ids(cell: Any) -> list[str]:
    """A list, or ids separated by spaces, commas or semicolons, which may be how a list was written into a CSV file."""
    if pd.api.types.is_list_like(cell):
        ids = cell
    else:
        ids = [] if pd.isna(cell) else re.findall(r"""[^\s,;'"\[\]]+""", as_id(cell))
    return list(dict.fromkeys(map(as_id, ids)))
