"""LIME on a document's words or sentences, sampled and weighted as by the `lime` package's text explainer."""

import numpy as np

from simevals.core import Context
from simevals.data import Unit
from simevals.kinds import Documents, Highlight
from simevals_explainers.by_deletion import Estimator, weigh_units


def text_lime(cases: Documents, context: Context, unit: Unit | None, samples: int, kernel_width: float) -> Highlight:
    def prepare(count: int, rng: np.random.Generator) -> Estimator:
        """The regression depends only on the number of units, so it is solved once for all such documents."""
        removed = np.r_[0, rng.integers(1, count + 1, samples - 1)]
        kept = rng.permuted(np.arange(count) >= removed[:, None], axis=1).astype(float)
        distances = 100 * (1 - np.sqrt(1 - removed / count))  # cosine distance from the whole document
        weights = np.exp(-(distances**2) / (2 * kernel_width**2))
        centred = kept - weights @ kept / weights.sum()
        weighted = centred.T * weights
        inverse = np.linalg.inv(weighted @ centred + np.eye(count))
        return lambda game: inverse @ (weighted @ game.worth(kept))

    return weigh_units(cases, context, unit, prepare, f"LIME, {samples:,} samples,")
