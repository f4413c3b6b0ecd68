"""A plan's power curves."""

from typing import TYPE_CHECKING

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from simevals.core.blocks import PALETTE, SOFT
from simevals.report.canvas import new_figure, styled

if TYPE_CHECKING:
    from simevals.humans.planning import PowerPlan

_MARKERS = "os^Dvx"


@styled()
def power_figure(plan: "PowerPlan") -> Figure:
    """Power over effect sizes, a line for each number of participants, at the length nearest the default."""
    trials = min(plan.curves["trials"], key=lambda length: abs(length - plan.usual_trials))
    curves = plan.curves[plan.curves["trials"] == trials]
    figure = new_figure(3.4)
    axes = figure.subplots()
    axes.axhline(plan.power, color=SOFT, linewidth=0.8, linestyle="--")
    sizes = list(curves.groupby("participants"))[-len(PALETTE) - 1 :][: len(PALETTE)]
    for (count, curve), colour, marker in zip(sizes[::-1], PALETTE, _MARKERS, strict=False):
        axes.plot(100 * curve["effect"], curve["power"], color=colour, marker=marker, markersize=4, label=f"{count:,}")
    axes.set(xlabel="Gain in people's accuracy (points)", ylabel="Power", ylim=(0, 1.02))
    axes.set_title(
        f"{plan.design.capitalize()} subjects, {trials} trials each, {curves['cases'].iloc[0]} cases", loc="left"
    )
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(title="Participants", loc="outside right center")
    return figure
