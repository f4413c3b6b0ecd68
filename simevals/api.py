"""Running studies from Python."""

from os import PathLike
from pathlib import Path
from typing import Any

from simevals.engine.plan import make_plan
from simevals.engine.workers import open_workers
from simevals.errors import SimEvalsError
from simevals.loading import load_study
from simevals.result import Result
from simevals.terminal import progress_display


def run(
    study: Any,
    *,
    out: str | PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    cache: bool = True,
    progress: bool = False,
    **settings: Any,
) -> Result:
    """Run a study file, a preset or a task. Any key of a study file may be given as a keyword."""
    if jobs is not None and jobs < 1:
        raise SimEvalsError(f"`jobs` should be at least 1. Got {jobs}.")
    with progress_display(progress) as report:
        plan = make_plan(load_study(study, settings.items()), cache)
        with open_workers(report, jobs=jobs, scheduler=scheduler, cache=cache) as workers:
            return plan.run(None if out is None else Path(out), workers)
