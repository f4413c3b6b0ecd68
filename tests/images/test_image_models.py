import json
from pathlib import Path

import numpy as np
import pytest
import torch
from images.support import episode_of, processor, reads_channels, resnet, saved, task_of, tinted
from PIL import ImageOps
from typer.testing import CliRunner

import simevals
from simevals import SimEvalsError
from simevals.cache import Keys
from simevals.cli import app
from simevals.modalities import Preprocessing
from simevals.results.restoring import observations_of

DATA = IMAGES, LABELS = tinted(60, sizes=((40, 56), (50, 36)))
OWN = {"preprocess": "none", "side": 16, "trained_on": "other-data"}


def as_array(image):
    return np.moveaxis(np.atleast_3d(np.asarray(image.resize((12, 12)), dtype=np.float32)), -1, 0)


def probabilities(episode, name):
    return episode.model.predict_proba(episode.cases.values)[:, episode.model.classes.names.index(name)]


def test_a_transformers_model_gives_its_own_scores_on_the_pictures_shown():
    network = resnet(id2label={0: "red", 1: "blue"})
    stated = {"trained_on": "other-data", "model_classes": ["red", "blue"]}
    episode, _ = episode_of(DATA, model=saved(network, "net"), **stated)
    originals = [IMAGES[row] for row in episode.cases.values.index]
    expected = network(**processor()(originals, return_tensors="pt")).logits.softmax(dim=1).detach()
    np.testing.assert_allclose(probabilities(episode, "red"), expected[:, 0], atol=1e-6)
    cropped = processor()(originals, do_normalize=False, return_tensors="np")["pixel_values"]
    np.testing.assert_allclose(episode.cases.pixels, cropped, atol=1e-6)

    def key(model):
        return Keys().of(episode_of(DATA, model=model, **stated)[0].model)

    assert key("net") == Keys().of(episode.model) != None  # noqa: E711
    network.classifier[1].bias.data[0] += 1
    assert key(saved(network, "net")) != Keys().of(episode.model)


@pytest.mark.parametrize(
    "transform", [lambda image: as_array(image)[::-1] - 110, lambda image: 1 - as_array(image.convert("L")) / 128]
)
def test_any_fixed_rescaling_of_colours_moves_into_the_network(transform):
    preprocessing = Preprocessing.of(transform)
    picture = preprocessing.picture(IMAGES[0])
    np.testing.assert_array_equal(picture, as_array(IMAGES[0].convert("RGB" if len(picture) == 3 else "L")))
    inputs = preprocessing.before(torch.nn.Identity())(torch.tensor(picture[None]) / 255)
    np.testing.assert_allclose(inputs[0], transform(IMAGES[0]), atol=1e-4)


def test_outputs_are_matched_to_classes_or_refused():
    assert "right on 48 of 48" in episode_of(DATA, model=reads_channels(2, 0), **OWN)[1]
    with pytest.raises(SimEvalsError, match=r"They fit the labels as \['red', 'blue'\]"):
        episode_of(DATA, model=reads_channels(0, 2), **OWN)
    assert "right on 48" in episode_of(DATA, model=reads_channels(0, 2), model_classes=["red", "blue"], **OWN)[1]
    with pytest.raises(SimEvalsError, match="predicts 'cat', 'dog'"):
        episode_of(DATA, model=resnet(id2label={0: "cat", 1: "dog"}), **OWN)


def test_outputs_are_merged_by_adding_their_probabilities():
    network = resnet(id2label={0: "sky, sea", 1: "rose", 2: "grass", 3: "brick"})
    episode, _ = episode_of(DATA, model=network, model_classes={"red": ["rose", 3], "blue": "sea"}, **OWN)
    each = network(torch.tensor(episode.cases.pixels)).logits.softmax(dim=1).detach()
    np.testing.assert_allclose(probabilities(episode, "blue"), each[:, 0] / (1 - each[:, 2]), atol=1e-6)


def test_a_general_network_gets_a_new_head_and_each_picture_passes_once():
    network = resnet(num_labels=1000)
    episode, notes = episode_of(tinted(90, ("red", "green", "blue")), model=network, preprocess=processor())
    assert "new last layer" in notes and "right on 45 of 45" in notes
    assert network.classifier[1].out_features == 1000 and network.classifier[1].weight.requires_grad
    passed = []
    episode.model.module.register_forward_pre_hook(lambda _, inputs: passed.append(inputs))
    remembered = [episode.model.for_class(0).one_pass(rows) for rows in (episode.train, episode.cases.values)]
    assert not passed and remembered[0].embeddings.shape == remembered[1].embeddings.shape == (45, 16)


def test_a_backbone_is_never_taken_for_a_classifier():
    folder = saved(resnet().resnet, "backbone")
    assert "right on 30 of 30" in episode_of(DATA, model=folder)[1]
    with pytest.raises(SimEvalsError, match="no trained head"):
        task_of(DATA, model=folder, trained_on="other-data")


def test_a_network_of_grey_images_gets_them_grey():
    network = torch.nn.Sequential(torch.nn.Conv2d(1, 2, 16), torch.nn.Flatten())
    assert episode_of(DATA, model=network, model_classes=["red", "blue"], **OWN)[0].cases.shape == [1, 16, 16]


