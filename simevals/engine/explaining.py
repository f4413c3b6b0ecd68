"""The work item of one explainer on one episode."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from threading import RLock
from time import perf_counter
from typing import Any

import pandas as pd

from simevals.cache import packing
from simevals.cache.entries import Entry
from simevals.cache.files import files_read
from simevals.cache.keys import Keys
from simevals.cases import Context
from simevals.engine.explanations import as_panel, call_explainer
from simevals.errors import SimEvalsError, Unsuited
from simevals.kinds.panel import Panel
from simevals.registry import Plugin

# Numba's default thread pool cannot be entered twice at once, as a Dask worker's threads might.
ONE_AT_A_TIME = RLock()


@dataclass(frozen=True)
class Explained:
    panel: Panel | None
    seconds: float = 0.0
    failure: str = ""


def attempt(explainer: Plugin, data: Panel, context: Context) -> Explained:
    try:
        with ONE_AT_A_TIME:
            started = perf_counter()
            return Explained(call_explainer(explainer, data, context), perf_counter() - started)
    except Unsuited:
        raise
    except SimEvalsError as error:
        return Explained(None, failure=str(error))


def own_state(explainer: Plugin) -> str | None:
    """A function that changes its own variables is not decided by its inputs, so it runs every time."""
    return None if explainer.installed else Keys().of(explainer.content())


@dataclass
class Explaining:
    explainer: Plugin
    data: Panel
    context: Context
    part: str = field(default="explanations", init=False)

    def identity(self) -> Any:
        return self.explainer.content(), self.data, self.context

    def compute(self, named_files: Sequence[str]) -> tuple[Explained, Entry | None]:
        before = own_state(self.explainer)
        with files_read(named_files) as files:
            done = attempt(self.explainer, self.data, self.context)
        if done.panel is None or own_state(self.explainer) != before:
            return done, None
        return done, packing.to_entry(
            [done.panel.with_index(pd.RangeIndex(len(self.data.values))), done.seconds], files
        )

    def restore(self, entry: Entry) -> Explained:
        panel, seconds = packing.from_entry(entry)
        return Explained(as_panel(panel.with_index(self.data.values.index), self.data.values, "The cache"), seconds)
