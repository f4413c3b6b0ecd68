"""Forecasts and people's results, drawn."""

from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from simevals.core.blocks import INK, PALETTE, SOFT
from simevals.report.canvas import new_figure, styled, wrapped

if TYPE_CHECKING:
    from simevals.validation.result import Validation

_MARKERS = "os^DvPX"  # one more than the colours, so that a pair is slow to recur
_REACH = 1.96  # standard errors, for people's 95% interval
_FIGURES = ["predicted", "predicted_low", "predicted_high", "people", "people_se"]
_TITLES = {"accuracy": "accuracy", "absolute-error": "absolute error"}


@styled()
def agreement_figure(validation: "Validation") -> Figure:
    """A panel for each agent and measure. A perfect forecast lies on the diagonal."""
    rows = _comparable(validation)
    agents, looks = rows["agent"].unique(), _looks(rows["replay"].unique())
    measures = [measure for measure in _TITLES if measure in set(rows["measure"])]
    panels = [(agent, measure) for agent in agents for measure in measures]
    across = min(len(panels), 2)
    down = -(-len(panels) // across)
    figure = new_figure((2.6 if across == 2 else 4.0) * down + 0.2 * len(looks) / 2 + 0.3)
    for place, (agent, measure) in enumerate(panels, 1):
        alike = rows[rows["measure"] == measure]
        axes = figure.add_subplot(down, across, place)
        _frame_panel(axes, alike, measure)
        axes.set_title(wrapped(f"{agent}: {_TITLES[measure]}", 30), loc="left")
        for replay, points in alike[alike["agent"] == agent].groupby("replay", sort=False):
            bars = {"xerr": _REACH * points["people_se"], "yerr": _reach_of_forecasts(points)}
            axes.errorbar(points["people"], points["predicted"], **bars, **_faint(looks[replay]))
            axes.plot(points["people"], points["predicted"], **looks[replay], zorder=3)
    _legend(figure, looks, columns=2)
    return figure


def _comparable(validation: "Validation") -> pd.DataFrame:
    """Each study has its own unit of absolute error, so errors are given as shares of its people's mean."""
    rows = validation.conditions.dropna(subset="people")
    rows = rows.assign(measure=[validation.replays[name].measure for name in rows["replay"]])
    usual = rows.groupby(["replay", "agent"])["people"].transform("mean")
    unit = usual.where((rows["measure"] != "accuracy") & (usual > 0), 1.0)
    return rows.assign(**rows[_FIGURES].div(unit, axis=0))


def _frame_panel(axes: Axes, rows: pd.DataFrame, measure: str) -> None:
    """All the panels of one measure have the same limits, on both axes."""
    reach = _REACH * rows["people_se"]
    ends = pd.concat([rows["predicted_low"], rows["predicted_high"], rows["people"] - reach, rows["people"] + reach])
    margin = 0.04 * (ends.max() - ends.min()) or 0.05
    limits = (ends.min() - margin, ends.max() + margin)
    axes.plot(limits, limits, color=SOFT, linewidth=0.8, linestyle="--")
    people = "People" if measure == "accuracy" else "People (% of study mean)"
    axes.set(xlim=limits, ylim=limits, xlabel=people, ylabel="Forecast", aspect="equal")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(PercentFormatter(1, decimals=0))


@styled()
def replay_figure(validation: "Validation", replay: str) -> Figure:
    """A band for each condition, with people and then each agent."""
    rows = validation.conditions[validation.conditions["replay"] == replay]
    people = rows.drop_duplicates("condition")
    agent_looks = _looks(validation.summary["agent"])
    series = [
        (str(agent), forecasts["predicted"], _reach_of_forecasts(forecasts), agent_looks[agent])
        for agent, forecasts in rows.groupby("agent", sort=False)
    ]
    if people["people"].notna().any():
        look: dict[str, Any] = {"color": INK, "marker": "*", "markersize": 7, "linestyle": "none"}
        series.insert(0, ("People", people["people"], _REACH * people["people_se"].to_numpy(), look))
    figure = new_figure(0.9 + len(people) * max(0.13 * (len(series) + 1), 0.36))
    axes, bands = figure.subplots(), np.arange(len(people))
    for place, (_, values, reach, look) in enumerate(series, 1):
        axes.errorbar(values, bands + place / (len(series) + 1) - 0.5, xerr=reach, elinewidth=1, **look)
    for edge in bands[1:] - 0.5:
        axes.axhline(edge, color=SOFT, linewidth=0.4, alpha=0.4)
    axes.set_yticks(bands, [wrapped(name, 24) for name in people["condition"]])
    axes.tick_params(axis="y", length=0)
    axes.set_ylim(len(people) - 0.5, -0.5)
    measure = validation.replays[replay].measure
    axes.set_xlabel(_TITLES[measure].capitalize())
    if measure == "accuracy":
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    _legend(figure, {name: look for name, *_, look in series}, columns=3)
    return figure


def _looks(names: Any) -> dict[Any, dict[str, Any]]:
    return {
        name: {"color": colour, "marker": marker, "markersize": 4, "linestyle": "none"}
        for name, colour, marker in zip(names, cycle(PALETTE), cycle(_MARKERS))
    }


def _faint(look: dict[str, Any]) -> dict[str, Any]:
    return {"fmt": "none", "ecolor": look["color"], "elinewidth": 0.7, "alpha": 0.45}


def _reach_of_forecasts(rows: pd.DataFrame) -> np.ndarray:
    return np.array([rows["predicted"] - rows["predicted_low"], rows["predicted_high"] - rows["predicted"]])


def _legend(figure: Figure, looks: dict[Any, dict[str, Any]], columns: int) -> None:
    handles = [Line2D([], [], **look) for look in looks.values()]
    labels = [wrapped(name, 64 // columns) for name in looks]
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)
