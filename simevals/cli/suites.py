"""The command that takes a suite."""

import re
from pathlib import Path
from typing import Annotated

import typer

from simevals.cli.shared import Cached, Jobs, Scheduler, listed, say
from simevals.core.errors import SimEvalsError

commands = typer.Typer()


@commands.command()
def bench(
    suite: Annotated[str, typer.Argument(help="A suite file, or quick, core, real or packages.")],
    explainers: Annotated[
        str | None, typer.Option(help="Run only these, with commas, and place them against the reference.")
    ] = None,
    data: Annotated[Path | None, typer.Option(help="The folder that the suite's data paths start from.")] = None,
    out: Annotated[Path | None, typer.Option(help="The result's folder. Default: runs/bench-SUITE[-METHODS].")] = None,
    reference: Annotated[bool, typer.Option(help="With --explainers, show the reference's methods too.")] = True,
    save_reference: Annotated[
        bool, typer.Option("--save-reference", help="Store the results beside the suite file, as its reference.")
    ] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    cache: Cached = True,
) -> None:
    """Compare methods across tasks, models and refits."""
    from simevals.report.terminal import console
    from simevals.suites.benchmark import PAGE
    from simevals.suites.running import bench as run_suite

    names = [re.sub(r"\W+", "-", explainer.rpartition(":")[2]) for explainer in listed(explainers)]
    out = out or Path("runs", "-".join(["bench", Path(suite).stem, *names])[:100])
    result = run_suite(
        suite, explainers=None if explainers is None else listed(explainers), data=data, out=out,
        use_reference=reference, save_reference=save_reference,
        jobs=jobs, scheduler=scheduler, cache=cache, progress=True,
    )  # fmt: skip
    result.show(console())
    say(f"The leaderboard is {out / PAGE}")
    if (result.table["status"] == "failed").any():
        raise SimEvalsError("Some cells failed; the notes above say why. Finished work is kept.")
