"""What all commands do alike."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, NoReturn

import typer

from simevals.core.errors import SimEvalsError, describe_failure
from simevals.core.printable import printable

Jobs = Annotated[int | None, typer.Option(min=1, help="Cores to use. Default: all.")]
Scheduler = Annotated[str | None, typer.Option(help="The address of a Dask scheduler to work on.")]
Cached = Annotated[bool, typer.Option(help="Reuse and keep finished work.")]

_TRACEBACK = "SIMEVALS_TRACEBACK"


def listed(text: str | None) -> list[str]:
    return [name.strip() for name in (text or "").split(",") if name.strip()]


def say(text: object, *, err: bool = False) -> None:
    typer.echo(printable(str(text)), err=err)


@contextmanager
def user_errors() -> Iterator[None]:
    """Whatever stops a command ends in one message and status 2."""
    try:
        yield
    except (typer.Exit, typer.Abort, BrokenPipeError):
        raise
    except Exception as error:
        if os.environ.get(_TRACEBACK):
            raise
        _stop(_message(error))


def _message(error: Exception) -> str:
    if isinstance(error, SimEvalsError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"Cannot use {error.filename}: {error.strerror}. Check the path."
    return (
        f"{describe_failure('SimEvals', error)} Check the settings and files that you gave. If they are right, "
        f"this is a fault in SimEvals; set {_TRACEBACK}=1 to see where."
    )


def _stop(message: str) -> NoReturn:
    say(f"Error: {message}", err=True)
    raise typer.Exit(2) from None
