"""Whole results, found again before any data is read or any plugin loaded.

Only for studies whose every input can be digested from their settings: built-in plugins, and tables in memory or in
single files. Any other study is still rebuilt from its cached work items.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from simevals import registry
from simevals.cache.entries import Cache, Entry, as_array
from simevals.cache.files import file_digest
from simevals.cache.keys import Keys, installation
from simevals.errors import SimEvalsError
from simevals.result import FILES, REPORT, Result, claim_folder, load
from simevals.study import Study

_PART = "results"
_MOST_CELLS = 20_000_000  # on the screen; a larger result is not worth a second copy
_READ_FROM = ("data", "cases", "scores", "trained_on", "model", "affinity")


class Finished:
    def __init__(self, study: Study, enabled: bool) -> None:
        self._cache, self._key = Cache(enabled), None
        self._entry: Entry | None = None
        if enabled and _is_built_in(study) and (folders := _files_in_folders(study.task)) is not None:
            keys = Keys()
            key = keys.of(installation(), dict(study), folders)
            if key and not keys.met_users_code:
                self._key = keys.of(key, [file_digest(path) for path in sorted(keys.named_files)])

    def result(self) -> Result | None:
        if entry := self._cache.get(_PART, self._key):
            self._entry = entry
            with suppress(OSError, SimEvalsError), TemporaryDirectory() as folder:
                for name in FILES:
                    Path(folder, name).write_bytes(entry.arrays[name].tobytes())
                return _as_fresh(load(folder))
        return None

    def copy_to(self, folder: Path, result: Result) -> None:
        """A folder that already holds these very files is left alone, since drawing the report takes a while."""
        claim_folder(folder, result.identity)
        with suppress(OSError):
            assert self._entry is not None
            same = all((folder / name).read_bytes() == self._entry.arrays[name].tobytes() for name in FILES)
            if same and (folder / REPORT).is_file():
                return
        result.save(folder)
        self.keep(result, folder)

    def keep(self, result: Result, saved_in: Path | None) -> None:
        if self._key and not result.failures and result.shown.size <= _MOST_CELLS:
            with suppress(OSError, SimEvalsError), TemporaryDirectory() as scratch:
                if saved_in is None:
                    result.save(scratch, report=False)
                files = {name: as_array(Path(saved_in or scratch, name).read_bytes()) for name in FILES}
                self._cache.put(_PART, self._key, Entry(files))


def _as_fresh(result: Result) -> Result:
    """A run gives each document's marks as a list, and Parquet gives them back as an array."""
    for arm, about in result.facts["shown"].items():
        for name in about["columns"] if about["kind"] == "Highlight" else ():
            result.shown[f"{arm}/{name}"] = result.shown[f"{arm}/{name}"].map(list)
    return result


def _is_built_in(study: Study) -> bool:
    def check(kind: registry.Kind, given: Any) -> bool:
        if isinstance(given, registry.Plugin):
            return given.installed and registry.is_built_in(kind, given.source)
        name = given.get("name") if isinstance(given, Mapping) else given
        return isinstance(name, str) and registry.is_built_in(kind, name)

    if (cases := getattr(study.task, "cases", None)) is None:
        task = check("task", study.task)
    else:
        task = not callable(cases) or type(cases).__module__.startswith("simevals_tasks.")
    plugins = [*(check("explainer", own) for own in study.explainers), *(check("agent", own) for own in study.agents)]
    return task and all(plugins)


def _files_in_folders(task: Any) -> list[str] | None:
    """None if the task names something that may change unseen, such as a hub's data set or a function in a file."""
    options = task if isinstance(task, Mapping) else getattr(task, "__dict__", {})
    files: list[str] = []
    for key, name in _names(options):
        if Path(name).is_dir():
            files += sorted(str(path) for path in Path(name).iterdir())
        elif not Path(name).is_file() and (key in ("data", "cases", "scores") or not re.fullmatch(r"[\w -]+", name)):
            return None
    return files if all(Path(path).is_file() for path in files) else None


def _names(options: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    return ((key, str(options[key])) for key in _READ_FROM if isinstance(options.get(key), str | PathLike))
