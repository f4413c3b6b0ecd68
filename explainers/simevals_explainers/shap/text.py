"""Shapley values of a document's words or sentences, against the text without them."""

from collections.abc import Callable
from functools import cache

import numpy as np

from simevals.core import Context, generator
from simevals.data import Unit
from simevals.kinds import Documents, Highlight
from simevals.modalities import Classifier, Game
from simevals_explainers.by_deletion import Estimator, WordWeights, weigh_units
from simevals_explainers.shap.black_box import coalitions
from simevals_explainers.texts.designs import Shapley
from simevals_explainers.texts.sampling import Sampler, relative_gap

_SAMPLES = 4096
_FIRST_ORDERS, _MOST_ORDERS = 32, 2048
_TOLERANCE = 0.03


def text_shap(cases: Documents, context: Context, unit: Unit | None, samples: int | None) -> Highlight:
    def prepare(count: int, rng: np.random.Generator) -> Estimator:
        budget = samples or _SAMPLES
        if 2**count <= budget:
            present, weights = coalitions(count)
            return lambda game: WordWeights(game.worth(present) @ weights, 0.0)
        if not isinstance(context.model, Classifier):
            orders = _paired_orders(count, max(budget // (2 * count), 2), rng)
            return lambda game: WordWeights(_mean_gains(game, orders))
        by_regression = Sampler(Shapley(), count, samples, rng)
        seed = int(rng.integers(2**31))
        orders_of = cache(lambda number: _paired_orders(count, number, generator(seed, number)))
        return lambda game: _settled(game, orders_of) if game.is_cheap and samples is None else by_regression(game)

    return weigh_units(cases, context, unit, prepare, "SHAP")


def _settled(game: Game, orders_of: Callable[[int], np.ndarray]) -> WordWeights:
    """A cheap game goes through a whole order at the cost of one coalition."""
    number = _FIRST_ORDERS
    weights = _mean_gains(game, orders_of(number))
    error = np.inf
    while error > _TOLERANCE and number < _MOST_ORDERS:
        number *= 2
        earlier, weights = weights, _mean_gains(game, orders_of(number))
        # The two are independent, and the earlier has twice the variance.
        error = relative_gap(earlier, weights) / np.sqrt(3)
    return WordWeights(weights, error)


def _mean_gains(game: Game, orders: np.ndarray) -> np.ndarray:
    return np.bincount(orders.ravel(), np.diff(game.along(orders), axis=1).ravel()) / len(orders)


def _paired_orders(count: int, number: int, rng: np.random.Generator) -> np.ndarray:
    forwards = _spread_orders(count, number, rng)
    return np.vstack([forwards, forwards[:, ::-1]])


def _spread_orders(count: int, number: int, rng: np.random.Generator) -> np.ndarray:
    """Random orders in which each unit comes early, midway and late about equally often (a Latin hypercube)."""
    strata = rng.permuted(np.tile(np.arange(number)[:, None], count), axis=0)
    return np.argsort(strata + rng.random(strata.shape), axis=1)
