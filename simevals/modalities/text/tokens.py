"""Texts as a transformer's tokens: in windows that fit the model, and in batches that waste little on padding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

_NO_LIMIT = 10**6  # a tokenizer that knows of no window states a vast one


@dataclass(frozen=True)
class Window:
    """One input of the model: all of a text or a stretch of it, between the tokenizer's special tokens."""

    text: int  # its position among the texts
    share: float  # of that text's tokens
    ids: np.ndarray
    types: np.ndarray | None
    is_special: np.ndarray
    offsets: np.ndarray | None  # (tokens, 2), in characters of the whole text

    def __len__(self) -> int:
        return len(self.ids)


def window_size(model: Any, tokenizer: Any) -> int:
    """The most tokens that the model reads at once, special ones included."""
    positions = getattr(model.config, "max_position_embeddings", None) or -1
    if positions < 0:
        positions = _NO_LIMIT
    embeddings = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(embeddings, "padding_idx", None)
    if padding is not None:  # RoBERTa numbers its positions from there
        positions -= padding + 1
    return int(min(positions, tokenizer.model_max_length, _NO_LIMIT))


def windows_of(tokenizer: Any, texts: Sequence[str], size: int, *, offsets: bool = False) -> list[Window]:
    """Every token is in one window. A long text's windows are of equal length, so that none is a mere scrap."""
    encoded = tokenizer(
        list(texts), return_special_tokens_mask=True, return_offsets_mapping=offsets, return_attention_mask=False,
        verbose=False,
    )  # fmt: skip
    windows = []
    for text in range(len(texts)):
        fields = {name: np.array(values[text], dtype=np.int64) for name, values in encoded.items()}
        for places, share in _stretches(fields["special_tokens_mask"] == 1, size):
            part = {name: values[places] for name, values in fields.items()}
            is_special = part["special_tokens_mask"] == 1
            windows.append(
                Window(
                    text, share, part["input_ids"], part.get("token_type_ids"), is_special, part.get("offset_mapping")
                )
            )
    return windows


def _stretches(is_special: np.ndarray, size: int) -> Iterator[tuple[slice | np.ndarray, float]]:
    if len(is_special) <= size:
        yield slice(None), 1.0
        return
    frame = np.flatnonzero(is_special)
    content = np.flatnonzero(~is_special)
    count = -(-len(content) // (size - len(frame)))
    for stretch in np.array_split(content, count):
        yield np.union1d(frame, stretch), len(stretch) / len(content)


def batches(lengths: Sequence[int], budget: int, *, padded: bool) -> Iterator[list[int]]:
    """Positions of inputs of like length, or of equal length if they cannot be `padded`, in `budget` tokens."""
    batch: list[int] = []
    for place in np.argsort(lengths, kind="stable").tolist():
        is_full = (len(batch) + 1) * lengths[place] > budget
        if batch and (is_full or (not padded and lengths[place] != lengths[batch[0]])):
            yield batch
            batch = []
        batch.append(place)
    if batch:
        yield batch
