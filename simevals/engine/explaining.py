"""The work item of one explainer on one episode."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from threading import Lock
from time import perf_counter
from typing import Any

from simevals.cache import panels
from simevals.cache.entries import Entry
from simevals.cache.files import files_read
from simevals.cache.keys import Keys
from simevals.cases import Context
from simevals.engine.explanations import call_explainer
from simevals.errors import SimEvalsError, Unsuited
from simevals.kinds.panel import Panel
from simevals.registry import Plugin

# Numba's default thread pool cannot be entered twice at once, as a Dask worker's threads might.
_ONE_AT_A_TIME = Lock()


@dataclass(frozen=True)
class Explained:
    panel: Panel | None
    seconds: float = 0.0
    failure: str = ""


@dataclass
class Explaining:
    explainer: Plugin
    data: Panel
    context: Context
    part: str = field(default="explanations", init=False)

    def identity(self) -> Any:
        return self.explainer.content(), self.data, self.context

    def compute(self, named_files: Sequence[str]) -> tuple[Explained, Entry | None]:
        before = self._own_state()
        try:
            with _ONE_AT_A_TIME, files_read(named_files) as files:
                started = perf_counter()
                panel = call_explainer(self.explainer, self.data, self.context)
                seconds = perf_counter() - started
        except Unsuited:
            raise
        except SimEvalsError as error:
            return Explained(None, failure=str(error)), None
        # A function that changes its own variables is not decided by its inputs, so it runs every time.
        return Explained(panel, seconds), panels.to_entry(
            panel, seconds, files
        ) if self._own_state() == before else None

    def _own_state(self) -> str | None:
        return None if self.explainer.installed else Keys().of(self.explainer.content())

    def restore(self, entry: Entry) -> Explained:
        return Explained(panels.from_entry(entry, self.data), entry.facts["seconds"])
