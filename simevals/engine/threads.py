"""Threads: limiting the libraries' own, and running items side by side in a way that Ctrl-C can stop."""

import ctypes
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from threading import Thread
from time import monotonic

import numba
from threadpoolctl import threadpool_limits

from simevals.engine.work import Computed, Finish, Work

_WAKE_EVERY = 0.2  # seconds; on Windows, Ctrl-C cannot break into a wait
_TIME_TO_STOP = 2.0  # seconds, for a thread to come back from compiled code


def limit_threads(count: int) -> Callable[[], None]:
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
def limited_threads(count: int) -> Iterator[None]:
    restore = limit_threads(count)
    try:
        yield
    finally:
        restore()


def in_threads(jobs: int, items: Mapping[int, Work], finish: Finish) -> list[int]:
    """Each item keeps to one thread, so its arithmetic is the same for any number of workers."""
    pool = _Pool(items, min(jobs, len(items)))
    with limited_threads(1):
        try:
            pool.start()
            while pool.is_busy():
                pool.wait_for_news()
                pool.hand_over(finish)
        finally:
            pool.stop()
            pool.hand_over(finish)
    if pool.errors:
        raise pool.errors[0]
    return []


class _Pool:
    """Unlike a ThreadPoolExecutor's, its threads can be interrupted, and Python does not wait for them to exit."""

    def __init__(self, items: Mapping[int, Work], threads: int) -> None:
        self._finished: deque[tuple[int, Computed]] = deque()
        self._news: SimpleQueue[bool] = SimpleQueue()  # True when a thread ends
        self.errors: list[BaseException] = []
        self._waiting = deque(items.items())
        self._threads = [Thread(target=self._serve, daemon=True) for _ in range(threads)]
        self._working = threads

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def is_busy(self) -> bool:
        return self._working > 0

    def wait_for_news(self) -> None:
        with suppress(Empty):
            if self._news.get(timeout=_WAKE_EVERY):
                self._working -= 1

    def hand_over(self, finish: Finish) -> None:
        """An item stays listed until it is handed over, in case Ctrl-C comes in between."""
        while self._finished:
            finish(*self._finished[0])
            self._finished.popleft()

    def stop(self) -> None:
        """Python sends Ctrl-C to the main thread alone, so it is passed on."""
        self._waiting.clear()
        running = [thread for thread in self._threads if thread.is_alive()]
        for thread in running if self.is_busy() else ():
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit))
        deadline = monotonic() + _TIME_TO_STOP
        for thread in running:
            thread.join(max(deadline - monotonic(), 0))

    def _serve(self) -> None:
        try:
            for place, item in iter(self._take, None):
                self._finished.append((place, item.compute()))
                self._news.put(False)
        except BaseException as error:
            self._waiting.clear()  # items that have begun may finish, and are kept
            self.errors.append(error)
        finally:
            self._news.put(True)

    def _take(self) -> tuple[int, Work] | None:
        try:
            return self._waiting.popleft()
        except IndexError:
            return None
