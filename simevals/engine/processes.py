"""Running items that hold Python's lock in this machine's other processes, once that would pay."""

from collections.abc import Mapping
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from time import perf_counter

import cloudpickle
import joblib

from simevals.engine.threads import limited_threads
from simevals.engine.work import Computed, Finish, Work

_WORTH_PROCESSES = 6.0  # seconds of work; a new process spends about two on imports


class Processes:
    """A `Runner`. Once it has spread it stays so, since an item that killed another process would kill this one."""

    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._has_spread = False

    def __call__(self, items: Mapping[int, Work], finish: Finish) -> list[int]:
        waiting = dict(items)
        if not self._has_spread:
            self._work_here(waiting, finish)
        return self._work_in_pool(waiting, finish) if waiting else []

    def _work_here(self, waiting: dict[int, Work], finish: Finish) -> None:
        """Takes items from `waiting` until their pace shows that processes would pay."""
        pace = float("inf")
        may_spread = self._jobs > 1
        left = sum(item.size() for item in waiting.values())
        with limited_threads(1):
            for done, (place, item) in enumerate(list(waiting.items())):
                # The first item's time is mostly that of loading libraries.
                if may_spread and done > 1 and pace * left > _WORTH_PROCESSES:
                    if _can_travel(item):
                        return
                    may_spread = False
                started = perf_counter()
                computed = waiting.pop(place).compute()
                pace = min(pace, (perf_counter() - started) / item.size())
                left -= item.size()
                finish(place, computed)

    def _work_in_pool(self, waiting: dict[int, Work], finish: Finish) -> list[int]:
        self._has_spread = True
        pool = joblib.Parallel(self._jobs, backend="loky", return_as="generator_unordered", max_nbytes=None)
        calls = [joblib.delayed(_in_process)(place, item) for place, item in waiting.items()]
        try:
            with closing(pool(calls)) as outcomes:
                for place, computed in outcomes:
                    del waiting[place]
                    finish(place, computed)
        except BrokenProcessPool:
            return list(waiting)[: 2 * self._jobs]  # as many as joblib sends ahead
        return []


def _can_travel(item: Work) -> bool:
    """The user's code may hold a connection or a lock."""
    try:
        cloudpickle.dumps(item)
    except Exception:
        return False
    return True


def _in_process(place: int, item: Work) -> tuple[int, Computed]:
    with limited_threads(1):
        return place, item.compute()
