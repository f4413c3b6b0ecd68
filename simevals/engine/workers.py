"""Where work items run: on this machine's cores or on a Dask cluster. Finished ones come from the cache."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from time import perf_counter
from typing import Any, Protocol

import cloudpickle
import joblib
import numba
from threadpoolctl import threadpool_limits

from simevals.cache.entries import Cache, Entry
from simevals.cache.keys import Keys, installation
from simevals.errors import blaming, import_extra

Report = Callable[[str, int, int], None]  # what is being done, how many items are done, and of how many


_WORTH_PROCESSES = 6.0  # seconds of work; a new process spends about two on imports


class Work(Protocol):
    """Carries all that it needs, so that a worker needs no shared disk."""

    def compute(self, named_files: Sequence[str]) -> tuple[Any, Any]: ...


class SizedWork(Work, Sized, Protocol): ...


class WorkItem(Work, Protocol):
    """Work with one cache entry, which `compute` returns beside its result."""

    part: str  # of the cache

    def identity(self) -> Any: ...
    def restore(self, entry: Entry) -> Any: ...


@dataclass(frozen=True)
class Workers:
    cache: Cache
    jobs: int
    client: Any
    report: Report

    def run(self, items: Sequence[WorkItem], stages: Sequence[str], *, side_by_side: bool) -> list[Any]:
        """Items that use all cores themselves are not run `side_by_side` on one machine."""
        keys, results = Keys(), {}
        names = [keys.of(installation(), item.identity()) if self.cache.enabled else None for item in items]
        for place, item in enumerate(items):
            if entry := self.cache.get(item.part, names[place]):
                results[place] = item.restore(entry)
        wanted = {place: item for place, item in enumerate(items) if place not in results}

        def announce() -> None:
            if waiting := [place for place in wanted if place not in results]:
                self.report(stages[waiting[0]], len(results), len(items))

        announce()
        how = self._on_cluster if self.client else self._in_threads if side_by_side else self._in_turn
        for place, (result, entry) in how(wanted, sorted(keys.named_files)) if wanted else ():
            self.cache.put(items[place].part, names[place], entry)
            results[place] = result
            announce()
        return [results[place] for place in range(len(items))]

    def in_processes(self, items: Mapping[int, SizedWork], files: Sequence[str]) -> Iterator[tuple[int, Any]]:
        """For work that holds Python's lock. Items run here until their pace shows that processes would pay."""
        if self.client:
            yield from self._on_cluster(items, files)
            return
        waiting, pace, may_spread = dict(items), float("inf"), self.jobs > 1
        left = sum(map(len, items.values()))
        with _threads(1):
            for done, (place, item) in enumerate(items.items()):
                # The first item's time is mostly that of loading libraries.
                if may_spread and done > 1 and pace * left > _WORTH_PROCESSES and (may_spread := _can_travel(item)):
                    break
                started = perf_counter()
                output = waiting.pop(place).compute(files)
                pace, left = min(pace, (perf_counter() - started) / len(item)), left - len(item)
                yield place, output
        if waiting:
            pool = joblib.Parallel(self.jobs, backend="loky", return_as="generator_unordered", max_nbytes=None)
            yield from pool(joblib.delayed(_in_process)(place, item, files) for place, item in waiting.items())

    def _in_turn(self, items: Mapping[int, Work], files: Sequence[str]) -> Iterator[tuple[int, Any]]:
        for place, item in items.items():
            yield place, item.compute(files)

    def _in_threads(self, items: Mapping[int, Work], files: Sequence[str]) -> Iterator[tuple[int, Any]]:
        # Each item keeps to one thread, so its arithmetic is the same for any number of workers.
        with _threads(1), ThreadPoolExecutor(self.jobs) as pool:
            try:
                futures = {pool.submit(item.compute, files): place for place, item in items.items()}
                yield from ((futures[future], future.result()) for future in as_completed(futures))
            finally:
                pool.shutdown(cancel_futures=True)

    def _on_cluster(self, items: Mapping[int, Work], files: Sequence[str]) -> Iterator[tuple[int, Any]]:
        import distributed

        with blaming("The Dask cluster", "Finished work is cached; check the workers and run the same command."):
            futures = {
                self.client.submit(_on_worker, _Sealed(item), files, installation(), pure=False): place
                for place, item in items.items()
            }
            for future in distributed.as_completed(futures, loop=self.client.loop):
                yield futures.pop(future), future.result()


class _Sealed:
    """Keeps Dask from taking an item's dataclasses apart in search of its own objects."""

    def __init__(self, item: Work) -> None:
        self.item = item


def _can_travel(item: Work) -> bool:
    """The user's code may hold a connection or a lock."""
    try:
        cloudpickle.dumps(item)
    except Exception:
        return False
    return True


def _in_process(place: int, item: Work, files: Sequence[str]) -> tuple[int, Any]:
    with _threads(1):
        return place, item.compute(files)


def _on_worker(sealed: _Sealed, files: Sequence[str], expected: str) -> tuple[Any, Any]:
    if installation() != expected:
        raise RuntimeError("a worker has other versions of SimEvals or its libraries than this machine")
    # The limits are the whole process's, so they stay: another item may be running beside this one.
    _limit_threads(1)
    return sealed.item.compute(files)


def _limit_threads(count: int) -> Callable[[], None]:
    """Returns the way back. BLAS always gets one thread, since its sums depend on how many it has."""
    torch, compiled = sys.modules.get("torch"), numba.get_num_threads()
    before = torch and torch.get_num_threads()
    limits = threadpool_limits({"blas": 1, "openmp": count})
    numba.set_num_threads(min(count, compiled))
    if torch:
        torch.set_num_threads(count)

    def restore() -> None:
        limits.restore_original_limits()
        numba.set_num_threads(compiled)
        if torch:
            torch.set_num_threads(before)

    return restore


@contextmanager
def _threads(count: int) -> Iterator[None]:
    restore = _limit_threads(count)
    try:
        yield
    finally:
        restore()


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
        stack.enter_context(_threads(jobs))
        yield Workers(Cache(cache), jobs, client, report)
