"""The participants' fit, on made-up studies whose answers are known."""

import numpy as np
import pytest

from participants.errors import track_record
from participants.evidence import Figures, Source
from participants.posterior import PRIORS, fit
from simevals.validation.replay import find_replays, read_replay
from simevals_agents.participant.fitted import shipped_fits
from simevals_agents.participant.parameters import NAMES


def linear_source(family, truth, rng):
    slopes = rng.normal(size=(40, len(NAMES)))
    figures = Figures(family, "accuracy", slopes @ truth, np.full(40, 0.01))
    return Source(family, [figures], lambda parameters: [slopes @ parameters])


def test_the_fit_recovers_parameters_and_a_family_left_out_has_no_say(rng):
    truth = rng.normal(size=len(NAMES))
    honest, contrary = linear_source("honest", truth, rng), linear_source("contrary", -truth, rng)
    np.testing.assert_allclose(fit([honest]).posterior()[0], truth, atol=0.01)
    both = fit([honest, contrary])
    assert np.abs(both.posterior()[0] - truth).max() > 0.5
    np.testing.assert_allclose(both.posterior(without="contrary")[0], fit([honest]).posterior()[0])
    assert list(PRIORS) == list(NAMES)


def test_the_track_record_recovers_planted_errors_net_of_noise(rng):
    def study():
        truth = rng.uniform(0.6, 0.8, 5)
        figures = Figures("any", "accuracy", truth + rng.normal(0, 0.04, 5), np.full(5, 0.04))
        return figures, truth + rng.normal(0, 0.06) + rng.normal(0, 0.03, 5)

    error = track_record([study() for _ in range(2000)], []).accuracy
    assert (error.study, error.condition) == pytest.approx((0.06, 0.03), abs=0.003)


def test_each_fitted_replay_is_forecast_by_its_own_familys_fold(real_data):
    fits = shipped_fits()
    replays = [read_replay(folder) for folder in find_replays([real_data / "replays"])]
    fitted = [replay for replay in replays if fits.without(replay.digest) is not fits.whole]
    assert {replay.digest for replay in fitted} == {study for fold in fits.folds for study in fold.studies}
    assert len({(replay.family, id(fits.without(replay.digest))) for replay in fitted}) == len(fits.folds)
