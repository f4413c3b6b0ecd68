"""What a result records about its cases, beside the settings and the scores."""

from typing import Any, TypedDict


class Facts(TypedDict):
    """A plain dictionary, as in `result.facts["cases"]`."""

    task: str
    synthetic: bool
    part: str  # the headline's cases, where a task has several sets of them
    is_choice: bool  # each case is a choice among candidates
    classes: list[str]
    class_shares: list[float]
    cases: int  # those that are scored
    groups: int
    training_cases: int  # that each agent learns from
    entropy: float  # of the label, in bits
    margin: float  # the smallest gain that matters, in bits
    higher_is_better: bool  # in the task's metric
    data_digest: str
    versions: dict[str, str]
    question: str
    model: str
    shown: dict[str, dict[str, Any]]  # each stored panel's description, whose keys depend on its kind
