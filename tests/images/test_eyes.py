from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import rows_of
from images.support import resnet, saved, task_of, tinted, vit

import simevals
from simevals import SimEvalsError
from simevals.cache import Cache
from simevals.kinds import Images, PixelMaps, Sets, image_features
from simevals.modalities import default_eyes
from simevals.modalities.image.eyes import Eyes
from simevals.results.repeats import with_repeats, without_repeats
from simevals.results.restoring import observations_of


def striped_quarters(count, rng):
    """Each quarter has fine stripes, two of them upright. The map marks one, whose direction is the label."""
    upright = np.tile([40, 220], (16, 8)).astype(np.uint8)
    kinds = rng.permuted(np.tile([0, 0, 1, 1], (count, 1)), axis=1)
    quarters = np.stack([upright.T, upright])[kinds].reshape(count, 2, 2, 16, 16)
    pictures = quarters.transpose(0, 1, 3, 2, 4).reshape(count, 1, 32, 32)
    marked = rng.integers(4, size=count)
    maps = np.kron(np.eye(4)[marked].reshape(count, 2, 2), np.ones((16, 16)))
    return pictures + rng.integers(8, size=pictures.shape, dtype=np.uint8), maps, kinds[np.arange(count), marked]


def test_eyes_find_what_a_map_marks_where_a_grid_cannot_and_a_placebo_gains_nothing(rng):
    pictures, maps, labels = striped_quarters(200, rng)
    study = {"agents": ["linear"], "jobs": 1, "trusted": ["mine"]}
    blind = rows_of(simevals.evaluate(pictures, labels, {"mine": maps}, **study))
    result = simevals.evaluate(pictures, labels, {"mine": maps}, eyes=saved(resnet(), "eyes"), **study)
    rows = rows_of(result)
    assert blind.verdict["mine"] != "helps" and blind.bits["mine"] < 0.05
    assert rows.verdict["mine"] == "helps" and rows.bits["mine"] > 0.7
    assert rows.bits_low["mine-placebo"] < 0 and rows.bits["mine-placebo"] < 0.05
    result.save("run", report=False)
    fresh, loaded = (observations_of(each)["mine"].encode().values for each in (result, simevals.load("run")))
    assert np.array_equal(fresh, loaded) and fresh.shape[1] > 128


def test_each_picture_is_looked_at_once_until_the_weights_change(rng, monkeypatch):
    looked = []
    look = Eyes._look
    monkeypatch.setattr(Eyes, "_look", lambda eyes, pictures: looked.extend(pictures) or look(eyes, pictures))
    cases = Images.of(rng.integers(256, size=(6, 3, 20, 30), dtype=np.uint8)).take(np.arange(12) % 6)
    past = Sets(cases.values[[]], cases.take(np.arange(3)), np.zeros((12, 1), dtype=int))

    def seen(network):
        eyes = Eyes(saved(network, "eyes"), Cache())
        looked.clear()
        return eyes.seen([cases, past]), len(looked)

    network = vit()
    (data, neighbours), count = seen(network)
    assert count == 6 and data.values["features"].iloc[0].array.shape == (17, 32)
    likeness = data.encode_explanation(neighbours)[-1].values
    assert np.flatnonzero(np.isclose(likeness, 1)).tolist() == [0, 6]
    (again, _), count = seen(network)
    assert count == 0 and again.values.equals(data.values)
    network.vit.layernorm.bias.data += 1
    assert seen(network)[1] == 6


def test_pooling_equals_a_weighted_mean_over_the_pixels(rng):
    features, maps = rng.normal(size=(3, 1 + 9, 4)), rng.normal(size=(3, 4, 7))
    fine_maps = np.kron(maps, np.ones((3, 3)))
    fine_cells = np.kron(features[:, 1:].reshape(3, 3, 3, 4), np.ones((4, 7, 1)))
    for case, found in enumerate(image_features.of_marked_parts(features, maps)):
        cells = fine_cells[case].reshape(-1, 4)
        under = [
            np.average(cells, 0, np.maximum(sign * fine_maps[case], 0).ravel()) - cells.mean(0) for sign in (1, -1)
        ]
        np.testing.assert_allclose(found[2:], np.ravel(under), atol=1e-6)


def test_people_weigh_a_maps_blue_against_its_orange():
    maps = PixelMaps.of(np.array([[[1, -0.5], [0, 0]], [[0.5, -1], [0, -1]]]))
    assert maps.face_value(["no", "yes"]).totals(2).tolist() == [[0, 0.125], [0, -0.375]]


def test_a_map_whose_total_is_the_models_answer_is_flagged(rng):
    log_odds = rng.normal(size=200)
    noise = rng.normal(size=(200, 8, 8))
    noise -= noise.mean(axis=(1, 2), keepdims=True)
    arms = {"sums": noise + log_odds[:, None, None] / 10, "noise": noise + rng.normal(size=(200, 1, 1)) / 10}
    study = {"score": 1 / (1 + np.exp(-log_odds)), "ask": "model-output", "agents": ["linear"]}
    flags = rows_of(simevals.evaluate(rng.random((200, 1, 8, 8)), log_odds > 0, arms, jobs=1, **study))["flags"]
    assert "shows-answer" in flags["sums"] and "shows-answer" not in flags["noise"]


def test_eyes_that_cannot_be_had_stop_the_study_before_any_explainer(tmp_path):
    called = []
    (tmp_path / "empty").mkdir()
    with pytest.raises(SimEvalsError, match='or to "grid"'):
        simevals.run(task_of(tinted(60), eyes="empty"), explainers=[lambda *given: called.append(given)])
    assert not called
    with pytest.raises(SimEvalsError, match="single images"):
        simevals.run(replace(simevals.get_task("fraud", cases=400), eyes="empty"))
    with pytest.raises(SimEvalsError, match="another network"):
        task_of(tinted(60), model=saved(resnet(num_labels=1000), "net"), eyes="net")


def test_the_default_eyes_are_never_of_the_explained_family():
    dino = type("DinoVisionTransformer", (torch.nn.Module,), {})()
    assert task_of(tinted(60), eyes=None).eyes == default_eyes(resnet()) == "facebook/dinov2-small"
    assert default_eyes(torch.nn.Sequential(dino)) == "microsoft/resnet-50"


def test_a_picture_that_many_sets_share_is_stored_once(rng):
    files = [b"\x89PNG" + rng.bytes(100) for _ in range(4)]
    sets = [np.array([files[member] for member in rng.permutation(4)[:3]], dtype=object) for _ in range(20)]
    table = pd.DataFrame({"arm": sets, "placebo": sets[::-1]})
    without_repeats(table).to_parquet("shown.parquet")
    written = pd.read_parquet("shown.parquet")
    assert sum(len(file) > 10 for members in written.to_numpy().ravel() for file in members) == 4
    assert with_repeats(written).map(list).equals(table.map(list))
