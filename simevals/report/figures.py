"""The report's figures."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from simevals.core.blocks import BLUE, INK, ORANGE, SOFT
from simevals.core.errors import SimEvalsError, suggestion
from simevals.core.printable import printable
from simevals.core.roles import placebo_name
from simevals.report.canvas import new_figure, styled, wrapped
from simevals.report.rows import agent_rows, baseline_arm, explained_arms, headline_part, metric_of

if TYPE_CHECKING:
    from simevals.results.result import Result

_BAND = "#e8ebef"
_COLOURS = {"helps": BLUE, "hurts": ORANGE}
_ARM: dict[str, Any] = {"marker": "o", "markersize": 5.5}
_PLACEBO: dict[str, Any] = {"marker": "s", "markersize": 4, "markerfacecolor": "white", "color": "#7d8691"}
_MEASURES = ("bits", "gain", "score")


@styled()
def interval_figure(result: "Result", agent: str | None = None, measure: str = "bits", ax: Axes | None = None) -> Any:
    """Each arm beside its placebo."""
    if measure not in _MEASURES:
        raise SimEvalsError(f"There is no measure {measure!r}. {suggestion(measure, _MEASURES)}")
    rows, baseline = agent_rows(result, agent).dropna(subset="bits"), baseline_arm(result)
    shown = rows[rows["role"] != "placebo"]
    axes = ax or new_figure(1.05 + 0.36 * len(shown)).subplots()
    where = axes.get_yaxis_transform()
    for place, (arm, row) in enumerate(shown.iterrows()):
        paired = row["role"] == "explanation"
        colour = _COLOURS.get(row["verdict"], INK if paired else SOFT)
        _interval(axes, row, measure, place - 0.15 * paired, color=colour, linewidth=1.8, **_ARM)
        if paired:
            _interval(axes, rows.loc[placebo_name(str(arm))], measure, place + 0.2, linewidth=1, **_PLACEBO)
        verdict = "leaks label" if "encodes-label" in row["flags"] else row["verdict"] if paired else row["role"]
        weight = "bold" if arm in result.shortlist and row["verdict"] == "helps" else "normal"
        axes.text(1.02, place, verdict, transform=where, va="center", color=colour, weight=weight, size=9)
    axes.hlines(np.arange(len(shown) - 1) + 0.5, 0, 1, _BAND, transform=where, linewidth=0.7, zorder=0)
    axes.axvline(rows.loc[baseline, measure], color=SOFT, linewidth=0.8, zorder=1)
    handles: list[Any] = [
        Line2D([], [], color=INK, label="arm", **_ARM),
        Line2D([], [], label="its placebo", **_PLACEBO),
    ]
    if measure == "bits":
        axes.axvspan(-result.facts["margin"], result.facts["margin"], color=_BAND, zorder=0, linewidth=0)
        handles.append(Patch(color=_BAND, label="as good as no gain"))
    labels = {
        "bits": f"Bits for each decision, over {baseline}",
        "gain": f"Gain in {metric_of(result)} over {baseline}",
        "score": f"{metric_of(result)} ({'higher' if result.facts['higher_is_better'] else 'lower'} is better)",
    }
    axes.set_yticks(range(len(shown)), [wrapped(arm) for arm in shown.index], parse_math=False)
    axes.set(xlabel=printable(labels[measure]), ylim=(len(shown) - 0.45, -0.55))
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    if ax is None:
        axes.figure.legend(handles=handles, loc="outside upper center", ncols=3)
    else:
        ax.legend(handles=handles)
    return axes.figure


def _interval(axes: Axes, row: pd.Series, measure: str, height: float, **style: Any) -> None:
    x = [row[f"{measure}_low"], row[measure], row[f"{measure}_high"]]
    axes.plot(x, [height] * 3, markevery=[1], **style)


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
def curve_figure(result: "Result") -> Figure:
    arms = explained_arms(result)
    figure, panels = _panels(arms, 1.55)
    for arm, axes in zip(arms, panels, strict=True):
        curve, placebo = (headline_part(result, result.curves, [name]) for name in (arm, placebo_name(arm)))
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
def sweep_figure(result: "Result") -> Figure:
    arms = explained_arms(result)
    sweeps = headline_part(result, result.sweeps, arms)
    views = list(dict.fromkeys(zip(sweeps["setting"], sweeps["value"], strict=True)))
    figure, panels = _panels(arms, 0.45 + 0.19 * len(views))
    for arm, axes in zip(arms, panels, strict=True):
        axes.axvline(0, color=SOFT, linewidth=0.8)
        for _, row in sweeps[sweeps["arm"] == arm].iterrows():
            colour, decided = _COLOURS.get(row["verdict"], SOFT), row["verdict"] in _COLOURS
            place = views.index((row["setting"], row["value"]))
            _interval(axes, row, "bits", place, color=colour, markerfacecolor=colour if decided else "white", **_ARM)
        axes.xaxis.set_major_locator(MaxNLocator(3))
        axes.tick_params(axis="y", length=0)
    names = [printable(f"{setting} = {value}") for setting, value in views]
    panels[0].set_yticks(range(len(views)), [name if len(name) < 25 else name[:23] + "…" for name in names])
    panels[0].set_ylim(len(views) - 0.5, -0.5)
    figure.supxlabel("Bits", size=9.5)
    return figure


@styled()
def scenario_figure(scores: pd.DataFrame, missed: pd.DataFrame, higher_is_better: bool) -> Figure:
    """Both frames are arms by scenarios. Darker is better, and a cell that `missed` is marked."""
    figure = new_figure(1.2 + 0.34 * len(scores))
    figure.set_figwidth(max(figure.get_figwidth(), 1.7 + 0.55 * scores.shape[1]))
    axes, values = figure.subplots(), scores.to_numpy(dtype=float)
    shade = (values - np.nanmin(values)) / (np.nanmax(values) - np.nanmin(values) or 1)
    shade = shade if higher_is_better else 1 - shade
    axes.pcolormesh(shade, cmap="Blues", vmin=-0.05, vmax=1.2, edgecolors="white", linewidth=1.5)
    for (row, column), value in np.ndenumerate(values):
        text = "" if np.isnan(value) else f"{value:.2f}" + " ✗" * bool(missed.iloc[row, column])
        colour = "white" if shade[row, column] > 0.7 else INK
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour, size=8.5)
    names = [wrapped(name, 18) for name in scores.columns]
    axes.xaxis.tick_top()
    axes.set_xticks(np.arange(len(names)) + 0.5, names, rotation=35, ha="left", rotation_mode="anchor")
    axes.set_yticks(np.arange(len(scores)) + 0.5, [wrapped(arm) for arm in scores.index])
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure
