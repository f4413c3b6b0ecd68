"""The members of a set: a table when they are few, and a plot for each feature when they are many."""

import numpy as np
import pandas as pd

from simevals.core.panel import Panel, as_text
from simevals.core.score import Score
from simevals.kinds.attribution import Attribution
from simevals.kinds.curves import Curves
from simevals.kinds.for_class import ForClass
from simevals.kinds.images import Images, PixelMaps
from simevals.kinds.named_values import NamedValues
from simevals.kinds.table import Table
from simevals.report.drawing.blocks import Block, Card, Grid, Run, Slot
from simevals.report.drawing.pictures import pictures
from simevals.report.drawing.sketches import curve_sketches, scatter, span_of

FEW = 20
_SIDE_BY_SIDE = 5
_MOST_LISTED = 200
PIXEL_NOTE = "Blue areas raise the model's score{aim} and orange areas lower it. Stronger colour means more weight."


def examples_card(members: Panel, score: Panel | None, name: str, slot: Slot = "examples") -> Card:
    """The rows themselves, each with the model's score if that is shown."""
    count, scores = len(members.values), _scores(score)
    title = f"{count:,} {name}{'s' * (count != 1)}"
    if isinstance(members, Images):
        listed: list[Block] = [] if scores.empty else [_grid(name, _texts(scores))]
        return Card(slot, title, [*pictures(members), *listed])
    if not isinstance(members, Table | NamedValues):
        return Card(slot, title, [_listing(members, name)])
    rows = members.values.reset_index(drop=True)
    if count <= FEW:
        return Card(slot, title, [_grid(name, _texts(scores) + _texts(rows))])
    heights = None if scores.empty else scores.iloc[:, -1].to_numpy(dtype=float)
    scale = None if heights is None else span_of(heights)
    note = f"Each dot is one {name}" + ("." if scores.empty else f": its value against the {scores.columns[-1]}.")
    plots: list[Block] = [scatter(values, heights, scale) for _, values in rows.items()]
    return Card(slot, title, plots or [scatter(values, None, None) for _, values in scores.items()], note)


def explained_members_card(members: Panel, examples: Panel | None, score: Panel | None, name: str) -> Card:
    """`examples` are the rows that `members` explain, one for one, if they are on the screen."""
    count = len(members.values)
    title = f"{count:,} {name}{'s' * (count != 1)}, explained"
    if isinstance(members, Attribution):
        return _weights_card(members, examples, _scores(score), name, title)
    if isinstance(members, Curves):
        note = f"Each line is the model's output for one {name} as one feature changes. A dot marks its own value."
        note += _class_note(members, name)
        return Card("explanation", title, [*curve_sketches(members)], note)
    if isinstance(members, PixelMaps):
        note = PIXEL_NOTE.format(aim="") + _class_note(members, name)
        return Card("explanation", title, pictures(members, examples), note)
    if isinstance(members, Table | NamedValues | Images):
        return examples_card(members, None, name, "explanation")
    return Card("explanation", title, [_listing(members, name)])


def _weights_card(members: Attribution, examples: Panel | None, scores: pd.DataFrame, name: str, title: str) -> Card:
    weights = members.values.reset_index(drop=True)
    rows = examples.values.reset_index(drop=True) if isinstance(examples, Table) else pd.DataFrame(index=weights.index)
    meaning = "positive raises the model's score and negative lowers it" if members.signed else "larger stands out more"
    selected = [feature for feature, column in weights.items() if column.any()]
    if len(weights) > FEW:
        scale, plots = span_of(weights.to_numpy(dtype=float)), list[Block]()
        for feature in selected:
            feature_weights = weights[feature].astype(float)
            plots.append(
                scatter(rows[feature], feature_weights.to_numpy(), scale)
                if feature in rows
                else scatter(feature_weights, None, None)
            )
        against = "its value against its weight" if rows.shape[1] else "its weight"
        return Card(
            "explanation",
            title,
            plots,
            f"Each dot is one {name}: {against}. Of weights, {meaning}." + _class_note(members, name),
        )
    largest, columns = np.abs(weights.to_numpy()).max(initial=1e-300), _texts(scores)
    if members.explained is not None:
        columns.append(("weights are for", [Run(as_text(explained)) for explained in members.explained]))
    for feature in dict.fromkeys([*rows.columns, *selected]):
        values = map(as_text, rows[feature]) if feature in rows else [""] * len(rows)
        feature_weights = weights[feature] if feature in weights else np.zeros(len(rows))
        cells = [
            Run(f"{value} ({weight:{'+' * members.signed}g})".strip() if weight else value, weight / largest)
            for value, weight in zip(values, feature_weights, strict=True)
        ]
        columns.append((str(feature), cells))
    slot: Slot = "examples" if isinstance(examples, Table) else "explanation"
    return Card(slot, title, [_grid(name, columns)], f"Weights are in brackets: {meaning}.")


def _class_note(members: ForClass, name: str) -> str:
    return "" if members.explained is None else f" Each {name} is explained for the class that the model predicts."


def _scores(score: Panel | None) -> pd.DataFrame:
    if score is None:
        return pd.DataFrame()
    values = score.values.reset_index(drop=True)
    if not (isinstance(score, Score) and score.is_probability):
        return values.add_prefix("model's ")
    return (values.iloc[:, -1:] if values.shape[1] == 2 else values).add_prefix("model's score for ")


def _texts(frame: pd.DataFrame) -> list[tuple[str, list[Run]]]:
    return [(str(name), [Run(as_text(value)) for value in values.array]) for name, values in frame.items()]


def _grid(name: str, columns: list[tuple[str, list[Run]]]) -> Grid:
    """A handful of members stand side by side, so that their features line up."""
    members = list(zip(*(cells for _, cells in columns), strict=True))
    if len(members) <= _SIDE_BY_SIDE:
        header = ["", *(f"{name} {place + 1}" for place in range(len(members)))]
        return Grid(header, [[Run(feature), *cells] for feature, cells in columns])
    rows = [[Run(str(place + 1)), *cells] for place, cells in enumerate(members)]
    return Grid([name, *(feature for feature, _ in columns)], rows)


def _listing(members: Panel, name: str) -> Grid:
    count = len(members.values)
    rows = [
        [Run(str(place + 1)), Run("; ".join(" ".join(line) for line in members.draw(place)))]
        for place in range(min(count, _MOST_LISTED))
    ]
    return Grid([name, ""], rows + [[Run("…"), Run(f"and {count - _MOST_LISTED:,} more")]] * (count > _MOST_LISTED))
