"""Finding tasks, explainers and agents by name. Nothing is imported until it is used."""

import ast
import inspect
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack, get_args, get_origin, get_type_hints

from simevals.core.errors import Problems, SimEvalsError, blaming, suggestion
from simevals.core.roles import Combination
from simevals.core.user_code import is_reference, load_reference

if TYPE_CHECKING:
    from simevals.core.task import Task

Kind = Literal["task", "explainer", "agent"]
_COMMON_OPTIONS = ("ask", "model_columns")


@dataclass(frozen=True)
class Plugin:
    """An explainer or agent, with the name and options that it was made from."""

    name: str
    source: str
    instance: Any
    options: Mapping[str, Any] = field(default_factory=dict)
    installed: bool = False
    version: str = ""  # of the package that it comes from
    built_in: bool = False

    def content(self) -> Any:
        """What its results depend on. Options are in the instance, as its state or as a partial's keywords."""
        return self.instance, self.version


def installed() -> dict[Kind, dict[str, EntryPoint]]:
    every = entry_points()
    return {
        kind: {point.name: point for point in sorted(every.select(group=f"simevals.{kind}s"))}
        for kind in get_args(Kind)
    }


def available(kind: Kind) -> dict[str, EntryPoint]:
    return installed()[kind]


@cache  # scanning the installed packages takes longer than explaining a few rows
def _entry(kind: Kind, name: str) -> EntryPoint:
    entries = available(kind)
    if name not in entries:
        hint = f"For your own, write {name}:NAME." if name.endswith(".py") else suggestion(name, entries)
        raise SimEvalsError(f"There is no {kind} named {name!r}. {hint}")
    return entries[name]


@cache
def _package(kind: Kind, name: str) -> str:
    package = _entry(kind, name).dist
    return f"{package.name} {package.version}" if package else ""


def is_built_in(kind: Kind, name: str) -> bool:
    try:
        return _entry(kind, name).module.startswith(f"simevals_{kind}s.")
    except SimEvalsError:
        return False


def _source_file(entry: EntryPoint) -> Path | None:
    try:
        spec = find_spec(entry.module)
    except ImportError:  # a broken plugin is reported when it is used, and must not stop the others being listed
        return None
    return Path(spec.origin) if spec and spec.origin else None


def summary(entry: EntryPoint) -> str:
    """The first line of a plugin's docstring, read without running its module."""
    source = _source_file(entry)
    for node in ast.parse(source.read_bytes()).body if source and source.suffix == ".py" else []:
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == entry.attr:
            return (ast.get_docstring(node) or "").partition("\n")[0]
    return ""


def preset_text(name: str) -> str:
    """A task's preset is the file NAME.toml beside its module."""
    source = _source_file(_entry("task", name))
    preset = source.with_name(f"{name}.toml") if source else None
    if preset and preset.is_file():
        return preset.read_text(encoding="utf-8")
    return f'[task]\nname = "{name}"\n'


def is_made_elsewhere(given: Any) -> bool:
    """Explanations themselves, in a file, an array, a frame or a shap.Explanation."""
    if isinstance(given, str | PathLike):
        return Path(given).suffix.lower() in (".csv", ".tsv", ".json", ".jsonl", ".parquet", ".xlsx", ".npy")
    return hasattr(given, "shape")


def name_of(given: Any) -> str:
    """The name that an explainer or agent has in a study, found without loading it."""
    if isinstance(given, Plugin):
        return given.name
    if is_made_elsewhere(given):
        return Path(given).stem if isinstance(given, str | PathLike) else "imported"
    if isinstance(given, str):
        return given.rpartition(":")[2]
    if isinstance(given, Mapping):
        return str(given["as"]) if "as" in given else name_of(given.get("name"))
    return getattr(given, "__name__", type(given).__name__).strip("<>")


def _load(kind: Kind, name: str) -> Any:
    return load_reference(name, kind) if is_reference(name) else _entry(kind, name).load()


def _checked(target: Any, options: Mapping[str, Any], culprit: str, skip: int = 0) -> dict[str, Any]:
    """Validate options against a signature, less its first `skip` parameters."""
    from pydantic import ConfigDict, ValidationError, create_model

    from simevals.plugins.study import explain_invalid

    if not options:
        return {}
    parameters = list(inspect.signature(target, eval_str=True).parameters.values())[skip:]
    fields: dict[str, Any] = {
        parameter.name: (
            Any if parameter.annotation is parameter.empty else parameter.annotation,
            ... if parameter.default is parameter.empty else parameter.default,
        )
        for parameter in parameters
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    }
    open_ended = False
    for rest in (parameter.annotation for parameter in parameters if parameter.kind is parameter.VAR_KEYWORD):
        open_ended = get_origin(rest) is not Unpack
        if not open_ended:
            hints = get_type_hints(get_args(rest)[0], include_extras=True)
            fields |= {name: (hint, None) for name, hint in hints.items()}
    config = ConfigDict(extra="allow" if open_ended else "forbid", arbitrary_types_allowed=True)
    try:
        valid = dict(create_model("Options", __config__=config, **fields)(**options))
    except ValidationError as error:
        raise SimEvalsError(f"{culprit}: {' '.join(explain_invalid(error, {'': fields}))}") from error
    return {name: valid[name] for name in options}


