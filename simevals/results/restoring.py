"""The panels that agents saw, rebuilt from a result's `shown` table."""

from typing import Any

import numpy as np

from simevals.core.roles import Combination, placebo_name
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
    parts: dict[str, tuple[str, ...]] = {name: (name,) for name in panels}
    for combination in combinations_of(result):
        parts[combination.name] = combination.parts
        parts[placebo_name(combination.name)] = combination.placebo_parts
    for arm in result.table["arm"].unique():
        if arm in parts:
            arms[arm] = Observations(data, score, {part: panels[part] for part in parts[arm]})
    return arms


def combinations_of(result: Result) -> list[Combination]:
    """The study's combined arms, less any that has a part which failed."""
    described = result.study.get("combinations", [])
    combinations = [Combination(each["as"], tuple(part["as"] for part in each["parts"])) for each in described]
    return [combination for combination in combinations if combination.name not in result.failures]
