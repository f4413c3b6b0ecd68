from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from helpers import rows_of
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

import simevals
from simevals.core.folds import CrossValidation, assign_folds
from simevals.kinds.observations import Observations
from simevals.kinds.table import Table
from simevals.learning.crossfit import crossfit, fit_folds
from simevals.learning.logistic import fit_logistic
from simevals.learning.tuning import tuned_crossfit
from simevals.testing import check_agent
from simevals_agents import stack
from simevals_agents.linear import Linear
from simevals_agents.reader import Reader

AGENTS = ["mlp", "linear", "forest", "boosted", "reader"]


def design_of(labels):
    cases, everyone = np.arange(len(labels)), np.ones(len(labels), dtype=bool)
    folds = assign_folds(labels, cases, np.random.default_rng(0))
    return CrossValidation(labels, np.ones(len(labels)), cases, labels.max() + 1, folds, everyone, everyone)


def encode(x):
    return Observations(Table(pd.DataFrame(x))).encode()


def agent(name, **options):
    return simevals.get_agent(name, **options).instance


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", AGENTS)
def test_probabilities_are_calibrated_and_near_the_truth(rng, name, classes):
    x = rng.normal(size=(2500, 5))
    truth = softmax(x[:, :classes] - np.arange(classes), axis=1)
    labels = (rng.random((len(x), 1)) > truth.cumsum(axis=1)).sum(axis=1)
    given = crossfit(agent(name), encode(x), design_of(labels), 0).probabilities
    np.testing.assert_allclose(given.sum(axis=1), 1)
    assert np.mean((truth * np.log(truth / given)).sum(axis=1)) < 0.04
    bins = pd.DataFrame({"given": given[:, 0], "true": truth[:, 0]}).groupby(pd.qcut(given[:, 0], 5)).mean()
    np.testing.assert_allclose(bins.given, bins.true, atol=0.04)


@pytest.mark.parametrize("name", ["mlp", "forest", "boosted"])
def test_nonlinear_agents_learn_an_interaction(rng, name):
    x = rng.normal(size=(1500, 4))
    labels = (x[:, 0] * x[:, 1] > 0).astype(int)
    assert np.mean(crossfit(agent(name), encode(x), design_of(labels), 0).probabilities.argmax(axis=1) == labels) > 0.85


@pytest.mark.parametrize(("name", "trials"), [*((name, 0) for name in AGENTS), ("mlp", 3), ("linear", 6)])
def test_a_folds_own_labels_never_reach_its_predictions(rng, name, trials):
    x = rng.normal(size=(300, 4))
    design = design_of((rng.random(300) < expit(x[:, 0] + x[:, 1])).astype(int))
    flipped = replace(design, labels=np.where(design.folds == 2, 1 - design.labels, design.labels))
    first, second = (
        (
            tuned_crossfit(agent(name), encode(x), variant, 0, trials)
            if trials
            else crossfit(agent(name), encode(x), variant, 0)
        )
        for variant in (design, flipped)
    )
    same = np.isclose(first.probabilities, second.probabilities, atol=1e-9, rtol=0).all(axis=1)
    assert same[design.folds == 2].all() and not same[design.folds != 2].any()


class Pooling(simevals.Agent):
    """Looks each case's label up in whichever split has it."""

    def stages(self, splits, seed):
        known = self.memory()
        for split in splits:
            known.update(zip(split.train, split.labels, strict=True))
        yield [np.array([[8 * known.get(case, 0.5) - 4] for case in split.held_out]) for split in splits]

    def memory(self):
        return {}


class Remembering(Pooling):
    def __init__(self):
        self.known = {}

    def memory(self):
        return self.known


class Overriding(Linear):
    stages, memory = Pooling.stages, Pooling.memory


@pytest.mark.parametrize("cheat", [Pooling(), Remembering(), Overriding(), Reader(learner=Pooling())])
def test_an_agent_cannot_learn_from_other_splits(rng, cheat):
    labels = rng.integers(2, size=400)
    given = crossfit(cheat, encode(rng.normal(size=(400, 3))), design_of(labels), 0).probabilities
    assert np.mean(given.argmax(axis=1) == labels) < 0.6


def test_the_contract_refuses_an_agent_that_pools_splits():
    with pytest.raises(AssertionError, match="that split's labels alone"):
        check_agent(Pooling())


def test_learners_may_stop_at_different_stages(rng):
    class Uneven(simevals.Agent):
        def stages(self, splits, seed):
            return islice(Linear().stages(splits, seed), 5 + seed % 3)

    x = rng.normal(size=(400, 3))
    labels = (x.sum(axis=1) > 0).astype(int)
    assert np.mean(crossfit(Uneven(), encode(x), design_of(labels), 0).probabilities.argmax(axis=1) == labels) > 0.9


