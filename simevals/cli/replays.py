"""The command that takes replays of human studies."""

from pathlib import Path
from typing import Annotated, Any

import typer

from simevals.cli.shared import Cached, Jobs, listed, say
from simevals.core.errors import SimEvalsError, suggestion

commands = typer.Typer()


@commands.command()
def validate(
    folders: Annotated[list[Path], typer.Argument(metavar="FOLDER...", help="Replays, or folders of them.")],
    agents: Annotated[str | None, typer.Option(help="Separated by commas. Default: participant,mlp.")] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="AGENT.OPTION=VALUE", help="Such as participant.expertise=expert."),
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for the tables and the page.")] = Path("runs", "validation"),
    seed: Annotated[int, typer.Option(min=0, help="The seed for every random draw.")] = 0,
    jobs: Jobs = None,
    cache: Cached = True,
) -> None:
    """Replay human studies, and set each agent's forecast beside what people did."""
    from simevals.report.terminal import console
    from simevals.validation import validating
    from simevals.validation.result import PAGE

    names = list(validating.DEFAULT_AGENTS) if agents is None else listed(agents)
    chosen = _with_options(names, assignments or [])
    made = validating.validate(folders, agents=chosen, out=out, seed=seed, jobs=jobs, cache=cache, progress=True)
    made.show(console())
    say(f"The tables are in {out}, and the page is {out / PAGE}")


def _with_options(agents: list[Any], assignments: list[str]) -> list[Any]:
    """As in `run`, `agents=[...]` gives the whole list."""
    from simevals.plugins.registry import name_of
    from simevals.plugins.study import parse_assignment

    for key, value in map(parse_assignment, assignments):
        if key == "agents":
            agents = value if isinstance(value, list) else [value]
            continue
        name, _, option = key.rpartition(".")
        names = [name_of(agent) for agent in agents]
        if name not in names:
            raise SimEvalsError(
                f"`--set {key}` should be AGENT.OPTION, for one of the agents. {suggestion(name, names)}"
            )
        place = names.index(name)
        settings = agents[place] if isinstance(agents[place], dict) else {"name": agents[place]}
        agents[place] = settings | {option: value}
    return agents
