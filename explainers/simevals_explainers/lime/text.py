"""LIME on a document's words or sentences, sampled and weighted as by the `lime` package's text explainer."""

import numpy as np

from simevals.core import Context
from simevals.data import Unit
from simevals.kinds import Documents, Highlight
from simevals.modalities import Classifier
from simevals_explainers.by_deletion import Estimator, WordWeights, weigh_units
from simevals_explainers.texts.designs import LIME_SAMPLES, LocalRidge, lime_kernel
from simevals_explainers.texts.sampling import Sampler


def text_lime(cases: Documents, context: Context, unit: Unit | None, samples: int | None, width: float) -> Highlight:
    if isinstance(context.model, Classifier):
        method = "LIME" if samples is None else f"LIME, {samples:,} samples,"
        regression = LocalRidge(width)
        return weigh_units(cases, context, unit, lambda count, rng: Sampler(regression, count, samples, rng), method)
    drawn = samples or LIME_SAMPLES

    def prepare(count: int, rng: np.random.Generator) -> Estimator:
        """The regression depends only on the number of units, so it is solved once for all such documents."""
        removed = np.r_[0, rng.integers(1, count + 1, drawn - 1)]
        kept = rng.permuted(np.arange(count) >= removed[:, None], axis=1).astype(float)
        weights = lime_kernel(1 - removed / count, width)
        centred = kept - weights @ kept / weights.sum()
        weighted = centred.T * weights
        inverse = np.linalg.inv(weighted @ centred + np.eye(count))
        return lambda game: WordWeights(inverse @ (weighted @ game.worth(kept)))

    return weigh_units(cases, context, unit, prepare, f"LIME, {drawn:,} samples,")
