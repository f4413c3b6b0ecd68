"""Which column of a table of responses is which."""

import re
from collections.abc import Hashable, Iterable, Mapping

from simevals.data.columns import find_column, plain
from simevals.errors import SimEvalsError, listing, suggestion

# For each role, patterns for a whole name in lower-case words. A later pattern counts only if no earlier one matches.
_ID = "( (id|number|no|code))?"
_UNIT = "( (in )?(s|sec|secs|seconds|ms|msec|milliseconds|min|minutes))?"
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
_SECONDS_IN = {"ms": 1e-3, "msec": 1e-3, "milliseconds": 1e-3, "min": 60.0, "minutes": 60.0}


def words_of(name: object) -> str:
    return " ".join(re.findall(r"\w+", plain(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)))))


def find_roles(columns: Iterable[Hashable], named: Mapping[str, str]) -> dict[str, Hashable]:
    """`named` settles a role; "" says that no column plays it."""
    columns = list(columns)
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


def seconds_in_unit(column: Hashable) -> float:
    return _SECONDS_IN.get(words_of(column).rpartition(" ")[2], 1.0)
