"""What stands for a function or a class in a key.

No digest can cover all that a piece of Python may do, so none is tried. Known code counts by its name, which
`installation` ties to its text. The user's code counts by the version that it declares, and otherwise not at all.
"""

import inspect
import os
import pickle
import sys
from functools import cached_property, reduce
from types import FunctionType
from typing import Any

from simevals.cache.environment import KNOWN_PACKAGES

DECLARATION = "cache_version"
_HEAP_TYPE = 1 << 9  # the flag of every class that is made while a program runs


class Unprovable(Exception):
    """Nothing shows that this value would give the same results another time."""


def declared_version(value: Any) -> str | None:
    """That of a function or a class, or of an instance's class. A subclass or a wrapper must declare its own."""
    owner = value if isinstance(value, FunctionType | type) else type(value)
    version = vars(owner).get(DECLARATION)
    # functools.wraps copies the attributes of the function that it wraps.
    copied = getattr(vars(owner).get("__wrapped__"), DECLARATION, None) == version
    return str(version) if isinstance(version, str | int | float) and not copied else None


def class_parts(cls: type) -> Any:
    is_compiled_in = not cls.__flags__ & _HEAP_TYPE
    if _is_known(cls.__module__) and (is_compiled_in or _is_found_at(cls, cls.__module__, cls.__qualname__)):
        return cls.__module__, cls.__qualname__
    version = declared_version(cls)
    if version is None:
        raise Unprovable(cls)
    # Members tell apart classes of one name: those of two files, or those that one function makes.
    members = {name: _member_parts(member) for name, member in vars(cls).items() if _is_written_member(name)}
    return cls.__qualname__, version, cls.__bases__, members


def function_parts(function: FunctionType) -> Any:
    # Not `__module__`, which a wrapper takes from the function that it wraps.
    home = function.__globals__.get("__name__")
    if _is_known(home) and _is_known(function.__module__):
        if _is_found_at(function, function.__module__, function.__qualname__):
            return function.__module__, function.__qualname__
        return _definition(function)
    version = declared_version(function)
    if version is None:
        raise Unprovable(function)
    return version, _definition(function)


def global_parts(value: Any, name: str) -> Any:
    """For an object that pickles as a bare name, such as a compiled function."""
    module = pickle.whichmodule(value, name)  # type: ignore[attr-defined]
    if not (_is_known(module) and _is_found_at(value, module, name)):
        raise Unprovable(value)
    return module, name


def _definition(function: FunctionType) -> Any:
    """Where a function is written and the values that it was made with, but not what it does."""
    code = function.__code__
    home = function.__globals__.get("__name__")
    file = home if _is_known(home) else os.path.abspath(code.co_filename)
    # Lambdas and inner functions may share a name. Others need no line, so edits above them cost nothing.
    line = code.co_firstlineno if "<" in code.co_qualname else None
    if code.co_name == "<lambda>" and not _is_known(home):
        raise Unprovable(function)  # two may share even a line
    attributes = dict(vars(function))
    wrapped = attributes.pop("__wrapped__", None)
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    if isinstance(wrapped, FunctionType):
        enclosed = [_definition(wrapped) if value is wrapped else value for value in enclosed]
    return file, code.co_qualname, line, enclosed, function.__defaults__, function.__kwdefaults__, attributes


def _is_written_member(name: str) -> bool:
    """Python and `dataclass` add members of their own. What `__init__` does shows in an instance's state."""
    return name == "__call__" or not name.startswith(("__", "_abc_"))


def _member_parts(member: Any) -> Any:
    """A class's version covers its methods."""
    if isinstance(member, staticmethod | classmethod):
        member = member.__func__
    elif isinstance(member, property):
        member = member.fget
    elif isinstance(member, cached_property):
        member = member.func
    elif inspect.ismemberdescriptor(member):
        return None  # a slot, whose value is in the instance's state
    return _definition(member) if isinstance(member, FunctionType) else member


def _is_known(module: str | None) -> bool:
    return str(module).partition(".")[0] in KNOWN_PACKAGES


def _is_found_at(value: Any, module: str, name: str) -> bool:
    """A class made by `type` or `exec` may claim a library's module."""
    try:
        return reduce(getattr, name.split("."), sys.modules[module]) is value
    except (KeyError, AttributeError):
        return False
