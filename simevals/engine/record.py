"""Describing a study and what it showed, for its folder."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import pandas as pd

from simevals.cache.keys import LIBRARIES, Keys
from simevals.engine.arms import Arm, Material
from simevals.kinds.panel import Panel, storable
from simevals.learning.folds import Design
from simevals.registry import Plugin
from simevals.study import Study
from simevals.task import Task


def describe(
    task: Task, study: Study, explainers: Sequence[Plugin], agents: Sequence[Plugin], data: str
) -> dict[str, Any]:
    """The resolved study as plain data. Code and arrays appear as digests."""

    def plugin(own: Plugin) -> dict[str, Any]:
        code = {"package": own.version} if own.installed else {"code": own.instance}
        defaults = vars(own.instance) if own.installed and is_dataclass(own.instance) else {}
        return {"name": own.source, "as": own.name, **defaults, **own.options, **code}

    settings = study.model_dump(exclude={"task", "explainers", "agents"})
    cases = [task.cases, data] if callable(task.cases) else data
    parts = {
        "task": vars(task) | {"cases": cases},
        "explainers": [*map(plugin, explainers)],
        "agents": [*map(plugin, agents)],
    }
    description = _plain(settings | parts)
    del description["task"]["allow_pickle"]
    return description


def identity(description: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()[:12]


def versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


def model_name(task: Task) -> str:
    model = task.model
    if model is None or isinstance(model, str | PathLike):
        return Path(model or "").name
    return getattr(model, "__name__", type(model).__name__)


def _plain(value: Any) -> Any:
    """Settings as they are; anything else by its name and a digest of its content."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and np.isfinite(value)):
        return value
    if isinstance(value, PathLike):
        return str(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(own) for key, own in value.items()}
    if isinstance(value, list | tuple) and len(value) <= 100:
        return [_plain(own) for own in value]
    if is_dataclass(value) and type(value).__module__.startswith(("simevals_tasks.", "simevals_agents.")):
        return {
            "class": type(value).__name__,
            **_plain({name: own for name, own in vars(value).items() if name[0] != "_"}),
        }
    # What cannot be digested gets a new mark each time, and so is never taken for the same study.
    return f"{getattr(value, '__name__', type(value).__name__)} {(Keys().of(value) or uuid4().hex)[:12]}"


def case_table(material: Material, design: Design) -> pd.DataFrame:
    outcomes = material.outcomes
    columns = {
        "case": np.arange(len(outcomes.labels)),
        "row": material.data.values.index.to_flat_index(),
        "label": pd.Categorical.from_codes(outcomes.labels, outcomes.classes.names),
        "weight": outcomes.weights,
        "group": outcomes.groups,
        "fold": design.folds,
        "scored": design.scored,
    }
    return storable(pd.concat([pd.DataFrame(columns), outcomes.details.reset_index(drop=True)], axis=1))


def shown_panels(arms: Sequence[Arm]) -> dict[str, Panel]:
    return {
        arm.name if part == "explanation" else part: panel
        for arm in arms
        for part, panel in arm.observations.panels.items()
    }


def shown_table(arms: Sequence[Arm]) -> pd.DataFrame:
    """A row for each case. Columns are `data/NAME`, `score/CLASS` and `ARM/NAME`."""
    parts = [own.stored().add_prefix(f"{name}/").reset_index(drop=True) for name, own in shown_panels(arms).items()]
    table = storable(pd.concat(parts, axis=1))
    # As Parquet gives them back, so that a stored result equals a fresh one.
    texts = [name for name, own in table.items() if own.dtype == object and pd.api.types.infer_dtype(own) == "string"]
    return table.astype(dict.fromkeys(texts, "str"))
