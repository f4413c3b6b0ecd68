from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

from simevals.core import Context
from simevals.data import segments
from simevals.kinds import Candidates, Highlight, Mark, require_candidates
from simevals.plugins import explains


@explains("matching")
def contrastive(cases: Candidates, context: Context) -> Highlight:
    """Text: the query's words that a candidate has and its rivals lack."""
    library = require_candidates(cases).library

    @cache
    def vocabulary(text: str) -> set[str]:
        return {word.term for word in segments.words(text) if segments.is_content(word.term)}

    def mark(query: str, documents: Sequence[str]) -> Iterator[list[Mark]]:
        holders = Counter(term for document in documents for term in vocabulary(document) & vocabulary(query))
        # A word that every candidate has cannot help to choose, however well it matches.
        weights = {
            term: library.rarity_of(term) * (len(documents) - count) / (len(documents) - 1)
            for term, count in holders.items()
            if count < len(documents)
        }
        for document in documents:
            yield [
                (word.start, word.end, weights[word.term]) for word in segments.words(document) if word.term in weights
            ]

    questions = zip(cases.queries, cases.documents.to_numpy(), strict=True)
    return Highlight.of(
        cases, (marks for question in questions for marks in mark(*question)), "distinguishing query words"
    )
