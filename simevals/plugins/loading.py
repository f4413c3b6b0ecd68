"""A study's settings from a file or a preset, with the caller's changes."""

import os
import tomllib
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from simevals.core.errors import SimEvalsError, suggestion
from simevals.core.task import Task
from simevals.core.user_code import is_reference
from simevals.data.reading import TABLE_SUFFIXES, is_hub_name
from simevals.models.suffixes import MODEL_SUFFIXES
from simevals.plugins import registry
from simevals.plugins.combining import PLUS, exists, lined_up, split
from simevals.plugins.study import Study, read_study_file, validate_study, with_setting

_MAY_NAME_FILES = ("task", "explainers", "agents", "name", "parts", "model", "trained_on", "affinity", "preprocess")


def load_study(given: Any, changes: Iterable[tuple[str, Any]]) -> Study:
    """`given` is a study file, a preset's name, `file.py:name` or a task."""
    settings = _settings(str(given)) if isinstance(given, str | PathLike) else _task_settings(given)
    for key, value in changes:
        settings = with_setting(settings, key, value)
    explainers = settings.get("explainers")
    if isinstance(explainers, list | tuple) and any(map(_is_oracle, explainers)):
        settings |= {"explainers": [explainer for explainer in explainers if not _is_oracle(explainer)], "oracle": True}
    study = validate_study(settings)
    return study.model_copy(update={"explainers": lined_up(study.explainers, preset_arms(study.task))})


def preset_arms(task: Any) -> dict[str, Any]:
    """A bare name means the preset's arm of that name, since a task's protocol may call for its options."""
    name = task.get("name") if isinstance(task, Mapping) else getattr(task, "name", task)
    return {registry.name_of(arm): arm for arm in preset_of(name).get("explainers", []) if isinstance(arm, dict)}


def preset_of(name: Any) -> dict[str, Any]:
    known = isinstance(name, str) and name in registry.available("task")
    return tomllib.loads(registry.preset_text(name)) if known else {}


def _is_oracle(explainer: Any) -> bool:
    return isinstance(explainer, str) and explainer == "oracle"


def _task_settings(task: Any) -> dict[str, Any]:
    """A built-in task brings its preset's explainers and agents."""
    if not isinstance(task, Task):
        raise SimEvalsError(f"A study should be a file, a preset's name or a simevals.Task; got {type(task).__name__}.")
    return preset_of(task.name) | {"task": task}


def _settings(name: str) -> dict[str, Any]:
    presets = registry.available("task")
    path = Path(name)
    if is_reference(name):
        return {"task": {"name": name}}
    if os.path.isfile(path):
        settings = read_study_file(path)
        task = settings.get("task")
        if isinstance(task, Mapping) and "allow_pickle" in task:
            raise SimEvalsError(
                "A study file cannot allow pickles. Remove `allow_pickle`, and give --allow-pickle instead."
            )
        return relative_to(settings, path.parent)
    if name in presets:
        return preset_of(name)
    choices = [*presets, *map(str, path.parent.glob("*.toml"))]
    raise SimEvalsError(f"There is no study file or preset named {name!r}. {suggestion(name, choices)}")


def relative_to(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Paths in a study file start from the file's own folder."""

    def moved(key: str, entry: Any) -> Any:
        if key == "explainers":
            entry = _with_files_apart(entry, folder)
        if isinstance(entry, list):
            return [moved(key, element) for element in entry]
        if isinstance(entry, Mapping):
            return {name: moved(name, setting) for name, setting in entry.items()}
        if key in ("data", "scores"):
            return _table_path(entry, folder)
        if key in ("model", "eyes") and isinstance(entry, str) and (folder / entry / "config.json").is_file():
            return str(folder / entry)  # a saved pretrained model
        # Only these keys: a column may well be called "blood.test".
        is_path = key in _MAY_NAME_FILES and isinstance(entry, str) and _is_path(entry)
        return str(folder / os.path.expanduser(entry)) if is_path else entry

    return moved("", settings)


def _with_files_apart(entry: Any, folder: Path) -> Any:
    """In `shap+mine.py:weights` only one part is a path, so the parts are listed."""
    settings = dict(entry) if isinstance(entry, Mapping) else {"name": entry}
    text = settings.pop("name", None)
    if not isinstance(text, str) or PLUS not in text:
        return entry
    parts = split(text, lambda name: exists(name, folder))
    if len(parts) == 1 or "" in parts or not any(map(_is_path, parts)):
        return entry
    return {"parts": parts, **settings}


def _is_path(text: str) -> bool:
    return is_reference(text) or Path(text).suffix.lower() in (*MODEL_SUFFIXES, *TABLE_SUFFIXES, ".npy")


def _table_path(name: Any, folder: Path) -> Any:
    if not isinstance(name, str):
        return name
    path = folder / os.path.expanduser(name)
    return name if is_hub_name(name) and not os.path.exists(path) else str(path)
