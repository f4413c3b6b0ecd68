"""What a task hands to the engine, and what the engine hands to an explainer."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from simevals.core.domain import Domain
from simevals.core.errors import SimEvalsError
from simevals.core.labels import MAX_CLASSES, Classes
from simevals.core.predictor import ModelScale
from simevals.core.score import Score
from simevals.core.target import Target


@dataclass(frozen=True, kw_only=True)
class Episode:
    """One model and the cases decided with it.

    With `examples`, every case also shows those rows, and it is they that are scored and explained.

    Args:
        cases, labels: A frame, texts or images, and a label for each or one for all.
        show_examples: False shows only the examples' explanations.
        model, model_columns: The fitted model, and the columns that it and explainers get.
        model_classes, model_scale: The order and scale of its outputs, where it does not say.
        positive: The class to explain.
        score: What is shown of the model; by default, its output.
        train, train_labels, classes: Its training cases, their labels, and the classes if those are positions.
        weights, groups: For each case. By default, the episode is one group.
        details: Columns that are never shown, such as "subgroup", "scenario" and "truth".

    >>> def episodes(rng):
    ...     for _ in range(20):
    ...         cases = pd.DataFrame({"dose": rng.normal(size=10)})
    ...         yield simevals.Episode(cases=cases, labels=cases["dose"] + rng.logistic(size=10) > 0)
    >>> simevals.run(simevals.Task(cases=episodes), agents=["linear"], jobs=1).facts["groups"]
    20
    """

    cases: Any  # a DataFrame, texts, images, or a Panel
    labels: Any
    examples: Any = None
    show_examples: bool = True  # False shows only their explanations
    model: Any = None
    model_columns: Sequence[Hashable] | None = None  # all that the model and explainers get; by default, the task's
    model_classes: Sequence[Any] | None = None
    model_scale: ModelScale | None = None
    positive: Any = None  # explained, if it is one of the model's classes; by default, the task's
    score: Score | None = None  # by default, the model's output
    train: Any = None  # in the same form as the cases
    train_labels: Any = None
    classes: Classes | None = None  # that `train_labels` are positions among
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None  # by default, the episode is one group
    details: pd.DataFrame | None = None  # never shown: a metric's needs, "subgroup", "scenario", "truth" and "part"


@dataclass(frozen=True)
class Context:
    """All that an explainer knows besides the cases. It never holds their labels.

    Args:
        model: The model to explain, or None.
        train, labels: Its training rows, and their class positions or numbers.
        rng: The source of all the explainer's randomness.
        given_background: The caller chose `train` as the foil, so even tree methods should use it.
        domain: What the task knows about its columns.
        classes: The label's, for when there is no model to name them.

    >>> def from_average(cases, context):
    ...     return cases - context.require_train().mean()
    >>> context = simevals.Context(None, pd.DataFrame({"age": [30, 50]}), None, np.random.default_rng(0))
    >>> from_average(pd.DataFrame({"age": [45]}), context)["age"].tolist()
    [5.0]
    """

    model: Any  # a Model for tables, a TextModel for text, a Network for images, or None
    train: pd.DataFrame | None
    labels: np.ndarray | None  # of the training rows: class positions, the positive class last; or numbers
    rng: np.random.Generator
    given_background: bool = False  # the caller chose `train` as the foil, so even tree methods should use it
    domain: Domain = field(default_factory=Domain)
    classes: Classes | None = None  # the label's, for when there is no model to name them

    @property
    def labels_are_numbers(self) -> bool:
        """Whether `labels` are values of a quantity, and not classes."""
        if self.labels is None or self.classes is not None or getattr(self.model, "classes", None) is not None:
            return False
        kind = self.labels.dtype.kind
        count = len(pd.unique(self.labels.ravel()))
        return (kind == "f" and count > 2) or (kind in "iu" and count > MAX_CLASSES)

    def require_train(self) -> pd.DataFrame:
        if self.train is None or self.train.empty:
            raise SimEvalsError("it needs training rows, and the task has none. Set `train_share` above 0.")
        return self.train

    def wants_background(self, size: int | str | None) -> bool:
        return self.given_background or size is not None

    def background(self, size: int | str | None) -> pd.DataFrame:
        """A random `size` of the training rows; all of them unless `size` is a smaller number."""
        train = self.require_train()
        return train.sample(size, random_state=self.rng) if isinstance(size, int) and size < len(train) else train


@dataclass(frozen=True)
class Outcomes:
    """The truth about every case of a study, which only scoring sees."""

    target: Target
    labels: np.ndarray  # class positions, or a quantity's values
    weights: np.ndarray
    groups: np.ndarray
    details: pd.DataFrame

    def take(self, cases: np.ndarray) -> "Outcomes":
        return Outcomes(
            self.target,
            self.labels[cases],
            self.weights[cases],
            self.groups[cases],
            self.details.iloc[cases],
        )

    @property
    def classes(self) -> Classes:
        """The target, for what works only with classes."""
        if not isinstance(self.target, Classes):
            raise SimEvalsError("This needs a label with classes, and the task asks for a number.")
        return self.target

    @property
    def shares(self) -> np.ndarray:
        """Of each class."""
        count = len(self.classes)
        return np.bincount(self.labels, self.weights, count) / self.weights.sum()

    @property
    def strata(self) -> np.ndarray:
        """Each case's class, or the quarter that its number is in."""
        return self.target.strata(self.labels)

    @property
    def entropy(self) -> float:
        """In bits: of the classes, or of a quantity's percentiles."""
        shares = np.bincount(self.target.levels(self.labels), self.weights) / self.weights.sum()
        shares = shares[shares > 0]
        return float(-shares @ np.log2(shares))

    def margin(self, share: float) -> float:
        """The study's `margin`, in bits."""
        return self.target.margin(share, self.entropy)
