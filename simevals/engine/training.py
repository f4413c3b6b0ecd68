"""The work item of one agent on one arm."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from simevals import seeds
from simevals.cache.entries import Entry
from simevals.cache.files import files_read
from simevals.engine.arms import Arm
from simevals.engine.workers import Workers
from simevals.errors import blaming
from simevals.kinds.observations import Encoded, Observations
from simevals.learning.choosing import choose
from simevals.learning.crossfit import Predictions, crossfit
from simevals.learning.folds import Design
from simevals.registry import Plugin


@dataclass(frozen=True)
class Item:
    agent: Plugin
    arm: Arm
    design: Design
    draw: int = 0


@dataclass(frozen=True)
class Trainer:
    seed: int
    trials: int
    workers: Workers

    def run(self, items: Sequence[Item], stage: str) -> list[Predictions]:
        # The seed is the same for every arm, so that luck in training largely cancels in a comparison.
        work = [
            _Training(
                own.agent,
                own.arm.observations,
                own.design,
                seeds.derive(self.seed, "agent", own.agent.source, own.draw),
                self.trials,
            )
            for own in items
        ]
        return self.workers.run(work, [stage] * len(work), side_by_side=True)


@dataclass
class _Training:
    agent: Plugin
    shown: Observations
    design: Design
    seed: int
    trials: int
    part: str = field(default="predictions", init=False)

    def identity(self) -> Any:
        return self.agent.content(), self.shown, self.design, self.seed, self.trials

    def compute(self, named_files: Sequence[str]) -> tuple[Predictions, Entry]:
        with (
            blaming(f"The agent {self.agent.name!r}"),
            files_read([] if self.agent.installed else named_files) as files,
        ):
            encoded = self.agent.instance.encode(self.shown)
            fit = partial(self._fit, encoded)
            predictions = fit(self.design) if encoded.options is None else choose(encoded.options, self.design, fit)
        return predictions, Entry(vars(predictions), files=files)

    def restore(self, entry: Entry) -> Predictions:
        return Predictions(**entry.arrays)

    def _fit(self, encoded: Encoded, design: Design) -> Predictions:
        if not self.trials:
            return crossfit(self.agent.instance, encoded, design, self.seed)
        from simevals.learning.tuning import tuned_crossfit

        return tuned_crossfit(self.agent.instance, encoded, design, self.seed, self.trials)
