"""Writing each picture once. A placebo shows the same maps as its arm, in another order."""

import pandas as pd

_LENDERS = "repeats"  # in the frame's `attrs`, which Parquet keeps


def holds_bytes(cells: pd.Series) -> bool:
    return len(cells) > 0 and isinstance(cells.iloc[0], bytes)


def without_repeats(table: pd.DataFrame) -> pd.DataFrame:
    """A column whose files are all in an earlier one holds their positions there."""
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
    if lenders:
        written.attrs = {_LENDERS: lenders}
    return written


def with_repeats(written: pd.DataFrame) -> pd.DataFrame:
    lenders = written.attrs.pop(_LENDERS, {})
    return written.assign(**{name: written[lender].to_numpy()[written[name]] for name, lender in lenders.items()})
