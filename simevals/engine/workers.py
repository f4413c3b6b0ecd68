"""Getting work items done: from the cache, on this machine's cores, or on a Dask cluster."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from simevals.cache.entries import Cache
from simevals.cache.keys import Keys, installation
from simevals.core.errors import blaming, import_extra
from simevals.engine import packing
from simevals.engine.cluster import on_cluster
from simevals.engine.processes import Processes
from simevals.engine.threads import in_threads, limited_threads
from simevals.engine.work import Computed, Finish, Found, Runner, Slot, Work

Report = Callable[[str, int, int], None]  # what is being done, how many items are done, and of how many

# On one machine, items that use all cores themselves run in turn, and those that hold Python's lock need processes.
Sharing = Literal["in turn", "threads", "processes"]


@dataclass(frozen=True)
class Workers:
    cache: Cache
    jobs: int
    client: Any
    report: Report

    def run(self, items: Sequence[Work], stages: Sequence[str], sharing: Sharing) -> list[Any]:
        """Each item's result. What is computed is cached at once, so an interruption loses only what was running."""
        keys = self._keys(items)
        found = [self._entries(item.part, item_keys) for item, item_keys in zip(items, keys, strict=True)]
        results: dict[int, Any] = {}
        waiting: dict[int, Work] = {}

        def announce() -> None:
            if waiting:
                self.report(stages[next(iter(waiting))], len(results), len(items))

        def finish(place: int, computed: Computed) -> None:
            for slot, entry in computed.entries.items():
                self.cache.put(items[place].part, keys[place].get(slot), entry)
            results[place] = items[place].result(found[place], computed.value)
            waiting.pop(place, None)  # an interrupted hand-over is repeated
            announce()

        runner = self._runner(sharing)
        # One round is enough unless a worker is killed.
        while len(results) < len(items):
            waiting.clear()
            for place in [place for place in range(len(items)) if place not in results]:
                remainder = items[place].remainder(found[place])
                if remainder is None:
                    results[place] = items[place].result(found[place], None)
                else:
                    waiting[place] = remainder
            announce()
            suspects = runner(dict(waiting), finish) if waiting else []
            _find_killer({place: waiting[place] for place in suspects}, runner, finish)
        return [results[place] for place in range(len(items))]

    def _keys(self, items: Sequence[Work]) -> list[dict[Slot, str | None]]:
        if not self.cache.enabled:
            return [{} for _ in items]
        keys = Keys()
        return [
            {slot: keys.of(installation(), identity) for slot, identity in item.identities().items()} for item in items
        ]

    def _entries(self, part: str, keys: Mapping[Slot, str | None]) -> Found:
        entries = {slot: self.cache.get(part, key) for slot, key in keys.items()}
        return {slot: entry for slot, entry in entries.items() if entry is not None and packing.can_unpack(entry)}

    def _runner(self, sharing: Sharing) -> Runner:
        if self.client:
            return partial(on_cluster, self.client)
        if sharing == "threads":
            return partial(in_threads, self.jobs)
        return Processes(self.jobs) if sharing == "processes" else _in_turn


def _in_turn(items: Mapping[int, Work], finish: Finish) -> list[int]:
    for place, item in items.items():
        finish(place, item.compute())
    return []


def _find_killer(suspects: Mapping[int, Work], runner: Runner, finish: Finish) -> None:
    """An item may only have shared a worker with the one that killed it, so each is tried alone."""

    def survives(work: Work) -> bool:
        return not runner({0: work}, lambda *_: None)

    for place, item in suspects.items():
        if len(suspects) == 1 or runner({place: item}, finish):
            item.blame(survives)
            return  # the other suspects may hold the same code, and will now leave it out


@contextmanager
def open_workers(
    report: Report, *, jobs: int | None = None, scheduler: Any = None, cache: bool = True
) -> Iterator[Workers]:
    """`scheduler` is a Dask scheduler's address, or a cluster object."""
    jobs = jobs or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
    with ExitStack() as stack:
        client = None
        if scheduler is not None:
            distributed = import_extra("distributed", "dask", "`--scheduler`")
            with blaming(f"Connecting to the scheduler {scheduler}", "Check that it is running at that address."):
                client = stack.enter_context(distributed.Client(scheduler, timeout=10, set_as_default=False))
            if not client.nthreads():
                report("Waiting for a Dask worker", 0, 0)
                client.wait_for_workers(1)
        stack.enter_context(limited_threads(jobs))
        yield Workers(Cache(cache), jobs, client, report)
