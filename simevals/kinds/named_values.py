"""Facts about a case that are not weights on its features."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from simevals.core.blocks import Card
from simevals.core.errors import SimEvalsError
from simevals.core.panel import Feature, Panel
from simevals.core.screen import SetScreen
from simevals.core.values import round_significant, sum_and_selection
from simevals.core.view import View
from simevals.data.columns import MAX_INDICATORS, Column, column_type
from simevals.kinds.drawing.members import rows_card
from simevals.kinds.table import encode_column

_LEARNABLE = 5  # cases with the same value
_MOST_UNREAD = 0.1  # of the cases


@dataclass(frozen=True, eq=False)
class NamedValues(Panel):
    """Numbers or categories under names of their own. All are shown.

    Args:
        values: A row for each case.

    >>> simevals.NamedValues(pd.DataFrame({"earlier claims": [3], "region": ["north"]})).draw(0)
    [('earlier claims', '3'), ('region', 'north')]
    """

    def __post_init__(self) -> None:
        for name, values in self.values.select_dtypes(object, exclude="str").items():
            if not values.map(pd.api.types.is_scalar).all():
                raise SimEvalsError(f"The named value {name!r} holds lists or objects. Give each part a column.")

    def limited(self, view: View) -> Self:
        shown = self.values.copy()
        for name, values in self.values.items():
            column = Column.of(values)
            if column.type == "number":
                numbers = column.codes(values)
                shown[name] = np.sign(numbers) if view.sign_only else round_significant(numbers, view.digits)
        return replace(self, values=shown)

    def encode(self) -> list[Feature]:
        encoded = [feature for _, values in self.values.items() for feature in encode_column(values)]
        return [replace(feature, item=None) for feature in encoded]

    def unreadable(self) -> list[str]:
        return [str(name) for name, values in self.values.items() if _is_free_text(values)]

    def set_card(self, screen: SetScreen) -> Card:
        return rows_card(self.values, screen)

    def side_channels(self) -> dict[str, np.ndarray]:
        return sum_and_selection(np.nan_to_num(self.values.select_dtypes("number").to_numpy(dtype=float)))


def _is_free_text(values: pd.Series) -> bool:
    """Agents read text as categories, and learn nothing from one that they hardly ever meet again."""
    if column_type(values) != "category":
        return False
    counts = values.value_counts()
    commonest = counts.iloc[:MAX_INDICATORS]
    unread = counts.sum() - commonest[commonest >= _LEARNABLE].sum()
    return bool(unread > _MOST_UNREAD * len(values))
