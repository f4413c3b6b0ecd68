"""Shapley values of a document's words or sentences, against the text without them."""

import numpy as np

from simevals.core import Context
from simevals.data import Unit
from simevals.kinds import Documents, Highlight
from simevals.modalities import Classifier, Game
from simevals_explainers.by_deletion import Estimate, Estimator, weigh_units
from simevals_explainers.shap.black_box import coalitions
from simevals_explainers.texts.designs import Shapley
from simevals_explainers.texts.sampling import Sampler

_SAMPLES = 4096


def text_shap(cases: Documents, context: Context, unit: Unit | None, samples: int | None) -> Highlight:
    def prepare(count: int, rng: np.random.Generator) -> Estimator:
        budget = samples or _SAMPLES
        if 2**count <= budget:
            present, weights = coalitions(count)
            return lambda game: Estimate(game.worth(present) @ weights, 0.0)
        if isinstance(context.model, Classifier):
            return Sampler(Shapley(), count, samples, rng)
        forwards = _spread_orders(count, max(budget // (2 * count), 2), rng)
        orders = np.vstack([forwards, forwards[:, ::-1]])

        def estimate(game: Game) -> Estimate:
            gains = np.diff(game.along(orders), axis=1)
            return Estimate(np.bincount(orders.ravel(), gains.ravel()) / len(orders))

        return estimate

    return weigh_units(cases, context, unit, prepare, "SHAP")


def _spread_orders(count: int, number: int, rng: np.random.Generator) -> np.ndarray:
    """Random orders in which each unit comes early, midway and late about equally often (a Latin hypercube)."""
    strata = rng.permuted(np.tile(np.arange(number)[:, None], count), axis=0)
    return np.argsort(strata + rng.random(strata.shape), axis=1)
