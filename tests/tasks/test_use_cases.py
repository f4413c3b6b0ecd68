import datasets
import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table, rows_of, tiny_task
from PIL import Image
from sklearn.linear_model import LogisticRegression

import simevals
from simevals.modalities.sources import source_of


def episodes(task, count=30):
    return [make() for make in source_of(task, 0).episodes[:count]]


def test_the_counterfactual_label_is_the_slope_that_unbinned_lime_estimates():
    result = simevals.run(tiny_task("counterfactual", train_rows=1000), explainers=["lime"], agents=["linear"])
    assert "unbinned, 1,000" in result.explainers.method[0]
    assert np.mean((result.shown["lime/x2"] > 0) == (result.cases.label == "rises")) > 0.9


@pytest.mark.parametrize("bug", ["missing-values", "redundant-feature", "flipped-labels"])
def test_a_bug_is_in_exactly_the_episodes_so_labelled(bug):
    table = mixed_table(2000).drop(columns="fraud").assign(y=lambda frame: frame.amount > 55)
    task = simevals.get_task(
        "data-bugs", data=table, label="y", bug=bug, column="AGE", train_rows=3000, model="logistic"
    )
    for episode in episodes(task, 8):
        train, original = episode.train, table.loc[episode.train.index]
        assert not set(episode.examples.index) & set(train.index) and list(episode.examples) == list(train)
        spoiled = {
            "missing-values": lambda: np.mean((train.age != original.age)[original.y]) / 0.3,  # noqa: B023
            "redundant-feature": lambda: np.mean(train["age 2"] == train.age),  # noqa: B023
            "flipped-labels": lambda: np.mean(episode.train_labels != original.y) / 0.3,  # noqa: B023
        }[bug]()
        assert spoiled == pytest.approx(float(episode.labels == "bug"), abs=0.2)
        assert set(train.age[train.age != original.age]) <= {int(table.age.mean())}
        assert (train.age == original.age)[~original.y].all()


def test_adult_is_read_and_its_ages_are_set_to_38(real_data):
    task = tiny_task("data-bugs", data=real_data / "adult/adult.data", label="income")
    assert "'age' is set to 38" in " ".join(source_of(task, 0).notes)
    assert {episode.examples.shape for episode in episodes(task, 3)} == {(5, 14)}


def test_forward_simulation_explains_only_the_examples_unless_told_and_then_flags_shap():
    explained = []

    def spy(cases, context):
        explained.append(set(cases.index))
        return np.ones(cases.shape)

    result = simevals.run(tiny_task("forward-simulation"), explainers=[spy], agents=["linear"], jobs=1)
    asked = result.cases.groupby("group").row.apply(set)
    assert len(explained) == len(asked) and not any(
        ours & theirs for ours, theirs in zip(explained, asked, strict=True)
    )
    task = tiny_task("forward-simulation", explain="case", cases=500)
    leaky = simevals.run(task, explainers=["shap", "random"], agents=["linear"])
    assert ["shows-answer" in rows_of(leaky)["flags"][arm] for arm in ("shap", "random")] == [True, False]
    assert "encodes-label" not in rows_of(leaky)["flags"]["shap"] and not leaky.shown.filter(like="score/").shape[1]


def test_a_glass_box_model_is_labelled_and_a_fitted_one_refused():
    assert "glass box" in " ".join(source_of(tiny_task("forward-simulation", model="gam"), 0).notes)
    with pytest.raises(simevals.SimEvalsError, match="a model for each episode"):
        tiny_task("data-bugs", model=LogisticRegression().fit([[0], [1]], [0, 1]))


def test_the_recourse_label_is_the_best_change_for_a_refused_person():
    steps = {"amount": 5000, "term_months": 12, "deposit": 1000}
    for episode in episodes(tiny_task("recourse"), 3):
        rows, model = episode.cases, episode.model
        after = pd.DataFrame(
            {
                f"{word} {name}": model.output(rows.assign(**{name: rows[name] + sign * step}))
                for name, step in steps.items()
                for word, sign in (("raise", 1), ("lower", -1))
            }
        )
        assert after.idxmax(axis=1).tolist() == list(episode.labels) and (model.output(rows) < 0.5).all()
    result = simevals.run(
        tiny_task("recourse", foil="median"), explainers=["shap", "counterfactual"], agents=["linear"]
    )
    assert result.shown["counterfactual/age/text"].isna().all() and "foil: median" in result.explainers.method[0]


def test_a_network_is_labelled_by_what_the_tag_does_to_it():
    moved = {"relies on the tag": [], "ignores the tag": []}
    for episode in episodes(tiny_task("image-shortcut", size=20), 8):
        pixels = episode.examples.pixels
        untagged = np.where((pixels == 1).all(axis=0), 0, pixels)
        moved[episode.labels].append(np.mean(episode.model.output(pixels) - episode.model.output(untagged)))
    assert np.mean(moved["relies on the tag"]) > 0.1 > 0.05 > np.mean(np.abs(moved["ignores the tag"]))


def test_images_come_from_a_dataset_or_a_folder(rng, tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "hf")
    pictures = [Image.fromarray(rng.integers(200, size=(20, 24, 3), dtype=np.uint8)) for _ in range(90)]
    for place, picture in enumerate(pictures):
        (folder := tmp_path / "set" / "ab"[place % 2]).mkdir(parents=True, exist_ok=True)
        picture.save(folder / f"{place}.png")
    given = datasets.Dataset.from_dict({"image": pictures, "label": [0, 1] * 45})
    for data in (given, tmp_path / "set"):
        assert tiny_task("image-shortcut", data=data).cases._pixels.shape == (90, 3, 16, 16)
    with pytest.raises(simevals.SimEvalsError, match="two classes need 40"):
        tiny_task("image-shortcut", data=given.select(range(50)))
