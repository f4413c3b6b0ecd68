"""Running items on a Dask cluster."""

from collections import deque
from collections.abc import Mapping
from queue import Empty, SimpleQueue
from typing import Any

from simevals.cache.environment import library_versions, source_digest
from simevals.core.errors import blaming, listing
from simevals.engine.threads import limit_threads
from simevals.engine.work import Computed, Finish, Work

# Enough to keep workers busy. With more, code that kills workers would kill many before it was found.
_ITEMS_PER_THREAD = 2
_LOOK_FOR_WORKERS_EVERY = 1.0  # seconds; more may join while long items run


def on_cluster(client: Any, items: Mapping[int, Work], finish: Finish) -> list[int]:
    """Dask itself redoes a lost worker's items, and gives up on one only after it has lost several."""
    import distributed

    waiting = deque(items)
    suspects = list[int]()
    places: dict[Any, int] = {}
    done: SimpleQueue[Any] = SimpleQueue()

    def submit_more() -> None:
        room = _ITEMS_PER_THREAD * max(sum(client.nthreads().values()), 1)
        while waiting and not suspects and len(places) < room:
            place = waiting.popleft()
            future = client.submit(_on_worker, _Sealed(items[place]), _versions(), pure=False)
            places[future] = place
            future.add_done_callback(done.put)

    with blaming("The Dask cluster", "Finished work is cached; check the workers and run the same command."):
        while places or (waiting and not suspects):
            submit_more()
            try:
                future = done.get(timeout=_LOOK_FOR_WORKERS_EVERY)
            except Empty:
                continue
            place = places.pop(future)
            try:
                finish(place, future.result())
            except distributed.KilledWorker:
                suspects.append(place)
    return suspects


class _Sealed:
    """Keeps Dask from taking an item's dataclasses apart in search of its own objects."""

    def __init__(self, item: Work) -> None:
        self.item = item


def _versions() -> dict[str, str]:
    return library_versions() | {"simevals": source_digest()}


def _on_worker(sealed: _Sealed, expected: Mapping[str, str]) -> Computed:
    # A library that only one side has cannot have shaped a result on both.
    differing = [name for name, version in _versions().items() if expected.get(name, version) != version]
    if differing:
        raise RuntimeError(f"a worker has other versions of {listing(differing)} than this machine")
    # The limits are the whole process's, so they stay: another item may be running beside this one.
    limit_threads(1)
    return sealed.item.compute()
