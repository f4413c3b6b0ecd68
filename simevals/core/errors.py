"""Mistakes that a user can mend."""

import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import Any

from simevals.core.printable import printable


class SimEvalsError(ValueError):
    """Bad input. The message names the cause and the fix; the command line prints it and exits 2.

    >>> try:
    ...     simevals.get_explainer("shapp")
    ... except simevals.SimEvalsError as error:
    ...     print(error)
    There is no explainer named 'shapp'. ...
    """

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


class Unsuited(SimEvalsError):
    """An explainer does not fit the study, or every one has `failed`, and so it stops at once."""

    def __init__(self, message: str, reasons: Mapping[str, str] | None = None, failed: bool = False) -> None:
        super().__init__(message)
        self.reasons = dict(reasons or {})
        self.failed = failed


class BeyondAgent(SimEvalsError):
    """An agent is set up rightly, but cannot take these screens."""


def import_extra(module: str, extra: str, purpose: str, otherwise: str = "") -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        command = f"pip install '.[{extra}]'"
        raise SimEvalsError(
            f"{purpose} needs the {extra} extra: run `{command}` in the SimEvals folder. {otherwise}".strip()
        ) from error


class Problems:
    """Gathers independent mistakes, so that one run reports them all."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    def add(self, message: str) -> None:
        self.messages.append(message)

    @contextmanager
    def collecting(self) -> Iterator[None]:
        try:
            yield
        except SimEvalsError as error:
            self.add(str(error))

    def raise_any(self) -> None:
        if len(self.messages) == 1:
            raise SimEvalsError(self.messages[0])
        if self.messages:
            raise SimEvalsError("\n- ".join(["There are several problems:", *self.messages]))


def listing(items: Iterable[object], most: int = 12) -> str:
    shown = [repr(str(item)) for item in items]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def suggestion(given: object, choices: Iterable[object]) -> str:
    names = {str(choice).casefold(): str(choice) for choice in choices}
    if close := get_close_matches(str(given).casefold(), names, n=1):
        return f"Did you mean {names[close[0]]!r}?"
    return f"Choose from {listing(names.values(), 40)}." if names else "There are none to choose from."


@contextmanager
def blaming(culprit: str, fix: str = "") -> Iterator[None]:
    """Turn a failure in someone else's code into one message that says where it happened."""
    try:
        yield
    except SimEvalsError:
        raise
    except Exception as error:
        raise SimEvalsError(f"{describe_failure(culprit, error)} {fix}".strip()) from error


def describe_failure(culprit: str, error: Exception) -> str:
    """The error and, if it has one outside the installed libraries, its place."""
    frames = traceback.extract_tb(error.__traceback__)[2:]
    outside_libraries = [frame for frame in frames if "site-packages" not in frame.filename]
    place = ""
    if outside_libraries:
        place = f" at {Path(outside_libraries[-1].filename).name}:{outside_libraries[-1].lineno}"
    message = str(error).partition("Stack trace:")[0].strip().rstrip(".")
    return f"{culprit} failed{place} ({type(error).__name__}: {message})."
