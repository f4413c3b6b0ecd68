"""The work item of one agent on one arm."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from simevals.cache.entries import Entry
from simevals.core import seeds
from simevals.core.errors import SimEvalsError, blaming, listing
from simevals.core.folds import CrossValidation, Predictions
from simevals.engine.work import CRASH_ADVICE, Computed, Found, Slot, Work
from simevals.engine.workers import Workers
from simevals.kinds.observations import Arm, Encoded, Observations
from simevals.learning.choosing import choose
from simevals.learning.crossfit import crossfit
from simevals.plugins.registry import Plugin


@dataclass(frozen=True)
class Item:
    agent: Plugin
    arm: Arm
    design: CrossValidation
    draw: int = 0


@dataclass(frozen=True)
class Trainer:
    seed: int
    trials: int
    workers: Workers

    def run(self, items: Sequence[Item], stage: str) -> list[Predictions]:
        crashed: set[str] = set()
        work = [
            _Training(item.agent, item.arm.observations, item.design, self._seed(item), self.trials, crashed)
            for item in items
        ]
        predictions = self.workers.run(work, [stage] * len(work), "threads")
        if crashed:
            raise SimEvalsError(
                f"The agent {listing(sorted(crashed))} killed the worker that ran it. {CRASH_ADVICE} "
                "The other agents finished; mend it or leave it out, and run again."
            )
        return predictions

    def _seed(self, item: Item) -> int:
        """The same for every arm, so that luck in training largely cancels in a comparison."""
        return seeds.derive(self.seed, "agent", item.agent.source, item.draw)


@dataclass
class _Training(Work):
    agent: Plugin
    shown: Observations
    design: CrossValidation
    seed: int
    trials: int
    crashed: set[str]  # agents' names; all items share it, so that an agent is not tried on further arms

    part = "predictions"

    def identities(self) -> Mapping[Slot, Any]:
        return {None: (self.agent, self.shown, self.design, self.seed, self.trials)}

    def remainder(self, found: Found) -> Self | None:
        return None if found or self.agent.name in self.crashed else self

    def compute(self) -> Computed:
        culprit = f"The agent {self.agent.name!r}"
        try:
            with blaming(culprit):
                encoded = self.agent.instance.encode(self.shown)
                fit = partial(self._fit, encoded)
                predictions = fit(self.design) if encoded.options is None else choose(encoded.options, self.design, fit)
        except SystemExit as error:
            raise SimEvalsError(f"{culprit} called `exit`.") from error
        return Computed(predictions, {None: Entry(vars(predictions))})

    def result(self, found: Found, computed: Predictions | None) -> Predictions | None:
        return Predictions(**found[None].arrays) if found else computed

    def blame(self, survives: Callable[[Work], bool]) -> None:
        self.crashed.add(self.agent.name)

    def _fit(self, encoded: Encoded, design: CrossValidation) -> Predictions:
        if not self.trials:
            return crossfit(self.agent.instance, encoded, design, self.seed)
        from simevals.learning.tuning import tuned_crossfit

        return tuned_crossfit(self.agent.instance, encoded, design, self.seed, self.trials)
