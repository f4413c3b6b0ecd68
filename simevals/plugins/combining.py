"""Arms that show several explanations at once, such as `shap+neighbours`."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from simevals.core.errors import SimEvalsError, listing
from simevals.core.roles import DATA, ORACLE, SCORE, Combination
from simevals.core.user_code import is_reference
from simevals.plugins import registry

PLUS = "+"
_MOST_PLUSES = 50


def lined_up(entries: Sequence[Any], named: Mapping[str, Any]) -> list[Any]:
    """Single explainers, and then a `Combination` for each entry that joins several.

    A combination is compared with its parts, so a part that is not listed is added. `named` holds the explainers that
    a bare name stands for, such as a preset's.
    """
    whole = [named.get(entry, entry) if isinstance(entry, str) else entry for entry in entries]
    singles = [entry for entry in whole if not isinstance(entry, Combination) and _parts(entry, named) is None]
    listed = {registry.name_of(single) for single in singles}
    combinations: list[Combination] = []
    for entry in whole:
        if isinstance(entry, Combination):
            combinations.append(entry)
        elif not any(entry is single for single in singles):
            parts = _parts(entry, named, listed) or []
            names = [_place(part, singles, named) for part in parts]
            alias = entry.get("as") if isinstance(entry, Mapping) else None
            combinations.append(Combination(str(alias or PLUS.join(names)), tuple(names)))
    _check(combinations)
    return [*singles, *combinations]


def split(text: str, is_known: Callable[[str], bool]) -> list[str]:
    """Cut at each plus sign, except inside a name that is known, such as `gradcam++` or the file in `c++.py:f`."""
    pieces = text.split(PLUS)
    if len(pieces) > _MOST_PLUSES:
        raise SimEvalsError(f"An arm's name may hold fewer than {_MOST_PLUSES} plus signs. Got {text!r:.80}.")
    names = []
    while pieces:
        longest_first = range(len(pieces), 1, -1)
        length = next((length for length in longest_first if is_known(PLUS.join(pieces[:length]).strip())), 1)
        names.append(PLUS.join(pieces[:length]).strip())
        pieces = pieces[length:]
    return names


def exists(name: str, folder: Path = Path()) -> bool:
    """Whether the name is that of an installed explainer, or of a file of code or explanations."""
    if is_reference(name):
        file, _, attribute = name.rpartition(":")
        return PLUS not in attribute and os.path.isfile(folder / os.path.expanduser(file))
    if registry.is_made_elsewhere(name):
        return os.path.isfile(folder / os.path.expanduser(name))
    return name in registry.available("explainer")


def _parts(entry: Any, named: Collection[str], listed: Collection[str] = ()) -> list[Any] | None:
    """None for a single explainer."""
    if isinstance(entry, Mapping) and "parts" in entry and "name" not in entry:
        if not isinstance(entry["parts"], list | tuple):
            raise SimEvalsError('`parts` should be a list of explainers, such as ["shap", "neighbours"].')
        given = list(entry["parts"])
    else:
        text = entry.get("name") if isinstance(entry, Mapping) else entry
        if not isinstance(text, str) or PLUS not in text:
            return None
        given = split(text, lambda name: name in named or exists(name) or (name in listed and name != text))
        names_a_file = is_reference(text) or registry.is_made_elsewhere(text)
        if len(given) == 1 or (names_a_file and "" in given):  # then it is a file that is missing
            return None
    options = [key for key in entry if key not in ("name", "parts", "as")] if isinstance(entry, Mapping) else []
    if options:
        raise SimEvalsError(
            f"A combination takes no option but `as`, and got {listing(options)}. Give a part its options in `parts`, "
            'as in { parts = ["shap", { name = "neighbours", count = 5 }] }.'
        )
    return given


def _place(part: Any, singles: list[Any], named: Mapping[str, Any]) -> str:
    """The name of the single arm that shows this part, which is added to `singles` if there is none."""
    if isinstance(part, str):
        if any(registry.name_of(single) == part for single in singles):
            return part
        if not part.strip():
            raise SimEvalsError("A plus sign needs an explainer on each side, as in shap+neighbours.")
        if part in (DATA, SCORE, ORACLE):
            raise SimEvalsError(f"{part!r} is no explainer, so it cannot be a part of a combination.")
        part = named.get(part, part)
    if isinstance(part, Combination) or _parts(part, named) is not None:
        raise SimEvalsError("A combination cannot be a part of another. List all the explainers side by side.")
    if not any(_are_the_same(part, single) for single in singles):
        singles.append(part)
    return registry.name_of(part)


def _are_the_same(one: Any, other: Any) -> bool:
    with suppress(ValueError, TypeError, RuntimeError):  # arrays have no single answer
        return one is other or bool(one == other)
    return False


def _check(combinations: Sequence[Combination]) -> None:
    seen: dict[frozenset[str], str] = {}
    for combination in combinations:
        name = combination.name
        parts = frozenset(combination.parts)
        if len(parts) < len(combination.parts):
            raise SimEvalsError(
                f"The arm {name!r} names a part twice. To show two forms of one explainer, tell them apart with `as`."
            )
        if len(parts) < 2:
            raise SimEvalsError(f"A combination needs two or more parts, and {name!r} has {len(parts)}.")
        if parts in seen:
            raise SimEvalsError(f"The arms {seen[parts]!r} and {name!r} show the same explanations. Keep one.")
        seen[parts] = name
