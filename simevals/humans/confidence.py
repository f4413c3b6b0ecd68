"""Confidence ratings, as numbers or in words, in their order."""

import re

import numpy as np
import pandas as pd

from simevals.humans.columns import words_of

_MOST_LEVELS = 11
_BINS = 5
_LADDER = [
    "no|none|not at all|not|guess|guessing|just guessing",
    "very (low|weak|unsure)",
    "low|weak|slightly|unsure",
    "medium|moderate|moderately|somewhat|neutral",
    "fairly|quite",
    "high|strong|",
    "very( high| strong)?",
    "certain|certainty|completely|extremely",
]


def confidence_levels(ratings: pd.Series) -> pd.Series:
    """As categories, which are `ordered` unless the words are not known."""
    if pd.api.types.is_numeric_dtype(ratings):
        if ratings.nunique() > _MOST_LEVELS:
            bins = pd.qcut(ratings, _BINS, duplicates="drop")
            ends = ratings.groupby(bins, observed=False).agg(["min", "max"]).fillna(0)
            return bins.cat.rename_categories([f"{low:g} to {high:g}" for low, high in ends.to_numpy()])
        levels = np.sort(ratings.dropna().unique())
        ordered = ratings.astype(pd.CategoricalDtype(levels, ordered=True))
        return ordered.cat.rename_categories([f"{level:g}" for level in levels])
    ranks = {level: _rank(level) for level in ratings.dropna().unique()}
    known = None not in ranks.values() and len(set(ranks.values())) == len(ranks)
    return ratings.astype(pd.CategoricalDtype(sorted(ranks, key=lambda level: ranks[level] or 0), ordered=known))


def _rank(level: object) -> int | None:
    words = " ".join(word for word in words_of(level).split() if word not in ("confidence", "confident", "sure"))
    if number := re.match(r"\d+", words):
        return int(number[0])
    return next((rank for rank, pattern in enumerate(_LADDER) if re.fullmatch(pattern, words)), None)
