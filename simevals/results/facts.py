"""What a result records about its cases, beside the settings and the scores."""

from typing import Any, NotRequired, TypedDict

from simevals.core.target import LabelType
from simevals.core.task import Ask


class Protocol(TypedDict):
    """What each simulated person went through. `Population` describes the options."""

    people: int
    practice: int
    feedback: bool
    trials: int
    mix: str
    explanation_at_test: bool
    is_validated: bool  # the intervals include the agent's measured distance from real people
    is_prompted: NotRequired[bool]  # a language model plays them all


class Facts(TypedDict):
    """A plain dictionary, as in `result.facts["cases"]`."""

    task: str
    synthetic: bool
    part: str  # the headline's cases, where a task has several sets of them
    is_choice: bool  # each case is a choice among candidates
    label_type: NotRequired[LabelType]  # format 1 has only classes, and does not say so
    classes: list[str]  # none for a number
    class_shares: list[float]
    quartiles: NotRequired[list[float]]  # of a number
    cases: int  # those that are scored
    groups: int
    training_cases: int  # that each agent learns from
    entropy: float  # of the label, in bits; for a number, of its percentile
    margin: float  # the smallest gain that matters, in bits
    higher_is_better: bool  # in the task's metric
    data_digest: str
    versions: dict[str, str]
    question: str
    ask: NotRequired[Ask]  # this and the next are not in format 1
    model_answers: NotRequired[bool]  # the model's output is an answer to the question, shown or not
    populations: list[str]  # the agents that are simulated people; format 1 has no such key
    protocols: NotRequired[dict[str, Protocol]]  # for each of those
    model: str
    scenarios: NotRequired[dict[str, str]]  # what each means; this and the next two are not in format 1
    untested_scenarios: NotRequired[dict[str, str]]  # why each was left out
    audited: NotRequired[str]  # what was measured on the user's own model, in an audit that was given one
    shown: dict[str, dict[str, Any]]  # each stored panel's description, whose keys depend on its kind
