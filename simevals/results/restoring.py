"""The panels that agents saw, rebuilt from a result's `shown` table."""

from typing import Any

import numpy as np

from simevals.kinds.observations import Observations
from simevals.kinds.storing import restore
from simevals.results.result import Result


def observations_of(result: Result, cases: np.ndarray | None = None) -> dict[str, Observations]:
    """What each arm showed, for drawing: all the cases, or those at these positions. Column names are strings."""
    shown = result.shown if cases is None else result.shown.iloc[cases].reset_index(drop=True)
    panels: dict[str, Any] = {}
    for name, about in result.facts["shown"].items():
        panels[name] = restore(about, shown, f"{name}/", panels.get("data"))
    data, score = panels.pop("data"), panels.pop("score", None)
    arms = {"data": Observations(data)} | ({} if score is None else {"score": Observations(data, score)})
    return arms | {name: Observations(data, score, {name: panel}) for name, panel in panels.items()}
