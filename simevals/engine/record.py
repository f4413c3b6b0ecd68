"""Describing a study and what it showed, for its folder."""

import hashlib
import inspect
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import is_dataclass
from functools import partial
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from simevals.engine.arms import Arm, Material
from simevals.learning.folds import Design
from simevals.registry import Plugin
from simevals.study import Study
from simevals.task import Task

_PACKAGES = ("simevals", "numpy", "pandas", "scikit-learn", "lightgbm", "torch", "numba")


def describe(
    task: Task, study: Study, explainers: Sequence[Plugin], agents: Sequence[Plugin], data: str
) -> dict[str, Any]:
    """The resolved study as plain data. Code and arrays appear as digests."""

    def plugin(own: Plugin) -> dict[str, Any]:
        code = {} if own.installed else {"code": own.instance}
        defaults = vars(own.instance) if own.installed and is_dataclass(own.instance) else {}
        return {"name": own.source, "as": own.name, **defaults, **own.options, **code}

    settings = study.model_dump(exclude={"task", "explainers", "agents"})
    cases = [task.cases, data] if callable(task.cases) else data
    parts = {
        "task": vars(task) | {"cases": cases},
        "explainers": [*map(plugin, explainers)],
        "agents": [*map(plugin, agents)],
    }
    return _plain(settings | parts)


def identity(description: Mapping[str, Any]) -> str:
    return _digest(json.dumps(description, sort_keys=True).encode())


def versions() -> dict[str, str]:
    return {name: version(name) for name in _PACKAGES}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def _plain(value: Any, depth: int = 0) -> Any:
    """Two things that would give different results should differ here, and the same thing should not."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and np.isfinite(value)):
        return value
    if isinstance(value, PathLike):
        return Path(value).name
    inner = partial(_plain, depth=depth + 1)
    if depth > 6:
        return type(value).__name__
    if isinstance(value, Mapping):
        return {str(key): inner(own) for key, own in value.items()}
    if isinstance(value, list | tuple) and len(value) <= 100:
        return [inner(own) for own in value]
    if isinstance(value, list | tuple | np.ndarray | pd.DataFrame | pd.Series | pd.Index):
        with suppress(TypeError, ValueError):
            table = pd.DataFrame(np.ravel(value) if isinstance(value, np.ndarray) else value)
            return _digest(pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes())
    if isinstance(value, partial):
        return inner([value.func, value.args, value.keywords])
    if isinstance(value, BaseEstimator):
        return {"class": type(value).__name__, **inner(value.get_params(deep=False))}
    if inspect.isfunction(value):
        held = inner([value.__defaults__, *(cell.cell_contents for cell in value.__closure__ or ())])
        return f"{value.__name__} {_digest((_source(value) + json.dumps(held)).encode())}"
    fields = (
        vars(value) if hasattr(value, "__dict__") and not inspect.isclass(value) and not inspect.ismodule(value) else {}
    )
    return {
        "class": type(value).__name__,
        **inner({name: own for name, own in fields.items() if not name.startswith("_")}),
    }


def _source(function: Any) -> str:
    with suppress(OSError):
        return inspect.getsource(function)
    constants = [own for own in function.__code__.co_consts if not inspect.iscode(own)]
    return repr((function.__code__.co_code, function.__code__.co_names, constants))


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
    return _storable(pd.concat([pd.DataFrame(columns), outcomes.details.reset_index(drop=True)], axis=1))


def shown_table(arms: Sequence[Arm]) -> pd.DataFrame:
    """A row for each case. Columns are `data/NAME`, `score/CLASS` and `ARM/NAME`."""
    panels = {
        arm.name if part == "explanation" else part: panel.stored()
        for arm in arms
        for part, panel in arm.observations.panels.items()
    }
    return _storable(
        pd.concat([own.add_prefix(f"{name}/").reset_index(drop=True) for name, own in panels.items()], axis=1)
    )


def _storable(frame: pd.DataFrame) -> pd.DataFrame:
    """Parquet has no column of mixed types."""
    mixed = [name for name, values in frame.items() if _is_mixed(values)]
    return frame.assign(**{name: frame[name].astype(object).map(str, na_action="ignore") for name in mixed})


def _is_mixed(values: pd.Series) -> bool:
    return pd.api.types.infer_dtype(np.asarray(values)).startswith("mixed") and not isinstance(values.iloc[0], list)
