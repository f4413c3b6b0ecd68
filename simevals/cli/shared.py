"""What all commands do alike."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from simevals.errors import SimEvalsError

Jobs = Annotated[int | None, typer.Option(min=1, help="Cores to use. Default: all.")]
Scheduler = Annotated[str | None, typer.Option(help="The address of a Dask scheduler to work on.")]
Cached = Annotated[bool, typer.Option(help="Reuse and keep finished work.")]


def listed(text: str | None) -> list[str]:
    return [name.strip() for name in (text or "").split(",") if name.strip()]


@contextmanager
def user_errors() -> Iterator[None]:
    try:
        yield
    except SimEvalsError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None
