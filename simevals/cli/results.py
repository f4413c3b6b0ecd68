"""The commands that take a finished run."""

import typer

commands = typer.Typer()
