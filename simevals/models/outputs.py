"""Which of a model's outputs is which class, and on what scale. Every library and kind of case is decided here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, get_args

import numpy as np
import pandas as pd

from simevals.core.errors import SimEvalsError, listing, suggestion
from simevals.core.labels import Classes
from simevals.core.predictor import ModelScale
from simevals.models.scales import (
    Probe,
    are_distributions,
    are_log_distributions,
    as_probabilities,
    is_squashed,
    network_scale,
)

# A "function" is ours to specify. Anything "other" with a `predict` is taken to follow the libraries.
Family = Literal["classifier", "regressor", "detector", "network", "function", "other"]


@dataclass(frozen=True)
class Stated:
    """What the user has said about a model's outputs."""

    classes: Classes | None = None  # the label's
    positive: Any = None  # the class or target to explain, where there is no label
    model_classes: Sequence[Any] | None = None
    model_scale: ModelScale | None = None
    keeps_model_order: bool = False  # `classes` only name the outputs, and the model's last stays last

    def __post_init__(self) -> None:
        if self.model_scale is not None and self.model_scale not in get_args(ModelScale):
            hint = suggestion(self.model_scale, get_args(ModelScale))
            raise SimEvalsError(f"`model_scale` cannot be {self.model_scale!r}. {hint}")
        if pd.api.types.is_list_like(self.positive):
            raise SimEvalsError(f"`positive` should be one class; got {self.positive!r}.")
        if self.model_classes is None:
            return
        if np.ndim(self.model_classes) != 1 or len(set(self.model_classes)) < max(len(self.model_classes), 2):
            raise SimEvalsError("`model_classes` should list each class once, in the order of the model's outputs.")
        object.__setattr__(self, "model_classes", tuple(pd.Index(self.model_classes).tolist()))


@dataclass(frozen=True)
class ModelEvidence:
    """What a model shows of itself."""

    family: Family
    sample: np.ndarray  # its outputs on some real inputs: (inputs, outputs)
    names: Sequence[Any] | None = None  # of its classes, in its own order
    probe: Probe | None = None  # for a network
    always_classifies: bool = False  # one output is not a quantity, even though no class is named
    objective_scale: ModelScale | None = None  # of a single output, by what the model was trained to give


@dataclass(frozen=True)
class Outputs:
    """How a model's numbers become ours: a probability for each class, the positive one last, or one quantity."""

    scale: ModelScale
    order: tuple[int, ...]  # for each of our columns, its position among the model's own
    classes: Classes | None = None

    @property
    def explains_predicted(self) -> bool:
        """Whether each case is explained for the class that the model gives it, and not for the last."""
        if self.scale == "raw" or self.classes is None:
            return False
        return len(self.classes) > 2 and not self.classes.positive_chosen

    @property
    def model_classes(self) -> list[Any]:
        """The classes in the model's own order."""
        assert self.classes is not None
        return [self.classes.values[column] for column in np.argsort(self.order)]

    def read(self, raw: np.ndarray) -> np.ndarray:
        outputs = raw if self.scale == "raw" else as_probabilities(raw, self.scale)
        return outputs if self.order == tuple(range(outputs.shape[1])) else outputs[:, self.order]

    def likeliest(self, outputs: np.ndarray) -> np.ndarray:
        """Each row's highest column. Ties fall as in the model's own order, whichever class is explained."""
        columns = np.argsort(self.order)
        return columns[outputs[:, columns].argmax(axis=1)]

    def for_class(self, column: int) -> Self:
        """The same, with that column's class moved last and so explained."""
        assert self.classes is not None
        order = (*self.order[:column], *self.order[column + 1 :], self.order[column])
        return replace(self, order=order, classes=self.classes.with_positive(column))


def settle_outputs(stated: Stated, observed: ModelEvidence) -> Outputs:
    scale = stated.model_scale or _scale(stated, observed)
    if scale == "raw":
        _check_rises_with_positive(stated, observed)
        return Outputs(scale, (_target(stated, observed.sample.shape[1]),), stated.classes)
    model_classes = _model_classes(stated, observed)
    count = max(observed.sample.shape[1], 2)
    if len(model_classes) != count:
        raise SimEvalsError(
            f"The model has outputs for {count} classes, but there are {len(model_classes)}: {listing(model_classes)}. "
            "Give the model that was fitted on these classes."
        )
    classes = stated.classes or _with_positive(model_classes, stated.positive)
    columns = classes.codes(model_classes)
    if sorted(columns) != list(range(len(classes))):
        raise SimEvalsError(
            f"The model predicts {listing(model_classes)}, but the label's classes are {listing(classes.values)}. "
            "Spell the label as it was when the model was fitted, or list its classes in the order of the model's "
            "outputs with `model_classes`."
        )
    if stated.keeps_model_order:
        return Outputs(scale, tuple(range(count)), Classes(tuple(classes.values[column] for column in columns)))
    return Outputs(scale, tuple(np.argsort(columns).tolist()), classes)


