"""The question, the answers and the rules of the verdicts, as a person reads them."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from simevals.core.errors import SimEvalsError, suggestion
from simevals.core.roles import SCORE
from simevals.results.facts import Protocol

if TYPE_CHECKING:
    import pandas as pd

    from simevals.report.readings import Reading
    from simevals.results.result import Result

_YES_OR_NO = (["0", "1"], ["False", "True"])
_OPEN_QUESTIONS = ("which", "what", "who", "how", "where", "when")


def asks_for_number(facts: Mapping[str, Any]) -> bool:
    return facts.get("label_type") == "number"  # format 1 has only classes, and does not say so


def number_in_full(value: float) -> str:
    """A label or an answer, to six digits or to the unit."""
    return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:,.6g}"


def score_decimals(scores: "pd.Series") -> int:
    """Enough to compare arms in the task's metric, which may be in the label's own unit."""
    largest = scores.abs().max()
    if 0 < largest < 0.01:
        return min(2 - math.floor(math.log10(largest)), 12)
    if largest >= 1000:
        return 0
    return 2 if largest > 2 else 3


def describe_number(facts: Mapping[str, Any]) -> str:
    low, median, high = map(number_in_full, facts["quartiles"])
    return f"each asking for a number (median {median}; middle half {low} to {high})"


def describe_protocol(protocol: Protocol, facts: Mapping[str, Any]) -> str:
    practice = f"{protocol['practice']} practice trials {'with' if protocol['feedback'] else 'without'} feedback"
    test = f"{protocol['trials']} test trials"
    if not asks_for_number(facts):
        test += ", with each answer equally often" if protocol["mix"] == "balanced" else ", in the task's mix of cases"
    if not protocol["explanation_at_test"]:
        test += ", in which no explanation is shown"
    who = "sessions of a language model" if protocol.get("is_prompted") else "simulated people"
    return (
        f"{protocol['people']:,} {who}, each given {practice if protocol['practice'] else 'no practice'} "
        f"and then {test}"
    )


def question_of(result: "Result") -> str:
    return question_about(result.facts["question"], result.study["task"]["label"])


def question_about(question: str, label: object) -> str:
    """One that the task left open names the label's column."""
    if (
        question in ("Which class applies?", "What is the true value?")
        and isinstance(label, str)
        and label[:1] != "<"
        and " " not in label
    ):
        return f"What is the true value of {label} for this case?"
    return question


def answers_of(result: "Result", question: str | None, renamed: Mapping[str, str] | None = None) -> dict[str, str]:
    return answer_names(result.facts["classes"], result.facts["is_choice"], question, renamed)


def answer_names(
    classes: Sequence[str], is_choice: bool, question: str | None, renamed: Mapping[str, str] | None = None
) -> dict[str, str]:
    """The name that people see for each class, in the classes' order.

    A `question` of the user's own may turn the sense round, so it is given as None, and no class is called "Yes".
    """
    if is_choice:
        answers = {name: f"candidate {name}" for name in classes}
    elif list(classes) in _YES_OR_NO and question and not question.casefold().startswith(_OPEN_QUESTIONS):
        answers = dict(zip(classes, ("No", "Yes"), strict=True))
    else:
        answers = {name: name for name in classes}
    for name in (renamed or {}).keys() - answers.keys():
        raise SimEvalsError(f"The run has no class {name!r} (--answer). {suggestion(name, classes)}")
    answers |= renamed or {}
    if len({answer.strip().casefold() for answer in answers.values()} - {""}) < len(answers):
        raise SimEvalsError("Each answer needs a name of its own (--answer).")
    return answers


def margin_in_words(reading: "Reading") -> str:
    if not reading.is_of_people:
        return f"{reading.margin:.2g} bits"
    percent = f"{100 * reading.result.study['margin']:.3g}"
    return f"{percent} points of accuracy" if reading.is_in_points else f"{percent}% of the baseline's error"


def verdict_rules(readings: Sequence["Reading"]) -> str:
    """For one reading, or for both."""
    result = readings[0].result
    margin = " or ".join(map(margin_in_words, readings))
    if result.table["over_data"].isna().all() and result.table["log_loss"].isna().all():
        # Stored in format 1, and judged by the rules of its day.
        return (
            f"An arm is equivalent if its interval lies within {margin} of zero. Otherwise it helps if it beats both "
            "the baseline and its own placebo, and hurts if it is below both."
        )
    has_score = (result.table["arm"] == SCORE).any()
    baseline = "the better of the score and data arms" if has_score else "the baseline"
    return (
        f"An arm helps if it beats {baseline}, and its own placebo; such a gain is called small if it is below "
        f"{margin}. Otherwise the arm is equivalent if its interval rules out a change of that size, and hurts if it "
        "is below both the baseline and its placebo."
    )
