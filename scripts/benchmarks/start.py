"""How soon the command line answers."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

from benchmarks.timing import Line, timed


def _seconds(*arguments: str) -> float:
    return timed(partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True), 15)[0]


def lines() -> Iterator[Line]:
    floor = _seconds("-c", "import typer, rich.console")
    for argument in ("--help", "list"):
        yield f"`simevals {argument}`", _seconds("-m", "simevals", argument), "importing Typer and Rich", floor, ""