def _configure(kind: Kind, name: str, options: Mapping[str, Any]) -> Plugin:
    options = dict(options)
    alias = options.pop("as", name_of(name))
    target = _load(kind, name)
    culprit = f"The {kind} {alias!r}"
    with blaming(culprit):
        if inspect.isclass(target):
            instance = target(**_checked(target, options, culprit))
        else:
            instance = partial(target, **_checked(target, options, culprit, skip=2)) if options else target
    if is_reference(name):
        return Plugin(str(alias), Path(name).name, instance, options)
    return Plugin(
        str(alias),
        name,
        instance,
        options,
        installed=True,
        version=_package(kind, name),
        built_in=is_built_in(kind, name),
    )


def get_explainer(name: str, **options: Any) -> Plugin:
    """An explainer by its registered name or as `file.py:name`.

    Args:
        name: As `simevals list` prints it.
        **options: The explainer's; see docs/explainers.md.

    >>> simevals.get_explainer("lime", samples=1000).options
    {'samples': 1000}
    """
    return _configure("explainer", name, options)


def get_agent(name: str, **options: Any) -> Plugin:
    """An agent, for a study's `agents`.

    Args:
        name: A registered name, or `file.py:name`.
        **options: The agent's; see docs/agents.md.

    >>> simevals.get_agent("reader", attention=2).instance.attention
    2
    """
    return _configure("agent", name, options)


def get_task(name: str, **options: Any) -> "Task":
    """A ready-made task, for `run`.

    Args:
        name: A registered name, or `file.py:name`.
        **options: The task's, such as `data`, `label` and `model`; see docs/tasks.md.

    >>> simevals.get_task("fraud", model="logistic").synthetic  # as no `data` is given
    True
    """
    from simevals.core.task import Task

    task = _load("task", name)
    culprit = f"The task {name!r}"
    # Any task takes these, whether or not its function does.
    named = inspect.signature(task).parameters if callable(task) else ()
    common = {option: options.pop(option) for option in _COMMON_OPTIONS if option in options and option not in named}
    if callable(task):
        with blaming(culprit):
            task = task(**_checked(task, options, culprit))
    elif options:
        raise SimEvalsError(f"{culprit} is ready-made and takes no options. Make it a function that returns a Task.")
    if not isinstance(task, Task):
        raise SimEvalsError(f"{culprit} should be a simevals.Task, or a function that returns one.")
    if "model_columns" in common:
        task = replace(task, model_columns=common["model_columns"])
    if "ask" in common:
        from simevals.modalities.questions import asking

        task = asking(task, common["ask"])
    return task


def resolve(kind: Kind, given: Any) -> Plugin:
    """Any way of naming an explainer or agent in a study."""
    if isinstance(given, Plugin):
        return given
    if kind == "explainer" and is_made_elsewhere(given):
        return _made_elsewhere(given)
    if isinstance(given, str):
        return _configure(kind, given, {})
    if not isinstance(given, Mapping):
        return Plugin(name_of(given), name_of(given), given)
    options = dict(given)
    if "name" not in options:
        raise SimEvalsError(f"The {kind} {options} needs a `name`.")
    named = options.pop("name")
    if isinstance(named, str) and not is_made_elsewhere(named):
        return _configure(kind, named, options)
    if kind == "explainer" and is_made_elsewhere(named) and "encoder" in options:
        plugin = _made_elsewhere(named, encoder=options.pop("encoder"))
    else:
        plugin = resolve(kind, named)
    alias = str(options.pop("as", plugin.name))
    if options:
        raise SimEvalsError(f"The {kind} {alias!r} is already made, so `as` is the only option it takes.")
    return replace(plugin, name=alias)


def _made_elsewhere(given: Any, **options: Any) -> Plugin:
    from simevals.plugins.imported import imported

    return Plugin(name_of(given), name_of(given), imported(given, **options), options)


def check_names_differ(kind: Kind, plugins: Iterable[Plugin | Combination], problems: Problems) -> None:
    for name, count in Counter(plugin.name for plugin in plugins).items():
        if count > 1:
            problems.add(
                f'{count} {kind}s are named {name!r}. Tell them apart with `as`, as in {{ as = "{name}-2", ... }}.'
            )
