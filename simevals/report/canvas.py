"""Matplotlib figures in one style, made without pyplot and its global state."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from textwrap import fill

import matplotlib.style
from markupsafe import Markup
from matplotlib.figure import Figure

from simevals.core.blocks import INK, SOFT
from simevals.core.printable import printable

FIGURE_FORMATS = ("svg", "pdf", "png")
WIDTH = 5.4  # inches: a paper's text block, and still legible on a phone
_STYLE = {
    "font.size": 9.5,
    "axes.titlesize": 9.5,
    "text.parse_math": False,  # a dollar in a name is a dollar
    "text.color": INK,
    "axes.edgecolor": SOFT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "simevals",
    "pdf.fonttype": 42,
}
_UNDATED = {"svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]), "pdf": {"CreationDate": None}, "png": {}}


class Plot(Figure):
    """Shows itself in a notebook."""

    def _repr_png_(self) -> bytes:
        return figure_bytes(self, "png", dpi=130)


@contextmanager
def styled() -> Iterator[None]:
    """Also a decorator, for a function that draws."""
    with matplotlib.style.context(["default", _STYLE]):
        yield


def new_figure(height: float) -> Figure:
    return Plot(figsize=(WIDTH, height), layout="constrained")


def wrapped(name: object, width: int = 22) -> str:
    return fill(printable(str(name)), width, max_lines=2, placeholder="…")


@styled()
def figure_bytes(figure: Figure, ending: str, dpi: int = 300) -> bytes:
    with warnings.catch_warnings():
        if ending == "svg":  # its text is set by the viewer, which has other fonts
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        file = BytesIO()
        figure.savefig(file, format=ending, dpi=dpi, metadata=_UNDATED[ending])
    return file.getvalue()


def write_figure(figure: Figure, stem: Path, formats: Iterable[str] = FIGURE_FORMATS) -> None:
    for ending in formats:
        stem.with_suffix(f".{ending}").write_bytes(figure_bytes(figure, ending))


def inline_svg(figure: Figure) -> Markup:
    """Matplotlib has escaped the text. Its ids would repeat from figure to figure, and its groups need none."""
    svg = figure_bytes(figure, "svg").decode()
    return Markup(re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :]))
