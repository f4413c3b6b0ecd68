"""Running studies from Python."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from simevals.api.settings import StudySettings
from simevals.core.errors import SimEvalsError
from simevals.core.task import Task
from simevals.engine import folders
from simevals.engine.finished import Finished
from simevals.plugins.loading import load_study
from simevals.plugins.study import Study
from simevals.report.terminal import progress_display
from simevals.results.result import Result


def run(
    study: str | PathLike[str] | Task,
    *,
    out: str | PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    cache: bool = True,
    progress: bool = False,
    **settings: Unpack[StudySettings],
) -> Result:
    """Run a study file, a preset or a task. Any key of a study file may be given as a keyword.

    Args:
        study: A study file, a preset's name or a `Task`.
        out: A folder for the result and its report. By default, none is written.
        jobs: Cores to use; by default, all.
        scheduler: A Dask scheduler to work on.
        cache: Whether to reuse and keep finished work.
        progress: Whether to show progress on standard error.
        **settings: Such as `explainers`, `agents` and `seed`; see docs/studies.md.

    >>> task = simevals.get_task("fraud", cases=400, model="logistic")
    >>> result = simevals.run(task, explainers=["shap+neighbours"], agents=["linear"], jobs=1)
    >>> result.table.query("role == 'explanation'")["arm"].tolist()
    ['shap', 'neighbours', 'shap+neighbours']
    """
    with progress_display(progress) as report:
        loaded = load_study(study, settings.items())
        folder = None if out is None else Path(out)
        return run_study(loaded, lambda *_: folder, report=report, jobs=jobs, scheduler=scheduler, cache=cache)[0]


def run_study(
    study: Study,
    place: Callable[[str, str], Path | None],
    *,
    report: Callable[[str, int, int], None],
    jobs: int | None,
    scheduler: Any,
    cache: bool,
) -> tuple[Result, Path | None]:
    """`place` gives the folder, if any, for a task's name and an identity. It is asked before and after the work."""
    if jobs is not None and jobs < 1:
        raise SimEvalsError(f"`jobs` should be at least 1. Got {jobs}.")
    finished = Finished(study, cache)
    if result := finished.result():
        folder = place(result.facts["task"], result.identity)
        if folder and not finished.is_in(folder):
            folders.save(result, folder)
        return result, folder
    # Imported only now, since a finished study needs neither scikit-learn nor PyTorch.
    from simevals.engine.plan import make_plan
    from simevals.engine.workers import open_workers

    plan = make_plan(study, cache)
    if folder := place(plan.task.name, plan.identity):
        folders.check_folder(folder, plan.identity)
    with open_workers(report, jobs=jobs, scheduler=scheduler, cache=cache) as workers:
        result = folders.identified(plan.run(workers))
    if folder := place(plan.task.name, result.identity):
        folders.save(result, folder)
    finished.keep(result, folder, plan.task.shows)
    return result, folder
