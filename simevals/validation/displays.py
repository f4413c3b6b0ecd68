"""A validation in a terminal, on a page and in a notebook."""

from typing import TYPE_CHECKING, Any

import pandas as pd
from rich.console import Console

from simevals.report.html import render
from simevals.report.terminal import grid
from simevals.validation.settings import ReplaySettings

if TYPE_CHECKING:
    from simevals.validation.result import Validation

_KEY = "People are given with their standard error, and agents with a 95% interval."
_MEASURES = {"accuracy": "accuracy, in percent", "absolute-error": "absolute error; lower is better"}


def measure_in_words(settings: ReplaySettings) -> str:
    return _MEASURES[settings.measure]


def side_by_side(validation: "Validation", replay: str) -> pd.DataFrame:
    """As text: a row for each condition, and a column for people and for each agent."""
    rows = validation.conditions[validation.conditions["replay"] == replay]
    if rows.empty:
        return pd.DataFrame()
    is_accuracy = validation.replays[replay].measure == "accuracy"
    decimals = 1 if is_accuracy else _decimals(rows["predicted"].max())

    def text(value: float) -> str:
        return f"{100 * value if is_accuracy else value:,.{decimals}f}"

    first = rows.drop_duplicates("condition")
    columns = [("condition", list(first["condition"]))]
    if first["people"].notna().any():
        people = zip(first["people"], first["people_se"], strict=True)
        columns.append(("people", ["" if pd.isna(mean) else f"{text(mean)} ± {text(error)}" for mean, error in people]))
    for agent, forecasts in rows.groupby("agent", sort=False):
        intervals = forecasts[["predicted", "predicted_low", "predicted_high"]].to_numpy()
        columns.append((str(agent), ["{} [{}, {}]".format(*map(text, interval)) for interval in intervals]))
    return _frame(columns)


def _decimals(typical: float) -> int:
    """Enough for three digits."""
    return next((places for places in range(8) if typical * 10**places >= 100), 2)


def in_words(summary: pd.DataFrame) -> pd.DataFrame:
    """As text: a row for each figure, and a column for each agent. A figure that no agent has is left out."""
    figures = {row.agent: _figures(row) for row in summary.itertuples() if row.conditions}
    if not figures:
        return pd.DataFrame()
    table = pd.DataFrame(figures)
    table = table[(table != "").any(axis=1)]
    return _frame([("", list(table.index)), *((str(agent), list(cells)) for agent, cells in table.items())])


def _figures(row: Any) -> dict[str, str]:
    def share(count: int, total: int) -> str:
        return f"{count} of {total}" if total else ""

    accuracy_error = "" if pd.isna(row.accuracy_error) else f"{100 * row.accuracy_error:.1f} points"
    relative_error = "" if pd.isna(row.relative_error) else f"{row.relative_error:.0%}"
    return {
        "Replays": str(row.replays),
        "Right sign, of pairs that differ for people": share(row.right_signs, row.differing_pairs),
        "Found: right sign, and an interval clear of zero": share(row.found, row.differing_pairs),
        "False differences, of pairs that do not differ": share(row.called_different, row.other_pairs),
        "Mean error in accuracy": accuracy_error,
        "Mean relative error in absolute error": relative_error,
        "Intervals that hold people's result": share(row.covered, row.conditions),
        "Top pick is people's best, or tied with it": share(row.best_is_top_pick, row.choices),
        "Shortlist holds people's best, or one tied with it": share(row.best_on_shortlist, row.choices),
    }


def _frame(columns: list[tuple[str, list[str]]]) -> pd.DataFrame:
    """An agent may be called "people", so headings need not differ."""
    return pd.concat([pd.Series(cells, name=heading) for heading, cells in columns], axis=1)


def show(validation: "Validation", screen: Console) -> None:
    def print_table(table: pd.DataFrame, heading: str) -> None:
        if not table.empty:
            screen.print(heading, style="bold", soft_wrap=not screen.is_terminal)
            screen.print(grid("", list(table.columns), table.to_numpy().tolist()))

    screen.print(f"{_KEY}\n")
    for name, settings in validation.replays.items():
        heading = f"{name}: {settings.title}" if settings.title else name
        print_table(side_by_side(validation, name), f"{heading} ({measure_in_words(settings)})")
    print_table(in_words(validation.summary), "Agreement with people")
    for note in validation.notes:
        screen.print(f"Note: {note}", soft_wrap=not screen.is_terminal)


def page(validation: "Validation") -> str:
    return _render("validation.html", validation)


def notebook_page(validation: "Validation") -> str:
    return _render("validation-notebook.html", validation)


def _render(template: str, validation: "Validation") -> str:
    from simevals.report.canvas import inline_svg

    return render(
        template,
        validation=validation,
        summary=in_words(validation.summary),
        tables={name: side_by_side(validation, name) for name in validation.replays},
        key=_KEY,
        measure_in_words=measure_in_words,
        inline_svg=inline_svg,
    )
