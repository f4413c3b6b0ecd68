"""The command line. Heavy imports wait until a command needs them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from simevals.errors import SimEvalsError

app = typer.Typer(
    help="Screen machine-learning explanations with trained agents before a human study.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@contextmanager
def _user_errors() -> Iterator[None]:
    try:
        yield
    except SimEvalsError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None


def _names(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",") if name.strip()]


@app.command()
def run(
    study: Annotated[str, typer.Argument(help="A study file, a preset such as fraud, or file.py:task.")],
    data: Annotated[str | None, typer.Option(help="A CSV, Parquet or JSON Lines file, a folder or a hub name.")] = None,
    label: Annotated[str | None, typer.Option(help="The column that holds the true outcome.")] = None,
    explainers: Annotated[str | None, typer.Option(help="Names or file.py:name, separated by commas.")] = None,
    agents: Annotated[str | None, typer.Option(help="Separated by commas; the first gives the headline.")] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Any setting: a dotted key and a TOML value."),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="The study's seed.")] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Agents to train at once. Default: one for each core.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The result's folder. Default: runs/TASK-ID.")] = None,
    confirm: Annotated[bool, typer.Option("--confirm", help="Score the cases that `holdout` reserved.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the data and show one case under each arm.")
    ] = False,
) -> None:
    """Run a study and say which explanations are worth a human study."""
    from simevals.dry_run import show_dry_run
    from simevals.engine.plan import make_plan
    from simevals.loading import load_study
    from simevals.study import parse_assignment
    from simevals.terminal import console, progress_display, show_result

    flags: dict[str, Any] = {
        "task.data": data,
        "task.label": label,
        "explainers": _names(explainers),
        "agents": _names(agents),
        "seed": seed,
        "confirm": confirm or None,
    }
    with _user_errors():
        changes = [
            *((key, value) for key, value in flags.items() if value is not None),
            *map(parse_assignment, assignments or []),
        ]
        if dry_run:
            show_dry_run(make_plan(load_study(study, changes)), console())
            return
        with progress_display(True) as report:
            plan = make_plan(load_study(study, changes))
            out = out or Path("runs", f"{plan.task.name}-{plan.identity[:8]}")
            result = plan.run(out, jobs, report)
    show_result(result, console())
    typer.echo(f"Results are in {out}")


@app.command("list")
def list_plugins() -> None:
    """List the installed tasks, explainers and agents."""
    from simevals import registry

    kinds: tuple[registry.Kind, ...] = ("task", "explainer", "agent")
    for kind in kinds:
        typer.secho(f"{kind.capitalize()}s", bold=True)
        for name, entry in registry.available(kind).items():
            typer.echo(f"  {name:<17} {registry.summary(entry)}")


@app.command()
def init(
    preset: Annotated[str, typer.Argument(help="A task's name, such as fraud.")],
    out: Annotated[Path, typer.Option(help="The file to write.")] = Path("study.toml"),
) -> None:
    """Write a preset as a study file to edit."""
    from simevals import registry

    with _user_errors():
        text = registry.preset_text(preset)
        try:
            with out.open("x", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            raise SimEvalsError(f"Cannot write {out}: {error.strerror}. Choose another file with --out.") from error
    typer.echo(f"Wrote {out}. Edit it, then: simevals run {out}")
