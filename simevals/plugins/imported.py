"""Explanations made in another environment, as an explainer that looks them up by case id."""

from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simevals.core.episode import Context
from simevals.core.errors import SimEvalsError, blaming, listing
from simevals.core.panel import Panel
from simevals.core.spellings import plain
from simevals.data.columns import as_id
from simevals.data.reading import read_table
from simevals.kinds.attribution import Attribution
from simevals.modalities.table.class_weights import Aim, ClassWeights, is_explanation, with_case_columns
from simevals.models.model import Model
from simevals.models.outputs import sorted_outputs
from simevals.plugins.compatibility import explains

CASE_ID = "case_id"
PART_OF = "::"  # "shop::2" is one of the model's inputs made from the column "shop"
_ADVICE = "Run `simevals prepare` with this study's data, seed and settings, and explain exactly those cases."


@explains("tables")
@dataclass(frozen=True)
class Imported:
    weights: pd.DataFrame | ClassWeights
    keyed: bool  # by its index; otherwise the rows are in the prepared order
    explained_rows: np.ndarray | None = None  # what a shap.Explanation says that it explained
    needs_every_case = True
    covers_every_class = True

    @classmethod
    def of(cls, given: Any) -> "Imported":
        if isinstance(given, str | PathLike):
            with blaming(f"Reading {given}"):
                given = np.load(given) if Path(given).suffix == ".npy" else read_table(given)
            if isinstance(given, pd.DataFrame) and plain(CASE_ID) not in map(plain, given.columns):
                raise SimEvalsError(f"An explanation file needs a {CASE_ID} column, as in the prepared cases.")
        if isinstance(given, pd.DataFrame):
            ids = [name for name in given.columns if plain(name) == plain(CASE_ID)]
            return cls(
                given.set_index(ids[0]) if ids else given,
                bool(ids) or not given.index.equals(pd.RangeIndex(len(given))),
            )
        return cls(ClassWeights.of(given), False, getattr(given, "data", None) if is_explanation(given) else None)

    def __call__(self, cases: pd.DataFrame, context: Context) -> Panel:
        aim = aim_of(cases, context)
        weights = self._by_id(cases, context) if self.keyed else self._by_position(cases, aim)
        weights = with_case_columns(weights, cases)
        ours = {plain(name): name for name in cases.columns}
        owners = [ours.get(plain(name), ours.get(plain(str(name).rpartition(PART_OF)[0]))) for name in weights.columns]
        if unknown := [name for name, owner in zip(weights.columns, owners, strict=True) if owner is None]:
            raise SimEvalsError(
                f"its columns {listing(unknown, 5)} are not among the cases'. Name them as in the prepared files."
            )
        summed = weights.to_numpy(dtype=float) @ np.eye(cases.shape[1])[cases.columns.get_indexer(owners)]
        panel = Attribution(pd.DataFrame(summed, cases.index, cases.columns), method="made elsewhere")
        aim.check(panel.values)
        return aim.named(panel, self.weights)

    def _by_id(self, cases: pd.DataFrame, context: Context) -> pd.DataFrame:
        assert isinstance(self.weights, pd.DataFrame)
        given = self.weights.index.map(as_id)
        wanted = cases.index.map(as_id)
        training = () if context.train is None else context.train.index.map(as_id)
        faults = {
            "missing": wanted.difference(given, sort=False),
            "unknown": given.difference(wanted, sort=False).difference(training, sort=False),
            "repeated": given[given.duplicated()].unique(),
        }
        if found := [f"{len(ids):,} {fault} ({listing(ids, 5)})" for fault, ids in faults.items() if len(ids)]:
            raise SimEvalsError(f"its case ids do not match: {'; '.join(found)}. {_ADVICE}")
        return self.weights.iloc[given.get_indexer(wanted)]

    def _by_position(self, cases: pd.DataFrame, aim: Aim) -> pd.DataFrame:
        if len(self.weights.values) != len(cases):
            raise SimEvalsError(
                f"it has {len(self.weights.values):,} rows for {len(cases):,} cases, and no case ids. {_ADVICE}"
            )
        weights = self.weights if isinstance(self.weights, pd.DataFrame) else self.weights.toward(aim)
        if self.explained_rows is not None and np.shape(self.explained_rows) == cases.shape:
            named = set(weights.columns) == set(cases.columns)
            theirs = pd.DataFrame(self.explained_rows, columns=weights.columns if named else cases.columns)
            numbers = cases.select_dtypes("number")
            # Theirs may hold the number that the model takes as missing.
            theirs = theirs[numbers.columns].astype(float).where(numbers.notna().to_numpy())
            if not np.allclose(theirs, numbers.astype(float), rtol=1e-4, equal_nan=True):
                raise SimEvalsError(f"it explains other rows than the cases, or the same in another order. {_ADVICE}")
        return weights


def aim_of(cases: pd.DataFrame, context: Context) -> Aim:
    """What weights made by another library should explain."""
    model = context.model
    if not isinstance(model, Model):
        return Aim(None if context.classes is None else sorted_outputs(context.classes))
    model.scale(cases)  # which settles its outputs, if it has not been asked before
    predicted = model.decisions(cases) if model.explains_predicted else None
    return Aim(model.outputs, partial(model.predict_proba, cases), predicted)
