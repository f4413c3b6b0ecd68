"""Work items of one agent on one arm, run side by side."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from threadpoolctl import threadpool_limits

from simevals import seeds
from simevals.engine.arms import Arm
from simevals.errors import blaming
from simevals.kinds.observations import Encoded
from simevals.learning.agent import Agent
from simevals.learning.choosing import choose
from simevals.learning.crossfit import Predictions, crossfit
from simevals.learning.folds import Design
from simevals.registry import Plugin

Report = Callable[[str, int, int], None]  # what is being done, how many items are done, and of how many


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
    jobs: int | None
    report: Report

    def run(self, items: Sequence[Item], stage: str) -> list[Predictions]:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        results: list[Predictions] = []
        self.report(stage, 0, len(items))
        # Each item keeps to one thread, so its arithmetic is the same for any number of workers.
        with _single_threaded(), ThreadPoolExecutor(self.jobs or cores) as pool:
            for predictions in pool.map(self._train, items):
                results.append(predictions)
                self.report(stage, len(results), len(items))
        return results

    def _train(self, item: Item) -> Predictions:
        # The seed is the same for every arm, so that luck in training largely cancels in a comparison.
        seed = seeds.derive(self.seed, "agent", item.agent.source, item.draw)
        with blaming(f"The agent {item.agent.name!r}"):
            encoded = item.agent.instance.encode(item.arm.observations)
            fit = partial(self._fit, item.agent.instance, encoded, seed)
            return fit(item.design) if encoded.options is None else choose(encoded.options, item.design, fit)

    def _fit(self, agent: Agent, encoded: Encoded, seed: int, design: Design) -> Predictions:
        if not self.trials:
            return crossfit(agent, encoded, design, seed)
        from simevals.learning.tuning import tuned_crossfit

        return tuned_crossfit(agent, encoded, design, seed, self.trials)


@contextmanager
def _single_threaded() -> Iterator[None]:
    torch = sys.modules.get("torch")
    threads = torch and torch.get_num_threads()
    with threadpool_limits(1):
        try:
            if torch:
                torch.set_num_threads(1)
            yield
        finally:
            if torch:
                torch.set_num_threads(threads)
