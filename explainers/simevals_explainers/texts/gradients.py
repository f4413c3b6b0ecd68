"""Gradients of a text classifier's log-odds, at its word embeddings."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.polynomial.legendre import leggauss

from simevals.core import Context, SimEvalsError
from simevals.data import units
from simevals.kinds import Documents, Highlight
from simevals.modalities import BagGame, Classifier, Window, require_classifier
from simevals_explainers.by_deletion import shared_marks
from simevals_explainers.texts.subwords import marks_by_text

_TOLERANCE = 0.05  # by which the weights may fail to add up, as a share of their sizes' sum
_DOUBLINGS = 3


def word_gradients(cases: Documents, context: Context) -> Highlight:
    """Gradient times input, which has a sign."""
    classifier = require_classifier(context)
    if classifier.transformer is None:
        return _of_bag_of_words(cases, classifier, np.ones(1), np.ones(1), "gradient times input")
    path = _Path(classifier, baseline=None)
    windows = path.transformer.windows(cases.texts, offsets=True)
    weights = path.weighted_gradients(windows, np.ones(1), np.ones(1))
    method = f"gradient times word embedding{classifier.on_long_texts}"
    return Highlight.of(cases, marks_by_text(cases.texts, windows, weights), method)


def integrated_word_gradients(cases: Documents, context: Context, steps: int) -> Highlight:
    """A text whose weights do not add up to its gain over the baseline is done again, with twice the steps."""
    classifier = require_classifier(context)
    if classifier.transformer is None:
        return _of_bag_of_words(cases, classifier, *_quadrature(steps), "integrated gradients from no words")
    path = _Path(classifier, _baseline_token(classifier.transformer.tokenizer))
    windows = path.transformer.windows(cases.texts, offsets=True)
    gains = path.gains(windows)
    weights = [np.empty(0)] * len(windows)
    gaps = np.full(len(windows), np.inf)
    for doubling in range(_DOUBLINGS + 1):
        unsettled = np.flatnonzero(gaps > _TOLERANCE)
        found = path.weighted_gradients([windows[place] for place in unsettled], *_quadrature(steps * 2**doubling))
        for place, of_window in zip(unsettled, found, strict=True):
            weights[place] = of_window
            gaps[place] = abs(of_window.sum() - gains[place]) / max(np.abs(of_window).sum(), 1e-4)
    errors = np.zeros((len(cases.texts), 1))
    np.maximum.at(errors[:, 0], np.array([window.text for window in windows], dtype=int), gaps)
    method = f"integrated gradients from blank tokens, {steps} steps or more{classifier.on_long_texts}"
    return replace(Highlight.of(cases, marks_by_text(cases.texts, windows, weights), method), errors=errors)


def _quadrature(steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Gauss-Legendre points between 0 and 1, and their weights."""
    points, weights = leggauss(steps)
    return (points + 1) / 2, weights / 2


def _baseline_token(tokenizer: Any) -> int | None:
    """None, for a zero vector, if the tokenizer has no token that stands for nothing."""
    blanks = (tokenizer.pad_token_id, tokenizer.mask_token_id, tokenizer.unk_token_id)
    return next((token for token in blanks if token is not None), None)


def _of_bag_of_words(
    cases: Documents, classifier: Classifier, points: np.ndarray, shares: np.ndarray, method: str
) -> Highlight:
    marks = []
    for text in cases.texts:
        words = units(text, "words")
        game = classifier.game("", text, words, "words")
        if not isinstance(game, BagGame):
            raise SimEvalsError(
                "it needs a Transformers model, or logistic regression on single words. `shap` and `lime` explain any."
            )
        weights = shares @ np.array([game.gradient_times_input(point) for point in points])
        marks.append(shared_marks(words, weights))
    return Highlight.of(cases, marks, method)


@dataclass(frozen=True)
class _Path:
    """The straight line from a baseline's word embeddings to a text's. Special tokens stay as they are."""

    classifier: Classifier
    baseline: int | None  # a token, or None for zeros

    @property
    def transformer(self) -> Any:
        return self.classifier.transformer

    def gains(self, windows: Sequence[Window]) -> np.ndarray:
        """How far the log-odds rise from the start of the line to its end."""
        with torch.no_grad():
            done = [(places, log_odds) for places, log_odds, *_ in self._passes(windows, np.array([0.0, 1.0]))]
        ends = np.zeros(2 * len(windows))
        for places, log_odds in done:
            ends[places] = log_odds.cpu().double().numpy()
        return ends[1::2] - ends[::2]

    def weighted_gradients(self, windows: Sequence[Window], points: np.ndarray, shares: np.ndarray) -> list[np.ndarray]:
        """For each token: the gradient along the line at each of the `points`, summed with these `shares`."""
        done = []
        with torch.enable_grad():
            for places, log_odds, embeddings, direction in self._passes(windows, points):
                (gradients,) = torch.autograd.grad(log_odds.sum(), embeddings)
                done.append((places, (gradients.float() * direction).sum(dim=2)))
        totals = [np.zeros(len(window)) for window in windows]
        for places, slopes in done:
            for place, of_pass in zip(places, slopes.cpu().numpy(), strict=True):
                window, point = divmod(place, len(points))
                totals[window] += shares[point] * of_pass[: len(totals[window])]
        return totals

    def _passes(
        self, windows: Sequence[Window], points: np.ndarray
    ) -> Iterator[tuple[list[int], torch.Tensor, torch.Tensor, torch.Tensor]]:
        """Batches of (window, point) pairs: their positions, log-odds, embeddings, and the line's direction."""
        layer = self.transformer.module.get_input_embeddings()
        pairs = [window for window in windows for _ in points]
        for places, inputs in self.transformer.batched(pairs):
            ids = inputs["input_ids"]
            is_word = np.zeros(ids.shape, dtype=bool)
            for row, place in enumerate(places):
                is_word[row, : len(pairs[place])] = ~pairs[place].is_special
            with torch.no_grad():
                ends = layer(ids)
                start = 0 if self.baseline is None else layer(ids.new_full((1, 1), self.baseline))
                direction = (ends - start) * torch.from_numpy(is_word).to(ends)[..., None]
                short_of_end = torch.from_numpy(1 - points[np.array(places) % len(points)]).to(ends)
                embeddings = ends - short_of_end[:, None, None] * direction
            with _giving(layer, embeddings.requires_grad_()):
                logits = self.transformer.run(inputs).logits
            yield places, self._log_odds(logits.float()), embeddings, direction

    def _log_odds(self, logits: torch.Tensor) -> torch.Tensor:
        outputs = self.classifier.model.outputs
        *others, positive = outputs.order
        if outputs.scale == "raw":
            return logits[:, positive]
        if logits.shape[1] == 1:
            logits = torch.nn.functional.pad(logits, (1, 0))
        return logits[:, positive] - logits[:, others].logsumexp(dim=1)


@contextmanager
def _giving(layer: torch.nn.Module, embeddings: torch.Tensor) -> Iterator[None]:
    """The model still gets its token ids, by which some find their positions or their last token."""
    calls = []

    def replace_output(*_: Any) -> torch.Tensor:
        calls.append(1)
        return embeddings

    with layer.register_forward_hook(replace_output):
        yield
    if len(calls) != 1:
        raise SimEvalsError("it needs a model that embeds its text once, and this one does not. Use `shap` or `lime`.")
