"""Changes to a case that would turn the model's decision."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from simevals.core.panel import as_text
from simevals.data.columns import Column, find_column
from simevals.kinds.sets import Sets
from simevals.kinds.shown_model import require_one_each
from simevals.kinds.statements import Statements

Changes = Mapping[Hashable, Any]  # new values, by feature


class Counterfactuals(Statements):
    """The text is the new value, and `change` is how far a number moves. A case may have none, or have it withheld."""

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
            old, new = rows.iloc[:, place], [changes[case][name] for case in cases]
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
        places = np.arange(sizes.max())
        positions = np.where(places < sizes[:, None], (np.cumsum(sizes) - sizes)[:, None] + places, -1)
        return Sets(rows.iloc[:, :0], members, positions, "alternative", method)

    def draw(self, case: int) -> list[tuple[str, str]]:
        if self.withheld[case]:
            return [("changes", "not shown, as they involve something hidden")]
        lines = []
        for name, text in self.statements(case):
            change = self.values[f"{name}/change"].iloc[case]
            lines.append((name, f"{'up' if change > 0 else 'down' if change < 0 else 'changed'} to {text}"))
        return lines or [("changes", "none found that turn the decision")]

    def _directions(self, numbers: np.ndarray) -> list[np.ndarray]:
        return [numbers > 0, numbers < 0]
