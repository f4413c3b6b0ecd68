"""What a work item must do to be cached and to be sent anywhere."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from simevals.cache.entries import Entry

Slot = str | None  # names one of an item's cache entries; an item with only one calls it None
Found = Mapping[Slot, Entry]

CRASH_ADVICE = "It may have crashed or run out of memory."


@dataclass(frozen=True)
class Computed:
    value: Any
    entries: Mapping[Slot, Entry | None] = field(default_factory=dict)


class Work(ABC):
    """Carries all that it needs, so that a worker needs no shared disk."""

    part: ClassVar[str]  # of the cache

    @abstractmethod
    def identities(self) -> Mapping[Slot, Any]:
        """All that each cache entry depends on."""

    @abstractmethod
    def remainder(self, found: Found) -> Self | None:
        """What is left to compute, beside the entries that were `found` and any code that was blamed."""

    @abstractmethod
    def compute(self) -> Computed:
        """The only method that runs on a worker."""

    @abstractmethod
    def result(self, found: Found, computed: Any) -> Any:
        """`computed` is the remainder's value, or None if there was no remainder."""

    @abstractmethod
    def blame(self, survives: Callable[["Work"], bool]) -> None:
        """This item killed its worker: note whose code did, or raise. `survives` tries other work on a worker."""

    def size(self) -> int:
        """In any unit that its time is proportional to."""
        return 1


Finish = Callable[[int, Computed], None]

# Computes items by their places, and hands each to `Finish` as soon as it is done. If a worker dies, it stops early and
# returns the places of the items that the worker may have been running.
Runner = Callable[[Mapping[int, Work], Finish], list[int]]
