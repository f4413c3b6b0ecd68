"""SHAP and LIME on a classifier, sampled until the weights settle."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from simevals.modalities import Game
from simevals_explainers.by_deletion import WordWeights
from simevals_explainers.texts.designs import Regression, Subsets
from simevals_explainers.texts.emulator import Emulator

TOLERANCE = 0.15  # the length of the error, as a share of the length of the weights
_CHEAP_TOLERANCE = 0.05
# Samples for each word: the fewest that a regression can use, in the first round, and at most.
_FEWEST, _FIRST, _MOST = 4, 8, 512
_FIRST_SAMPLES = 256
_MOST_CELLS = 2**24  # of a design
_IMITATED = 16  # subsets for each one that the model is asked about


class Sampler:
    """For all texts with `count` words, which share their designs. Without `samples`, each takes what it needs."""

    def __init__(self, regression: Regression, count: int, samples: int | None, rng: np.random.Generator) -> None:
        self._count = count
        self._samples = samples
        self._asked_seed, self._imitated_seed = rng.integers(2**31, size=2).tolist()
        self._design = cache(lambda samples, seed: Subsets.of(regression, count, samples, seed))

    def __call__(self, game: Game) -> WordWeights:
        """A round has twice the samples of the one before, so their difference is as large as its own error."""
        known: dict[bytes, float] = {}
        previous = None
        for samples in self._rounds():
            design = self._design(samples, self._asked_seed)
            if design.is_complete:
                return WordWeights(design.fit(_outputs(game, design, known)), 0.0)
            weights = self._weights(game, design, _outputs(game, design, known))
            error = np.inf if previous is None else relative_gap(previous, weights)
            if self._samples is None and error <= (_CHEAP_TOLERANCE if game.is_cheap else TOLERANCE):
                break
            previous = weights
        return WordWeights(weights, error if np.isfinite(error) else np.nan)

    def _rounds(self) -> Iterator[int]:
        fewest = _FEWEST * self._count
        if self._samples is not None:
            if fewest <= self._samples // 2 and self._samples < 2**self._count:
                yield self._samples // 2
            yield max(self._samples, fewest)
            return
        samples = max(_FIRST * self._count, _FIRST_SAMPLES)
        most = max(min(_MOST * self._count, _MOST_CELLS // self._count), 2 * samples)
        while samples <= most:
            yield samples
            samples *= 2

    def _weights(self, game: Game, design: Subsets, outputs: np.ndarray) -> np.ndarray:
        """An emulator's weights can be had from many more subsets. Only what it misses is left to the few."""
        weights = design.fit(outputs)
        imitated = min(_IMITATED * len(outputs), _MOST_CELLS // self._count)
        if game.is_cheap or imitated < 4 * len(outputs):
            return weights
        emulator = Emulator(design.kept, outputs, weights)
        many = self._design(imitated, self._imitated_seed)
        return many.fit(emulator(many.kept)) + design.fit(outputs - emulator(design.kept))


def _outputs(game: Game, design: Subsets, known: dict[bytes, float]) -> np.ndarray:
    """The model is not asked again about what is `known`."""
    if game.is_cheap:
        return game.worth(design.kept)
    keys = [row.tobytes() for row in design.kept]
    new = [place for place, key in enumerate(keys) if key not in known]
    if new:
        known.update(zip((keys[place] for place in new), game.worth(design.kept[new]).tolist(), strict=True))
    return np.array([known[key] for key in keys])


def relative_gap(earlier: np.ndarray, weights: np.ndarray) -> float:
    # Weights within a model's rounding error are zero, and no number of samples would settle them.
    return float(np.linalg.norm(weights - earlier) / max(float(np.linalg.norm(weights)), 1e-6))
