"""A case's own columns."""

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import logit

from simevals.core.blocks import Card
from simevals.core.panel import Feature, Panel
from simevals.core.screen import SetScreen
from simevals.core.view import View
from simevals.data.columns import Column
from simevals.kinds.drawing.members import rows_card


class Table(Panel):
    def limited(self, view: View) -> Self:
        return replace(self, values=self.values.drop(columns=view.hidden_among(self.values.columns)))

    def for_explainer(self) -> pd.DataFrame:
        return self.values.copy(deep=False)

    def encode(self) -> list[Feature]:
        return [feature for _, values in self.values.items() for feature in encode_column(values)]

    def set_card(self, screen: SetScreen) -> Card:
        return rows_card(self.values, screen)

    def table(self) -> pd.DataFrame:
        return self.values


def encode_column(values: pd.Series) -> list[Feature]:
    column = Column.of(values)
    codes = column.codes(values)
    missing = np.isnan(codes)
    features = [Feature(missing, column.name, indicator=True)] if missing.any() else []
    if column.type == "category":
        levels = column.common_levels(codes)
        return features + [Feature(codes == level, column.name, indicator=True) for level in levels]
    present = codes[~missing]
    inside = present[(present > 0) & (present < 1)]
    if len(inside) and present.min() >= 0 and present.max() <= 1:
        # It may be a probability, and an explanation must not win by supplying its log-odds.
        bounded = np.clip(codes, inside.min() / 2, min((1 + inside.max()) / 2, 1 - 1e-15))
        features.append(Feature(logit(bounded), column.name))
    return [*features, Feature(codes, column.name)]
