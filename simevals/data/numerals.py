"""Whether a column of text holds numbers, and which. Codes and lists that only look like numbers stay text."""

import re

import pandas as pd

from simevals.core.errors import SimEvalsError, listing
from simevals.data.columns import names_a_code, names_a_measure

FEW_VALUES = 20  # a column with no more than these may be categories; with more, it is measurements
_PROBE = 200
_SPACE = " \u00a0\u202f\u2009"
_GROUPING = f"{_SPACE}'\u2019"  # between thousands, whatever the decimal mark
_SIGNS = "$€£¥%"
_UNIT = f"[{_SIGNS}]"
_PLAIN = r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?"
_SHORT_PAIR = r"\d{1,2}(,(\d|[1-9]\d))?"


def _pattern(decimal: str, thousands: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands}{_GROUPING}]\d{{3}})+)"
    return rf"(?i)[-+]?(({whole}(\{decimal}\d*)?|\{decimal}\d+)(e[-+]?\d+)?|inf|infinity)"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def has_few_values(cells: pd.Series) -> bool:
    most = min(FEW_VALUES, len(cells) / 2)
    return cells[:_PROBE].nunique() <= most and cells.nunique() <= most


def refuse_strays(cells: pd.Series, strays: pd.Series, kind: str) -> None:
    """A few odd cells must not quietly turn a column of measurements into categories."""
    if len(strays) < 0.05 * len(cells) and cells.nunique() > FEW_VALUES:
        raise SimEvalsError(
            f"Column {cells.name!r} holds {kind}, but also {listing(strays.unique(), 3)} "
            f"(first in data row {strays.index[0] + 1}). Correct or empty those cells."
        )


