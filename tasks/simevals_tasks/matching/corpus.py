"""A corpus of query and document pairs."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from simevals.core import Problems, SimEvalsError, listing, plain
from simevals.data import find_column, has_words

_USUAL_COLUMNS = {
    "query": ["query", "tldrs", "tldr", "summary", "highlights", "target"],
    "document": ["document", "abstract_sentences", "abstract", "article", "source", "text"],
}


@dataclass(frozen=True)
class Corpus:
    documents: list[str]
    queries: list[list[str]]  # of each document
    rows: list[int]  # where each document first stands in the table
    notes: list[str]


def texts_in(cell: Any) -> list[str]:
    """The strings with words in a cell that holds one, several or none."""
    values = cell if pd.api.types.is_list_like(cell) else [cell]
    return [value for value in values if isinstance(value, str) and has_words(value)]


def as_document(cell: Any) -> str:
    # A blank line keeps the given sentence boundaries.
    return "\n\n".join(texts_in(cell))


def read_corpus(table: pd.DataFrame, query: str | None, document: str | None) -> Corpus:
    problems, columns = Problems(), []
    for role, name in (("query", query), ("document", document)):
        with problems.collecting():
            columns.append(table[_column(table, role, name)])
    problems.raise_any()
    found: dict[str, tuple[int, str, list[str]]] = {}
    wordless = copies = 0
    for row, (queries, text) in enumerate(zip(map(texts_in, columns[0]), map(as_document, columns[1]), strict=True)):
        if not (queries and text):
            wordless += 1
            continue
        key = plain(text)
        if key in found:
            copies += 1
        found.setdefault(key, (row, text, []))[2].extend(queries)
    owners = pd.Series(
        [wording for *_, queries in found.values() for wording in set(map(plain, queries))]
    ).value_counts()
    shared = set(owners.index[owners > 1])
    usable = []
    for row, text, queries in found.values():
        unshared = [query for query in dict.fromkeys(queries) if plain(query) not in shared]
        if unshared:
            usable.append((row, text, unshared))
    counts = {
        "Rows left out for having no words in the query or the document": wordless,
        "Repeated documents, merged with their first copy": copies,
        "Queries left out for belonging to several documents": len(shared),
    }
    rows = [row for row, _, _ in usable]
    return Corpus([text for _, text, _ in usable], [unshared for _, _, unshared in usable], rows, counted(counts))


def counted(counts: dict[str, int]) -> list[str]:
    return [f"{what}: {count:,}." for what, count in counts.items() if count]


def _column(table: pd.DataFrame, role: str, name: str | None) -> Any:
    if name is not None:
        return find_column(table.columns, name, role)
    usual = [column for column in table.columns if plain(column) in map(plain, _USUAL_COLUMNS[role])]
    if len(usual) != 1:
        raise SimEvalsError(f"Name the {role} column with `task.{role}`. The columns are {listing(table.columns, 40)}.")
    return usual[0]
