"""Changes to a case that would turn the model's decision."""

import numpy as np

from simevals.kinds.statements import Statements


class Counterfactuals(Statements):
    """The text is the new value, and `change` is how far a number moves. A case may have none, or have it withheld."""

    measures = ("change",)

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
