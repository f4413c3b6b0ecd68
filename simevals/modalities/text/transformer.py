"""A Transformers sequence classifier, as a function from texts to logits."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch

from simevals.core.errors import SimEvalsError
from simevals.core.predictor import ModelScale
from simevals.modalities.text.tokens import Window, batches, window_size, windows_of
from simevals.models.network import evaluation_mode
from simevals.pretrained.networks import network_digest

# A processor is quickest on batches that stay in its cache, and a GPU on large ones.
_TOKENS_ON_CPU, _TOKENS_ON_GPU = 512, 8192
_TEXTS_AT_ONCE = 8192
_PADDING_TRIAL = ("A short text.", "A text that is a good deal longer than the first one is, so that one is padded.")


class Transformer:
    """A text beyond the model's window is read in several, whose logits are averaged by their share of its tokens."""

    def __init__(self, module: Any, tokenizer: Any, most_tokens: int | None = None) -> None:
        if module.config.problem_type == "multi_label_classification":
            raise SimEvalsError(
                "The model gives each text several labels. Give a function that returns one label's probability."
            )
        self.module = module
        self.tokenizer = tokenizer
        size = window_size(module, tokenizer)
        self.window = min(size, most_tokens or size)

    @property
    def config(self) -> Any:
        """Its `id2label` names the outputs."""
        return self.module.config

    @property
    def scale(self) -> ModelScale:
        return "raw" if self.config.problem_type == "regression" else "logit"

    def content(self) -> Any:
        return self._digest and (self._digest, self.window, self.module.device.type)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """The logits, a row for each text."""
        totals = np.zeros((len(texts), self.config.num_labels))
        for first in range(0, len(texts), _TEXTS_AT_ONCE):
            # A model without special tokens cannot read an empty text, whose logits then stay at zero.
            windows = self.windows(texts[first : first + _TEXTS_AT_ONCE])
            with torch.inference_mode(), evaluation_mode(self.module):
                # Results stay on the device until all are asked for, so that a GPU never waits.
                done = [(places, self.module(**inputs).logits) for places, inputs in self.batched(windows)]
            for places, logits in done:
                owners = [first + windows[place].text for place in places]
                shares = np.array([windows[place].share for place in places])
                np.add.at(totals, owners, shares[:, None] * logits.cpu().double().numpy())
        return totals

    def windows(self, texts: Sequence[str], *, offsets: bool = False) -> list[Window]:
        if offsets and not self.tokenizer.is_fast:
            raise SimEvalsError("it needs to know where each token is in the text, which only a fast tokenizer says.")
        return [window for window in windows_of(self.tokenizer, texts, self.window, offsets=offsets) if len(window)]

    def notes_on(self, texts: Sequence[str]) -> list[str]:
        """Empty if each of the texts fits the model's window."""
        count = len({window.text for window in self.windows(texts) if window.share < 1})
        note = (
            f"{count:,} of {len(texts):,} texts exceed the model's window of {self.window:,} tokens. Nothing is cut "
            "off: each is read in parts, whose logits are averaged."
        )
        return [note] if count else []

    def run(self, inputs: dict[str, torch.Tensor], **options: Any) -> Any:
        """The module's answer to one of the batches, without dropout."""
        with evaluation_mode(self.module):
            return self.module(**inputs, **options)

    def batched(self, windows: Sequence[Window]) -> Iterator[tuple[list[int], dict[str, torch.Tensor]]]:
        """Positions among `windows`, and the module's arguments for them. Any padding is on the right."""
        budget = _TOKENS_ON_CPU if self.module.device.type == "cpu" else _TOKENS_ON_GPU
        if torch.is_grad_enabled():  # every layer's activations are then kept
            budget = min(budget, _TOKENS_ON_GPU // 2)
        if getattr(self.config, "pad_token_id", None) is None:
            budget = 0  # GPT-2 and its kin then take one text at a time
        for places in batches([len(window) for window in windows], budget, padded=self._can_pad):
            yield places, self._arguments([windows[place] for place in places])

    def _arguments(self, windows: Sequence[Window]) -> dict[str, torch.Tensor]:
        lengths = np.array([len(window) for window in windows])
        is_token = np.arange(lengths.max()) < lengths[:, None]
        ids = np.full(is_token.shape, getattr(self.config, "pad_token_id", None) or 0)
        ids[is_token] = np.concatenate([window.ids for window in windows])
        arrays = {"input_ids": ids, "attention_mask": is_token.astype(np.int64)}
        if windows[0].types is not None:
            arrays["token_type_ids"] = np.zeros_like(ids)
            arrays["token_type_ids"][is_token] = np.concatenate([window.types for window in windows])
        return {name: torch.from_numpy(array).to(self.module.device) for name, array in arrays.items()}

    @cached_property
    def _can_pad(self) -> bool:
        """Tried, since some models read the last position, or mix the padding in."""
        short, long = (self.windows([text])[0] for text in _PADDING_TRIAL)
        if getattr(self.config, "pad_token_id", None) is None or len(short) >= len(long):
            return False
        with torch.inference_mode(), evaluation_mode(self.module):
            alone = self.module(**self._arguments([short])).logits[0]
            padded = self.module(**self._arguments([short, long])).logits[0]
        tolerance = min(200 * torch.finfo(alone.dtype).eps, 0.03) * max(float(alone.abs().max()), 1.0)
        return bool((alone - padded).abs().max() <= tolerance)

    @cached_property
    def _digest(self) -> str | None:
        """None if the user's code is part of it."""
        weights = network_digest(self.module) if self.tokenizer.is_fast else None
        if weights is None:
            return None
        vocabulary = json.loads(self.tokenizer.backend_tokenizer.to_str()) | {"truncation": None, "padding": None}
        return hashlib.sha256(json.dumps([weights, vocabulary], sort_keys=True).encode()).hexdigest()
