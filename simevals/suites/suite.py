"""A suite file, and the studies that it crosses."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, ValidationError

from simevals.core.errors import SimEvalsError, listing, suggestion
from simevals.core.user_code import is_reference
from simevals.plugins import registry
from simevals.plugins.loading import relative_to
from simevals.plugins.study import explain_invalid, read_study_file

SHIPPED = Path(__file__).with_name("shipped")
MAX_STUDIES = 10_000


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: PositiveInt = 1
    description: str = ""
    needs_data: bool = False
    seeds: Annotated[list[NonNegativeInt], Field(min_length=1)] = [0, 1, 2]
    explainers: list[Any] = []
    agents: list[Any] = []
    models: list[Any] = []
    settings: dict[str, Any] = {}
    tasks: Annotated[list[dict[str, Any] | str], Field(min_length=1)]


@dataclass(frozen=True)
class SuiteColumn:
    """One task on one data set with one model: a column of the leaderboard."""

    name: str
    task: dict[str, Any]
    explainers: list[Any]  # options for this column's arms of the same names
    settings: dict[str, Any]


@dataclass(frozen=True)
class Suite:
    path: Path
    version: int
    description: str
    digest: str  # of all that decides the cases and the agents
    seeds: list[int]
    explainers: list[Any]
    columns: list[SuiteColumn]

    @property
    def name(self) -> str:
        return self.path.stem


def read_suite(given: str | PathLike[str], data: str | PathLike[str] | None = None) -> Suite:
    """Data paths start from the folder `data`, and otherwise, like all other paths, from the file's own."""
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.toml"))}
    path = Path(given)
    if not path.is_file():
        if str(given) not in shipped:
            choices = [*shipped, *map(str, path.parent.glob("*.toml"))]
            raise SimEvalsError(f"There is no suite or file named {str(given)!r}. {suggestion(given, choices)}")
        path = shipped[str(given)]
    try:
        file = _File(**read_study_file(path))
    except ValidationError as error:
        raise SimEvalsError(
            f"In the suite {path.name}: {' '.join(explain_invalid(error, {'': _File.model_fields}))}"
        ) from error
    if data is not None and not Path(os.path.expanduser(data)).is_dir():
        raise SimEvalsError(f"There is no folder {data} (--data). Name the one that holds the suite's data sets.")
    if data is None and file.needs_data:
        raise SimEvalsError(
            f"The suite {path.stem!r} reads data sets that are not shipped. Name their folder with --data."
        )
    columns = [column for entry in file.tasks for column in _columns(entry, file, path.parent, data)]
    seeds = list(dict.fromkeys(file.seeds))
    if repeated := [name for name, count in Counter(column.name for column in columns).items() if count > 1]:
        raise SimEvalsError(f"More than one task is named {listing(repeated)}. Tell them apart with `as`.")
    if len(columns) * len(seeds) > MAX_STUDIES:
        raise SimEvalsError(f"The suite has {len(columns) * len(seeds):,} studies, and the limit is {MAX_STUDIES:,}.")
    fixed = json.dumps(file.model_dump(exclude={"explainers", "description"}), sort_keys=True, default=str)
    explainers = relative_to({"explainers": file.explainers}, path.parent)["explainers"]
    digest = hashlib.sha256(fixed.encode()).hexdigest()[:12]
    return Suite(path, file.version, file.description, digest, seeds, explainers, columns)


def _columns(entry: Mapping[str, Any] | str, file: _File, folder: Path, data: Any) -> Iterator[SuiteColumn]:
    task: dict[str, Any] = {"name": entry} if isinstance(entry, str) else dict(entry)
    if not isinstance(task.get("name"), str):
        raise SimEvalsError('Each of a suite\'s [[tasks]] needs a `name`, such as "fraud".')
    if "allow_pickle" in task:
        raise SimEvalsError("A suite cannot allow pickles. Save the model in a safe format.")
    if not is_reference(task["name"]):
        registry.preset_text(task["name"])  # names an unknown task before any work
    _check_parts(task, file)
    name = str(task.pop("as", task["name"].rpartition(":")[2]))
    explainers = task.pop("explainers", [])
    agents = task.pop("agents", file.agents)
    settings = file.settings | task.pop("settings", {})
    if agents:
        settings["agents"] = agents
    models = task.pop("models", task.pop("model", file.models))
    tables = task.pop("data", [])
    crossed = {"data": _several(tables), "model": _several(models)}
    crossed = {key: values for key, values in crossed.items() if values}
    for values in product(*crossed.values()):
        combination = dict(zip(crossed, values, strict=True))
        placed = relative_to({"task": task | combination, "explainers": explainers, **settings}, folder)
        if data is not None and "data" in combination:
            placed["task"] |= relative_to({"data": combination["data"]}, Path(os.path.expanduser(data)))
        varying = [Path(str(value)).stem for key, value in combination.items() if len(crossed[key]) > 1]
        yield SuiteColumn(", ".join([name, *varying]), placed.pop("task"), placed.pop("explainers"), placed)


def _check_parts(task: Mapping[str, Any], file: _File) -> None:
    for key, kind, wanted in (
        ("settings", dict, "a table"),
        ("explainers", list, "a list"),
        ("agents", list, "a list"),
    ):
        if key in task and not isinstance(task[key], kind):
            raise SimEvalsError(f"In a suite's [[tasks]], `{key}` should be {wanted}. Got {task[key]!r:.80}.")
    # It would replace the entry that was just checked.
    if "task" in file.settings | task.get("settings", {}):
        raise SimEvalsError("A suite's `settings` cannot hold `task`. Put a task's options in its [[tasks]] entry.")


def _several(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [given]
