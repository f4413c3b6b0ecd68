"""The members of a set: a table when they are few, and a plot for each feature when they are many."""

import numpy as np
import pandas as pd

from simevals.core.blocks import Block, Card, Grid, Run, Slot
from simevals.core.screen import SetScreen
from simevals.core.values import as_text
from simevals.kinds.drawing.sketches import scatter, span_of, strip

FEW = 20
_SIDE_BY_SIDE = 5

Columns = list[tuple[str, list[Run]]]


def rows_card(rows: pd.DataFrame, screen: SetScreen) -> Card:
    """Plain rows. As the examples themselves, each has the model's score beside it if that is shown."""
    scores = pd.DataFrame() if screen.are_explanations else screen.scores
    rows = rows.reset_index(drop=True)
    title = screen.title(len(rows))
    if len(rows) <= FEW:
        return Card(title, [member_grid(screen.member, as_columns(scores) + as_columns(rows))])
    heights = None if scores.empty else scores.iloc[:, -1].to_numpy(dtype=float)
    scale = None if heights is None else span_of(heights)
    against = "" if scores.empty else f": its value against the {scores.columns[-1]}"
    plots: list[Block] = [scatter(values, heights, scale) for _, values in rows.items()]
    plots = plots or [scatter(values, None, None) for _, values in scores.items()]
    return Card(title, plots, f"Each dot is one {screen.member}{against}.")


def weights_card(weights: pd.DataFrame, signed: bool, explained: np.ndarray | None, screen: SetScreen) -> Card:
    """Each member's weights, beside its values if they are on the screen."""
    weights = weights.reset_index(drop=True)
    title = screen.explained_title(len(weights))
    table = pd.DataFrame() if screen.examples is None else screen.examples.table()
    rows = table.reset_index(drop=True).reindex(weights.index)
    meaning = "positive raises the model's score and negative lowers it" if signed else "larger stands out more"
    selected = weights.loc[:, weights.any()]
    if len(weights) > FEW:
        against = "its value against its weight" if rows.shape[1] else "its weight"
        note = f"Each dot is one {screen.member}: {against}. Of weights, {meaning}."
        note += " All the plots share one scale."
        plots = _weight_plots(selected, rows, span_of(np.append(weights.to_numpy(dtype=float), 0.0)))
        return Card(title, plots, note + class_note(explained, screen))
    columns = as_columns(screen.scores)
    if explained is not None:
        columns.append(("weights are for", [Run(as_text(name)) for name in explained]))
    columns += _weight_columns(selected, rows, signed)
    slot: Slot = "examples" if len(table) else "explanation"
    return Card(title, [member_grid(screen.member, columns)], f"Weights are in brackets: {meaning}.", slot)


def _weight_plots(weights: pd.DataFrame, rows: pd.DataFrame, scale: tuple[float, float]) -> list[Block]:
    return [
        scatter(rows[feature], column.to_numpy(), scale) if feature in rows else strip(column, scale)
        for feature, column in weights.astype(float).items()
    ]


def _weight_columns(weights: pd.DataFrame, rows: pd.DataFrame, signed: bool) -> Columns:
    largest = np.abs(weights.to_numpy()).max(initial=1e-300)
    style = "+g" if signed else "g"
    columns = []
    for feature in dict.fromkeys([*rows.columns, *weights.columns]):
        values = map(as_text, rows[feature]) if feature in rows else [""] * len(rows)
        feature_weights = weights[feature] if feature in weights else np.zeros(len(rows))
        cells = [
            Run(f"{value} ({weight:{style}})".strip() if weight else value, weight / largest)
            for value, weight in zip(values, feature_weights, strict=True)
        ]
        columns.append((str(feature), cells))
    return columns


def class_note(explained: np.ndarray | None, screen: SetScreen) -> str:
    return "" if explained is None else f" Each {screen.member} is explained for the class that the model predicts."


def as_columns(frame: pd.DataFrame) -> Columns:
    return [(str(name), [Run(as_text(value)) for value in values.array]) for name, values in frame.items()]


def member_grid(member: str, columns: Columns) -> Grid:
    """A handful of members stand side by side, so that their features line up."""
    members = list(zip(*(cells for _, cells in columns), strict=True))
    if len(members) <= _SIDE_BY_SIDE:
        header = ["", *(f"{member} {place + 1}" for place in range(len(members)))]
        return Grid(header, [[Run(feature), *cells] for feature, cells in columns])
    rows = [[Run(str(place + 1)), *cells] for place, cells in enumerate(members)]
    return Grid([member, *(feature for feature, _ in columns)], rows)
