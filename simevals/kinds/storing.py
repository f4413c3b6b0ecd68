"""Panels as columns of a run folder's table, and back."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from simevals.core.errors import blaming
from simevals.core.panel import Panel
from simevals.core.screen import Screen
from simevals.core.view import View
from simevals.kinds.catalogue import built_in_kinds, installed_kinds
from simevals.kinds.drawing.saved import card_from_json, card_to_json
from simevals.kinds.stand_in import DRAWING, StandIn


def stored_explanation(panel: Panel, data: Panel, score: Panel | None) -> pd.DataFrame:
    """A plugin's kind also keeps its drawings, since the folder may be opened where the plugin is not."""
    if not panel.needs_plugin():
        return panel.stored()
    with blaming(f"Drawing the kind {type(panel).__name__}"):
        cards = [
            card_to_json(panel.take(np.array([case])).card(Screen.of(data, score, case, {})))
            for case in range(len(panel.values))
        ]
    return panel.stored().assign(**{DRAWING: cards})


def try_out(panel: Panel, data: Panel, culprit: str) -> None:
    """Find the faults of a plugin's kind now, and not once the agents have been trained."""
    first = np.arange(1)
    with blaming(
        f"{culprit} gave the kind {type(panel).__name__}, which", "Test it with `simevals.testing.check_kind`."
    ):
        shown = panel.take(first).limited(View())
        card_from_json(card_to_json(shown.card(Screen(data.take(first)))))
        json.dumps(shown.description(), allow_nan=False)


def restore(description: Mapping[str, Any], table: pd.DataFrame, prefix: str = "", data: Panel | None = None) -> Panel:
    """The panel whose columns in `table` start with `prefix`."""
    names = [name for name in table.columns if name.startswith(prefix)]
    stored = table[names].set_axis([name.removeprefix(prefix) for name in names], axis=1)
    cards = stored.pop(DRAWING) if DRAWING in stored else None
    kind = _kind_named(description["kind"])
    if cards is not None:
        # Another version of the plugin may not understand what was stored.
        with suppress(Exception):
            if kind is not None and _kind_named(description.get("members", description)["kind"]) is not None:
                return kind.restored(stored, description, data)
        return StandIn(stored, cards)
    kind = kind or built_in_kinds().get(description.get("derived_from", ""))
    return StandIn(stored) if kind is None else kind.restored(stored, description, data)


def _kind_named(name: str) -> type[Panel] | None:
    return built_in_kinds().get(name) or installed_kinds().get(name)
