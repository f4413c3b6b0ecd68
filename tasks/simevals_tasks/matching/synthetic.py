"""A synthetic literature in made-up words. Each idea has two names, so a summary may reword its paper."""

import numpy as np
import pandas as pd

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_FORMS = [
    "We study {} and {} under {}.",
    "The {} of {} depends on {}.",
    "Earlier work links {} to {} without {}.",
    "Our {} improves {} for {}.",
    "Experiments on {} confirm {} and {}.",
]
_IDEAS_PER_FIELD = 24


class Literature:
    def __init__(self, fields: int, rng: np.random.Generator) -> None:
        self._rng = rng
        numbers = rng.choice(len(_SYLLABLES) ** 3, (fields, _IDEAS_PER_FIELD, 2), replace=False)
        parts = np.array(_SYLLABLES, dtype=object)[np.array(np.unravel_index(numbers, (len(_SYLLABLES),) * 3))]
        self._names = parts.sum(axis=0)

    def paper(self, field: int) -> tuple[list[str], str]:
        """An abstract, one sentence of which holds the paper's own point, and a summary of that point."""
        point = self._rng.choice(_IDEAS_PER_FIELD, 3, replace=False)
        background = [self._rng.choice(_IDEAS_PER_FIELD, 3, replace=False) for _ in range(self._rng.integers(4, 8))]
        background.insert(self._rng.integers(len(background) + 1), point)
        return [self._sentence(field, ideas) for ideas in background], self._sentence(field, point)

    def _sentence(self, field: int, ideas: np.ndarray) -> str:
        names = self._names[field, self._rng.permutation(ideas), (self._rng.random(3) < 0.15).astype(int)]
        return _FORMS[self._rng.integers(len(_FORMS))].format(*names)


def summarised_papers(rng: np.random.Generator, count: int = 600) -> pd.DataFrame:
    literature = Literature(12, rng)
    return pd.DataFrame([literature.paper(number % 12) for number in range(count)], columns=["document", "query"])


def conference(rng: np.random.Generator, reviewers: int = 60) -> dict[str, pd.DataFrame]:
    """The three tables of `reviewer-matching`. Expertise falls with the distance between fields, with noise."""
    fields = 12
    literature = Literature(12, rng)
    papers: list[dict[str, str]] = []

    def write(field: int) -> str:
        abstract, title = literature.paper(field % fields)
        papers.append({"paper_id": f"paper {len(papers)}", "title": title, "abstract": " ".join(abstract)})
        return papers[-1]["paper_id"]

    profiles, ratings = [], []
    for number in range(reviewers):
        name = f"reviewer {number}"
        profiles.append({"reviewer_id": name, "paper_ids": [write(number + step) for step in rng.poisson(0.7, 6)]})
        ratings += [
            {
                "reviewer_id": name,
                "paper_id": write(number + step),
                "expertise": np.clip(round(4.8 - step + rng.normal(0, 0.8)), 1, 5),
            }
            for step in rng.integers(5, size=8)
        ]
    return {"expertise": pd.DataFrame(ratings), "papers": pd.DataFrame(papers), "reviewers": pd.DataFrame(profiles)}
