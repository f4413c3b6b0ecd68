"""Writing each picture once. A placebo shows the same maps as its arm, in another order, and sets share members."""

from collections.abc import Callable

import numpy as np
import pandas as pd

_LENDERS = "repeats"  # in the frame's `attrs`, which Parquet keeps
_IN_SETS = "repeats in sets"
_REFERENCE = b"#"  # no picture's file starts so


def holds_bytes(cells: pd.Series) -> bool:
    return len(cells) > 0 and isinstance(cells.iloc[0], bytes)


def holds_sets_of_bytes(cells: pd.Series) -> bool:
    first = cells.iloc[0] if len(cells) else None
    return isinstance(first, np.ndarray) and first.size > 0 and isinstance(first.flat[0], bytes)


def without_repeats(table: pd.DataFrame) -> pd.DataFrame:
    """A column whose files are all in an earlier one holds their positions there.

    In sets, a file that has been met before is replaced by its number in the order of meeting.
    """
    written = table.copy(deep=False)
    lenders = {}
    positions: dict[str, dict[bytes, int]] = {}
    for name, cells in table.items():
        if not holds_bytes(cells):
            continue
        lender = next((other for other, known in positions.items() if all(cell in known for cell in cells)), None)
        if lender is None:
            positions[name] = {cell: position for position, cell in enumerate(cells)}
        else:
            written[name] = [positions[lender][cell] for cell in cells]
            lenders[name] = lender
    in_sets = [name for name, cells in table.items() if holds_sets_of_bytes(cells)]
    numbers: dict[bytes, int] = {}

    def first_or_reference(file: bytes) -> bytes:
        if file in numbers:
            return _REFERENCE + b"%d" % numbers[file]
        numbers[file] = len(numbers)
        return file

    for name in in_sets:
        written[name] = _each_member(table[name], first_or_reference)
    written.attrs = {key: names for key, names in {_LENDERS: lenders, _IN_SETS: in_sets}.items() if names}
    return written


def with_repeats(written: pd.DataFrame) -> pd.DataFrame:
    lenders = written.attrs.pop(_LENDERS, {})
    files: list[bytes] = []

    def resolved(file: bytes) -> bytes:
        if file.startswith(_REFERENCE):
            return files[int(file.removeprefix(_REFERENCE))]
        files.append(file)
        return file

    in_sets = {name: _each_member(written[name], resolved) for name in written.attrs.pop(_IN_SETS, [])}
    lent = {name: written[lender].to_numpy()[written[name]] for name, lender in lenders.items()}
    return written.assign(**in_sets, **lent)


def _each_member(cells: pd.Series, change: Callable[[bytes], bytes]) -> np.ndarray:
    return np.fromiter((np.fromiter(map(change, members), dtype=object) for members in cells), dtype=object)
