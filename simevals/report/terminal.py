"""Tables and progress in a terminal. Users' text is never read as markup, nor sent as control characters."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from simevals.core.printable import printable


class _PrintableConsole(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(printable(text), **options)


def console(**options: Any) -> Console:
    made = _PrintableConsole(markup=False, highlight=False, emoji=False, **options)
    if not made.is_terminal:
        made.width = 140  # in a file or a pipe, rows should stay whole
    return made


def as_plain_text(show: Callable[[Any, Console], None], what: Any) -> str:
    """What `show` would print, for a `repr`."""
    text = io.StringIO()
    show(what, console(file=text, force_jupyter=False))
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


@contextmanager
def progress_display(enabled: bool) -> Iterator[Callable[[str, int, int], None]]:
    errors = console(stderr=True)
    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=errors, transient=True, disable=not (enabled and errors.is_terminal)) as bar:
        line = bar.add_task("Reading the data", total=None)
        logged = set()

        def report(stage: str, done: int, total: int) -> None:
            bar.update(line, description=printable(stage), completed=done, total=total or None)
            if enabled and not errors.is_terminal and stage not in logged:
                logged.add(stage)
                errors.print(f"{stage}...")

        yield report


def grid(title: str, header: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> Table:
    table = Table(
        title=Text(printable(title), "bold") if title else None,
        title_justify="left",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=True,
    )
    for name in header:
        table.add_column(Text(printable(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) if isinstance(cell, str) else cell for cell in row))
    return table
