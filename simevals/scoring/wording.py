"""Small pieces of the advice's prose."""

from collections.abc import Sequence


def in_words(names: Sequence[str], conjunction: str = "and") -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
