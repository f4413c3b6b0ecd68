"""Declaring a decision task."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import pandas as pd

from simevals.core.domain import Domain
from simevals.core.episode import Episode
from simevals.core.errors import SimEvalsError, suggestion
from simevals.core.labels import Classes
from simevals.core.metric import Metric
from simevals.core.panel import Cases
from simevals.core.predictor import ModelScale, Predictor
from simevals.core.quantity import Quantity
from simevals.core.target import LabelType, Target

Ask = Literal["outcome", "model-correct", "model-output"]


@dataclass(frozen=True)
class AuditedModel:
    """The user's fitted model, in a task that plants faults in others like it. It is drawn, and never scored."""

    episode: Episode  # with `examples`; its label is not read
    domain: Domain
    description: str  # what was measured on it, for the report


@dataclass(frozen=True)
class Source:
    """A task's episodes for one seed. They are made as they are asked for."""

    episodes: Iterable[Episode | Callable[[], Episode]]  # functions are called in parallel
    classes: Classes | None = None
    notes: list[str] = field(default_factory=list)
    sizes: dict[str, int] = field(default_factory=dict)
    positive: Any = None  # for when the classes are known only once every label is
    fingerprint: str = ""  # of the data
    model_predicts_label: bool = False  # the label is an outcome, and the score is the model's advice on it
    threshold: float | None = None  # the score at which the metric's decision turns
    ask: Ask = "outcome"  # what the labels answer
    relabelled: bool = False  # the task's own labels were outcomes, and `ask` has replaced them
    quantity: Quantity | None = None  # in place of `classes`, for a label that is known to be a number
    label_type: LabelType | None = None  # for when the target is known only once every label is
    scenarios: dict[str, str] = field(default_factory=dict)  # in an audit, what each kind of discrimination is
    untested_scenarios: dict[str, str] = field(default_factory=dict)  # why each was left out
    audited: AuditedModel | None = None

    @property
    def target(self) -> Target | None:
        """What agents are asked for, if that is known before the episodes are made."""
        return self.classes or self.quantity

    @property
    def model_answers(self) -> bool:
        """Whether the model's output is itself an answer to the question, whether or not it is shown."""
        return self.model_predicts_label or self.ask == "model-output"


@dataclass(frozen=True, kw_only=True, eq=False)
class Task:
    """A decision, on a table or on episodes from `cases(rng)`. docs/tasks.md describes each field.

    Args:
        cases: A table, or a generator of `Episode` objects.
        label, label_type: The column with the truth, and whether it holds "classes" or a "number".
        text: The column that is the whole case, if the cases are texts.
        ask: What the person is asked: "outcome", "model-correct" or "model-output".
        positive, two_classes: The class to explain; whether to insist on exactly two.
        metric: Reported beside bits.
        model, model_columns: A built-in model's name or a fitted one, and the columns that it gets.
        model_predicts_label: A generator's models predict the very label that is asked for.
        model_classes, model_scale: The order and scale of the model's outputs, where it does not say.
        score: Columns that hold a model's output, in place of the model.
        target: The column that the model learns, if that is not the label.
        trained_on, allow_pickle: A fitted model's training rows; whether its file may be a pickle.
        columns: New names for all the columns.
        train_share, max_cases: The share of rows that trains the model; the most cases that agents see.
        group, time: Columns that keep rows together, and that put the model's training rows first.
        subgroup, truth: Columns to break results down by; the one that the oracle shows.
        drop, keep: Columns to leave out; columns to show although they look like ids or leaks.
        domain: What explainers should know about the columns.
        shows, show_score: The sort of case; whether the model's output is on the screen.
        eyes: The pretrained network through which agents see images, by its name or folder.
        selection_is_message: Which items an explanation selects may honestly tell the label.
        name, question, synthetic: For the report and the human study.

    >>> rng = np.random.default_rng(0)
    >>> loans = pd.DataFrame({"income": rng.normal(size=400), "debt": rng.normal(size=400)})
    >>> loans["repaid"] = loans["income"] + rng.logistic(size=400) > loans["debt"]
    >>> task = simevals.Task(name="loans", cases=loans, label="repaid", model="logistic")
    >>> simevals.run(task, explainers=["shap"], agents=["linear"], jobs=1).facts["task"]
    'loans'
    """

    cases: Any
    label: Hashable | Callable[[pd.DataFrame, Predictor | None], Any] = None
    label_type: LabelType | None = None
    text: Hashable = None
    ask: Ask = "outcome"
    positive: Any = None
    two_classes: bool = False
    metric: str | Metric | None = None
    model: Any = None
    model_columns: Sequence[Hashable] | Hashable = None
    model_predicts_label: bool = False
    model_classes: Sequence[Any] | None = None
    model_scale: ModelScale | None = None
    score: Sequence[Hashable] | Hashable = None
    target: Hashable = None
    trained_on: Any = None
    allow_pickle: bool = False
    columns: Sequence[str] | None = None
    train_share: float | None = None
    max_cases: int | None = None
    group: Hashable = None
    time: Hashable = None
    subgroup: Sequence[Hashable] | Hashable = None
    truth: Hashable = None
    drop: Sequence[Hashable] | Hashable = None
    keep: Sequence[Hashable] | Hashable = None
    domain: Domain = field(default_factory=Domain)
    shows: Cases | None = None  # a generator need not say; then its first episode tells
    show_score: bool = True
    eyes: Any = None
    selection_is_message: bool = False
    name: str = "custom"
    question: str = ""
    synthetic: bool = False

    def __post_init__(self) -> None:
        if self.shows is None and not callable(self.cases):
            object.__setattr__(self, "shows", "tables" if self.text is None else "text")
        if self.ask not in get_args(Ask):
            raise SimEvalsError(f"`ask` cannot be {self.ask!r}. {suggestion(self.ask, get_args(Ask))}")
        if self.label_type not in (None, *get_args(LabelType)):
            choices = suggestion(self.label_type, get_args(LabelType))
            raise SimEvalsError(f"`label_type` cannot be {self.label_type!r}. {choices}")
