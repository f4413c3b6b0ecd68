"""What rules and counterfactuals share: a statement about a few of each case's features."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from simevals.core.panel import Feature, Panel
from simevals.core.view import View
from simevals.kinds.table import encode_column

WITHHELD = "withheld"


@dataclass(frozen=True, eq=False)
class Statements(Panel):
    """Each feature has a column of text, empty where it is not mentioned, and the numbers that the text gives."""

    features: list[Hashable]
    method: str = ""
    threshold: str = ""  # the score at which the decision is taken to turn, where that is not the model's own choice

    measures: ClassVar[tuple[str, ...]]
    holds_facts = False

    @classmethod
    def of(
        cls,
        index: pd.Index,
        features: Sequence[Hashable],
        texts: np.ndarray,
        numbers: np.ndarray,
        method: str = "",
        overall: Mapping[str, np.ndarray] | None = None,
        threshold: str = "",
    ) -> Self:
        """`texts` is (cases, features), with None for no mention. `numbers` has one more axis, for the `measures`."""
        columns: dict[str, object] = {}
        for place, name in enumerate(features):
            columns[f"{name}/text"] = pd.array(texts[:, place], dtype="str")
            columns |= {
                f"{name}/{measure}": values for measure, values in zip(cls.measures, numbers[:, place].T, strict=True)
            }
        return cls(pd.DataFrame(columns | dict(overall or {}), index), list(features), method, threshold)

    @property
    def mentioned(self) -> np.ndarray:
        return self.values[[f"{name}/text" for name in self.features]].notna().to_numpy(dtype=bool)

    @property
    def withheld(self) -> np.ndarray:
        """The cases whose statement is not shown, since it mentions a hidden feature."""
        if WITHHELD not in self.values:
            return np.zeros(len(self.values), dtype=bool)
        return self.values[WITHHELD].to_numpy(dtype=bool)

    def statements(self, case: int) -> list[tuple[str, str]]:
        texts = ((str(name), self.values[f"{name}/text"].iloc[case]) for name in self.features)
        return [(name, text) for name, text in texts if pd.notna(text)]

    def limited(self, view: View) -> Self:
        """Part of a statement would be false. So `top_k` does not shorten it, and `hidden` withholds it whole."""
        hidden = view.hidden_among(self.features)
        if not hidden:
            return self
        mentions_hidden = self.mentioned[:, [name in hidden for name in self.features]].any(axis=1)
        withheld = self.withheld | mentions_hidden
        columns = [f"{name}/{part}" for name in hidden for part in ("text", *self.measures)]
        features = [name for name in self.features if name not in hidden]
        values = self.values.drop(columns=[*columns, WITHHELD], errors="ignore")
        values = values.mask(np.broadcast_to(withheld[:, None], values.shape))
        values = pd.concat([values, pd.Series(withheld, values.index, name=WITHHELD)], axis=1)
        return replace(self, values=values, features=features)

    def encode(self) -> list[Feature]:
        features = [Feature(self.withheld, indicator=True)]
        for name, mentioned in zip(self.features, self.mentioned.T, strict=True):
            numbers = self.values[[f"{name}/{measure}" for measure in self.measures]].to_numpy(dtype=float)
            if np.isnan(numbers).all():
                features += [replace(feature, item=name) for feature in encode_column(self.values[f"{name}/text"])]
                continue
            features.append(Feature(mentioned, name, indicator=True))
            for column in numbers.T:
                features.append(Feature(column, name))
                features += [Feature(direction, name, indicator=True) for direction in self._directions(column)]
        return features

    def salience(self) -> pd.DataFrame:
        return pd.DataFrame(self.mentioned.astype(float), self.values.index, self.features)

    def side_channels(self) -> dict[str, np.ndarray]:
        return {"selection": np.column_stack([self.mentioned, self.mentioned.sum(axis=1)])}

    def _decision_note(self) -> str:
        return f" The decision is whether the model's score is above {self.threshold}." if self.threshold else ""

    def _directions(self, numbers: np.ndarray) -> list[np.ndarray]:
        return [~np.isnan(numbers)]
