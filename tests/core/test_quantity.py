"""The target and the loss for a number, against independent answers."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from simevals.core import Classes, Quantity, SimEvalsError
from simevals.core.quantity import SURPRISE
from simevals.data.label_types import label_type_notes, target_of
from simevals.learning.ordinal import OrdinalLoss, fit_ordinal, to_beliefs


def awkward_labels(seed):
    """Skewed, with many zeros, other ties and an outlier."""
    rng = np.random.default_rng(seed)
    return np.r_[np.zeros(rng.integers(300)), rng.lognormal(0, 2, 500).round(1), 1e12]


@pytest.mark.parametrize("seed", range(5))
def test_a_belief_is_a_distribution_over_the_levels_whose_quantiles_are_the_answers(seed):
    labels, rng = awkward_labels(seed), np.random.default_rng(seed)
    quantity, belief = Quantity.of(labels), np.array([[rng.normal(), rng.uniform(0.05, 1)]])
    levels, first = np.unique(quantity.levels(labels), return_index=True)
    chances = quantity.likelihoods(belief.repeat(len(levels), axis=0), labels[first])
    assert chances.sum() == pytest.approx(1) and chances.min() > 0
    for level in (0.1, 0.5, 0.9):
        expected = np.searchsorted(np.cumsum(chances), level)
        assert quantity.levels(quantity.quantiles(belief, level))[0] == expected


def test_a_wild_label_is_never_the_answer_and_costs_a_bounded_loss():
    labels = awkward_labels(0)
    quantity = Quantity.of(labels)
    assert quantity.answers(np.array([[50.0, 0.1]]))[0] < 1e6
    assert -np.log2(quantity.likelihoods(np.array([[-3.0, 0.01]]), labels[-1:]))[0] < 14.5


def test_weights_count_as_repeated_cases():
    labels, counts = np.arange(300.0), np.random.default_rng(0).integers(1, 5, 300)
    weighted, repeated = Quantity.of(labels, counts), Quantity.of(labels.repeat(counts))
    np.testing.assert_allclose(weighted.bounds(labels), repeated.bounds(labels))


def test_the_margin_of_a_number_with_two_values_is_that_of_two_classes():
    for entropy in (0.1, 1.0):
        assert Quantity.of([0, 1]).margin(0.02, entropy) == Classes((0, 1)).margin(0.02, entropy)
    assert Quantity.of(range(1000)).margin(0.02, 6.6) == 0.02


def test_the_training_loss_is_the_scored_one_and_its_slopes_are_its_derivatives():
    labels, rng = awkward_labels(1), np.random.default_rng(1)
    quantity, outputs = Quantity.of(labels), rng.normal([0, -1], 0.7, (len(labels), 2))
    bounds = quantity.bounds(labels)
    loss = OrdinalLoss(outputs, bounds)
    np.testing.assert_allclose(loss.losses, -np.log(quantity.likelihoods(to_beliefs(outputs), labels)), atol=1e-9)
    for column, step in enumerate(1e-6 * np.eye(2)):
        change = OrdinalLoss(outputs + step, bounds).losses - OrdinalLoss(outputs - step, bounds).losses
        np.testing.assert_allclose(loss.slopes[:, column], change / 2e-6, atol=1e-5)


def test_the_linear_fit_is_the_optimum_that_scipy_finds():
    rng = np.random.default_rng(2)
    inputs = np.column_stack([np.ones(400), rng.normal(size=400)])
    labels = np.maximum(inputs[:, 1] + np.exp(0.3 * inputs[:, 1]) * rng.normal(size=400), 0)
    bounds, weights = Quantity.of(labels).bounds(labels), rng.uniform(1, 3, 400)

    def objective(flat):
        location, log_spread = (inputs @ flat.reshape(2, 2)).T
        expected = np.diff(stats.logistic.cdf(bounds.T, location, np.exp(log_spread)), axis=0)[0]
        usual = np.diff(stats.norm.cdf(bounds))[:, 0]
        return flat @ flat / 2 - weights @ np.log((1 - SURPRISE) * expected + SURPRISE * usual)

    ours = fit_ordinal(inputs, bounds, weights, offset=np.zeros(2), precision=np.ones(2))
    np.testing.assert_allclose(ours.ravel(), optimize.minimize(objective, np.zeros(4)).x, atol=0.005)


RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("values", "stated", "taken", "noted"),
    [
        (RNG.lognormal(size=300), None, "number", False),
        (RNG.integers(100_000, 500_000, 300), None, "number", False),
        (RNG.integers(0, 60, 300), None, "number", True),
        (np.arange(300) % 21, None, "number", True),
        (np.arange(300) % 20, None, "classes", True),
        (np.arange(300) % 2, None, "classes", False),
        (np.arange(300) % 10, "number", "number", False),
        (np.arange(300) % 10, "classes", "classes", False),
        (np.arange(300), "number", "number", False),
        (["low", "mid", "high", "top"] * 50, None, "classes", False),
    ],
)
def test_which_target_a_label_is(values, stated, taken, noted):
    labels = pd.Series(values, name="y")
    assert target_of(labels, stated).label_type == taken
    assert bool(label_type_notes(labels, stated)) == noted


@pytest.mark.parametrize(
    ("labels", "stated", "message"),
    [
        (pd.Series(np.arange(300), name="y"), None, "identifiers"),
        (pd.Series(RNG.integers(10_000, 10_090, 300), name="zip_code"), None, "identifiers or codes"),
        (pd.Series(RNG.integers(10**8, 10**9, 300).astype(float), name="customer_id"), None, "identifiers"),
        (pd.Series(pd.date_range("2020-01-01", periods=300)), None, "dates"),
        (pd.Series(pd.date_range("2020-01-01", periods=300).strftime("%Y%m%d").astype(int), name="y"), None, "dates"),
        (pd.Series([f"word {number}" for number in range(300)]), None, "at most 20 classes"),
        (pd.Series(RNG.normal(size=300)), "classes", "at most 20 classes"),
        (pd.Series(["low", "high"] * 50), "number", "finite number.*'low'"),
        (pd.Series([*RNG.normal(size=300), np.inf]), None, "finite number"),
        (pd.Series([3.0] * 50), "number", "same number"),
    ],
)
def test_labels_that_are_refused(labels, stated, message):
    with pytest.raises(SimEvalsError, match=message):
        target_of(labels, stated)
