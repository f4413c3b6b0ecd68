"""Facts about a case that are not weights on its features."""

from dataclasses import replace
from typing import Self

import numpy as np

from simevals.data.columns import Column
from simevals.kinds.panel import Feature, Panel, round_significant, sum_and_selection
from simevals.kinds.table import encode_column
from simevals.study import View


class NamedValues(Panel):
    """Numbers or categories under names of their own. All are shown."""

    def limited(self, view: View) -> Self:
        shown = self.values.copy()
        for name, values in self.values.items():
            if (column := Column.of(values)).type == "number":
                numbers = column.codes(values)
                shown[name] = np.sign(numbers) if view.sign_only else round_significant(numbers, view.digits)
        return replace(self, values=shown)

    def encode(self) -> list[Feature]:
        encoded = [feature for _, values in self.values.items() for feature in encode_column(values)]
        return [replace(feature, item=None) for feature in encoded]

    def side_channels(self) -> dict[str, np.ndarray]:
        return sum_and_selection(np.nan_to_num(self.values.select_dtypes("number").to_numpy(dtype=float)))