def sorted_outputs(classes: Classes) -> Outputs:
    """For probabilities or explanations that come without their model, one for each class in sorted order."""
    return Outputs("probability", tuple(np.argsort(classes.codes(classes.sorted_values)).tolist()), classes)


def _scale(stated: Stated, observed: ModelEvidence) -> ModelScale:
    sample, family = observed.sample, observed.family
    if observed.objective_scale == "logit":
        return "logit"
    if observed.objective_scale == "probability" and sample.shape[1] == 1 and _expects_two_classes(stated, observed):
        return "probability"
    if family in ("regressor", "detector"):
        return "raw"
    if sample.shape[1] == 1 and family != "classifier" and not _expects_two_classes(stated, observed):
        ends_in_sigmoid = stated.classes is None and observed.probe is not None and is_squashed(sample, observed.probe)
        return "probability" if ends_in_sigmoid else "raw"
    if observed.probe is not None:
        return network_scale(sample, observed.probe)
    if sample.shape[1] == 1 or are_distributions(sample):
        return "probability"
    return "log-probability" if are_log_distributions(sample) else "raw"


def _expects_two_classes(stated: Stated, observed: ModelEvidence) -> bool:
    if stated.classes is not None:
        return len(stated.classes) == 2
    return observed.always_classifies or stated.positive is not None or stated.model_classes is not None


def _check_rises_with_positive(stated: Stated, observed: ModelEvidence) -> None:
    """A quantity fitted to two classes rises with the second, and has no probability for the first."""
    classes = stated.classes
    if classes is None or len(classes) != 2 or observed.sample.shape[1] != 1:
        return
    if stated.keeps_model_order or observed.family == "detector":
        return
    other, positive = classes.values
    if classes.codes(_model_classes(stated, observed))[-1] != 1:
        raise SimEvalsError(
            f"The model gives a quantity, which is taken to rise with {other!r}, and the positive class is "
            f'{positive!r}. Set `positive` = {other!r}, or set `model_scale` if it is a "probability" or a "logit". '
            f"If it does rise with {positive!r}, set `model_classes` = {[other, positive]}."
        )


def _target(stated: Stated, width: int) -> int:
    """Which quantity is explained."""
    if width == 1 and stated.positive is not None:
        raise SimEvalsError("The model gives one quantity, so there is nothing for `positive` to choose. Leave it out.")
    if width == 1:
        return 0
    if stated.positive in range(width):
        return int(stated.positive)
    raise SimEvalsError(
        f"The model has {width} outputs, and they are not probabilities that add up to 1. If they are scores of "
        'classes, set `model_scale` = "logit" or "probability". If they are targets, give a function that returns '
        f"one of them or, in `explain`, choose one with `positive` = 0 to {width - 1}."
    )


def _model_classes(stated: Stated, observed: ModelEvidence) -> Sequence[Any]:
    """The class of each output. Libraries sort the classes, and give one output for the second of two."""
    if stated.model_classes is not None:
        return list(stated.model_classes)
    names, classes = observed.names, stated.classes
    gives_positive_alone = observed.family == "function" and observed.sample.shape[1] == 1
    if classes is None and gives_positive_alone:
        return _positive_and_other(stated.positive)
    if classes is None:
        return range(max(observed.sample.shape[1], 2)) if names is None else names
    if names is not None and not _are_codes(names, classes):
        return names
    return classes.values if gives_positive_alone else classes.sorted_values


def _are_codes(names: Sequence[Any], classes: Classes) -> bool:
    """Whether the model knows the label's classes only as 0, 1 and so on."""
    return list(names) == list(range(len(classes))) and bool((classes.codes(names) < 0).any())


def _positive_and_other(positive: Any) -> Sequence[Any]:
    if positive is None:
        return (0, 1)
    position = Classes((0, 1)).codes([positive])[0]
    if position == 0:
        raise SimEvalsError(
            f"The function gives one number, and with `positive` = {positive!r} it is unclear whose probability that "
            "is. List both classes with `model_classes`, the one that it scores last."
        )
    return (0, 1) if position == 1 else (f"not {positive}", positive)


def _with_positive(model_classes: Sequence[Any], positive: Any) -> Classes:
    classes = Classes(tuple(model_classes))
    if positive is None:
        return classes
    position = int(classes.codes([positive])[0])
    are_words = all(isinstance(name, str) for name in model_classes)
    if position < 0 and are_words and positive in range(len(classes)):
        position = int(positive)
    if position < 0:
        raise SimEvalsError(
            f"The model's classes are {listing(model_classes)}, and `positive` = {positive!r} is none of them. "
            "Choose one, or name the classes in the order of the model's outputs with `model_classes`."
        )
    return classes.with_positive(position)
