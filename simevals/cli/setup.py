"""The commands that show what is installed and start a study file."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from simevals.cli.shared import say
from simevals.core.errors import SimEvalsError

commands = typer.Typer()


@commands.command("cache")
def show_cache(clear: Annotated[bool, typer.Option("--clear", help="Delete what it holds.")] = False) -> None:
    """Show where the cache is and how large, or clear it."""
    from simevals.cache import store

    if clear:
        store.clear()
    say(store.cache_folder())
    for part, size in store.sizes().items():
        say(f"  {part:<14}{size / 1e6:>10,.1f} MB")


@commands.command("list")
def list_plugins() -> None:
    """List the installed tasks, explainers and agents."""
    from simevals.plugins import registry

    for kind, entries in registry.installed().items():
        typer.secho(f"{kind.capitalize()}s", bold=True)
        for name, entry in entries.items():
            say(f"  {name:<23} {registry.summary(entry)}")


@commands.command()
def init(
    preset: Annotated[str, typer.Argument(help="A task's name, such as fraud.")],
    out: Annotated[Path, typer.Option(help="The file to write.")] = Path("study.toml"),
) -> None:
    """Write a preset as a study file to edit."""
    from simevals.plugins import registry

    text = registry.preset_text(preset)
    try:
        with out.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise SimEvalsError(f"Cannot write {out}: {error.strerror}. Choose another file with --out.") from error
    say(f"Wrote {out}. Edit it, then: simevals run {shlex.quote(str(out))}")
