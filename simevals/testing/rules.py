"""How a check fails."""

from collections.abc import Iterator
from contextlib import contextmanager


def require(holds: bool, rule: str) -> None:
    if not holds:
        raise AssertionError(rule)


@contextmanager
def following(rule: str) -> Iterator[None]:
    """Any error on the way breaks the rule too."""
    try:
        yield
    except AssertionError:
        raise
    except Exception as error:
        raise AssertionError(f"{rule} It raised {type(error).__name__}: {error}") from error
