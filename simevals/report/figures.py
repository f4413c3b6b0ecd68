"""The report's figures."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from simevals.core.blocks import BLUE, INK, ORANGE, SOFT
from simevals.core.errors import SimEvalsError, suggestion
from simevals.core.printable import printable
from simevals.core.roles import placebo_name
from simevals.report.canvas import new_figure, styled, wrapped
from simevals.report.readings import (
    Reading,
    baseline_arm,
    explained_arms,
    first_trained,
    leading_readings,
    listed_arms,
    reading_of,
)

if TYPE_CHECKING:
    from simevals.results.result import Result

_BAND = "#e8ebef"
_COLOURS = {"helps": BLUE, "hurts": ORANGE}
_ARM: dict[str, Any] = {"marker": "o", "markersize": 5.5}
_PLACEBO: dict[str, Any] = {"marker": "s", "markersize": 4, "markerfacecolor": "white", "color": "#7d8691"}
_CLEARED = {"facecolor": "white", "linewidth": 0, "pad": 0.3}  # behind text that may cross the zero line
_MEASURES = ("bits", "gain", "score")


@styled()
def result_figure(result: "Result", agent: str | None, measure: str | None, ax: Axes | None) -> Any:
    """What `Result.plot` draws."""
    if measure is not None and measure not in _MEASURES:
        raise SimEvalsError(f"There is no measure {measure!r}. {suggestion(measure, _MEASURES)}")
    leading = leading_readings(result)
    if len(leading) > 1 and agent is None and measure is None and ax is None:
        return readings_figure(leading)
    if agent is not None:
        reading = reading_of(result, agent)
    elif measure == "bits":
        reading = first_trained(result) or leading[0]
    else:
        reading = leading[0]
    if measure == "bits" and reading.is_of_people:
        raise SimEvalsError(
            f"The agent {reading.agent!r} is simulated people, who have no bits. "
            'Ask for the measure "gain" or "score", or for a trained agent.'
        )
    return interval_figure(reading, measure or reading.column, ax)


@styled()
def readings_figure(readings: Sequence[Reading]) -> Figure:
    """A panel for each reading, with the arms in the order of the first."""
    arms = listed_arms(readings[0].result)
    figure = new_figure(1.75 + 0.42 * len(arms))
    for reading, axes in zip(readings, figure.subplots(1, len(readings), sharey=True), strict=True):
        _draw_arms(axes, reading, reading.column, arms, arm_offset=0.02)
        for place, arm in enumerate(arms):
            _write_verdict(axes, reading, arm, 1, place - 0.28, ha="right", size=8, bbox=_CLEARED)
        name, _, meaning = reading.title.partition(": ")
        axes.set_title(name, loc="left", weight="bold", size=11, pad=30)
        axes.annotate(wrapped(meaning, 25), (0, 1), (0, 5), "axes fraction", "offset points", color=SOFT, size=8.5)
        axes.set_xlabel(wrapped(_axis_label(reading, reading.column), 26))
        axes.xaxis.set_major_locator(MaxNLocator(3))
    figure.get_layout_engine().set(wspace=0.08)  # type: ignore[call-arg, union-attr]
    figure.legend(handles=_legend(has_band=True), loc="outside lower center", ncols=3)
    return figure


@styled()
def interval_figure(reading: Reading, measure: str, ax: Axes | None = None) -> Any:
    """Each arm beside its placebo."""
    rows = reading.scored_rows
    arms = list(rows.index[rows["role"] != "placebo"])
    axes = ax or new_figure(1.05 + 0.36 * len(arms)).subplots()
    _draw_arms(axes, reading, measure, arms, arm_offset=-0.15)
    for place, arm in enumerate(arms):
        _write_verdict(axes, reading, arm, 1.02, place, size=9)
    label = _axis_label(reading, measure)
    axes.set_xlabel(printable(f"Simulated people: {label[0].lower()}{label[1:]}" if reading.is_of_people else label))
    axes.xaxis.set_major_locator(MaxNLocator(4))
    handles = _legend(has_band=measure == reading.column)
    if ax is None:
        axes.figure.legend(handles=handles, loc="outside upper center", ncols=3)
    else:
        ax.legend(handles=handles)
    return axes.figure


def _draw_arms(axes: Axes, reading: Reading, measure: str, arms: Sequence[str], arm_offset: float) -> None:
    rows = reading.rows
    for place, arm in enumerate(arms):
        style = {"color": _colour(reading, arm), "linewidth": 1.8, **_ARM}
        if rows["role"][arm] == "explanation":
            _interval(axes, rows.loc[arm], measure, place + arm_offset, **style)
            _interval(axes, rows.loc[placebo_name(arm)], measure, place + 0.28, linewidth=1, **_PLACEBO)
        else:
            _interval(axes, rows.loc[arm], measure, place, **style)
    axes.hlines(np.arange(len(arms) - 1) + 0.5, 0, 1, _BAND, transform=axes.get_yaxis_transform(), lw=0.7, zorder=0)
    axes.axvline(rows[measure][baseline_arm(reading.result)], color=SOFT, linewidth=0.8, zorder=1)
    if measure == reading.column:
        axes.axvspan(-reading.margin, reading.margin, color=_BAND, zorder=0, linewidth=0)
    _label_points(axes, reading, measure)
    axes.set_yticks(range(len(arms)), [wrapped(arm) for arm in arms], parse_math=False)
    axes.set_ylim(len(arms) - 0.45, -0.55)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def _colour(reading: Reading, arm: str) -> str:
    if reading.rows["role"][arm] != "explanation":
        return SOFT
    return BLUE if reading.is_best_bet(arm) else _COLOURS.get(reading.rows["verdict"][arm], INK)


def _write_verdict(axes: Axes, reading: Reading, arm: str, x: float, height: float, **style: Any) -> None:
    role = reading.rows["role"][arm]
    verdict = reading.outcome(arm) if role == "explanation" else role
    weight = "bold" if arm in reading.result.shortlist and verdict == "helps" else "normal"
    where = axes.get_yaxis_transform()
    axes.text(x, height, verdict, transform=where, va="center", color=_colour(reading, arm), weight=weight, **style)


def _axis_label(reading: Reading, measure: str) -> str:
    baseline = baseline_arm(reading.result)
    if measure == "bits":
        return f"Bits for each decision, over {baseline}"
    if measure == "score":
        return f"{reading.metric_name} ({reading.better} is better)"
    if reading.is_in_points:
        return f"Points of accuracy over {baseline}"
    if reading.is_of_people:
        return f"Cut in absolute error from {baseline}"
    return f"Gain in {reading.metric_name} over {baseline}"


def _label_points(axes: Axes, reading: Reading, measure: str) -> None:
    if reading.is_in_points:
        unit = "%" if measure == "score" else ""
        axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:z.3g}{unit}".replace("-", "\N{MINUS SIGN}"))


def _legend(has_band: bool) -> list[Any]:
    marks = [Line2D([], [], color=INK, label="arm", **_ARM), Line2D([], [], label="its placebo", **_PLACEBO)]
    return [*marks, Patch(color=_BAND, label="as good as no gain")] if has_band else marks


def _interval(axes: Axes, row: Any, measure: str, height: float, **style: Any) -> None:
    x = [row[f"{measure}_low"], row[measure], row[f"{measure}_high"]]
    axes.plot(x, [height] * 3, markevery=[1], **style)


@styled()
def spread_figure(reading: Reading) -> Figure:
    """Where the middle 80% of people score under each arm, and how they rely on the model."""
    rows = reading.part(reading.result.people, listed_arms(reading.result))
    has_reliance = rows["over_reliance"].notna().any()
    places = np.arange(len(rows))
    figure = new_figure(1.2 + 0.27 * len(rows))
    scores, *others = figure.subplots(1, 2 if has_reliance else 1, sharey=True, squeeze=False)[0]
    scores.hlines(places, rows["score_p10"], rows["score_p90"], BLUE, linewidth=7, alpha=0.3, label="8 in 10 people")
    scores.plot(rows["score"], places, linestyle="", color=BLUE, label="mean", **_ARM)
    scores.set_xlabel(f"Simulated {reading.metric_name}")
    _label_points(scores, reading, "score")
    for axes in others:
        axes.plot(rows["over_reliance"], places, "^", color=ORANGE, label="follow a wrong model")
        axes.plot(rows["under_reliance"], places, "v", color=INK, label="overrule a right model")
        axes.set(xlabel="Share of such trials", xlim=(0, 1))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    for axes in (scores, *others):
        axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="y", color=_BAND)
        axes.set_axisbelow(True)
    scores.set_yticks(places, [wrapped(arm) for arm in rows["arm"]])
    scores.set_ylim(len(rows) - 0.5, -0.5)
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def _panels(titles: list[str], height: float, columns: int = 2) -> tuple[Figure, list[Axes]]:
    """One panel for each arm, on shared scales: more than a few lines in one panel could not be told apart."""
    columns = min(columns, len(titles))
    lines = -(-len(titles) // columns)
    figure = new_figure(0.6 + height * lines)
    grid = list(figure.subplots(lines, columns, sharex=True, sharey=True, squeeze=False).ravel())
    for title, axes in zip(titles, grid, strict=False):
        axes.set_title(wrapped(title, 28), loc="left", weight="bold")
    for place in range(len(titles), len(grid)):
        grid[place].remove()
        grid[place - columns].tick_params(labelbottom=True)
    return figure, grid[: len(titles)]


@styled()
def curve_figure(reading: Reading) -> Figure:
    arms = explained_arms(reading.result)
    figure, panels = _panels(arms, 1.55)
    for arm, axes in zip(arms, panels, strict=True):
        curve, placebo = (reading.part(reading.result.curves, [name]) for name in (arm, placebo_name(arm)))
        sizes = np.log10(curve["training_cases"])
        axes.axhline(0, color=SOFT, linewidth=0.8)
        axes.fill_between(sizes, curve["bits_low"], curve["bits_high"], color=BLUE, alpha=0.18, linewidth=0)
        axes.plot(sizes, placebo["bits"], linestyle="--", linewidth=1, **_PLACEBO)
        axes.plot(sizes, curve["bits"], color=BLUE, marker="o", markersize=4)
        axes.yaxis.set_major_locator(MaxNLocator(4))
    # Counting down from the largest size, a label is skipped if it would run into the last.
    ticks: list[float] = []
    for size in sizes[::-1]:
        if not ticks or ticks[-1] - size > np.ptp(sizes) / 5:
            ticks.append(size)
    panels[0].set_xticks(ticks, [f"{10**size:,.0f}" for size in ticks])
    figure.supxlabel("Training cases (log scale)", size=9.5)
    figure.supylabel("Bits", size=9.5)
    return figure


@styled()
def sweep_figure(reading: Reading) -> Figure:
    arms = explained_arms(reading.result)
    sweeps = reading.part(reading.result.sweeps, arms)
    views = list(dict.fromkeys(zip(sweeps["setting"], sweeps["value"], strict=True)))
    figure, panels = _panels(arms, 0.45 + 0.19 * len(views))
    for arm, axes in zip(arms, panels, strict=True):
        axes.axvline(0, color=SOFT, linewidth=0.8)
        for _, row in sweeps[sweeps["arm"] == arm].iterrows():
            colour = _COLOURS.get(row["verdict"], SOFT)
            decided = row["verdict"] in _COLOURS
            place = views.index((row["setting"], row["value"]))
            fill = colour if decided else "white"
            _interval(axes, row, reading.column, place, color=colour, markerfacecolor=fill, **_ARM)
        _label_points(axes, reading, reading.column)
        axes.xaxis.set_major_locator(MaxNLocator(3))
        axes.tick_params(axis="y", length=0)
    names = [printable(f"{setting} = {value}") for setting, value in views]
    panels[0].set_yticks(range(len(views)), [name if len(name) < 25 else name[:23] + "…" for name in names])
    panels[0].set_ylim(len(views) - 0.5, -0.5)
    figure.supxlabel(_axis_label(reading, reading.column), size=9.5)
    return figure


@styled()
def scenario_figure(scores: pd.DataFrame, missed: pd.DataFrame, higher_is_better: bool, chance: float | None) -> Figure:
    """Both frames are arms by scenarios. A cell that `missed` is marked. Shades start from `chance`, if given."""
    figure = new_figure(1.2 + 0.34 * len(scores))
    figure.set_figwidth(max(figure.get_figwidth(), 1.7 + 0.55 * scores.shape[1]))
    axes = figure.subplots()
    values = scores.to_numpy(dtype=float)
    worst, best = (np.nanmin(values), np.nanmax(values)) if chance is None else (chance, 1.0)
    shade = np.clip((values - worst) / (best - worst or 1), 0, 1)
    shade = shade if higher_is_better else 1 - shade
    colours = LinearSegmentedColormap.from_list("shades", ["white", BLUE])
    axes.pcolormesh(shade, cmap=colours, vmin=0, vmax=1, edgecolors=_BAND, linewidth=1)
    for (row, column), value in np.ndenumerate(values):
        mark = " ✗" if missed.iloc[row, column] else ""
        text = "" if np.isnan(value) else f"{value:.2f}{mark}"
        colour = "white" if shade[row, column] > 0.78 else INK
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour, size=8.5)
    names = [wrapped(name, 18) for name in scores.columns]
    axes.xaxis.tick_top()
    axes.set_xticks(np.arange(len(names)) + 0.5, names, rotation=35, ha="left", rotation_mode="anchor")
    axes.set_yticks(np.arange(len(scores)) + 0.5, [wrapped(arm) for arm in scores.index])
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure
