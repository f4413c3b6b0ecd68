from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from simevals.core import Context, SimEvalsError
from simevals.kinds import Documents, Highlight
from simevals.modalities import Window, require_classifier
from simevals.plugins import explains
from simevals_explainers.texts.subwords import marks_by_text


@explains("text", needs=("model", "single"))
@dataclass(frozen=True)
class Attention:
    """How much a transformer attends to each word, from the token that its classifier reads."""

    layer: int = -1  # counted from 0, or back from the last

    covers_every_class = True

    def __call__(self, cases: Documents, context: Context) -> Highlight:
        classifier = require_classifier(context)
        transformer = classifier.transformer
        if transformer is None:
            raise SimEvalsError("it needs a Transformers model. `shap` and `lime` explain any.")
        windows = transformer.windows(cases.texts, offsets=True)
        weights = [np.empty(0)] * len(windows)
        with torch.inference_mode(), _plain_attention(transformer.module):
            for places, inputs in transformer.batched(windows):
                layers = getattr(transformer.run(inputs, output_attentions=True), "attentions", None)
                of_batch = self._chosen(layers).float().mean(dim=1).cpu().numpy()
                for place, matrix in zip(places, of_batch, strict=True):
                    weights[place] = _from_summary(matrix, windows[place], transformer.tokenizer.cls_token_id)
        layer = "the last layer" if self.layer == -1 else f"layer {self.layer}"
        method = f"attention in {layer}, averaged over heads{classifier.on_long_texts}"
        return Highlight.of(cases, marks_by_text(cases.texts, windows, weights), method)

    def _chosen(self, layers: tuple[torch.Tensor, ...] | None) -> torch.Tensor:
        if not layers or layers[0] is None or layers[0].shape[-1] != layers[0].shape[-2]:
            raise SimEvalsError("this model does not give the attention of each token to each other. Use `gradient`.")
        if not -len(layers) <= self.layer < len(layers):
            raise SimEvalsError(f"the model has {len(layers)} layers, so `layer` goes from 0 to {len(layers) - 1}.")
        return layers[self.layer]


def _from_summary(matrix: np.ndarray, window: Window, class_token: int | None) -> np.ndarray:
    """The row of the token that sums up the text: a decoder's last, an encoder's [CLS], or else the mean of all."""
    matrix = matrix[: len(window), : len(window)]
    looks_only_back = not np.triu(matrix, 1).any()
    if looks_only_back:
        return matrix[-1]
    summaries = np.flatnonzero((window.ids == class_token) & window.is_special)
    return matrix[summaries[0]] if len(summaries) else matrix.mean(axis=0)


@contextmanager
def _plain_attention(module: Any) -> Iterator[None]:
    """The quicker kernels never form the weights."""
    before = module.config._attn_implementation
    module.set_attn_implementation("eager")
    try:
        yield
    finally:
        module.set_attn_implementation(before)
