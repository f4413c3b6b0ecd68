"""What stays on the user's machine when a page or a table is sent: local paths, and columns that identify people."""

import os
import re
from collections.abc import Hashable, Mapping
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, Any

import numpy as np

from simevals.core.spellings import plain
from simevals.data.columns import as_names
from simevals.data.identifiers import identifying_columns
from simevals.results.restoring import observations_of

if TYPE_CHECKING:
    from simevals.results.result import Result

_CHECKED_CASES = 200
_SEPARATOR = r"[/\\]+"
_ROOT = rf"(?:~|\.\.?|[A-Za-z]:|file:)?{_SEPARATOR}"
_FILE_NAME = r"[^/\\\s]*\.[A-Za-z]\w*"
_WORD = r"[^/\\\s:;,]+"
_FOLDERS_IN_TEXT = re.compile(
    rf"""
    (?<=['"`]) {_ROOT} [^'"`\n]* {_SEPARATOR} (?=[^'"`\s][^'"`\n]*['"`])  # in quotes, where the end is known
    | (?<![^\s'"`(\[=,]) (?:
        # Folders with spaces, as in "Jane Doe", are told from the words after a path by the file that ends them.
        {_ROOT} (?: (?:(?!{_FILE_NAME}\S?\ ){_WORD}\ ){{0,4}} {_WORD} {_SEPARATOR} )+ (?={_FILE_NAME})
        | {_ROOT} (?:{_WORD}{_SEPARATOR})+
        | (?:[\w.-]+{_SEPARATOR})+ (?={_FILE_NAME})
    )
    """,
    re.VERBOSE,
)
_WHOLE_PATH = re.compile(rf"{_ROOT}.+|[^:]+{_SEPARATOR}[^/\\]*\.[A-Za-z]\w*(:\w+)?")


def without_folders(text: str) -> str:
    """A message with each path in it cut down to its last name."""
    return _FOLDERS_IN_TEXT.sub("", text)


def without_paths(result: "Result") -> "Result":
    """Paths come in through the settings, a method's description of itself, and messages."""
    explainers = result.explainers
    if "method" in explainers:
        explainers = explainers.assign(method=explainers["method"].map(without_folders, na_action="ignore"))
    return replace(
        result,
        study=_settings_without_paths(result.study),
        notes=[without_folders(note) for note in result.notes],
        failures={arm: without_folders(message) for arm, message in result.failures.items()},
        explainers=explainers,
    )


def _settings_without_paths(setting: Any, key: str = "") -> Any:
    if isinstance(setting, Mapping):
        return {name: _settings_without_paths(value, name) for name, value in setting.items()}
    if isinstance(setting, list):
        return [_settings_without_paths(value, key) for value in setting]
    if not isinstance(setting, str) or key == "as":  # an arm's name must still match the tables
        return setting
    # "models/encoder" is spelled like a hub's name, so only the disk can tell.
    is_path = _WHOLE_PATH.fullmatch(setting) or os.path.isdir(setting)
    return PureWindowsPath(setting).name if is_path else setting  # which splits at either separator


def shown_identifiers(result: "Result", arms: list[str]) -> dict[Hashable, str]:
    """Identifying columns that these arms show and `keep` does not list.

    A table's are left out before the run. These came by another way, such as a task's generator or an explainer.
    """
    if result.facts["synthetic"]:
        return {}
    kept = {plain(name) for name in as_names(result.study["task"].get("keep"))}
    cases = np.unique(np.linspace(0, len(result.shown) - 1, _CHECKED_CASES).astype(int))
    shown = observations_of(result, cases)
    panels = [shown["data"].data, *(panel for arm in arms for panel in shown[arm].explanations.values())]
    found: dict[Hashable, str] = {}
    for panel in panels:
        for table in panel.facts():
            for name, content in identifying_columns(table).items():
                # An explanation's `name` may well be that of a feature.
                if not table[name].dropna().astype(str).isin(shown["data"].data.names).all():
                    found[name] = content
    return {name: content for name, content in found.items() if plain(name) not in kept}
