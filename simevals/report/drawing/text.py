"""Cards as plain text, for a reader that cannot see. Any kind that draws with the blocks can be read so."""

from collections.abc import Iterator, Sequence

from simevals.core.blocks import Bars, Block, Branching, Card, Grid, Pairs, Passage, Picture, Run
from simevals.core.errors import BeyondAgent
from simevals.core.printable import printable

_MARKS = "A highlight is written as [words | its colour and its strength from 0 to 1]."


def as_text(cards: Sequence[Card], heading: str = "{}:") -> str:
    """`heading` is the format of each card's title. A picture or a plot is refused."""
    return printable("\n\n".join("\n".join(_card_lines(card, heading)) for card in cards))


def _card_lines(card: Card, heading: str) -> Iterator[str]:
    yield heading.format(card.title)
    if card.note:
        yield card.note.strip()
    if any(run.strength for block in card.blocks for run in _runs(block)):
        yield _MARKS
    for block in card.blocks:
        yield from _block_lines(block, card)


def _block_lines(block: Block, card: Card) -> Iterator[str]:
    if isinstance(block, Pairs):
        yield from (f"{name}: {text}" for name, text in block.rows)
    elif isinstance(block, Bars):
        yield from (f"{name}: {text or _bar(block, start, end)}" for name, text, start, end in block.rows)
    elif isinstance(block, Grid):
        yield " | ".join(block.header)
        yield from (" | ".join(map(_marked, row)) for row in block.rows)
    elif isinstance(block, Passage):
        text = "".join(map(_marked, block.runs))
        yield f"{block.title}: {text}" if block.title else text
    elif isinstance(block, Branching):
        yield from _tree_lines(block, "", 0)
    else:
        drawn = "an image" if isinstance(block, Picture) else "a plot"
        raise BeyondAgent(f"its card {card.title!r} has {drawn}, which text cannot show.")


def _runs(block: Block) -> list[Run]:
    if isinstance(block, Grid):
        return [run for row in block.rows for run in row]
    return block.runs if isinstance(block, Passage) else []


def _marked(run: Run) -> str:
    if not run.strength:
        return run.text
    return f"[{run.text} | {'blue' if run.strength > 0 else 'orange'} {abs(run.strength):.2g}]"


def _bar(bars: Bars, start: float, end: float) -> str:
    """For one with no figure beside it."""
    return f"a bar of {start + end - 2 * bars.zero:+.2g}"


def _tree_lines(node: Branching, label: str, depth: int) -> Iterator[str]:
    yield "  " * depth + (f"- {label}: {node.text}" if depth else node.text)
    for branch_label, branch in node.branches:
        yield from _tree_lines(branch, branch_label, depth + 1)
