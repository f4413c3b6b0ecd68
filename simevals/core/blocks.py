"""The blocks that a kind draws itself with. The report, the study's site and its images all render these.

>>> card = simevals.blocks.Card.explanation(simevals.blocks.Pairs([("stars", "4")]), note="Out of five.")
>>> card.title
'Explanation'
"""

from dataclasses import dataclass, field
from io import BytesIO
from typing import Annotated, Literal

import numpy as np
from pydantic import PlainValidator

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, ORANGE = "#0072b2", "#d55e00"
PALETTE = (BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
INK, SOFT, RULE = "#1b1f24", "#59636e", "#d5dae0"

# How each is read back from a stored drawing.
Pixels = Annotated[np.ndarray, PlainValidator(lambda cells: np.array(cells, dtype=np.uint8))]
Points = Annotated[np.ndarray, PlainValidator(lambda cells: np.array(cells, dtype=float).reshape(-1, 2))]


def rgb(colour: str) -> np.ndarray:
    return np.array(list(bytes.fromhex(colour[1:])))


@dataclass(frozen=True)
class Run:
    """Text, tinted by a strength from -1 to 1."""

    text: str
    strength: float = 0.0

    @property
    def tint(self) -> str:
        """Light enough to read on, and never too faint to see."""
        share = 0.12 + 0.38 * abs(self.strength)
        mixed = 255 + (rgb(BLUE if self.strength > 0 else ORANGE) - 255) * share
        return "#" + mixed.round().astype(np.uint8).tobytes().hex()


@dataclass(frozen=True)
class Pairs:
    """Each row is a name and its text."""

    rows: list[tuple[str, str]]


@dataclass(frozen=True)
class Grid:
    """Each row starts with its name."""

    header: list[str]
    rows: list[list[Run]]


@dataclass(frozen=True)
class Bars:
    """Each row is a name, the weight as text, and where its bar starts and ends, from 0 to 1."""

    rows: list[tuple[str, str, float, float]]
    zero: float

    @classmethod
    def of(cls, rows: list[tuple[str, str, float]]) -> "Bars":
        """From a name, a text and a signed length for each bar."""
        lengths = [0.0, *(length for *_, length in rows)]
        low = min(lengths)
        span = max(lengths) - min(lengths) or 1.0
        bars = [(name, text, (min(size, 0) - low) / span, (max(size, 0) - low) / span) for name, text, size in rows]
        return cls(bars, (0 - low) / span)


@dataclass(frozen=True)
class Passage:
    """Running text, parts of which may be marked."""

    title: str
    runs: list[Run]


@dataclass(frozen=True)
class Picture:
    title: str
    pixels: Pixels  # height, width, and red, green and blue bytes
    side: int  # the longer side on screen

    @property
    def size(self) -> tuple[int, int]:
        height, width = self.pixels.shape[:2]
        return max(self.side * width // max(height, width), 1), max(self.side * height // max(height, width), 1)

    @property
    def png(self) -> bytes:
        from PIL import Image

        file = BytesIO()
        Image.fromarray(self.pixels).save(file, "png")
        return file.getvalue()


@dataclass(frozen=True)
class Stroke:
    """A line through the points or, with `dots`, a dot on each."""

    points: Points
    colour: str
    width: float = 1.0
    opacity: float = 1.0
    dashes: tuple[int, ...] = ()
    dots: bool = False

    @property
    def path(self) -> str:
        places = [f"{x:g} {y:g}" for x, y in self.points.round(0 if self.dots else 1).tolist()]
        return "".join(f"M{place}h0" for place in places) if self.dots else "M" + "L".join(places)


@dataclass(frozen=True)
class Label:
    x: float
    y: float  # of the baseline
    text: str
    anchor: Literal["start", "middle", "end"] = "middle"


@dataclass(frozen=True)
class Sketch:
    """A small plot, in screen pixels from the top left. A screen can hold dozens, too many for Matplotlib."""

    title: str
    size: tuple[int, int]
    strokes: list[Stroke] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)


@dataclass(frozen=True)
class Branching:
    """A tree: a box of text and, unless it is a leaf, the labelled branches that lead on from it."""

    text: str
    branches: list[tuple[str, "Branching"]] = field(default_factory=list)

    @property
    def leaves(self) -> int:
        return sum(branch.leaves for _, branch in self.branches) or 1


Block = Branching | Pairs | Grid | Bars | Passage | Picture | Sketch
Slot = Literal["case", "score", "documents", "examples", "explanation"]


@dataclass(frozen=True)
class Card:
    """An explanation drawn onto the documents or the examples takes their `slot`, so nothing is shown twice."""

    title: str
    blocks: list[Block]
    note: str = ""
    slot: Slot = "explanation"

    @classmethod
    def explanation(cls, *blocks: Block, note: str = "") -> "Card":
        """Under the title that every explanation has, so that participants cannot tell which arm they are in."""
        return cls("Explanation", list(blocks), note)

    @property
    def is_wide(self) -> bool:
        tiles = sum(isinstance(block, Sketch | Picture) for block in self.blocks)
        has_wide_grid = any(isinstance(block, Grid) and len(block.header) > 3 for block in self.blocks)
        has_wide_tree = any(isinstance(block, Branching) and block.leaves > 2 for block in self.blocks)
        return tiles > 2 or has_wide_grid or has_wide_tree or self.slot in ("documents", "examples")
