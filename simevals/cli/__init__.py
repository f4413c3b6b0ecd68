"""The command line. Heavy imports wait until a command needs them."""

import typer

from simevals.cli import replays, results, setup, studies, suites
from simevals.cli.shared import user_errors

__all__ = ["app"]

app = typer.Typer(
    help="Screen machine-learning explanations with trained agents before a human study.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (studies, results, replays, suites, setup):
    for command in module.commands.registered_commands:
        command.callback = user_errors()(command.callback)
    app.add_typer(module.commands)
