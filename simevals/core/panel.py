"""The interface of anything shown on a screen: the data, the score or an explanation."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from simevals.core.blocks import Card, Grid, Pairs, Run
from simevals.core.errors import SimEvalsError, listing
from simevals.core.face_value import Answers, FaceValue
from simevals.core.screen import Screen, SetScreen
from simevals.core.values import as_text, refuse_faults
from simevals.core.view import View

if TYPE_CHECKING:
    from simevals.core.score import Score

_OUR_KINDS = ("simevals.core.", "simevals.kinds.")  # the modules that hold them
_MOST_LISTED = 200

Cases = Literal["tables", "text", "matching", "images"]


@dataclass(frozen=True)
class Feature:
    """One column of an agent's input.

    Args:
        values: A number for each case, or NaN where it is missing.
        item: What a reader must attend to, to see it. None is always seen.
        indicator: It is 0 or 1, or a share.
        anchor: Agents start from a logistic fit on such columns.

    >>> simevals.Feature(np.array([1.0, 0.0]), item="region", indicator=True).item
    'region'
    """

    values: np.ndarray
    item: Hashable | None = None  # what a reader must attend to, to see it; None is always seen
    indicator: bool = False
    anchor: bool = False  # agents start from a logistic fit on these


class FeatureWeights(NamedTuple):
    values: pd.DataFrame  # a column for each feature
    signed: bool


@dataclass(frozen=True, eq=False)
class Panel(ABC):
    """One kind of content for a batch of cases, a row of `values` for each.

    A kind is a subclass, and holds all that is particular to it. A new one writes `limited` and `encode`, and `card`
    if lines of text are not enough. If all that differs between cases is in `values`, the other methods need no change.

    >>> class Stars(simevals.Panel):
    ...     def limited(self, view):
    ...         return Stars(self.values.round())
    ...
    ...     def encode(self):
    ...         return [simevals.Feature(self.values["stars"].to_numpy())]
    >>> Stars(pd.DataFrame({"stars": [3.7]})).limited(simevals.View()).draw(0)
    [('stars', '4')]
    """

    values: pd.DataFrame

    sort: ClassVar[Cases] = "tables"  # of case, where the panel is the cases
    is_choice: ClassVar[bool] = False  # each class is one of the case's candidates, and they must be treated alike
    holds_facts: ClassVar[bool] = True  # about people, perhaps, so `values` is checked for identifiers before sending
    is_in_sentences: ClassVar[bool] = False  # so an agent that does not understand words cannot show it to be useless

    @property
    def names(self) -> list[Hashable]:
        """The columns that `show.hidden` can name."""
        return list(self.values.columns)

    @property
    def innermost(self) -> "Panel":
        """The panel itself or, if it holds a set for each case, their members."""
        return self

    def with_innermost(self, panel: Any) -> Self:
        return panel

    def checked(self, cases: pd.DataFrame, culprit: str) -> Self:
        """The panel as an explainer gave it for `cases`, or a SimEvalsError that starts with `culprit`."""
        # A missing value is a fact about the case; an infinite one is a fault.
        numbers = self.values.select_dtypes("number")
        refuse_faults(numbers, np.isinf(numbers.to_numpy(dtype=float)), culprit)
        return self

    @abstractmethod
    def limited(self, view: View) -> Self:
        """What is left on the screen under the study's limits."""

    def encode(self) -> list[Feature]:
        """The panel for agents. No label is used, and scaling is left to the training folds."""
        raise SimEvalsError(f"Agents cannot read {type(self).__name__} beside this task's cases.")

    def encode_explanation(self, explanation: "Panel") -> list[Feature]:
        """Where the panel is the cases: what agents read of that explanation beside them."""
        return explanation.encode()

    def unreadable(self) -> list[str]:
        """The parts that people could read and that `encode` does not pass on."""
        return []

    def draw(self, case: int) -> list[tuple[str, str]]:
        """The panel for people, as lines of a name and its text."""
        return [(str(name), as_text(column.iloc[case])) for name, column in self.values.items()]

    def card(self, screen: Screen) -> Card:
        """How the report and the study draw this explanation. The panel has one row, that of the case on `screen`."""
        return Card.explanation(Pairs(self.draw(0)))

    def for_explainer(self) -> Any:
        """Where the panel is the cases: the copy of them that an explainer gets."""
        return replace(self, values=self.values.copy(deep=False))

    def explanation_from(self, output: Any, culprit: str) -> "Panel | None":
        """Where the panel is the cases: what an explainer's bare arrays or lists mean. None for a table's weights."""
        return None

    def set_card(self, screen: SetScreen) -> Card:
        """The same, where the panel's rows are the members of one case's set."""
        count = len(self.values)
        texts = ("; ".join(" ".join(line) for line in self.draw(place)) for place in range(min(count, _MOST_LISTED)))
        rows = [[Run(str(number)), Run(text)] for number, text in enumerate(texts, 1)]
        if count > _MOST_LISTED:
            rows.append([Run("…"), Run(f"and {count - _MOST_LISTED:,} more")])
        return Card(screen.explained_title(count), [Grid([screen.member, ""], rows)])

    def case_cards(self, screen: Screen) -> list[Card]:
        """The same, where the panel is the case itself."""
        lines = self.draw(0)
        return [Card("The case", [Pairs(lines)], slot="case")] if lines else []

    def score_cards(self) -> list[Card]:
        """The same, where the panel is the model's score."""
        return []

    def with_answers(self, answers: Mapping[str, str]) -> Self:
        """With the label's classes under the names that people see."""
        return self

    def as_score(self) -> "Score | None":
        """The panel, if it is the model's output on the case itself and not on a set of examples."""
        return None

    def positive_class(self) -> str:
        """Of probabilities, the class whose score is explained."""
        return ""

    def table(self) -> pd.DataFrame:
        """The columns of the cases, if the panel is a table of them."""
        return pd.DataFrame()

    def facts(self) -> list[pd.DataFrame]:
        """What to check for columns that identify people."""
        return [self.values] if self.holds_facts else []

    def content_in_words(self) -> str:
        """What publishing one row gives away, to follow "each with"."""
        return listing(self.values.columns, self.values.shape[1])

    def explanation_in_words(self) -> str:
        return "an explanation of each"

    def feature_weights(self) -> FeatureWeights | None:
        """A weight for each of the cases' columns, for diagnostics such as faithfulness."""
        return None

    def diagnostics(self) -> dict[str, float]:
        """What the explainer measured of its own work, for the result's `explainers` table."""
        return {}

    def salience(self) -> pd.DataFrame | None:
        """How strongly each item draws the eye, for panels that point at something."""
        return None

    def leaning(self, read: pd.DataFrame | None) -> np.ndarray | None:
        """What the items read say at face value, from -1 to 1, for each case and each of the last classes."""
        return None

    def face_value(self, answers: Answers, rows: pd.DataFrame | None = None) -> FaceValue | None:
        """What the explanation says of the model's answer, if a person can read that off it.

        `rows` puts other values in the cases' place, for a kind that people apply to a case, such as a tree.
        """
        return None

    def consult(self, explanation: "Panel", answers: Answers) -> FaceValue | None:
        """Where the panel is the case itself: what that explanation says of it."""
        face = explanation.face_value(answers)
        return face if face is not None and np.any(np.asarray(face.towards) >= 0) else None

    def side_channels(self) -> dict[str, np.ndarray]:
        """Summaries that should not reveal the label by themselves."""
        return {}

    def stored(self) -> pd.DataFrame:
        """The values in a form that Parquet can hold."""
        return self.values

    def description(self) -> dict[str, Any]:
        """Plain data that, with `stored`, is enough to make the panel again."""
        plain: dict[str, Any] = {
            name: value for name, value in vars(self).items() if isinstance(value, str | bool | list | dict)
        }
        if not self.is_built_in():
            plain |= {name: value for name, value in vars(self).items() if isinstance(value, int | float | tuple)}
            plain["derived_from"] = self._built_in_ancestor().kind_name()
        names = {name: list(map(str, plain[name])) for name in ("features", "plots") if name in plain}
        return plain | names | {"kind": self.kind_name(), "columns": list(map(str, self.values.columns))}

    @classmethod
    def restored(cls, stored: pd.DataFrame, description: Mapping[str, Any], data: "Panel | None") -> Self:
        """The reverse of `stored` and `description`. `data` is the cases, unless this panel is they."""
        given = {field.name: description[field.name] for field in fields(cls) if field.name in description}
        return cls(stored[description["columns"]], **given)

    def packed(self) -> dict[str, Any]:
        """For the cache: plain data, arrays, frames and panels."""
        return vars(self)

    @classmethod
    def unpacked(cls, packed: dict[str, Any]) -> Self:
        return cls(**packed)

    @classmethod
    def is_built_in(cls) -> bool:
        return cls.__module__.startswith(_OUR_KINDS)

    @classmethod
    def kind_name(cls) -> str:
        """A plugin's kind goes with its module's name, so that it is never taken for another."""
        return cls.__name__ if cls.is_built_in() else f"{cls.__module__}:{cls.__name__}"

    def needs_plugin(self) -> bool:
        """Whether no built-in kind can stand for it in a run folder."""
        ancestor = self._built_in_ancestor()
        methods = ("draw", "card", "set_card", "stored")
        return ancestor is Panel or any(getattr(type(self), name) is not getattr(ancestor, name) for name in methods)

    @classmethod
    def _built_in_ancestor(cls) -> "type[Panel]":
        return next(parent for parent in cls.__mro__ if issubclass(parent, Panel) and parent.is_built_in())

    def same_as(self, other: "Panel") -> bool:
        return self.values.equals(other.values)

    def about_all(self) -> Self | None:
        """One row for all these cases together, if the panel describes the model and not each case."""
        return None

    def applied_to(self, cases: pd.DataFrame) -> Self:
        """What `about_all` gave, a row for each of these cases, once it is put on their screens."""
        return self

    def about(self, positions: np.ndarray, class_names: list[str]) -> Self:
        """The same, with each case's explanation marked as that of the class at its position, if the kind says so."""
        return self

    def about_positive(self, name: str) -> Self:
        """The same, naming the one class that it explains, for a screen with no score to do so."""
        return self

    def about_no_class(self) -> Self:
        """The same, speaking for no class unless it names one. It is for studies with no positive class."""
        return self

    def names_prediction(self) -> bool:
        """Whether it says which class the model predicts, by being about that class."""
        return False

    def take(self, cases: np.ndarray) -> Self:
        return replace(self, values=self.values.iloc[cases])

    def with_index(self, index: pd.Index) -> Self:
        return replace(self, values=self.values.set_axis(index))

    def placebo(self, donors: np.ndarray, rng: np.random.Generator) -> Self:
        """The same content, with case i showing that of case `donors[i]`."""
        return replace(self, values=self.values.iloc[donors].set_axis(self.values.index))

    def followed_by(self, others: Sequence[Self]) -> Self:
        """This batch and those of later episodes, as one."""
        if not others:
            return self
        return replace(self, values=pd.concat([self.values, *(other.values for other in others)]))
