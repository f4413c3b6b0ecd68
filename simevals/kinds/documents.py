"""Text to be read: documents, and candidates for a query."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from simevals.core.errors import SimEvalsError
from simevals.core.panel import Panel
from simevals.plugins.study import View

if TYPE_CHECKING:
    from simevals.modalities.text.library import Library

QUERY = "query"


@dataclass(frozen=True, eq=False)
class Documents(Panel):
    """Every column but "query" holds a document."""

    def limited(self, view: View) -> Self:
        return self

    @property
    def documents(self) -> pd.DataFrame:
        return self.values.drop(columns=QUERY, errors="ignore")

    @property
    def queries(self) -> list[str]:
        return self.values[QUERY].tolist() if QUERY in self.values else [""] * len(self.values)

    def pairs(self) -> Iterator[tuple[str, str]]:
        """Query and document, case by case and then column by column."""
        for query, documents in zip(self.queries, self.documents.to_numpy(), strict=True):
            for document in documents:
                yield query, document


@dataclass(frozen=True, eq=False)
class Candidates(Documents):
    """A query, and the documents to choose among. Class k is the k-th of them."""

    library: "Library"

    @classmethod
    def of(cls, queries: np.ndarray, documents: np.ndarray, library: "Library") -> "Candidates":
        names = [f"candidate {number}" for number in range(1, documents.shape[1] + 1)]
        return cls(pd.DataFrame(np.column_stack([queries, documents]), columns=[QUERY, *names], dtype=object), library)


def require_candidates(cases: object) -> Candidates:
    if not isinstance(cases, Candidates):
        raise SimEvalsError("it highlights candidates for a query. Use it in `paper-matching` or `reviewer-matching`.")
    return cases
