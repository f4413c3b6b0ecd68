"""Tables as text: for reading, and as CSV, Markdown and LaTeX. Users' text stays text in each."""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simevals.core.printable import printable

_FORMULA_STARTS = ("=", "+", "-", "@")
_SIGNED = ("bits", "gain", "difference")
_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\textquotedbl{}",
        "`": r"\textasciigrave{}",
        "[": "{[}",  # after a line break or a rule, LaTeX would read a length here
        "]": "{]}",
        "*": "{*}",
        "\N{MINUS SIGN}": "$-$",
    }
)


def readable(frame: pd.DataFrame) -> pd.DataFrame:
    """Every cell as text. `x`, `x_low` and `x_high` become one column, with digits to suit the interval's width."""
    ranged = [name for name in frame if f"{name}_low" in frame and f"{name}_high" in frame]
    bounds = {f"{name}_{end}" for name in ranged for end in ("low", "high")}
    columns = {
        str(name).replace("_", " "): _intervals(frame, name) if name in ranged else _cells(name, values)
        for name, values in frame.items()
        if name not in bounds
    }
    return pd.DataFrame(columns, dtype=object)


def _intervals(frame: pd.DataFrame, name: str) -> list[str]:
    value, low, high = (frame[key].astype(float) for key in (name, f"{name}_low", f"{name}_high"))
    widths = (high - low)[high > low]
    places = int(np.clip(1 - np.floor(np.log10(widths.median() / 2)), 0, 8)) if len(widths) else 3
    signed = name.endswith(_SIGNED)
    places = places if signed else max(places, min(_places(value), 3))
    form = f"{'+' if signed else ''}z,.{places}f"

    def text(estimate: float, start: float, end: float) -> str:
        if np.isnan(estimate):
            return ""
        if np.isnan(start):
            return f"{estimate:{form}}"
        return f"{estimate:{form}} [{start:{form}}, {end:{form}}]"

    return [text(*figures) for figures in zip(value, low, high, strict=True)]


def _places(values: pd.Series) -> int:
    """Decimals that give a typical value three digits."""
    typical = values[np.isfinite(values) & (values != 0)].abs().median()
    return 0 if pd.isna(typical) else int(np.clip(2 - np.floor(np.log10(typical)), 0, 8))


def _cells(name: Any, values: pd.Series) -> list[str]:
    numbers = pd.Series([value for value in values if isinstance(value, float | np.floating)], dtype=float).dropna()
    places = _places(numbers) if (numbers % 1).any() else 0

    def cell(value: Any) -> str:
        if isinstance(value, list | tuple):
            return ", ".join(map(str, value))
        if pd.isna(value):
            return ""
        if isinstance(value, bool | np.bool_):
            return "yes" if value else "no"
        if not isinstance(value, int | float | np.number):
            return str(value)
        if name == "p":
            return f"{value:.3f}" if value >= 0.001 else "<0.001"
        return f"{value:z,.{places}f}"

    return [cell(value) for value in values]


def as_csv(frame: pd.DataFrame) -> str:
    """Numbers keep every digit. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def guarded(value: Any) -> Any:
        value = ", ".join(map(str, value)) if isinstance(value, list | tuple) else value
        if not isinstance(value, str):
            return value
        return printable(f"'{value}" if value.lstrip().startswith(_FORMULA_STARTS) else value)

    return frame.astype(object).map(guarded).rename(columns=guarded).to_csv(index=False, lineterminator="\r\n")


def as_markdown(frame: pd.DataFrame) -> str:
    def line(cells: Iterable[str]) -> str:
        escaped = (re.sub(r"([\\`*_\[\]<>|$&~#])", r"\\\1", " ".join(printable(cell).split())) for cell in cells)
        return f"| {' | '.join(escaped)} |\n"

    text = readable(frame)
    return line(text.columns) + "|---" * text.shape[1] + "|\n" + "".join(map(line, text.to_numpy()))


def latex_text(text: str) -> str:
    return " ".join(printable(text).split()).translate(_LATEX)


def as_latex(frame: pd.DataFrame, header: Iterable[str] | None = None) -> str:
    """A `tabular` for the booktabs package and the T1 font encoding."""

    def line(cells: Iterable[str]) -> str:
        signed = (re.sub(r"(?<![^\s\[])-(?=\d)", "\N{MINUS SIGN}", cell) for cell in cells)
        return " & ".join(map(latex_text, signed)) + r" \\"

    text = readable(frame)
    alignment = "".join("r" if is_numeric else "l" for is_numeric in numeric_columns(text))
    body = [
        r"\toprule",
        line(text.columns if header is None else header),
        r"\midrule",
        *map(line, text.to_numpy()),
        r"\bottomrule",
    ]
    return "\n".join([rf"\begin{{tabular}}{{{alignment}}}", *body, r"\end{tabular}", ""])


def numeric_columns(text: pd.DataFrame) -> list[bool]:
    """Which columns of a `readable` table hold figures alone, and so are set flush right."""
    return [all(re.fullmatch(r"[-+<\d.,e\[\] ]*", cell) for cell in cells) for _, cells in text.items()]


TABLE_WRITERS: dict[str, Callable[[pd.DataFrame], str]] = {"csv": as_csv, "md": as_markdown, "tex": as_latex}


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """The path's ending chooses the format."""
    path.write_text(TABLE_WRITERS[path.suffix[1:]](frame), encoding="utf-8", newline="")


def write_tables(frames: Mapping[str, pd.DataFrame], folder: Path, formats: Iterable[str] = TABLE_WRITERS) -> None:
    for ending in formats:
        for name, frame in frames.items():
            write_table(frame, folder / f"{name}.{ending}")
