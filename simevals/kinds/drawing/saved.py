"""A card as JSON, so that a run folder can show a plugin's kind without the plugin."""

import json
from dataclasses import asdict
from functools import cache
from typing import Any, get_args

from pydantic import TypeAdapter

from simevals.core.blocks import Block, Card

_BLOCKS = {block.__name__: block for block in get_args(Block)}


def card_to_json(card: Card) -> str:
    blocks = [[type(block).__name__, asdict(block)] for block in card.blocks]
    return json.dumps(vars(card) | {"blocks": blocks}, default=lambda array: array.tolist())


def card_from_json(text: str) -> Card:
    card = json.loads(text)
    blocks = [_reader(_BLOCKS[name]).validate_python(fields) for name, fields in card["blocks"]]
    return _reader(Card).validate_python(card | {"blocks": blocks})


@cache
def _reader(block: type) -> TypeAdapter[Any]:
    return TypeAdapter(block)
