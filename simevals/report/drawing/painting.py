"""Cards as a PNG image, for survey tools. No browser is needed."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import groupby, pairwise
from pathlib import Path
from unicodedata import bidirectional

import numpy as np
from matplotlib import get_data_path
from matplotlib.ft2font import FT2Font
from PIL import Image, ImageDraw, ImageFont, ImageOps

from simevals.core.blocks import (
    BLUE,
    INK,
    ORANGE,
    RULE,
    SOFT,
    Bars,
    Branching,
    Card,
    Grid,
    Pairs,
    Passage,
    Picture,
    Run,
    Sketch,
    Stroke,
    rgb,
)
from simevals.core.errors import blaming

_SCALE = 1.5  # image pixels for each of the screen's
_WIDTH, _MARGIN, _GAP = 760, 16, 12
_INNER = _WIDTH - 2 * _MARGIN
_TEXT = 14
_SMALL = 12
_TICK = 10
_HEADING = 16
_LEADING = 1.45
_WIDEST_COLUMN = 190
_MOST_LEAVES_ACROSS = 8
_INDENT, _PADDING, _WIDEST_NODE = 26, 4, 190


class Typeface:
    """A font file, and the characters that it was asked for and lacks."""

    def __init__(self, path: Path | None = None) -> None:
        path = path or Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
        with blaming(f"Reading the font {path}", "Give a .ttf or .otf file."):
            self._known = set(map(chr, FT2Font(str(path)).get_charmap()))
        self.missing: set[str] = set()
        self.met_right_to_left = False  # words are always set from the left
        self.font = cache(lambda size: ImageFont.truetype(path, size * _SCALE))
        self.width = cache(self._width)
        self.mask = cache(self._mask)

    def _width(self, text: str, size: int) -> float:
        return self.font(size).getlength(re.sub(r"\s", " ", text)) / _SCALE

    def _mask(self, word: str, size: int) -> Image.Image:
        """Words recur from screen to screen, and shaping them is most of the work."""
        self.met_right_to_left |= any(bidirectional(character) in ("R", "AL") for character in word)
        self.missing |= {
            character for character in set(word) - self._known if character.isprintable() and not character.isspace()
        }
        mask = Image.new("L", (round((self.width(word, size) + 3) * _SCALE), round(size * _LEADING * _SCALE)))
        ImageDraw.Draw(mask).text((0, 0.1 * size * _SCALE), word, fill=255, font=self.font(size))
        return mask


def paint(cards: Sequence[Card], typeface: Typeface) -> Image.Image:
    page = _Page(typeface)
    for place, card in enumerate(cards):
        page.card(card, ruled=place > 0)
    image = Image.new("RGB", (round(_WIDTH * _SCALE), round((page.y + _MARGIN) * _SCALE)), "white")
    for step in page.steps:
        step(image)
    return image


def _scaled(*lengths: float) -> tuple[int, ...]:
    return tuple(round(length * _SCALE) for length in lengths)


class _Page:
    """Lays blocks out from the top. The steps that draw them wait until the image's height is known."""

    def __init__(self, typeface: Typeface) -> None:
        self.typeface = typeface
        self.y = float(_MARGIN)
        self.steps: list[Callable[[Image.Image], object]] = []

    def card(self, card: Card, *, ruled: bool) -> None:
        if ruled:
            self._box(_MARGIN, self.y + _GAP, _INNER, 0.5, RULE)
            self.y += 2 * _GAP
        self.y += self._text(card.title, _MARGIN, self.y, _INNER, _HEADING)
        self.y += self._text(card.note, _MARGIN, self.y, _INNER, _SMALL, SOFT) + 4
        for is_tile, blocks in groupby(card.blocks, lambda block: isinstance(block, Sketch | Picture)):
            if is_tile:
                self._tiles([block for block in blocks if isinstance(block, Sketch | Picture)])
                continue
            for block in blocks:
                match block:
                    case Pairs():
                        self._pairs(block)
                    case Grid():
                        self._grid(block)
                    case Bars():
                        self._bars(block)
                    case Branching() if block.leaves <= _MOST_LEAVES_ACROSS:
                        self.y = self._spread_tree(block, _MARGIN, self.y, _INNER)
                    case Branching():
                        self._indented_tree(block, _MARGIN)
                    case Passage():
                        self.y += self._text(block.title, _MARGIN, self.y, _INNER, _HEADING, BLUE)
                        self.y += self._runs(block.runs, _MARGIN, self.y, _INNER) + _GAP

    def _box(self, x: float, y: float, width: float, height: float, colour: str) -> None:
        left, top, right, depth = _scaled(x, y, x + width, height)
        self.steps.append(lambda image: image.paste(colour, (left, top, max(right, left + 1), top + max(depth, 1))))

    def _word(self, word: str, x: float, y: float, size: int, colour: str) -> None:
        mask = self.typeface.mask(word, size)
        (left, top) = _scaled(x, y)
        self.steps.append(lambda image: image.paste(colour, (left, top), mask))

    def _text(self, text: str, x: float, y: float, width: float, size: int = _TEXT, colour: str = INK) -> float:
        return self._runs([Run(text)], x, y, width, size, colour) if text else 0.0

    def _runs(
        self, runs: Sequence[Run], x: float, y: float, width: float, size: int = _TEXT, colour: str = INK
    ) -> float:
        """Wrapped text; returns its height. A word wider than the line breaks between its letters."""
        left = 0.0
        top = 0.0
        line = size * _LEADING
        for run in runs:
            for word in re.findall(r"\n| |\S+", re.sub(r"[^\S\n]|[\x00-\x08\x0e-\x1f]", " ", run.text)):
                for piece in [word] if self.typeface.width(word, size) <= width else word:
                    room = self.typeface.width(piece, size)
                    if piece == "\n" or (left + room > width + 0.5 and not piece.isspace()):
                        left, top = 0.0, top + line
                    if piece.isspace() and not left:
                        continue
                    if run.strength:
                        self._box(x + left, y + top + 1, room, line - 3, run.tint)
                    if run.strength < 0:
                        self._box(x + left, y + top + line - 3, room, 1, ORANGE)
                    if not piece.isspace():
                        self._word(piece, x + left, y + top, size, colour)
                    left += room
        return top + line

    def _pairs(self, block: Pairs) -> None:
        columns = 2 if len(block.rows) > 8 else 1
        width = (_INNER + _GAP) / columns - _GAP
        each = -(-len(block.rows) // columns)
        names = min(max((self.typeface.width(name, _TEXT) for name, _ in block.rows), default=0) + 2, 0.55 * width)
        bottoms = []
        for column in range(columns):
            x = _MARGIN + column * (width + _GAP)
            y = self.y
            for name, text in block.rows[column * each : (column + 1) * each]:
                y += max(
                    self._text(name, x, y, names, colour=SOFT),
                    self._text(text, x + names + _GAP, y, width - names - _GAP),
                )
            bottoms.append(y)
        self.y = max(bottoms)

    def _bars(self, block: Bars) -> None:
        left, length = _MARGIN + 0.42 * _INNER, 0.42 * _INNER
        for name, text, start, end in block.rows:
            height = self._text(name, _MARGIN, self.y, left - _MARGIN - _GAP) + 2
            self._box(
                left + start * length, self.y + 3, (end - start) * length, 13, BLUE if end > block.zero else ORANGE
            )
            self._box(left + block.zero * length, self.y, 0.3, height, INK)
            self._text(text, left + length + _GAP, self.y, _WIDTH)
            self.y += height

    def _node(self, node: Branching, x: float, y: float, width: float) -> float:
        """A box around the node's text; returns its height."""
        behind = len(self.steps)
        height = self._text(node.text, x + _PADDING, y + _PADDING, width - 2 * _PADDING, _SMALL) + 2 * _PADDING
        self._box(x, y, width, height, SOFT if node.branches else BLUE)
        self._box(x + 1, y + 1, width - 2, height - 2, "white" if node.branches else Run("", 0.01).tint)
        self.steps[behind:] = [*self.steps[-2:], *self.steps[behind:-2]]
        return height

    def _node_width(self, node: Branching, room: float) -> float:
        return min(self.typeface.width(node.text, _SMALL) + 2 * _PADDING + 4, room)

    def _spread_tree(self, node: Branching, x: float, y: float, room: float) -> float:
        """From the top, with equal room for each leaf; returns where it ends."""
        width = self._node_width(node, min(room - _PADDING, _WIDEST_NODE))
        middle = x + room / 2
        bottom = y + self._node(node, middle - width / 2, y, width)
        fork, lowest = bottom + 8, bottom
        for label, branch in node.branches:
            share = room * branch.leaves / node.leaves
            centre = x + share / 2
            self._box(middle, bottom, 0, fork - bottom, SOFT)
            self._box(min(centre, middle), fork, abs(centre - middle), 0, SOFT)
            self._box(centre, fork, 0, 5, SOFT)
            label_width = min(self.typeface.width(label, _SMALL) + 1, share)
            below = fork + 5 + self._text(label, centre - label_width / 2, fork + 5, label_width, _SMALL, SOFT)
            self._box(centre, below, 0, 5, SOFT)
            lowest = max(lowest, self._spread_tree(branch, x, below + 5, share))
            x += share
        return lowest

    def _indented_tree(self, node: Branching, x: float, label: str = "") -> None:
        self._text(label, x, self.y + _PADDING, _INNER, _SMALL, SOFT)
        left = x + self.typeface.width(label, _SMALL) + 2 * _PADDING if label else x
        self.y += self._node(node, left, self.y, self._node_width(node, _WIDTH - _MARGIN - left))
        top = self.y
        for branch_label, branch in node.branches:
            self.y += _PADDING
            self._box(x + 8, top, 0, self.y + 13 - top, SOFT)
            self._box(x + 8, self.y + 13, _INDENT - 12, 0, SOFT)
            self._indented_tree(branch, x + _INDENT, branch_label)

    def _grid(self, block: Grid) -> None:
        """Columns that do not fit go into a further table, under the same row names."""
        rows = [[Run(name) for name in block.header], *block.rows]
        widest = max(_WIDEST_COLUMN, _INNER - 90 if len(block.header) == 2 else 0)
        widths = [
            min(max(self.typeface.width(cell.text, _SMALL) for cell in column) + 3, widest) + _GAP
            for column in zip(*rows, strict=True)
        ]
        parts = [[0]]
        for column in range(1, len(widths)):
            if len(parts[-1]) > 1 and sum(widths[index] for index in (*parts[-1], column)) > _INNER + _GAP:
                parts.append([0])
            parts[-1].append(column)
        for part in parts:
            lefts = _MARGIN + np.cumsum([0, *(widths[index] for index in part)])
            for place, row in enumerate(rows):
                self.y += 2 + max(
                    self._runs([row[index]], x, self.y, widths[index] - _GAP, _SMALL, INK if place and index else SOFT)
                    for index, x in zip(part, lefts, strict=False)
                )
                self._box(_MARGIN, self.y - 1.5, lefts[-1] - _MARGIN - _GAP, 0, RULE)
            self.y += _GAP

    def _tiles(self, tiles: Sequence[Sketch | Picture]) -> None:
        x, bottom = float(_MARGIN), self.y
        for tile in tiles:
            width, height = tile.size
            if x + width > _WIDTH - _MARGIN:
                x, self.y = _MARGIN, bottom
            top = self.y + self._text(tile.title, x, self.y, width, _SMALL)
            self._tile(tile, x, top)
            x = x + width + _GAP
            bottom = max(bottom, top + height + _GAP / 2)
        self.y = bottom

    def _tile(self, tile: Sketch | Picture, x: float, y: float) -> None:
        (left, top), (width, height) = _scaled(x, y), _scaled(*tile.size)
        if isinstance(tile, Picture):
            drawn = Image.fromarray(tile.pixels).resize((width, height), Image.Resampling.NEAREST)
            drawn = ImageOps.expand(drawn, 2, SOFT)  # or white at its edge would pass for the page
        else:
            drawn = _strokes(tile.strokes, width, height)
        self.steps.append(lambda image: image.paste(drawn, (left, top)))
        for label in tile.labels if isinstance(tile, Sketch) else ():
            shift = {"start": 0, "middle": 0.5, "end": 1}[label.anchor] * self.typeface.width(label.text, _TICK)
            self._word(" ".join(label.text.split()), x + label.x - shift, y + label.y - _TICK, _TICK, SOFT)


def _strokes(strokes: Sequence[Stroke], width: int, height: int) -> Image.Image:
    """Drawn at twice the size, since Pillow does not smooth lines."""
    image = Image.new("RGB", (2 * width, 2 * height), "white")
    pen = ImageDraw.Draw(image, "RGBA")
    for stroke in strokes:
        points, size = stroke.points * 2 * _SCALE, stroke.width * 2 * _SCALE
        colour = (*rgb(stroke.colour).tolist(), round(255 * stroke.opacity))
        if stroke.dots:
            for point in points.tolist():
                pen.circle(point, size / 2, colour)
            continue
        for part in _dashed(points, np.array(stroke.dashes) * 2 * _SCALE) if stroke.dashes else [points]:
            pen.line(part.ravel().tolist(), colour, round(size))
    return image.reduce(2)


def _dashed(points: np.ndarray, pattern: np.ndarray) -> list[np.ndarray]:
    along = np.r_[0, np.cumsum(np.hypot(*np.diff(points, axis=0).T))]
    cuts = np.r_[0, np.cumsum(np.tile(pattern, int(along[-1] // pattern.sum()) + 1))]
    ends = np.column_stack([np.interp(cuts, along, coordinates) for coordinates in points.T])
    return [np.array(pair) for pair in list(pairwise(ends))[::2]]
