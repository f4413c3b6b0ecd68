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
from simevals.data.reading import read_table
from simevals.kinds.attribution import Attribution
from simevals.kinds.prose import Prose, are_sentences, as_texts
from simevals.modalities.table.class_weights import Aim, ClassWeights, is_explanation, with_case_columns
from simevals.models.model import Model
from simevals.models.outputs import sorted_outputs
from simevals.plugins.case_ids import ADVICE, CASE_ID, positions_by_id, require_as_many
from simevals.plugins.compatibility import explains
from simevals.plugins.imported_prose import ImportedProse
from simevals.plugins.imported_spans import ImportedSpans, holds_spans

PART_OF = "::"  # "shop::2" is one of the model's inputs made from the column "shop"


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
        if isinstance(given, pd.DataFrame):
            return cls(*_indexed(given))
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
        return self.weights.iloc[positions_by_id(self.weights.index, cases.index, context)]

    def _by_position(self, cases: pd.DataFrame, aim: Aim) -> pd.DataFrame:
        require_as_many(len(self.weights.values), len(cases))
        weights = self.weights if isinstance(self.weights, pd.DataFrame) else self.weights.toward(aim)
        if self.explained_rows is not None and np.shape(self.explained_rows) == cases.shape:
            named = set(weights.columns) == set(cases.columns)
            theirs = pd.DataFrame(self.explained_rows, columns=weights.columns if named else cases.columns)
            numbers = cases.select_dtypes("number")
            # Theirs may hold the number that the model takes as missing.
            theirs = theirs[numbers.columns].astype(float).where(numbers.notna().to_numpy())
            if not np.allclose(theirs, numbers.astype(float), rtol=1e-4, equal_nan=True):
                raise SimEvalsError(f"it explains other rows than the cases, or the same in another order. {ADVICE}")
        return weights


def imported(given: Any, encoder: str | PathLike[str] | None = None) -> Imported | ImportedProse | ImportedSpans:
    """From a file or from values. One column of text is prose, and `encoder` is for that.

    A start, an end and a weight are a mark on a text.
    """
    if isinstance(given, str | PathLike):
        given = _read(given)
    table, keyed = _indexed(pd.DataFrame(given)) if isinstance(given, pd.DataFrame | pd.Series) else (given, False)
    if keyed and encoder is None and holds_spans(table):
        return ImportedSpans.of(table)
    if isinstance(table, pd.DataFrame) and table.isna().all(axis=None):
        raise SimEvalsError("The explanations are all empty. In a workbook, save formulas as their values.")
    texts = as_texts(table)
    if texts is not None:
        return ImportedProse(Prose.of(texts) if encoder is None else Prose.of(texts, encoder), keyed)
    if encoder is not None:
        raise SimEvalsError(f"`encoder` is for prose, which is one column of text beside {CASE_ID}.")
    if isinstance(table, pd.DataFrame) and any(map(_holds_sentences, (column for _, column in table.items()))):
        raise SimEvalsError(
            f"Prose should be one column of text beside {CASE_ID}, and these explanations have "
            f"{listing(table.columns, 5)}. Keep one, and give each arm a file of its own."
        )
    return Imported.of(given)


def _holds_sentences(column: pd.Series) -> bool:
    return as_texts(column) is not None and are_sentences(column)


def _read(path: str | PathLike[str]) -> np.ndarray | pd.DataFrame:
    with blaming(f"Reading {path}"):
        given = np.load(path) if Path(path).suffix == ".npy" else read_table(path)
    if isinstance(given, pd.DataFrame) and plain(CASE_ID) not in map(plain, given.columns):
        raise SimEvalsError(f"An explanation file needs a {CASE_ID} column, as in the prepared cases.")
    return given


def _indexed(table: pd.DataFrame) -> tuple[pd.DataFrame, bool]:
    """Under its case ids, and whether it has any."""
    ids = [name for name in table.columns if plain(name) == plain(CASE_ID)]
    if ids:
        return table.set_index(ids[0]), True
    return table, not table.index.equals(pd.RangeIndex(len(table)))


def aim_of(cases: pd.DataFrame, context: Context) -> Aim:
    """What weights made by another library should explain."""
    model = context.model
    if not isinstance(model, Model):
        return Aim(None if context.classes is None else sorted_outputs(context.classes))
    model.scale(cases)  # which settles its outputs, if it has not been asked before
    predicted = model.decisions(cases) if model.explains_predicted else None
    return Aim(model.outputs, partial(model.predict_proba, cases), predicted)
