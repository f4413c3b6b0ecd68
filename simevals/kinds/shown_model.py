"""What a linear model and a tree share: a model small enough to show, which the reader applies to the case."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from simevals.core.errors import SimEvalsError, listing, suggestion
from simevals.core.panel import Panel
from simevals.core.screen import Screen
from simevals.core.values import as_text
from simevals.data.columns import Column, column_type

VALUE = "value/"  # starts the columns that hold the case's own values


class Term(NamedTuple):
    """A feature's number or, with a `level`, whether the feature has that value."""

    feature: Hashable
    level: str | None = None

    @classmethod
    def named(cls, name: Hashable, features: Iterable[Hashable]) -> "Term":
        """Read `feature` or `feature=level`. Either part may itself hold an equals sign."""
        text = str(name)
        by_text = {str(feature): feature for feature in features}
        if text in by_text:
            return cls(by_text[text])
        starts = [feature for feature in by_text if text.startswith(f"{feature}=")]
        if not starts:
            raise SimEvalsError(f"The cases have no column for {text!r}. {suggestion(text.partition('=')[0], by_text)}")
        feature = max(starts, key=len)
        return cls(by_text[feature], text[len(feature) + 1 :])

    def __str__(self) -> str:
        return str(self.feature) if self.level is None else f"{self.feature}={self.level}"

    def read(self, rows: pd.DataFrame) -> np.ndarray:
        """A number, NaN if it is missing, with dates in days since 1970. For a level, 0 or 1."""
        values = rows[self.feature]
        if self.level is not None:
            codes, levels = pd.factorize(values, use_na_sentinel=False)
            return np.array([as_text(level) == self.level for level in levels], dtype=float)[codes]
        if values.isna().all() or pd.api.types.is_bool_dtype(values):
            return values.to_numpy(dtype=float, na_value=np.nan)
        if column_type(values) == "category":
            example = f"{self.feature}={as_text(values.dropna().iloc[0])}"
            raise SimEvalsError(f"{str(self.feature)!r} holds categories, not numbers. Name one, as in {example!r}.")
        return Column.of(values).codes(values)


@dataclass(frozen=True, eq=False)
class ShownModel(Panel):
    """Each row holds a model, often the same one, and the case's values of the `features` that it reads."""

    features: list[Hashable]
    method: str = ""
    shared: bool = True  # one model was given for all the cases of an episode
    applied: bool = True  # False where the model stands alone, with no case to apply it to
    score_for: str = ""  # the class whose score it estimates, if it does
    measured: dict[str, float] = field(default_factory=dict)  # such as its fidelity to the model that it stands for

    holds_facts = False

    @property
    def rows(self) -> pd.DataFrame:
        """The cases' values, as far as they are shown."""
        return self.values[[f"{VALUE}{name}" for name in self.features]].set_axis(self.features, axis=1)

    def checked(self, cases: pd.DataFrame, culprit: str) -> Self:
        """It is applied to the cases' own values, so it can show nothing of them that they do not."""
        absent = [name for name in self.features if name not in cases.columns]
        if absent:
            raise SimEvalsError(f"{culprit} gave a model that reads {listing(absent)}, which the cases do not show.")
        return self._beside(cases[self.features]) if self.applied else self

    def diagnostics(self) -> dict[str, float]:
        return self.measured

    def about_all(self) -> Self | None:
        if not self.shared:
            return None
        first = self.take(np.arange(1))
        return replace(first._beside(first.rows.reindex([None]).set_axis(first.values.index)), applied=False)

    def applied_to(self, cases: pd.DataFrame) -> Self:
        """The reader can apply it to a case that shows all that it reads."""
        if cases.columns.empty or not set(self.features) <= set(cases.columns):
            return self
        return replace(self._beside(cases[self.features]), applied=True)

    def followed_by(self, others: Sequence[Self]) -> Self:
        every = [self, *others]
        features = dict.fromkeys(name for panel in every for name in panel.features)
        each_case = pd.DataFrame([panel.measured for panel in every])
        each_case = each_case.loc[each_case.index.repeat([len(panel.values) for panel in every])]
        return replace(super().followed_by(others), features=list(features), measured=each_case.mean().to_dict())

    def _score_in_words(self, screen: Screen) -> str:
        if not self.score_for:
            return "the model's output"
        return f"the model's score for {self._class_names(screen).get(self.score_for, self.score_for)}"

    def _class_names(self, screen: Screen) -> Mapping[str, str]:
        """The answers name the label's classes, which need not be the model's."""
        return screen.answers if self.applied and getattr(screen.score, "about_label", True) else {}

    def _beside(self, rows: pd.DataFrame) -> Self:
        """The same models, beside these values."""
        models = self.values.drop(columns=[f"{VALUE}{name}" for name in self.features], errors="ignore")
        return replace(self, values=with_case_values(models, rows), features=list(rows.columns))

    def _dealt(self, donors: np.ndarray) -> Self:
        """Another case's model, beside the case's own values."""
        return replace(self, values=self.values.iloc[donors].set_axis(self.values.index))._beside(self.rows)


def with_case_values(models: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """`models` has one row, or one for each of `rows`."""
    positions = np.arange(len(rows)) % len(models)
    return pd.concat([models.iloc[positions].set_axis(rows.index), rows.add_prefix(VALUE)], axis=1)


def require_one_each(models: Sequence[Any], rows: pd.DataFrame, what: str) -> None:
    if len(models) != len(rows):
        raise SimEvalsError(f"There are {len(models):,} {what} for {len(rows):,} cases. Give one, or one for each.")


def features_read(terms: Iterable[Term], rows: pd.DataFrame) -> pd.DataFrame:
    """The columns of `rows` that these terms read. Reading them now finds any that cannot be read."""
    used: Mapping[Hashable, np.ndarray] = {term.feature: term.read(rows) for term in terms}
    return rows[[name for name in rows.columns if name in used]]
