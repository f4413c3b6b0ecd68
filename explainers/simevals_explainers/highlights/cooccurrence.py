from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from pydantic import PositiveInt

from simevals.core import Context
from simevals.data import Span, Word, segments
from simevals.kinds import Candidates, Highlight, Mark, require_candidates
from simevals.plugins import explains


class QuerySentence:
    def __init__(self, text: str) -> None:
        terms = segments.terms(text)
        self.length = len(terms)
        self._places: dict[str, int] = defaultdict(int)  # a bit for each place where the term stands
        for place, term in enumerate(terms):
            self._places[term] |= 1 << place

    def rouge_l(self, sentence: Sequence[Word]) -> float:
        """The F-measure of the longest common subsequence, which is found a row of bits at a time."""
        every = row = (1 << self.length) - 1
        for word in sentence:
            if matches := row & self._places.get(word.term, 0):
                row = ((row + matches) | (row - matches)) & every
        return 2 * (self.length - row.bit_count()) / (self.length + len(sentence))

    def shared_phrases(self, sentence: Sequence[Word]) -> Iterator[Span]:
        """Runs of words that also stand together in the query, unless they are all stop words."""
        runs: list[list[Word]] = []
        ends = 0
        for word in sentence:
            places = self._places.get(word.term, 0)
            if ends := (ends << 1) & places:
                runs[-1].append(word)
            elif ends := places:
                runs.append([word])
        return ((run[0].start, run[-1].end) for run in runs if any(segments.is_content(word.term) for word in run))


@explains("matching")
def cooccurrence(cases: Candidates, context: Context, *, sentences: PositiveInt = 3) -> Highlight:
    """Text: for each query sentence, the closest sentences by ROUGE-L and the phrases that they share."""

    @cache
    def parsed(query: str) -> list[QuerySentence]:
        return [QuerySentence(text) for text in segments.sentence_texts(query)]

    def mark(query: str, document: str) -> list[Mark]:
        spans = segments.sentences(document)
        words = segments.words_by_sentence(document)
        weights: dict[Span, float] = defaultdict(float)
        for asked in parsed(query):
            scores = [asked.rouge_l(sentence) for sentence in words]
            for place in sorted(range(len(spans)), key=lambda place: -scores[place])[:sentences]:
                for span in (spans[place], *asked.shared_phrases(words[place])) if scores[place] else ():
                    weights[span] = max(weights[span], scores[place])
        return [(*span, weight) for span, weight in weights.items()]

    return Highlight.by_pair(require_candidates(cases), mark, "ROUGE-L sentences and shared phrases")
