"""Class labels, however they are spelled."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from simevals.core.errors import SimEvalsError, listing, suggestion
from simevals.core.spellings import are_one_word, plain
from simevals.core.target import MIN_GROUPS, Target

MAX_CLASSES = 20
MIN_PER_CLASS = 10
MIN_GROUPS_PER_CLASS = 5
_YES = {"1", "yes", "y", "t", "fraud", "fraudulent", "positive"}
_SHORT_ANSWERS = {"0", "1", "y", "n", "t", "f", "ok"}


def _key(value: Any) -> str:
    text = f"{float(value):.17g}" if isinstance(value, Real | np.bool_) else plain(value).removesuffix(".")
    return {"true": "1", "false": "0"}.get(text, text)


def _key_among(labels: Iterable[Any]) -> Callable[[Any], str]:
    """`_key`, except that codes among these labels that differ only in letter case, as AA and Aa do, stay apart."""
    variants = defaultdict(set)
    for label in labels:
        if isinstance(label, str):
            variants[_key(label)].add(label.strip().removesuffix("."))
    codes = {key for key, texts in variants.items() if len(texts) > 1 and not are_one_word(texts)} - _SHORT_ANSWERS
    return lambda label: str(label).strip().removesuffix(".") if _key(label) in codes else _key(label)


@dataclass(frozen=True)
class Classes(Target):
    """The classes in a fixed order, the positive one last."""

    values: tuple[Any, ...]
    positive_chosen: bool = False  # by the user; of three or more classes, none is otherwise singled out

    label_type = "classes"
    default_metric = "accuracy"

    @classmethod
    def of(cls, labels: pd.Series, positive: Any = None) -> "Classes":
        """Without `positive`: of two classes, the one that means yes or else the rarer; of more, the last."""
        spellings = labels.value_counts()
        spellings = spellings[spellings > 0]
        name = f"The label {labels.name!r}" if labels.name is not None else "The label"
        key_of = _key_among(spellings.index)
        counts = spellings.groupby([key_of(value) for value in spellings.index]).sum()
        spelled = {key_of(value): value for value in reversed(spellings.index.tolist())}
        if len(counts) < 2:
            raise SimEvalsError(
                f"{name} has only one class ({listing(spelled.values())}). Give data with at least two."
            )
        if len(counts) > MAX_CLASSES:
            raise SimEvalsError(
                f"{name} has {len(counts):,} different values, and at most {MAX_CLASSES} classes are allowed. "
                "Name the column that holds the outcome of the decision."
            )
        keys = sorted(spelled, key=lambda key: (len(key), key) if key.isdigit() else (0, key))
        if positive is not None:
            last = key_of(positive)
            if last not in spelled:
                raise SimEvalsError(
                    f"{name} is never {positive!r} (`positive`). {suggestion(positive, spelled.values())}"
                )
        elif len(keys) > 2:
            last = keys[-1]
        else:
            last = min(reversed(keys), key=lambda key: (key not in _YES or set(keys) == {"1", "2"}, counts[key]))
        return cls((*(spelled[key] for key in keys if key != last), spelled[last]), positive is not None)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def names(self) -> list[str]:
        return [_key(value) if isinstance(value, float) else str(value).strip() for value in self.values]

    @property
    def sorted_values(self) -> list[Any]:
        """In the order that scikit-learn and the other libraries give classes."""
        return sorted(self.values, key=lambda value: (isinstance(value, str), value))

    def with_positive(self, position: int) -> "Classes":
        values = self.values
        return Classes((*values[:position], *values[position + 1 :], values[position]), positive_chosen=True)

    def codes(self, labels: Iterable[Any]) -> np.ndarray:
        """Each label's class, or -1 where it is missing or is none of these."""
        positions, present = pd.factorize(pd.Series(labels))
        key_of = _key_among(self.values)
        known = {key_of(value): code for code, value in enumerate(self.values)}
        return np.array([*(known.get(key_of(value), -1) for value in present), -1])[positions]

    def encode(self, given: Iterable[Any]) -> np.ndarray:
        return self.codes(given)

    def decode(self, labels: np.ndarray) -> pd.Categorical:
        return pd.Categorical.from_codes(labels, self.names)

    def levels(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def strata(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def likelihoods(self, beliefs: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return beliefs[np.arange(len(beliefs)), labels]

    def answers(self, beliefs: np.ndarray) -> np.ndarray:
        return beliefs.argmax(axis=1)

    def belief_columns(self, beliefs: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
        return {f"p_{name}": column for name, column in zip(self.names, beliefs.T, strict=True)}

    def margin(self, share: float, entropy: float) -> float:
        return share * entropy

    def share_removed(self, log_loss: float, entropy: float) -> float:
        return 1 - log_loss / entropy

    def check_enough(self, labels: np.ndarray, groups: np.ndarray, where: str, fix: str) -> None:
        for code, name in enumerate(self.names):
            count = int(np.sum(labels == code))
            if count < MIN_PER_CLASS:
                kind = "positives" if code == len(self) - 1 else "cases of a class"
                raise SimEvalsError(
                    f"Too few {kind}: {where} hold {count} labelled {name!r}, and at least {MIN_PER_CLASS} are "
                    f"needed. {fix}"
                )
        count = len(np.unique(groups))
        spread = min(len(np.unique(groups[labels == code])) for code in range(len(self)))
        if count < MIN_GROUPS or spread < MIN_GROUPS_PER_CLASS:
            raise SimEvalsError(
                f"Too few independent groups: {where} form {count}, and one class occurs in only {spread}. At least "
                f"{MIN_GROUPS} are needed, with each class in {MIN_GROUPS_PER_CLASS}. "
                "Give more data or a finer `group`."
            )
