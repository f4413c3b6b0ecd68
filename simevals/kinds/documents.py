"""Text to be read: documents, and candidates for a query."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import pandas as pd
from scipy import sparse

from simevals.core.blocks import Card
from simevals.core.errors import SimEvalsError, blaming
from simevals.core.panel import Cases, Feature, Panel
from simevals.core.screen import Screen
from simevals.core.view import View
from simevals.data.topics import text_topics
from simevals.kinds.drawing.passages import plain_passage, texts_card

QUERY, TEXT = "query", "text"
_TOPICS = 64


class Lexicon(Protocol):
    """What is known of the corpus that candidates come from."""

    rarity: np.ndarray  # each word's inverse document frequency

    def rarity_of(self, term: str) -> float: ...

    def tfidf(self, texts: Sequence[str]) -> sparse.csr_array: ...

    @property
    def embed(self) -> Callable[[Sequence[str]], np.ndarray]:
        """Unit vectors for sentences or phrases."""


@dataclass(frozen=True, eq=False)
class Documents(Panel):
    """Every column but "query" holds a document. A case that is a single text has the one column "text"."""

    sort: ClassVar[Cases] = "text"
    holds_facts = False

    @classmethod
    def single(cls, texts: Sequence[str] | pd.Series) -> Self:
        """Cases of one text each."""
        return cls(pd.Series(texts, dtype=object).to_frame(TEXT))

    def limited(self, view: View) -> Self:
        return self

    def encode(self) -> list[Feature]:
        """Each text's length, and which words it has, as topics."""
        features = []
        for _, texts in self.values.items():
            features.append(Feature(np.log1p(texts.map(len).to_numpy())))
            features += [Feature(column) for column in text_topics(tuple(texts), _TOPICS).T]
        return features

    def explanation_from(self, output: Any, culprit: str) -> Panel:
        from simevals.kinds.highlight import Highlight

        advice = "Give a simevals.Highlight for text, or a list of (start, end, weight) for each text."
        if not isinstance(output, list | tuple | pd.Series) or len(output) != self.documents.size:
            raise SimEvalsError(f"{culprit} gave {type(output).__name__} for {self.documents.size:,} texts. {advice}")
        with blaming(culprit, advice):
            marks = output.loc[self.values.index] if isinstance(output, pd.Series) else output
            return Highlight.of(self, marks)

    def case_cards(self, screen: Screen) -> list[Card]:
        texts = texts_card(self.documents.iloc[0].to_dict(), {})
        if QUERY not in self.values:
            return [texts]
        return [Card("The query", [plain_passage(self.queries[0])], slot="case"), texts]

    @property
    def documents(self) -> pd.DataFrame:
        return self.values.drop(columns=QUERY, errors="ignore")

    @property
    def texts(self) -> list[str]:
        """Of cases that are one text each."""
        return self.documents.iloc[:, 0].tolist()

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

    library: Lexicon

    sort = "matching"
    is_choice = True

    @classmethod
    def of(cls, queries: np.ndarray, documents: np.ndarray, library: Lexicon) -> "Candidates":
        names = [f"candidate {number}" for number in range(1, documents.shape[1] + 1)]
        return cls(pd.DataFrame(np.column_stack([queries, documents]), columns=[QUERY, *names], dtype=object), library)

    @classmethod
    def restored(cls, stored: pd.DataFrame, description: Mapping[str, Any], data: Panel | None) -> Self:
        """Enough to draw: the corpus is not stored."""
        return cls(stored[description["columns"]], None)  # type: ignore[arg-type]


def require_candidates(cases: object) -> Candidates:
    if not isinstance(cases, Candidates):
        raise SimEvalsError("it highlights candidates for a query. Use it in `paper-matching` or `reviewer-matching`.")
    return cases
