"""What else is on the screen, for a panel that is drawing itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from simevals.core.panel import Panel


@dataclass(frozen=True)
class Screen:
    """One case's surroundings. Each panel here has that case's row alone.

    Args:
        data, score: What is shown of the case, and of the model's output.
        answers: The name that people see for each class.

    >>> from simevals.kinds import Table
    >>> simevals.Screen.of(Table(pd.DataFrame({"age": [31, 58]})), None, 1, {}).values
    {'age': '58'}
    """

    data: "Panel"
    score: "Panel | None" = None
    answers: Mapping[str, str] = field(default_factory=dict)  # the name that people see for each class

    @classmethod
    def of(cls, data: "Panel", score: "Panel | None", case: int, answers: Mapping[str, str]) -> "Screen":
        row = np.array([case])
        return cls(data.take(row), None if score is None else score.take(row).with_answers(answers), answers)

    @property
    def values(self) -> dict[str, str]:
        """The case's columns as text, by name. Empty unless the case is a row of a table."""
        return dict(self.data.draw(0)) if self.data.table().shape[1] else {}

    @property
    def positive(self) -> str:
        """What people call the class whose score is explained. Empty if no probabilities are shown."""
        return "" if self.score is None else self.score.positive_class()


@dataclass(frozen=True)
class SetScreen:
    """The surroundings of the members of one case's set."""

    member: str  # what one of them is called
    are_explanations: bool = True
    examples: "Panel | None" = None  # the rows that the members explain, one for one, if they are on the screen
    scores: pd.DataFrame = field(default_factory=pd.DataFrame)  # the model's for each, under headings for people

    def title(self, count: int) -> str:
        return f"{count:,} {self.member}" if count == 1 else f"{count:,} {self.member}s"

    def explained_title(self, count: int) -> str:
        return f"{self.title(count)}, explained" if self.are_explanations else self.title(count)
