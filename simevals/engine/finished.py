"""Whole results, found again before any data is read or any plugin loaded.

Only for studies whose every input can be digested from their settings. Any other study is rebuilt from its cached work
items, whose keys see the data and the models themselves.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from simevals.cache.code import Unprovable
from simevals.cache.entries import Cache, Entry, as_array
from simevals.cache.files import file_digest
from simevals.cache.keys import Keys, installation
from simevals.core.errors import SimEvalsError
from simevals.plugins import registry
from simevals.plugins.study import Study
from simevals.results.folder import FILES, REPORT
from simevals.results.repeats import holds_bytes
from simevals.results.result import Result, load

_PART = "results"
_MOST_CELLS = 20_000_000  # on the screen, or bytes of pictures; a larger result is not worth a second copy

# The options of a task that may name something outside the study, and the words in them that do not.
_OUTSIDE_UNLESS = {
    "data": None,
    "cases": None,
    "scores": None,
    "trained_on": "other-data",
    "model": r"[\w -]+",
    "affinity": "tfidf",
    "encoder": "lsa",
    "eyes": "grid",
}
_PRETRAINED = ("affinity", "encoder", "eyes")
_BOOSTER_FILES = (".txt", ".json", ".ubj", ".cbm")


class Finished:
    def __init__(self, study: Study, enabled: bool) -> None:
        self._study = study
        self._cache = Cache(enabled)
        self._key = _study_key(study) if enabled else None
        self._entry: Entry | None = None

    def result(self) -> Result | None:
        self._entry = self._cache.get(_PART, self._key)
        if self._entry is not None:
            with suppress(OSError, SimEvalsError), TemporaryDirectory() as folder:
                for name in FILES:
                    Path(folder, name).write_bytes(self._entry.arrays[name].tobytes())
                return load(folder)
        return None

    def is_in(self, folder: Path) -> bool:
        """Whether the folder already holds the files that were found, and a report, which is slow to draw."""
        if self._entry is None or not (folder / REPORT).is_file():
            return False
        try:
            return all((folder / name).read_bytes() == self._entry.arrays[name].tobytes() for name in FILES)
        except OSError:
            return False

    def keep(self, result: Result, saved_in: Path | None, shows: str | None) -> None:
        if self._key is None or result.failures or _is_large(result):
            return
        if _reads_beyond_its_key(self._study, result, shows):
            return
        if _study_key(self._study) != self._key:
            return  # an input changed during the run
        with suppress(OSError, SimEvalsError), TemporaryDirectory() as scratch:
            if saved_in is None:
                result.save(scratch, report=False)
            files = {name: as_array(Path(saved_in or scratch, name).read_bytes()) for name in FILES}
            self._cache.put(_PART, self._key, Entry(files))


def _reads_beyond_its_key(study: Study, result: Result, shows: str | None) -> bool:
    """Whether the run read something that its settings only name, or do not name at all, and that may change."""
    options = _task_options(study.task)
    # A file of texts brings in a default encoder, and a file of images may name other files.
    has_media_file = shows != "tables" and options.get("data") is not None
    has_prose_encoder = any("encoder" in shown.get("members", shown) for shown in result.facts["shown"].values())
    has_language_model = any(protocol.get("is_prompted") for protocol in result.facts["protocols"].values())
    model = options.get("model")
    has_pretrained_classifier = shows == "text" and isinstance(model, str) and model != "tfidf"
    return has_media_file or has_prose_encoder or has_language_model or has_pretrained_classifier


def _is_large(result: Result) -> bool:
    pictures = sum(cells.map(len).sum() for _, cells in result.shown.items() if holds_bytes(cells))
    return bool(result.shown.size + pictures > _MOST_CELLS)


def _study_key(study: Study) -> str | None:
    try:
        plugins = {
            "task": _loaded_or_built_in("task", study.task),
            "explainers": [_loaded_or_built_in("explainer", explainer) for explainer in study.explainers],
            "agents": [_loaded_or_built_in("agent", agent) for agent in study.agents],
        }
        files = {option: _file_digests(option, value) for option, value in _task_options(study.task).items()}
    except (Unprovable, OSError):
        return None
    return Keys().of(plugins, dict(study), files, installation())


def _loaded_or_built_in(kind: registry.Kind, given: Any) -> Any:
    """An object speaks for itself in a key. A name does so only if the code behind it is ours."""
    name = given.get("name") if isinstance(given, Mapping) else given
    if isinstance(name, registry.Plugin):
        return vars(name)  # its content leaves out the names, which a result shows
    if isinstance(name, str | PathLike) and not registry.is_built_in(kind, str(name)):
        raise Unprovable(name)
    return name


def _task_options(task: Any) -> Mapping[str, Any]:
    """From a study file's table, or from a Task and its generator."""
    if isinstance(task, Mapping):
        return task
    fields = getattr(task, "__dict__", {})
    generator = fields.get("cases")
    return getattr(generator, "__dict__", {}) | fields if callable(generator) else fields


def _file_digests(option: str, value: Any) -> dict[str, str | None]:
    """Of the file, or the folder of files, that an option names. A hub's content or a function may change unseen."""
    if option not in _OUTSIDE_UNLESS or not isinstance(value, str | PathLike):
        return {}
    plain_words = _OUTSIDE_UNLESS[option]
    if plain_words and re.fullmatch(plain_words, str(value)):
        return {}
    path = Path(os.path.expanduser(value))
    # A pretrained model knows its revision only once it is made, and other model files may name code to import.
    if option in _PRETRAINED or (option == "model" and path.suffix.lower() not in _BOOSTER_FILES):
        raise Unprovable(value)
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    digests = {file.name: file_digest(file) if file.is_file() else None for file in files}
    if None in digests.values():
        raise Unprovable(value)
    return digests
