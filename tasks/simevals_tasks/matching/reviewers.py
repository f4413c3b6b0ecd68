from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from simevals.core import SimEvalsError, Source, Task
from simevals.data import read_table
from simevals.kinds import Candidates
from simevals.modalities import Library, make_affinity
from simevals.pretrained import DEFAULT_ENCODER
from simevals_tasks.matching import synthetic
from simevals_tasks.matching.choice import choice_source
from simevals_tasks.matching.conference import Conference, named_columns, read_conference
from simevals_tasks.matching.expertise_loss import ExpertiseLoss, rated_pairs

Choice = Literal["submission", "reviewer"]


def reviewer_matching(
    *,
    data: Any = None,
    choose: Choice = "submission",
    candidates: Annotated[int, Field(ge=2, le=10)] = 3,
    qualified: float = 4.0,
    profile: PositiveInt = 20,
    affinity: Any = "tfidf",
    scores: Any = None,
    encoder: str | None = None,
    cases: Annotated[int, Field(ge=100)] = 2000,
) -> Task:
    """Choose the better of two submissions for a reviewer, or the best of a few reviewers for a submission."""
    conference = read_conference(synthetic.conference(np.random.default_rng(0)) if data is None else data)
    encoder = encoder or ("lsa" if data is None else DEFAULT_ENCODER)
    given = None if scores is None else _score_table(scores)
    return Task(
        name="reviewer-matching",
        synthetic=data is None,
        cases=_Questions(conference, given, choose, candidates, qualified, profile, affinity, encoder, cases),
        metric=ExpertiseLoss() if choose == "submission" else "accuracy",
        shows="matching",
        question="Which submission suits this reviewer better?"
        if choose == "submission"
        else "Which reviewer suits this submission best?",
        selection_is_message=True,
    )


@dataclass(frozen=True)
class _Questions:
    _conference: Conference
    _scores: pd.Series | None
    choose: Choice
    candidates: int
    qualified: float
    profile: int
    affinity: Any
    encoder: str
    cases: int

    def __call__(self, rng: np.random.Generator) -> Source:
        papers = self._conference.papers
        notes = list(self._conference.notes)
        profiles = {
            reviewer: "\n\n".join(papers[past[place]] for place in sorted(rng.permutation(len(past))[: self.profile]))
            for reviewer, past in self._conference.past_papers.items()
        }
        # Each question is a row of (reviewer, paper) pairs, the right one first until they are shuffled.
        reviewers, submissions, details = self._submissions() if self.choose == "submission" else self._reviewers(rng)
        if not len(details):
            raise SimEvalsError("The ratings make no question. Give reviewers different ratings, or lower `qualified`.")
        asked = np.sort(rng.permutation(len(details))[: self.cases])
        groups = pd.Index(list(profiles)).get_indexer(reviewers[asked, 0])
        order = rng.permuted(np.tile(np.arange(reviewers.shape[1]), (len(asked), 1)), axis=1)
        reviewers = reviewers[asked[:, None], order]
        submissions = submissions[asked[:, None], order]
        texts = [
            np.vectorize(known.get, [object])(ids) for known, ids in ((profiles, reviewers), (papers, submissions))
        ]
        queries, documents = texts if self.choose == "submission" else texts[::-1]
        library = Library(list(papers.values()), self.encoder)
        if self._scores is None:
            model = make_affinity(self.affinity, library)
            scores = model.scores(list(queries.ravel()), list(documents.ravel()))
        else:
            pairs = pd.MultiIndex.from_arrays([reviewers.ravel(), submissions.ravel()])
            model = None
            scores = self._scores.reindex(pairs).to_numpy(dtype=float)
            absent = pairs[~np.isfinite(scores)].unique()
            if len(absent):
                raise SimEvalsError(
                    f"`scores` lacks {len(absent):,} pairs of reviewer and paper, such as {absent[0]}. Add them."
                )
        if self.choose == "reviewer":
            notes.append("A reviewer who did not rate a paper is assumed less qualified than one who rated it highly.")
        shown = Candidates.of(queries[:, 0], documents, library)
        details = details.iloc[asked].reset_index(drop=True)
        return choice_source(shown, order.argmin(axis=1), scores.reshape(order.shape), model, groups, details, notes)

    def _submissions(self) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
        ratings = self._conference.ratings
        pairs = np.column_stack(rated_pairs(ratings))
        reviewers, submissions, expertise = (column.to_numpy()[pairs] for _, column in ratings.items())
        return reviewers, submissions, pd.DataFrame({"stakes": expertise[:, 0] - expertise[:, 1]})

    def _reviewers(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
        """Rivals are drawn as often as they are answers, so that who a reviewer is says nothing."""
        ratings, past = self._conference.ratings, self._conference.past_papers
        experts = ratings[ratings["expertise"] >= self.qualified]
        frequency = experts["reviewer_id"].value_counts(sort=False)
        rows = []
        for reviewer, paper, _ in experts.to_numpy():
            excluded = [
                *experts.loc[experts["paper_id"] == paper, "reviewer_id"],
                *(author for author in frequency.index if paper in past[author]),
            ]
            rivals = frequency.drop(list(set(excluded)))
            if len(rivals) >= self.candidates - 1:
                drawn = rng.choice(rivals.index, self.candidates - 1, replace=False, p=rivals / rivals.sum())
                rows.append([paper, reviewer, *drawn])
        table = np.array(rows, dtype=object).reshape(-1, self.candidates + 1)
        return table[:, 1:], np.repeat(table[:, :1], self.candidates, axis=1), pd.DataFrame(index=range(len(table)))


def _score_table(given: Any) -> pd.Series:
    table = named_columns(read_table(given), ["reviewer_id", "paper_id", "similarity"], "scores").drop_duplicates()
    if table.duplicated(["reviewer_id", "paper_id"]).any():
        raise SimEvalsError("`scores` gives several similarities for one reviewer and paper. Keep one method's.")
    return table.set_index(["reviewer_id", "paper_id"])["similarity"]
