"""Which column of a table of responses is which."""

import re
from collections.abc import Hashable, Iterable, Mapping

import pandas as pd

from simevals.core.errors import SimEvalsError, listing, suggestion
from simevals.core.spellings import plain
from simevals.data.columns import Column, column_type, find_column

# For each role, patterns for a whole name in lower-case words. A later pattern counts only if no earlier one matches.
_ID = "( (id|number|no|code))?"
_UNITS = {
    "seconds": ["s", "sec", "secs", "second", "seconds"],
    "milliseconds": ["ms", "msec", "msecs", "millisecond", "milliseconds"],
    "minutes": ["min", "mins", "minute", "minutes"],
}
_SECONDS_IN = {"seconds": 1.0, "milliseconds": 1e-3, "minutes": 60.0}
_UNIT = f"( (in )?({'|'.join(word for words in _UNITS.values() for word in words)}))?"
_JSPSYCH_COLUMNS = {"trial_type", "trial_index", "time_elapsed", "internal_node_id", "plugin_version"}
ROLES = {
    "participant": [f"participant{_ID}", f"(analyst|subject|worker|user|person|rater|respondent){_ID}|(prolific )?pid"],
    "arm": ["(experimental )?(arm|condition|treatment)", "explanation( (type|method))?|explainer|method"],
    "case": [f"case{_ID}", f"(item|instance|question|transaction|stimulus|example){_ID}"],
    "dataset": ["data ?set"],
    "truth": [r"(ground )?truth|(true|correct|right) (label|class|answer)|y true", r"(?!model|predicted)(\w+ )?label"],
    "decision": [
        r"((participant|analyst|human|user|final) )?(decision|response|choice)",
        "answer",
        "((participant|human|user) )?prediction",
    ],
    "correct": ["(is |was |n |number )?correct"],
    "trials": ["n( trials| answers| responses)?"],
    "seconds": [f"((mean|decision|response|reaction) time|rt|seconds){_UNIT}", f"(time|duration|latency){_UNIT}"],
    "confidence": [r"confidence( (rating|level))?", r"(?!model|ai)\w+ confidence"],
    "model_decision": ["(model|ai) (decision|prediction|label|answer|advice|recommendation)"],
    "model_score": ["(model|ai) (score|probability)"],
    "model_correct": ["(model|ai|top score)( is| was)? (correct|right)"],
    "amount": [r"(transaction |order )?amount( \w{3})?"],
}


def words_of(name: object) -> str:
    return " ".join(re.findall(r"\w+", plain(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)))))


def find_roles(columns: Iterable[Hashable], named: Mapping[str, str]) -> dict[str, Hashable]:
    """`named` settles a role; "" says that no column plays it. Any unit of time names the role "seconds"."""
    columns = list(columns)
    named = _with_one_time_role(named)
    for role in named.keys() - ROLES.keys():
        raise SimEvalsError(f"A column cannot be the {role!r}. {suggestion(role, ROLES)}")
    found = {role: find_column(columns, name, f"--column {role}") for role, name in named.items() if name}
    for role in (role for role in ROLES if role not in named):
        free = [column for column in columns if column not in found.values()]
        for pattern in ROLES[role]:
            matches = [column for column in free if re.fullmatch(pattern, words_of(column))]
            if len(matches) > 1:
                raise SimEvalsError(f"The {role} could be {listing(matches)}. Say which with --column {role}=NAME.")
            if matches:
                found[role] = matches[0]
                break
    return {role: found[role] for role in ROLES if role in found}


def check_roles(found: Mapping[str, Hashable], columns: Iterable[Hashable]) -> None:
    if "arm" not in found:
        wanted = "the arm. Name it with --column arm=NAME"
    elif "correct" not in found and not {"decision", "truth"} <= found.keys():
        wanted = (
            "whether an answer was right. Give --column decision=NAME --column truth=NAME, or --column correct=NAME"
        )
    else:
        return
    raise SimEvalsError(f"No column gives {wanted}. The columns are {listing(columns, 30)}.")


def _with_one_time_role(named: Mapping[str, str]) -> dict[str, str]:
    units = [role for role in named if role in _UNITS]
    if len(units) > 1:
        raise SimEvalsError(f"The time has one unit, but --column gives {listing(units)}. Keep one.")
    return {"seconds" if role in _UNITS else role: name for role, name in named.items()}


def _unit_in_name(column: Hashable) -> str | None:
    last_word = words_of(column).rpartition(" ")[2]
    return next((unit for unit, words in _UNITS.items() if last_word in words), None)


def seconds_in_unit(column: Hashable) -> float:
    """For a column whose name ends in its unit, as `with_time_unit` ensures."""
    return _SECONDS_IN[_unit_in_name(column) or "seconds"]


def with_time_unit(table: pd.DataFrame, named: Mapping[str, str]) -> tuple[pd.DataFrame, Mapping[str, str]]:
    """The table with the unit of its times in that column's name, and the roles to match. No unit is assumed."""
    roles = find_roles(table.columns, named)
    check_roles(roles, table.columns)
    if "seconds" not in roles:
        return table, named
    column = roles["seconds"]
    times = table[column]
    if column_type(times) == "duration":
        if words_of(column) == "time" and not _UNITS.keys() & named.keys():
            raise SimEvalsError(
                f"Column {column!r} could be the time of day. If it is the time taken, give "
                f"--column 'seconds={column}', and otherwise --column seconds=."
            )
        times = pd.Series(Column.of(times).codes(times), times.index)
        unit = "seconds"
    elif column_type(times) != "number" or times.isna().all():
        return table, named
    else:
        unit = _time_unit(table, column, named)
    if _unit_in_name(column) != unit:
        table = table.drop(columns=column)
        column = f"{column} ({unit})"
    table = table.copy()
    table[column] = times
    return table, {**_with_one_time_role(named), "seconds": str(column)}


def _time_unit(table: pd.DataFrame, column: Hashable, named: Mapping[str, str]) -> str:
    # "seconds" is also the role's name, so it gives way to a unit that the column itself shows.
    stated = next((unit for unit in ("milliseconds", "minutes") if unit in named), None)
    unit = stated or _unit_in_name(column)
    if unit:
        return unit
    if column == "rt" and _is_from_jspsych(table):
        return "milliseconds"
    if "seconds" in named:
        return "seconds"
    raise SimEvalsError(
        f"Column {column!r} does not say its unit. Give --column 'seconds={column}', or milliseconds or minutes in "
        "place of seconds. To leave times out, give --column seconds=."
    )


def _is_from_jspsych(table: pd.DataFrame) -> bool:
    if len(_JSPSYCH_COLUMNS & set(table.columns)) > 1:
        return True
    return "trial_type" in table and table["trial_type"].astype(str).str.endswith("-response").any()
