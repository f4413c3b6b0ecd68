"""One case under one arm, as cards. No card names a method, so participants cannot tell which arm they are in."""

from collections.abc import Mapping
from typing import get_args

import numpy as np

from simevals.core.blocks import Card, Slot
from simevals.core.screen import Screen
from simevals.kinds.observations import Observations


def screen(shown: Observations, case: int, answers: Mapping[str, str]) -> list[Card]:
    """`answers` gives the name that people see for each class."""
    around = Screen.of(shown.data, shown.score, case, answers)
    cards = around.data.case_cards(around)
    if around.score is not None:
        cards += around.score.score_cards()
    cards += explanation_cards(shown, case, answers)
    by_slot = {card.slot: card for card in cards}
    return [by_slot[slot] for slot in get_args(Slot) if slot in by_slot]


def explanation_cards(shown: Observations, case: int, answers: Mapping[str, str]) -> list[Card]:
    around = Screen.of(shown.data, shown.score, case, answers)
    return [explanation.take(np.array([case])).card(around) for explanation in shown.explanations.values()]
