"""Timing a piece of work without its start-up, which only the first of several pieces would pay."""

import builtins
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

from numba.core import event


class _Clock(threading.local):
    """Each thread's own time, which stands still during start-up."""

    depth = 0  # pauses nest
    paused_at = 0.0
    paused_for = 0.0

    def now(self) -> float:
        return perf_counter() - self.paused_for

    def pause(self) -> None:
        if self.depth == 0:
            self.paused_at = perf_counter()
        self.depth += 1

    def resume(self) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.paused_for += perf_counter() - self.paused_at


_clock = _Clock()


@contextmanager
def start_up() -> Iterator[None]:
    """Marks work that is done once and then serves every arm, such as loading a model."""
    _clock.pause()
    try:
        yield
    finally:
        _clock.resume()


class Stopwatch:
    seconds = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        """Imports, Numba's compiling and loading, and `start_up` are left out. Only one may run at a time."""
        with _imports_as_start_up(), event.install_listener("numba:compiler_lock", _CompilingAsStartUp()):
            started = _clock.now()
            yield
            self.seconds += _clock.now() - started


@contextmanager
def _imports_as_start_up() -> Iterator[None]:
    plain_import = builtins.__import__

    def untimed_import(*arguments: Any, **options: Any) -> Any:
        with start_up():
            return plain_import(*arguments, **options)

    builtins.__import__ = untimed_import
    try:
        yield
    finally:
        builtins.__import__ = plain_import


class _CompilingAsStartUp(event.Listener):
    """Numba tells its listeners of every thread's events, even the end of one that began before they listened."""

    def __init__(self) -> None:
        self._thread = threading.get_ident()

    def on_start(self, _: event.Event) -> None:
        if threading.get_ident() == self._thread:
            _clock.pause()

    def on_end(self, _: event.Event) -> None:
        if threading.get_ident() == self._thread:
            _clock.resume()
