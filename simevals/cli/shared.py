"""What all commands do alike."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer

from simevals.errors import SimEvalsError


@contextmanager
def user_errors() -> Iterator[None]:
    try:
        yield
    except SimEvalsError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None