def test_a_network_that_views_its_maps_and_ends_in_a_softmax_works_as_it_is():
    class Viewing(torch.nn.Conv2d):
        def forward(self, pixels):
            return super().forward(pixels).view(len(pixels), -1)[:, :2].softmax(dim=1)

    network = Viewing(3, 4, 3)
    episode, _ = episode_of(DATA, model=network, model_classes=["red", "blue"], **OWN)
    expected = network(torch.tensor(episode.cases.pixels))[:, 0].detach()
    np.testing.assert_allclose(probabilities(episode, "red"), expected, atol=1e-6)


def randomly_mirrored(image):
    return as_array(ImageOps.mirror(image) if torch.rand(()) < 0.5 else image)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preprocess": None}, "does not say how its images are prepared"),
        ({"side": None}, "one size"),
        ({"trained_on": None}, "already fitted"),
        ({"trained_on": "val"}, "no split 'val'"),
        ({"model": reads_channels(0, 1, 2), "trained_on": None}, "3 outputs, and the images have 2 classes"),
        ({"model": reads_channels(0, 1, 2), "model_classes": {"red": 0, "blue": [0, 2]}}, "no output twice"),
        ({"model": {"weight": 0}}, "not a network"),
        ({"ask": "model-correct"}, "0 labelled 'wrong'"),
        ({"model": None}, "leave out 'preprocess', 'trained_on'"),
        ({"preprocess": randomly_mirrored, "side": None}, "is random"),
        ({"preprocess": lambda image: as_array(image) - as_array(image).mean(), "side": None}, "more to colours"),
        ({"data": (np.random.default_rng(0).normal(size=(60, 3, 16, 16)), LABELS)}, "standardised already"),
    ],
)
def test_it_stops_where_it_cannot_know(options, message):
    torch.manual_seed(0)
    with pytest.raises(SimEvalsError, match=message):
        episode_of(**{"data": DATA, "model": reads_channels(2, 0), **OWN, **options})


def test_a_repositorys_own_code_is_never_run():
    folder = Path(saved(resnet(), "net"))
    (folder / "custom.py").write_text("open('ran', 'w')")
    classes = {name: "custom.Network" for name in ("AutoConfig", "AutoModelForImageClassification")}
    (folder / "config.json").write_text(json.dumps({"model_type": "custom", "auto_map": classes}))
    with pytest.raises(SimEvalsError, match="never run"):
        task_of(DATA, model="net")
    assert not Path("ran").exists()


def test_a_timm_model_brings_its_own_preprocessing():
    timm = pytest.importorskip("timm")
    network = timm.create_model("resnet10t", pretrained=False, num_classes=2).eval()
    network.pretrained_cfg = network.pretrained_cfg | {"input_size": (3, 64, 64)}
    episode, _ = episode_of(DATA, model=network, trained_on="other-data", model_classes=["red", "blue"])
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    inputs = torch.stack([transform(IMAGES[row]) for row in episode.cases.values.index])
    np.testing.assert_allclose(probabilities(episode, "red"), network(inputs).softmax(dim=1)[:, 0].detach(), atol=1e-4)
    assert Keys().of(episode.model) is not None
    context = simevals.Context(episode.model, None, None, np.random.default_rng(0))
    assert simevals.get_explainer("grad-cam").instance(episode.cases, context).method == "on layer layer4"

    general = timm.create_model("resnet10t", pretrained=False)
    timm.models.save_for_hf(general, "net", safe_serialization=True)
    episode, notes = episode_of(DATA, model="net")
    assert "new last layer" in notes and episode.model.one_pass(episode.train).embeddings.shape == (30, 512)


def test_the_command_line_goes_from_a_folder_to_a_study_with_pictures_of_past_cases():
    for place, (image, label) in enumerate(zip(*tinted(90, ("red", "green", "blue")), strict=True)):
        Path("set", label).mkdir(parents=True, exist_ok=True)
        image.save(f"set/{label}/{place}.png")
    settings = [f"task.model={saved(resnet(num_labels=1000), 'net')}", f"task.eyes={saved(resnet(), 'eyes')}"]
    command = "run image-classification --data set --explainers grad-cam,neighbours --agents linear --out run"
    outcome = CliRunner().invoke(app, [*command.split(), *(f"--set={setting}" for setting in settings)])
    assert outcome.exit_code == 0, outcome.output
    result = simevals.load("run")
    arms = observations_of(result)
    labels = result.cases.label.tolist()
    assert arms["grad-cam"].explanations["grad-cam"].explained.tolist() == labels
    past = arms["neighbours"].explanations["neighbours"]
    for case in (0, 44):
        card = past.take(np.array([case])).card(simevals.Screen(arms["data"].data))
        assert [picture.title for picture in card.blocks] == [labels[case]] * 3
        brightest = [picture.pixels.mean(axis=(0, 1)).argmax() for picture in card.blocks]
        assert brightest == [["red", "green", "blue"].index(labels[case])] * 3
    simevals.export(result, "study", trials=3, practice=3, png=False)
    assert any("data:image/png" in path.read_text() for path in Path("study/site").rglob("*.js*"))
    assert arms["data"].data.shape == [3, 32, 32]
