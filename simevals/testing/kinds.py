"""The contract of a kind of explanation."""

import json
from collections.abc import Callable, Sequence
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd

from simevals.api.evaluating import evaluate
from simevals.core.blocks import Card
from simevals.core.panel import Panel
from simevals.core.screen import Screen
from simevals.core.values import storable
from simevals.core.view import View
from simevals.engine import packing
from simevals.engine.explainer_calls import as_panel
from simevals.kinds.drawing.saved import card_from_json, card_to_json
from simevals.kinds.table import Table
from simevals.report.drawing.painting import Typeface, paint
from simevals.report.html import render
from simevals.testing.rules import following, require

_CASES = 500
_HINT_ACCURACY = 0.78
_DRAWN = np.array([7, 2, 499, 250, 11, 3])
_MARKUP = "<script>b"
_HIDDEN = "withheld_column"

Plant = Callable[[pd.DataFrame, np.ndarray, np.random.Generator], Panel]


def check_kind(plant: Plant, cases: pd.DataFrame | None = None, agents: Sequence[Any] = ("linear",)) -> None:
    """A kind carries a signal that its placebo does not, obeys limits, draws safely, and survives being stored.

    Args:
        plant: A function of `(cases, hint, rng)` that gives a panel of the kind. `hint` is 0 or 1 for each case, and
            the panel should show it in the way that the kind shows anything. Use each column of `cases` by its name.
        cases: 500 rows that say nothing of the label. By default, three columns of numbers.
        agents: The trained agents that must find the signal.

    >>> import simevals
    >>> check_kind(lambda cases, hint, rng: simevals.Attribution(cases.add(4 * hint, axis=0)))
    """
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=_CASES)
    hint = np.where(rng.random(_CASES) < _HINT_ACCURACY, labels, 1 - labels)
    if cases is None:
        cases = pd.DataFrame(rng.normal(size=(_CASES, 3)), columns=["a", _MARKUP, _HIDDEN])
    with following("The panel should have a valid row for each case."):
        whole = as_panel(plant(cases, hint, rng), cases, "The kind")
    with following("`limited` should give what is left under the default view."):
        shown = whole.limited(View())
    _check_drawing(shown, cases)
    _check_limits(whole, cases)
    _check_taking_and_joining(shown, cases)
    _check_storage(shown, cases)
    _check_signal(whole, cases, labels, agents)


def _cards(panel: Panel, cases: pd.DataFrame, positions: np.ndarray = _DRAWN) -> list[Card]:
    return [panel.take(np.array([case])).card(Screen.of(Table(cases), None, case, {})) for case in positions]


def _looks(panel: Panel, cases: pd.DataFrame, positions: np.ndarray = _DRAWN) -> list[Any]:
    """All that people see of these cases."""
    return [*map(card_to_json, _cards(panel, cases, positions)), *(panel.draw(case) for case in positions)]


def _check_limits(whole: Panel, cases: pd.DataFrame) -> None:
    rule = "`limited` should give what is left under a view, and change nothing when it is applied again."
    with following(rule):
        before = _looks(whole, cases)
        for view in (View(top_k=1, digits=1), View(sign_only=True), View(hidden="all"), View()):
            shown = whole.limited(view)
            shown.encode()
            require(_looks(shown.limited(view), cases) == _looks(shown, cases), rule)
        require(_looks(whole, cases) == before, "`limited` should leave the panel itself as it was.")
    rule = "`limited` should remove a hidden column from what people and agents see."
    with following(rule):
        limited = whole.limited(View(hidden=[_HIDDEN]))
        require(_HIDDEN not in str(_looks(limited, cases.drop(columns=_HIDDEN, errors="ignore"))), rule)
        require(all(feature.item != _HIDDEN for feature in limited.encode()), rule)


def _check_drawing(shown: Panel, cases: pd.DataFrame) -> None:
    rule = "`card` should give a Card of SimEvals' blocks, for the panel and for its placebo."
    with following(rule):
        placebo = shown.placebo(np.roll(np.arange(_CASES), 1), np.random.default_rng(0))
        cards = [*_cards(shown, cases), *_cards(placebo, cases)]
        for card in cards:
            card_from_json(card_to_json(card))
        paint(cards[:1], Typeface())
        page = render("screen.html", cards=cards)
    require(_MARKUP not in page, "A card should hold plain strings, so that users' text is escaped.")


def _check_taking_and_joining(shown: Panel, cases: pd.DataFrame) -> None:
    rule = "`take` should give those cases as they were. Keep what differs between cases in `values`."
    with following(rule):
        taken = _looks(shown.take(_DRAWN), cases.iloc[_DRAWN], np.arange(len(_DRAWN)))
        lengths = {len(feature.values) for feature in shown.take(_DRAWN).encode()}
        require(taken == _looks(shown, cases) and lengths <= {len(_DRAWN)}, rule)
    rule = "`followed_by` should give the cases of both batches as they were."
    with following(rule):
        first, second = (shown.take(part) for part in np.split(np.arange(_CASES), [10]))
        require(_looks(first.followed_by([second]), cases) == _looks(shown, cases), rule)


def _check_storage(shown: Panel, cases: pd.DataFrame) -> None:
    rule = "`restored` should give the panel back from `stored`, as Parquet, and `description`, as JSON."
    with following(rule):
        stored = pd.read_parquet(BytesIO(storable(shown.stored().rename(columns=str)).to_parquet()))
        description = json.loads(json.dumps(shown.description(), allow_nan=False))
        restored = type(shown).restored(stored, description, Table(cases))
        require(_looks(restored, cases) == _looks(shown, cases), rule)
    if not packing.may_keep(type(shown)):
        return
    rule = "`unpacked` should give the panel back from `packed`, which holds only plain data, arrays and frames."
    with following(rule):
        entry = packing.to_entry(shown)
        assert entry is not None, rule
        require(_looks(as_panel(packing.from_entry(entry), cases, "The cache"), cases) == _looks(shown, cases), rule)


def _check_signal(whole: Panel, cases: pd.DataFrame, labels: np.ndarray, agents: Sequence[Any]) -> None:
    with following("A study of the panel should run."):
        table = evaluate(cases, labels, {"planted": whole}, agents=list(agents), cache=False).table
    for agent, rows in table.groupby("agent"):
        planted, placebo = (rows.set_index("arm").loc[arm] for arm in ("planted", "planted-placebo"))
        require(pd.notna(planted["bits"]), f"`check_kind` goes by bits, so give it trained agents, and not {agent}.")
        require(planted["bits_low"] > 0, f"`encode` should pass the planted signal on to agents; {agent} found none.")
        is_inert = placebo["bits_low"] < 0 and placebo["bits"] < planted["bits"] / 5
        require(is_inert, f"`placebo` should carry no signal; {agent} gained {placebo['bits']:.2f} bits from it.")
        require(planted["verdict"] == "helps", f"The planted signal should help; the verdict was {planted['verdict']}.")
