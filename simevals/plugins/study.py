"""The settings of a study, as written in a study file."""

import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError

from simevals.core.errors import Problems, SimEvalsError, suggestion
from simevals.core.roles import Combination
from simevals.core.view import Digits, Hidden, TopK, View

_MAX_DEPTH = 20  # of tables and lists within each other


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Sweep(Settings):
    """Other views to try, one changed setting at a time."""

    top_k: list[TopK] = []
    digits: list[Digits] = []
    sign_only: list[bool] = []
    hidden: list[Hidden] = []


class Study(Settings):
    task: Any = None
    explainers: list[Any] = []
    agents: Annotated[list[Any], Field(min_length=1)] = ["participant", "mlp"]
    seed: NonNegativeInt = 0
    show: View = View()
    margin: Annotated[float, Field(ge=0, lt=1)] = 0.02
    trusted: list[str] = []  # arms known to be made without the labels
    oracle: bool = False
    holdout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    confirm: bool = False
    curves: bool | list[Annotated[int, Field(ge=8)]] = False
    sweep: bool | Sweep = False
    tune: bool | Annotated[int, Field(ge=2)] = False
    diagnostics: list[Literal["faithfulness", "stability"]] = []

    @property
    def single_explainers(self) -> list[Any]:
        return [entry for entry in self.explainers if not isinstance(entry, Combination)]

    @property
    def combinations(self) -> list[Combination]:
        """Loading a study makes these from entries such as `shap+neighbours`."""
        return [entry for entry in self.explainers if isinstance(entry, Combination)]


def validate_study(settings: Mapping[str, Any]) -> Study:
    problems = Problems()
    try:
        study = Study(**settings)
    except ValidationError as error:
        known = {"": Study.model_fields, "show": View.model_fields, "sweep": Sweep.model_fields}
        for message in explain_invalid(error, known):
            problems.add(message)
    problems.raise_any()
    if study.confirm and not study.holdout:
        raise SimEvalsError("`--confirm` scores reserved cases, and none are. Set `holdout`, such as 0.3.")
    return study


def explain_invalid(error: ValidationError, known: Mapping[str, Iterable[str]]) -> list[str]:
    """One message for each bad setting. `known` gives the names allowed in each table; "" is the top."""
    unknown, wanted, given = {}, {}, {}  # type: ignore[var-annotated]
    for detail in error.errors():
        head, last = str(detail["loc"][0]), str(detail["loc"][-1])
        table = head if head in known and len(detail["loc"]) > 1 else ""
        if detail["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            name = f"{table}.{last}".lstrip(".")
            unknown[name] = f"There is no setting {name!r}. {suggestion(last, known[table])}"
            continue
        inner = [part for part in detail["loc"][1:] if str(part) in known[table]] if table else []
        if table and not inner:
            continue  # the table's other form, such as `true`, which the user did not mean
        name = ".".join(map(str, [head, *inner[:1]]))
        wanted.setdefault(name, []).append(detail["msg"].removeprefix("Input should be "))
        given[name] = "It was not given" if "missing" in detail["type"] else f"Got {detail['input']!r:.80}"
    invalid = [f"`{name}` should be {' or '.join(dict.fromkeys(wanted[name]))}. {given[name]}." for name in wanted]
    return [*unknown.values(), *invalid] or [str(error)]


def read_study_file(path: Path) -> dict[str, Any]:
    try:
        return _parse_toml(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SimEvalsError(f"Cannot read {path} as a UTF-8 TOML study file: {error}.") from error


def _parse_toml(text: str) -> dict[str, Any]:
    with suppress(RecursionError):
        settings = tomllib.loads(text)
        if _depth(settings) <= _MAX_DEPTH:
            return settings
    raise ValueError(f"its settings are nested more than {_MAX_DEPTH} deep")


def _depth(setting: Any) -> int:
    if isinstance(setting, dict):
        setting = list(setting.values())
    return 1 + max(map(_depth, setting), default=0) if isinstance(setting, list) else 0


def parse_assignment(assignment: str) -> tuple[str, Any]:
    """`KEY=VALUE` with a TOML value. A bare word is taken as a string."""
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not (key and equals) or key.count(".") > _MAX_DEPTH:
        raise SimEvalsError(f"`--set` takes KEY=VALUE, such as show.top_k=3. Got {assignment!r:.200}.")
    try:
        return key, _parse_toml(f"value = {text}")["value"]
    except ValueError as error:
        if text[:1] in "[{\"'":
            raise SimEvalsError(
                f"The value of `--set {key}` is not TOML: {text!r:.200}. "
                """Quote strings and protect them from the shell, as in --set 'task.drop=["id"]'."""
            ) from error
        return key, text


def with_setting(settings: Mapping[str, Any], dotted_key: str, value: Any) -> dict[str, Any]:
    key, _, rest = dotted_key.partition(".")
    current = settings.get(key)
    table = current if isinstance(current, Mapping) else {}
    if rest:
        value = with_setting(table, rest, value)
    elif isinstance(value, Mapping):
        value = {**table, **value}
    return {**settings, key: value}
