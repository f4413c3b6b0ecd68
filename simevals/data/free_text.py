"""Columns of running text."""

import numpy as np
import pandas as pd

from simevals.core.errors import listing
from simevals.data.columns import column_type
from simevals.data.segments import terms

_LONG = 8  # words in a typical cell; addresses and job titles have fewer
_FEWEST_TEXTS = 20  # a few sentences that recur, such as the answers to a survey, are categories
_MOST_CATEGORIES = 1000
_SAMPLED = 200


def is_free_text(values: pd.Series, typical_words: int = _LONG) -> bool:
    """Whether the column's cells are passages that seldom repeat."""
    if column_type(values) != "category":
        return False
    filled = values.dropna()
    sample = filled.iloc[:: len(filled) // _SAMPLED + 1]
    lengths = [_word_count(cell) if isinstance(cell, str) else 0 for cell in sample]
    if not lengths or np.median(lengths) < typical_words:
        return False
    return filled.nunique() > max(_FEWEST_TEXTS, min(len(filled) / 10, _MOST_CATEGORIES))


def _word_count(text: str) -> float:
    """An id or a path has no spaces. Nor has Chinese, whose words are about two characters long."""
    spaced = len(text.split())
    return spaced if text.isascii() else max(spaced, len(terms(text)) / 2)


def text_column_problems(frame: pd.DataFrame, remedy: str = "Add it to `drop`") -> list[str]:
    """As a category, a text would have a level for each row, and tell models and agents nothing."""
    names = [name for name, values in frame.items() if is_free_text(values)]
    message = (
        f"There is running text in {listing(names)}, which a task on a table cannot read. {remedy}, or study it with "
        "the text-classification task."
    )
    return [message] if names else []
