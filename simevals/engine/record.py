"""Describing a study and what it showed, for its folder."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import is_dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
from pandas.api.types import is_object_dtype

from simevals.cache.code import declared_version
from simevals.cache.environment import library_versions
from simevals.cache.keys import Keys
from simevals.core.folds import CrossValidation
from simevals.core.panel import Panel
from simevals.core.task import Task
from simevals.core.values import storable
from simevals.engine.arms import Material
from simevals.kinds.observations import Arm
from simevals.kinds.storing import stored_explanation
from simevals.plugins.registry import Plugin
from simevals.plugins.study import Study
from simevals.results.repeats import holds_bytes, holds_sets_of_bytes


def describe(
    task: Task, study: Study, explainers: Sequence[Plugin], agents: Sequence[Plugin], data: str
) -> dict[str, Any]:
    """The resolved study as plain data, which is the same whenever the same command is run."""
    settings = study.model_dump(exclude={"task", "explainers", "agents"})
    cases = [task.cases, data] if callable(task.cases) else data
    # A fitted model goes by its name: some hold the time at which they were fitted. Its scores tell it apart.
    model = task.model if isinstance(task.model, str | PathLike | None) else _name_of(task.model)
    description = _plain(settings | {"task": vars(task) | {"cases": cases, "model": model}})
    del description["task"]["allow_pickle"]
    if study.combinations:
        description["combinations"] = [
            {"as": combination.name, "parts": [{"as": part} for part in combination.parts]}
            for combination in study.combinations
        ]
    return description | {"explainers": [*map(describe_plugin, explainers)], "agents": [*map(describe_plugin, agents)]}


def describe_plugin(plugin: Plugin) -> dict[str, Any]:
    instance = plugin.instance
    origin: dict[str, Any]
    if plugin.installed:
        defaults = vars(instance) if is_dataclass(instance) else {}
        origin = {"package": plugin.version}
    else:
        defaults = {}
        origin = {"code": instance.func if isinstance(instance, partial) else instance}
    return _plain({"name": plugin.source, "as": plugin.name, **defaults, **plugin.options, **origin})


def identity(description: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()[:12]


def versions() -> dict[str, str]:
    return dict(library_versions())


def model_name(task: Task) -> str:
    model = task.model
    if model is None or isinstance(model, str | PathLike):
        return Path(model or "").name
    return _name_of(model)


def _name_of(value: Any) -> str:
    return str(getattr(value, "__name__", type(value).__name__))


def _plain(value: Any) -> Any:
    """Settings as they are; anything else by its name, with its version or a digest where it has one."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and np.isfinite(value)):
        return value
    if isinstance(value, PathLike):
        return str(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple) and len(value) <= 100:
        return [_plain(element) for element in value]
    if is_dataclass(value) and type(value).__module__.startswith(("simevals_tasks.", "simevals_agents.")):
        return {
            "class": type(value).__name__,
            **_plain({name: setting for name, setting in vars(value).items() if name[0] != "_"}),
        }
    version = declared_version(value)
    if version is not None:
        return f"{_name_of(value)}, version {version}"
    digest = Keys().of(value)
    return _name_of(value) if digest is None else f"{_name_of(value)} {digest[:12]}"


def case_table(material: Material, design: CrossValidation) -> pd.DataFrame:
    outcomes = material.outcomes
    columns = {
        "case": np.arange(len(outcomes.labels)),
        "row": material.data.values.index.to_flat_index(),
        "label": outcomes.target.decode(outcomes.labels),
        "weight": outcomes.weights,
        "group": outcomes.groups,
        "fold": design.folds,
        "scored": design.scored,
    }
    return _as_stored(pd.concat([pd.DataFrame(columns), outcomes.details.reset_index(drop=True)], axis=1))


def shown_panels(arms: Sequence[Arm]) -> dict[str, Panel]:
    return {name: panel for arm in arms for name, panel in arm.observations.panels.items()}


def shown_table(arms: Sequence[Arm]) -> pd.DataFrame:
    """A row for each case. Columns are `data/NAME`, `score/CLASS` and `ARM/NAME`."""
    stored: dict[str, pd.DataFrame] = {}
    for shown in (arm.observations for arm in arms):
        for name, panel in shown.panels.items():
            if name not in stored:
                is_explanation = name in shown.explanations
                stored[name] = stored_explanation(panel, shown.data, shown.score) if is_explanation else panel.stored()
    parts = [table.add_prefix(f"{name}/").reset_index(drop=True) for name, table in stored.items()]
    return _as_stored(pd.concat(parts, axis=1))


def _as_stored(table: pd.DataFrame) -> pd.DataFrame:
    """In the types that Parquet gives back, so that a fresh result equals a loaded one."""
    table = storable(table)
    for place in np.flatnonzero(table.dtypes.map(is_object_dtype)):
        cells = table.iloc[:, place]
        holds_arrays = isinstance(cells.iloc[0], np.ndarray) and cells.iloc[0].dtype != object
        holds_files = holds_bytes(cells) or holds_sets_of_bytes(cells)  # which arms and sets share
        if not (holds_arrays or holds_files):
            with suppress(pyarrow.ArrowException):  # then it cannot be saved, but may still be used
                table.isetitem(place, pyarrow.array(cells, from_pandas=True).to_pandas().array)
    return table
