"""One case under one arm, as cards. No card names a method, so participants cannot tell which arm they are in."""

from collections.abc import Mapping
from dataclasses import replace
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
    explanations = explanation_cards(shown, case, answers)
    if len(explanations) > 1:
        explanations = [_numbered(card, number) for number, card in enumerate(explanations, start=1)]
    drawn_over = {card.slot for card in explanations}
    cards = [card for card in cards if card.slot not in drawn_over] + explanations
    return sorted(cards, key=lambda card: get_args(Slot).index(card.slot))


def _numbered(card: Card, number: int) -> Card:
    if card.title == Card.explanation().title:
        return replace(card, title=f"{card.title} {number}")
    return replace(card, title=f"{card.title} (explanation {number})")


def explanation_cards(shown: Observations, case: int, answers: Mapping[str, str]) -> list[Card]:
    around = Screen.of(shown.data, shown.score, case, answers)
    return [explanation.take(np.array([case])).card(around) for explanation in shown.explanations.values()]
