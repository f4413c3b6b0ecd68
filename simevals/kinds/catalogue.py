"""Finding kinds: the built-in ones, those that plugins install, and any other that this program has defined."""

import pkgutil
import warnings
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from inspect import isabstract

import simevals.kinds
from simevals.core.errors import describe_failure
from simevals.core.panel import Panel


def defined_kinds(parent: type[Panel] = Panel) -> Iterator[type[Panel]]:
    for kind in parent.__subclasses__():
        yield kind
        yield from defined_kinds(kind)


@cache
def built_in_kinds() -> dict[str, type[Panel]]:
    """Every kind in this package, by the name under which it is stored."""
    for module in pkgutil.iter_modules(simevals.kinds.__path__, "simevals.kinds."):
        import_module(module.name)
    return {kind.kind_name(): kind for kind in defined_kinds() if kind.is_built_in() and not isabstract(kind)}


@cache
def installed_kinds() -> dict[str, type[Panel]]:
    """All are loaded, so that what a run folder names never decides what is imported."""
    kinds = {}
    for entry in entry_points(group="simevals.kinds"):
        try:
            kind = entry.load()
            kinds[kind.kind_name()] = kind
        except Exception as error:  # a run folder can do without it
            warnings.warn(describe_failure(f"Loading the kind {entry.name!r}", error), stacklevel=2)
    return kinds
