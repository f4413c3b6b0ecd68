"""What a validation found, and its folder."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from rich.console import Console

from simevals.core.errors import SimEvalsError, suggestion
from simevals.report.folders import own_folder, replacing_files
from simevals.report.tables import write_tables
from simevals.report.terminal import as_plain_text
from simevals.validation import displays
from simevals.validation.settings import ReplaySettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAGE = "validation.html"
_OWNER = "validation"


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """Agents' forecasts beside people's results. docs/replays.md describes each figure.

    Args:
        replays: Each replay's settings, by its folder's name.
        conditions: A row for each replay, agent and condition.
        pairs: A row for each agent and each pair of conditions with the same test cases.
        picks: What each agent would have chosen, wherever conditions differ for people.
        summary: A row for each agent.
        notes: What was left out, or looks amiss.
    """

    replays: dict[str, ReplaySettings]
    conditions: pd.DataFrame
    pairs: pd.DataFrame
    picks: pd.DataFrame
    summary: pd.DataFrame
    notes: list[str]

    @property
    def has_people(self) -> bool:
        return bool(self.conditions["people"].notna().any())

    def plot(self, replay: str | None = None) -> "Figure":
        """Every forecast against people's result or, given a replay's name, its conditions one by one."""
        from simevals.validation.figures import agreement_figure, replay_figure

        if replay is None and self.has_people:
            return agreement_figure(self)
        forecast = list(self.conditions["replay"].unique())
        if replay is None and len(forecast) > 1:
            raise SimEvalsError("No replay has people's results to plot the forecasts against. Name one replay.")
        if replay is not None and replay not in forecast:
            raise SimEvalsError(f"There is no forecast for a replay {replay!r}. {suggestion(replay, forecast)}")
        return replay_figure(self, replay or forecast[0])

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the tables, the figure and the page. They replace an earlier validation's, and nothing else."""
        from simevals.report.canvas import write_figure

        with own_folder(Path(folder), _OWNER), replacing_files(Path(folder)) as draft:
            tables = {name: getattr(self, name) for name in ("conditions", "pairs", "picks", "summary")}
            write_tables(tables, draft, ["csv"])
            if self.has_people:
                write_figure(self.plot(), draft / "agreement")
            (draft / PAGE).write_text(displays.page(self), encoding="utf-8")

    def show(self, screen: Console) -> None:
        displays.show(self, screen)

    def __repr__(self) -> str:
        return as_plain_text(displays.show, self)

    def _repr_html_(self) -> str:
        return displays.notebook_page(self)


def check_folder(folder: Path) -> None:
    """So that a folder which `save` would refuse is refused before the work."""
    if folder.is_file() or any(folder.glob("*")):
        with own_folder(folder, _OWNER):
            pass
