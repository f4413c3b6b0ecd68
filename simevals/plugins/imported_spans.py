"""Highlights made in another environment: a table with a row for each mark."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from simevals.core.episode import Context
from simevals.core.errors import SimEvalsError, listing
from simevals.core.spellings import plain
from simevals.data.columns import column_type
from simevals.kinds.documents import Documents
from simevals.kinds.highlight import Highlight
from simevals.plugins.case_ids import CASE_ID, positions_by_id
from simevals.plugins.compatibility import explains

_MARK = ["start", "end", "weight"]
_WORDS = "words"  # an optional column of what each mark covers, which shows whether the offsets are ours


def holds_spans(table: pd.DataFrame) -> bool:
    return set(map(plain, table.columns)) - {_WORDS} == set(_MARK)


@explains("text")
@dataclass(frozen=True)
class ImportedSpans:
    marks: pd.DataFrame  # under their case ids; a case with no marks has one row with nothing else
    needs_every_case = True
    covers_every_class = True

    @classmethod
    def of(cls, table: pd.DataFrame) -> "ImportedSpans":
        marks = table.rename(columns=plain)
        filled = marks[_MARK].dropna(how="all")
        are_numbers = all(column_type(values) == "number" for _, values in filled.items())
        if not are_numbers or filled.isna().any(axis=None) or (filled[["start", "end"]] % 1 != 0).any(axis=None):
            raise SimEvalsError(
                "Each mark needs whole numbers as its start and end, and a number as its weight. For a case with no "
                f"marks, give its {CASE_ID} alone."
            )
        return cls(marks)

    def __call__(self, cases: Documents, context: Context) -> Highlight:
        if cases.is_choice:
            raise SimEvalsError("a file holds the marks of single texts. For candidates, write a function.")
        owners, ids = pd.factorize(self.marks.index, use_na_sentinel=False)
        positions = positions_by_id(pd.Index(ids), cases.values.index, context)
        is_mark = self.marks["start"].notna().to_numpy()
        filled = self.marks[is_mark]
        rows_of = pd.Series(owners[is_mark]).groupby(owners[is_mark]).indices
        rows = [rows_of.get(position, np.empty(0, dtype=int)) for position in positions]
        numbers = filled[_MARK].to_numpy(dtype=float)
        highlight = Highlight.of(cases, (numbers[of_case].tolist() for of_case in rows), "made elsewhere")
        if _WORDS in filled:
            _check_words(highlight, filled[_WORDS].iloc[np.concatenate(rows)])
        return highlight


def _check_words(highlight: Highlight, stated: pd.Series) -> None:
    covered = [passage for passages in highlight.marked_texts() for passage in passages]
    pairs = zip(stated.index, stated, covered, strict=True)
    wrong = [case for case, theirs, ours in pairs if isinstance(theirs, str) and plain(theirs) != plain(ours)]
    if wrong:
        cases = listing(dict.fromkeys(wrong), 5)
        raise SimEvalsError(
            f"{len(wrong):,} of its marks cover other words than it says, in the cases {cases}. "
            "Count characters from 0, as Python does, in the texts that `simevals prepare` writes."
        )
