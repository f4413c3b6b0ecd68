"""Cases with one feature about to change. The question is whether the model's output will rise."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from simevals.core.face_value import Answers, FaceValue
from simevals.core.panel import Feature, Panel
from simevals.core.values import as_text
from simevals.data.columns import column_type
from simevals.kinds.table import Table, encode_column

FEATURE, FROM, TO = CHANGE = ("changed_feature", "change_from", "change_to")


@dataclass(frozen=True, eq=False)
class Changes(Table):
    """The features, and then the three columns of `CHANGE`."""

    @classmethod
    def of(cls, features: pd.DataFrame, changes: pd.DataFrame) -> Self:
        texts = changes[list(CHANGE)].astype(object).map(as_text).astype("str")
        return cls(pd.concat([features, texts], axis=1))

    def encode(self) -> list[Feature]:
        """A person asked about a change looks at the change: what it leaves, and where it goes."""
        feature, old, new = (self.values[name] for name in CHANGE)
        step = pd.to_numeric(new, errors="coerce") - pd.to_numeric(old, errors="coerce")
        leaves = (feature + "=" + old).where(step.isna(), "")
        reaches = (feature + "=" + new).where(step.isna(), feature + np.where(step > 0, " up", " down"))
        return [*encode_column(leaves.rename(FROM)), *encode_column(reaches.rename(TO))]

    def consult(self, explanation: Panel, answers: Answers) -> FaceValue | None:
        """What the explanation says after the change, less what it says before. Only the terms that move are read."""
        before, after = (explanation.face_value(answers, self._rows(side)) for side in (FROM, TO))
        if before is None or after is None:
            return None
        moves = _towards_rising(after) - _towards_rising(before)
        if after.steps is None:
            return FaceValue(moves, towards=1)
        steps_each = after.steps / np.maximum(np.count_nonzero(after.terms, axis=1), 1)
        return FaceValue(moves, towards=1, steps=2 * steps_each * np.count_nonzero(moves, axis=1))

    def _rows(self, side: str) -> pd.DataFrame:
        rows = self.values.drop(columns=list(CHANGE))
        for name, values in rows.items():
            is_number = column_type(values) == "number"
            new = pd.to_numeric(self.values[side], errors="coerce") if is_number else self.values[side]
            old = values.astype(float) if is_number else values.astype(object)
            rows[name] = old.mask(self.values[FEATURE] == str(name), new)
        return rows


def _towards_rising(face: FaceValue) -> np.ndarray:
    return np.where(face.towards == 1, face.terms, -face.terms)
