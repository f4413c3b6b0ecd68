"""The work item of one explainer on one episode."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from threading import RLock
from typing import Any, Self

import pandas as pd

from simevals.core.episode import Context
from simevals.core.errors import SimEvalsError, Unsuited
from simevals.core.panel import Panel
from simevals.core.stopwatch import Stopwatch
from simevals.engine import packing
from simevals.engine.explainer_calls import as_panel, call_explainer
from simevals.engine.work import CRASH_ADVICE, Computed, Found, Slot, Work
from simevals.plugins.registry import Plugin

# Only one stopwatch may run at a time, and a Dask worker may have several threads.
ONE_AT_A_TIME = RLock()


@dataclass(frozen=True)
class Explained:
    panel: Panel | None
    seconds: float = 0.0
    failure: str = ""


def attempt(explainer: Plugin, data: Panel, context: Context) -> Explained:
    stopwatch = Stopwatch()
    try:
        with ONE_AT_A_TIME, stopwatch.running():
            panel = call_explainer(explainer, data, context)
    except Unsuited:
        raise
    except SimEvalsError as error:
        return Explained(None, failure=str(error))
    except SystemExit:
        return Explained(None, failure=f"The explainer {explainer.name!r} called `exit`.")
    return Explained(panel, stopwatch.seconds)


def crash_message(explainer: Plugin) -> str:
    return f"The explainer {explainer.name!r} killed the worker that ran it. {CRASH_ADVICE}"


@dataclass
class ExplainerWork(Work):
    explainer: Plugin
    data: Panel
    context: Context
    crashed: bool = False

    part = "explanations"

    def identities(self) -> Mapping[Slot, Any]:
        return {None: (self.explainer, self.context, self.data)}

    def remainder(self, found: Found) -> Self | None:
        return None if found or self.crashed else self

    def compute(self) -> Computed:
        done = attempt(self.explainer, self.data, self.context)
        if done.panel is None:
            return Computed(done)
        by_position = done.panel.with_index(pd.RangeIndex(len(self.data.values)))
        return Computed(done, {None: packing.to_entry([by_position, done.seconds])})

    def result(self, found: Found, computed: Explained | None) -> Explained:
        if computed is not None:
            return computed
        if self.crashed:
            return Explained(None, failure=crash_message(self.explainer))
        panel, seconds = packing.from_entry(found[None])
        return Explained(as_panel(panel.with_index(self.data.values.index), self.data.values, "The cache"), seconds)

    def blame(self, survives: Callable[[Work], bool]) -> None:
        self.crashed = True
