from dataclasses import dataclass
from os import PathLike
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from simevals.core import SimEvalsError, Source, Task, blaming
from simevals.data import read_tables
from simevals.kinds import Candidates
from simevals.modalities import Library, make_affinity
from simevals.pretrained import DEFAULT_ENCODER
from simevals_tasks.matching.choice import choice_source
from simevals_tasks.matching.corpus import Corpus, read_corpus
from simevals_tasks.matching.questions import hard_questions, likeness_within, similar_sets
from simevals_tasks.matching.synthetic import summarised_papers

_SEEDS, _SETS_PER_SEED, _QUESTIONS = 4000, 16, 120_000
_MIN_DOCUMENTS, _MIN_HARD = 50, 30  # the second is for each candidate position


def paper_matching(
    *,
    data: Any = None,
    query: str | None = None,
    document: str | None = None,
    candidates: Annotated[int, Field(ge=2, le=10)] = 3,
    affinity: Any = "tfidf",
    scores: Any = None,
    encoder: str | None = None,
    cases: Annotated[int, Field(ge=100)] = 2000,
) -> Task:
    """Match a summary to one of a few similar documents, with affinity scores shown."""
    table = summarised_papers(np.random.default_rng(0)) if data is None else read_tables(data)
    corpus = read_corpus(table, query, document)
    if len(corpus.documents) < _MIN_DOCUMENTS:
        raise SimEvalsError(
            f"The corpus has {len(corpus.documents)} usable documents, and at least {_MIN_DOCUMENTS} are needed. "
            + " ".join(corpus.notes)
        )
    encoder = encoder or ("lsa" if data is None else DEFAULT_ENCODER)
    questions = _Questions(
        corpus, None if scores is None else _score_matrix(scores, len(table)), candidates, affinity, encoder, cases
    )
    return Task(
        name="paper-matching",
        synthetic=data is None,
        cases=questions,
        shows="matching",
        question="Which document does the summary describe?",
        selection_is_message=True,
    )


@dataclass(frozen=True)
class _Questions:
    _corpus: Corpus
    _scores: np.ndarray | None
    candidates: int
    affinity: Any
    encoder: str
    cases: int

    def __call__(self, rng: np.random.Generator) -> Source:
        corpus = self._corpus
        library = Library(self._corpus.documents, self.encoder)
        sets = similar_sets(library.vectors, self.candidates, _SEEDS, _SETS_PER_SEED, rng)
        # Every member of every set is as likely to be asked about; hard questions are scarce, so a set may recur.
        chosen, answers = np.divmod(rng.permutation(sets.size)[:_QUESTIONS], self.candidates)
        sets, answers = _shuffled(sets[chosen], answers, rng)
        right = sets[np.arange(len(sets)), answers]
        queries = np.array(
            [corpus.queries[paper][rng.integers(len(corpus.queries[paper]))] for paper in right], dtype=object
        )
        documents = np.array(corpus.documents, dtype=object)[sets]
        rows = np.array(corpus.rows)
        if self._scores is None:
            model = make_affinity(self.affinity, library)
            scores = model.scores(list(np.repeat(queries, self.candidates)), list(documents.ravel())).reshape(
                sets.shape
            )
        else:
            model = None
            scores = np.asarray(self._scores[rows[right, None], rows[sets]], dtype=float)
            if not np.isfinite(scores).all():
                raise SimEvalsError(
                    "`scores` has missing or infinite entries. Give a number for every query and document."
                )

        cues = [np.log(np.vectorize(len)(documents)), likeness_within(library.vectors, sets).sum(axis=2)]
        hard = hard_questions(answers, right, scores, cues, rng)[: self.cases]
        lead = scores[np.arange(len(sets)), answers] - np.sort(scores, axis=1)[:, -2]
        if len(hard) < _MIN_HARD * self.candidates:
            raise SimEvalsError(
                f"Only {len(hard)} hard questions can be made, since the top score is right on {np.mean(lead > 0):.1%} "
                "of all. Give a larger corpus, fewer `candidates`, or a weaker `affinity`."
            )
        clear = np.setdiff1d(np.flatnonzero(lead > max(np.median(lead), 0)), hard)
        easy = (
            clear[: max(len(hard) // 4, _MIN_HARD * self.candidates)]
            if len(clear) >= _MIN_HARD * self.candidates
            else clear[:0]
        )
        asked = np.r_[hard, easy]
        note = (
            f"The top score is right on {np.mean(lead > 0):.1%} of all {len(sets):,} questions formed, and on "
            f"{np.mean(lead[hard] > 0):.1%} of the hard ones, which have {len(set(right[hard])):,} different answers."
        )
        details = pd.DataFrame({"part": ["hard"] * len(hard) + ["easy"] * len(easy)})
        shown = Candidates.of(queries[asked], documents[asked], library)
        return choice_source(
            shown, answers[asked], scores[asked], model, rows[right[asked]], details, [*corpus.notes, note]
        )


def _shuffled(sets: np.ndarray, answers: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    order = rng.random(sets.shape).argsort(axis=1)
    return np.take_along_axis(sets, order, axis=1), (order == answers[:, None]).argmax(axis=1)


def _score_matrix(given: Any, rows: int) -> np.ndarray:
    with blaming("Reading `scores`", "Give an array or a .npy file."):
        matrix = np.load(given, mmap_mode="r") if isinstance(given, str | PathLike) else np.asarray(given)
    if matrix.shape != (rows, rows):
        raise SimEvalsError(
            f"`scores` should be {rows:,} by {rows:,}: each row's query by each row's document. Got {matrix.shape}."
        )
    return matrix