class Numerals:
    """A column's cells, none of them missing, and the decimal marks that can read them all."""

    def __init__(self, cells: pd.Series) -> None:
        self.cells = cells
        self.is_plain = bool(cells.str.fullmatch(_PLAIN).all())
        self.bare = cells if self.is_plain else _without_units(cells)
        readable = {mark: self.bare.str.fullmatch(pattern) for mark, pattern in _PATTERNS.items()}
        self.marks = [mark for mark, fits in readable.items() if fits.all()]
        self.strays = cells[~max(readable.values(), key=pd.Series.sum)]

    @classmethod
    def of(cls, cells: pd.Series, *, has_gaps: bool) -> "Numerals | None":
        """None for a column of words, codes or lists."""
        # A first look at a few cells spares text columns the full pass.
        probe = cls(cells[:_PROBE])
        if len(probe.strays) >= len(probe.cells) / 2:
            return None
        numerals = probe if len(cells) <= _PROBE else cls(cells)
        return None if numerals._are_codes(has_gaps) or numerals._are_ticked_options() else numerals

    def _are_codes(self, has_gaps: bool) -> bool:
        if self._are_padded_codes():
            return True
        # Ids that are too long for an integer, or for the float that a column with gaps needs, would merge.
        too_long = r"-?(9\d{15}|\d{17,})" if has_gaps else r"-?(9\d{18}|\d{20,})"
        if self.cells.str.fullmatch(too_long).any() and self.cells.str.fullmatch(r"-?\d+").all():
            return True
        is_named_id = re.search(r"(?i:(^|[\W_])ids?)$|[a-z]I[dD]s?$", str(self.cells.name))
        if not is_named_id or self.cells.str.match(r"-?0?\.\d").any():  # no id lies between 0 and 1
            return False
        return not self.cells.str.fullmatch(r"[-+]?\d+(\.0*)?").all()

    def _are_padded_codes(self) -> bool:
        """The zero in 038 marks a code. That in the hour 09, or in 05.50 among other amounts, does not."""
        if not self.cells.str.match(r"0\d").any():
            return False
        if names_a_code(self.cells.name):
            return True
        numerals = self.bare.drop(self.strays.index)
        are_varied = not has_few_values(numerals)
        unpadded = numerals.str.replace(r"^0+(\d)", r"\1", regex=True)
        if not are_varied and unpadded.nunique() < numerals.nunique():
            return True
        if names_a_measure(self.cells.name):
            return False
        if not numerals.str.contains(r"[.,]\d").any():
            return bool(len(self.strays) or numerals.str.match(r"0\d\d").any())
        # Diagnoses such as 038.9 and 250.01 have three digits before the point, and differ in how many follow.
        are_diagnoses = numerals.str.fullmatch(r"\d{3}(\.\d\d?)?").all() and numerals.str.len().nunique() > 1
        return bool(are_diagnoses) or not are_varied

    def are_surely_measurements(self, numbers: pd.Series) -> bool:
        """For cells that the file marks as text. `numbers` are what `read` made of them."""
        if numbers.nunique() < self.cells.nunique() or names_a_code(self.cells.name):
            return False
        if names_a_measure(self.cells.name) or self.cells.str.contains(_UNIT).any():
            return True
        are_like_postcodes = self.cells.str.fullmatch(r"\d{4,}").all() and self.cells.str.len().nunique() == 1
        return self.cells.nunique() > FEW_VALUES and not are_like_postcodes

    def _are_ticked_options(self) -> bool:
        """A survey's answers such as 1, 3, "1,2" and "2,3": rising lists drawn from one short range."""
        if self.is_plain or len(self.cells) < FEW_VALUES or not self.cells.str.fullmatch(r"\d\d?(,[1-9]\d?)*").all():
            return False
        answers = [[int(option) for option in answer.split(",")] for answer in self.cells.unique()]
        later = {option for answer in answers for option in answer[1:]}
        are_rising = all(answer == sorted(set(answer)) for answer in answers)
        return are_rising and len(later) > 1 and max(later) <= max(answer[0] for answer in answers) + 1

    @property
    def may_be_pairs(self) -> bool:
        """A few values such as "1,2" are numbers only in a file that uses decimal commas."""
        is_short = self.marks == [","] and self.cells.str.fullmatch(_SHORT_PAIR).all()
        return bool(is_short) and self.cells.nunique() <= FEW_VALUES

    def read(self, file_marks: set[str]) -> pd.Series | None:
        """`file_marks` are the decimal marks that the file may use."""
        if not self.marks:
            refuse_strays(self.cells, self.strays, "numbers")
            return None
        if not self._has_one_unit():
            return None
        marks = self.marks
        if len(marks) > 1:
            marks = sorted(file_marks)
            marked = self.cells[self.bare.str.contains("[.,]")]
            if len(marks) > 1 and len(marked):
                raise SimEvalsError(
                    f"In column {marked.name!r}, {marked.iloc[0]!r} could have a decimal mark or a thousands "
                    "separator. Save the file without thousands separators, with commas between its columns."
                )
        numbers = self._parsed(marks[0])
        self._refuse_merging(numbers)
        return numbers

    def _parsed(self, mark: str) -> pd.Series:
        text = self.bare
        if not (self.is_plain and mark == "."):
            thousands = "," if mark == "." else "."
            text = text.str.replace(f"[{thousands}{_GROUPING}]", "", regex=True).str.replace(",", ".")
        kind = "int64" if text.str.fullmatch(r"-?[1-8]?\d{1,18}").all() else "float64"
        return text.astype(f"{kind}[pyarrow]").astype(kind)

    def _has_one_unit(self) -> bool:
        """5% and 5, or $5 and 5€, are different things."""
        if self.is_plain:
            return True
        units = self.cells.str.replace(f"[^{_SIGNS}]", "", regex=True)
        units = units[self.bare.str.contains("[1-9]")]
        if "%" not in set(units):
            units = units[units != ""]
        examples = self.cells[units.drop_duplicates().index]
        if len(examples) > 1 and self.cells.nunique() > FEW_VALUES:
            raise SimEvalsError(
                f"Column {self.cells.name!r} mixes units, as in {listing(examples, 3)}. Give every cell the same one."
            )
        return len(examples) <= 1

    def _refuse_merging(self, numbers: pd.Series) -> None:
        """Where 250.1 and 250.10 both recur among a few values, they may well be two codes."""
        if numbers.dtype.kind != "f" or not has_few_values(self.bare):
            return
        recurring = self.bare[self.bare.duplicated() & (numbers % 1 != 0)].drop_duplicates()
        values = numbers[recurring.index]
        if values.duplicated().any():
            twins = recurring[values == values[values.duplicated()].iloc[0]]
            raise SimEvalsError(
                f"In column {self.cells.name!r}, {listing(twins)} could be one number or different codes. "
                "Write a number one way throughout, or put a letter before each code."
            )


def _without_units(cells: pd.Series) -> pd.Series:
    """Without a currency or percent sign at either end, and with a plain minus for the other ways to write one."""
    text = cells.str.replace("\u2212", "-")
    if text.str.contains(f"[^ -~{_SIGNS}{_GROUPING}]").any():  # such as full-width or Arabic digits
        text = text.str.replace(r"\d", lambda digit: str(int(digit[0])), regex=True)
    in_brackets = rf"^({_UNIT}?)[{_SPACE}]*\((.*\d.*)\)$"
    if not text.str.fullmatch(r"\(\d+\)").all():  # (1), (2), (3) number a list; an accountant's (12.50) is negative
        text = text.str.replace(in_brackets, r"-\1\2", regex=True)
    text = text.str.replace(rf"^([-+]?){_UNIT}[{_SPACE}]*", r"\1", regex=True)
    return text.str.replace(rf"[{_SPACE}]*{_UNIT}$", "", regex=True)