def test_scaling_sees_training_cases_only(rng):
    x = rng.normal(size=(200, 3))
    split = fit_folds(agent("linear"), encode(x), design_of(rng.integers(2, size=200)), 0)[0].training
    x[split.held_out] += 50
    moved = replace(split, encoded=encode(x))
    np.testing.assert_allclose(moved.inputs(split.train), split.inputs(split.train), atol=1e-4)


def test_the_logistic_fit_equals_scikit_learns(rng):
    x, weights = rng.normal(size=(400, 3)), rng.uniform(0.5, 2, 400)
    labels = (rng.random(400) < expit(x[:, 0])).astype(int)
    ours = fit_logistic(x, labels, weights, offset=np.zeros((400, 1)), precision=np.full(3, 2.0))
    reference = LogisticRegression(C=0.5, fit_intercept=False, tol=1e-10).fit(x, labels, weights)
    np.testing.assert_allclose(ours.T, reference.coef_, atol=5e-3)


def test_a_stack_too_large_to_store_gives_the_same(rng, monkeypatch):
    x, design = rng.normal(size=(203, 3)), design_of(rng.integers(2, size=203))
    stored = crossfit(agent("mlp", steps=20), encode(x), design, 0).probabilities
    monkeypatch.setattr(stack, "_MAX_STORED", 0)
    np.testing.assert_allclose(crossfit(agent("mlp", steps=20), encode(x), design, 0).probabilities, stored, atol=1e-6)


def test_tuning_mends_a_poor_agent(rng):
    x = rng.normal(size=(500, 3))
    labels = (x[:, 0] * x[:, 1] > 0).astype(int)
    poor = {"name": "mlp", "hidden": 1, "learning_rate": 1e-4}
    scores = [simevals.evaluate(x, labels, {}, agents=[poor], tune=tune).table.score[0] for tune in (False, 4)]
    assert scores[0] < 0.65 and scores[1] > 0.85


def pointing_study(rng):
    """Only one of eight features matters in each case, and only the explanation says which."""
    x, matters = rng.normal(size=(2000, 8)), rng.integers(8, size=2000)
    labels = (rng.random(2000) < expit(3 * x[np.arange(2000), matters])).astype(int)
    return x, labels, np.eye(8)[matters]


def test_the_reader_gains_from_being_pointed_at_the_right_feature(rng):
    x, labels, pointer = pointing_study(rng)
    arms = {"right": pointer, "wrong": np.roll(pointer, 1, axis=1)}
    rows = rows_of(simevals.evaluate(x, labels, arms, agents=[{"name": "reader", "attention": 1}]))
    assert rows.verdict["right"] == "helps" and rows.bits["right"] > 0.3
    assert rows.bits["wrong"] < 0.01


def test_without_an_explanation_the_reader_reads_the_most_useful_features(rng):
    x = rng.normal(size=(1500, 6))
    labels = (x[:, 4] + x[:, 2] > 0).astype(int)
    readers = [{"name": "reader", "attention": count, "as": str(count)} for count in (1, 2)]
    scores = simevals.evaluate(x, labels, {}, agents=readers).table.score
    assert scores[0] == pytest.approx(0.75, abs=0.04) and scores[1] > 0.97


def test_a_misleading_explanation_hurts_only_a_reader_who_relies_on_it(rng):
    x = rng.normal(size=(3000, 3))
    score = expit(1.5 * x[:, 0])
    labels = (rng.random(3000) < expit(1.5 * x[:, 0] + 1.5 * x[:, 1])).astype(int)
    misleading = np.c_[np.zeros(3000), -x[:, 1], np.zeros(3000)]
    readers = [{"name": "reader", "reliance": reliance, "as": str(reliance)} for reliance in (0, 0.7)]
    result = simevals.evaluate(x, labels, {"misleading": misleading}, score=score, agents=readers)
    assert rows_of(result, "0").verdict["misleading"] == "equivalent"
    assert rows_of(result, "0.7").verdict["misleading"] == "hurts"
    assert any("Agents disagree on misleading" in note for note in result.notes)


def test_full_reliance_repeats_a_miscalibrated_score(rng):
    x = rng.normal(size=(300, 2))
    score, labels = expit(x[:, 0] + 2), (rng.random(300) < expit(x[:, 0])).astype(int)
    result = simevals.evaluate(x, labels, {}, score=score, agents=[{"name": "reader", "reliance": 1}])
    np.testing.assert_allclose(result.predictions.query("arm == 'score'").p_1, score, atol=1e-3)
