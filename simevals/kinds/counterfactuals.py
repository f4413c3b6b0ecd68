"""Changes to a case that would turn the model's decision."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from simevals.core.blocks import Card, Grid, Pairs, Run
from simevals.core.screen import Screen, SetScreen
from simevals.core.values import as_text
from simevals.data.columns import Column, find_column
from simevals.kinds.sets import Sets, consecutive
from simevals.kinds.shown_model import require_one_each
from simevals.kinds.statements import Statements

_ALTERNATIVE = "alternative"

Changes = Mapping[Hashable, Any]  # new values, by feature


class Counterfactuals(Statements):
    """The text is the new value, and `change` is how far a number moves. A case may have none, or have it withheld.

    `of` takes the cases' index, the features, each case's new values as text, and how far each number moves.

    >>> texts, changes = np.array([["30000", None]]), np.array([[[5000.0], [np.nan]]])
    >>> simevals.Counterfactuals.of(pd.RangeIndex(1), ["income", "age"], texts, changes).statements(0)
    [('income', '30000')]
    """

    measures = ("change",)

    @classmethod
    def from_changes(cls, rows: pd.DataFrame, changes: Sequence[Changes], method: str = "") -> Self:
        """One counterfactual for each of `rows`, as the new values by feature. An empty one means none was found."""
        require_one_each(changes, rows, "counterfactuals")
        texts = np.full(rows.shape, None, dtype=object)
        moves = np.full(rows.shape, np.nan)
        for name in dict.fromkeys(name for change in changes for name in change):
            place = rows.columns.get_loc(find_column(rows.columns, name, "changes"))
            cases = [case for case, change in enumerate(changes) if name in change]
            old = rows.iloc[:, place]
            new = [changes[case][name] for case in cases]
            texts[cases, place] = [as_text(value) for value in new]
            column = Column.of(old)
            if column.type != "category":
                moves[cases, place] = column.codes(pd.Series(new)) - column.codes(old)[cases]
        return cls.of(rows.index, list(rows.columns), texts, moves[..., None], method)

    @classmethod
    def alternatives(cls, rows: pd.DataFrame, changes: Sequence[Sequence[Changes]], method: str = "") -> Sets:
        """Several counterfactuals for each of `rows`, any one of which would turn the decision.

        >>> rows = pd.DataFrame({"age": [29], "debts": [4]})
        >>> shown = Counterfactuals.alternatives(rows, [[{"debts": 1}, {"age": 40, "debts": 3}]])
        >>> shown.of_case(0).statements(1)
        [('age', '40'), ('debts', '3')]
        """
        require_one_each(changes, rows, "lists of counterfactuals")
        each = [list(alternatives) or [{}] for alternatives in changes]
        sizes = np.array([len(alternatives) for alternatives in each])
        repeated = rows.iloc[np.repeat(np.arange(len(rows)), sizes)].reset_index(drop=True)
        members = cls.from_changes(repeated, [change for alternatives in each for change in alternatives], method)
        return Sets(rows.iloc[:, :0], members, consecutive(sizes), _ALTERNATIVE, method)

    def draw(self, case: int) -> list[tuple[str, str]]:
        if self.withheld[case]:
            return [("changes", "not shown, as they involve something hidden")]
        lines = []
        for name, text in self.statements(case):
            change = self.values[f"{name}/change"].iloc[case]
            if change > 0:
                direction = "up"
            elif change < 0:
                direction = "down"
            else:
                direction = "changed"
            lines.append((name, f"{direction} to {text}"))
        return lines or [("changes", "none found that turn the decision")]

    def card(self, screen: Screen) -> Card:
        values = screen.values
        rows = [[Run(name), Run(values.get(name, "")), Run(text)] for name, text in self.statements(0)]
        if not rows:
            return super().card(screen)
        note = "With all these changes, the model would decide otherwise." + self._decision_note()
        return Card.explanation(Grid(["feature", "now", "changed to"], rows), note=note)

    def set_card(self, screen: SetScreen) -> Card:
        if screen.member != _ALTERNATIVE:
            return super().set_card(screen)
        if not self.mentioned.any():
            return Card.explanation(Pairs(self.draw(0)))
        texts = (", and ".join(" ".join(line) for line in self.draw(place)) for place in range(len(self.values)))
        rows = [[Run(str(number)), Run(text)] for number, text in enumerate(texts, 1)]
        note = "With the changes of any one line, the model would decide otherwise." + self._decision_note()
        return Card.explanation(Grid(["", "changes"], rows), note=note)

    def _directions(self, numbers: np.ndarray) -> list[np.ndarray]:
        return [numbers > 0, numbers < 0]
