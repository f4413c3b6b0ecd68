from pathlib import Path

import datasets
import numpy as np
import pytest
from images.support import episode_of, reads_channels, tinted
from PIL import Image

from simevals import SimEvalsError
from simevals_tasks.images.sets import read_image_set

FITTED = {"model": reads_channels(2, 0), "preprocess": "none", "side": 16}


def touch(*paths):
    for path in paths:
        Path("set", path).parent.mkdir(parents=True, exist_ok=True)
        Path("set", path).touch()
    return "set"


@pytest.mark.parametrize(
    ("paths", "labels", "splits"),
    [
        ("a/1.jpg b/2.PNG", "a b", None),
        ("all/a/1.jpg all/b/2.jpg", "a b", None),
        ("a/ann/1.jpg b/bob/2.jpg", "a b", None),
        ("a/images/1.jpg b/images/2.jpg", "a b", None),
        ("bus/1.jpg train/2.jpg", "bus train", None),
        ("test/0.jpg train/a/1.jpg val/b/2.jpg", "None a b", "test train val"),
        ("seg_pred/0.jpg seg_test/a/1.jpg seg_test/b/1.jpg seg_train/a/2.jpg seg_train/b/2.jpg", "None a b a b", ...),
        ("a/train/1.jpg b/test/2.jpg", "a b", "train test"),
    ],
)
def test_classes_and_splits_are_told_apart(paths, labels, splits):
    found = read_image_set(touch(*paths.split(), ".hidden/3.jpg", "__MACOSX/a/1.jpg"), None, None)
    assert list(map(str, found.labels)) == labels.split()
    assert splits is ... or found.splits == (splits and splits.split())


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        ("a/x/1.jpg a/y/1.jpg b/x/1.jpg b/y/1.jpg", "could be 'a', 'b' or 'x', 'y'"),
        ("train/1.jpg test/2.jpg", "should each hold a folder"),
        ("1.jpg 2.jpg", "for each class"),
        ("a/1.txt", "holds no images"),
    ],
)
def test_an_unclear_folder_is_refused(paths, message):
    with pytest.raises(SimEvalsError, match=message):
        read_image_set(touch(*paths.split()), None, None)


def test_a_messy_folder_keeps_its_own_division_and_says_what_it_leaves_out():
    images, labels = tinted(70, sizes=((20, 20), (24, 40), (33, 18)))
    for place, (image, label) in enumerate(zip(images, labels, strict=True)):
        path = Path(touch(f"{'train' if place < 20 else 'val'}/{label}/{place}.png"), "train" if place < 20 else "val")
        image.convert(["RGB", "RGBA", "P", "RGB", "L"][place % 5]).save(path / label / f"{place}.png")
    images[0].save("set/val/red/copy.png")
    images[20].save("set/val/red/twin.png")
    touch("val/red/empty.jpg", "val/notes.txt")
    episode, notes = episode_of("set", side=16)
    files = episode.details.file
    assert episode.cases.shape == [3, 16, 16] and len(episode.train) == 20
    assert len(files) == 51 and files.str.startswith("val/").all()
    assert list(episode.labels) == [file.split("/")[1] for file in files]
    assert len(set(episode.groups[files.isin(["val/red/20.png", "val/red/twin.png"])])) == 1
    for note in ("not being images: 1", "cannot be opened: 'val/red/empty.jpg'", "copies of the model's images: 1"):
        assert note in notes


def test_a_dataset_gives_its_own_class_order_splits_and_groups():
    images, labels = tinted(80)
    features = datasets.Features(
        photo=datasets.Image(), kind=datasets.ClassLabel(names=["red", "blue"]), site=datasets.Value("int64")
    )
    whole = datasets.Dataset.from_dict({"photo": images, "kind": labels, "site": np.arange(80) // 2}, features)
    data = datasets.DatasetDict(train=whole.select(range(11)), test=whole.select(range(11, 80)))
    episode, notes = episode_of(data, **FITTED | {"model": reads_channels(0, 2)}, trained_on="train", group="site")
    assert episode.cases.values.index.tolist() == list(range(12, 80)) and len(set(episode.groups)) == 34
    assert "right on 68 of 68" in notes and "sharing a group with one of the model's: 1" in notes


@pytest.mark.parametrize("trained_on", [np.arange(60) < 10, (np.arange(60) < 10).astype(int), list(range(10))])
def test_no_image_that_the_model_saw_is_a_case(trained_on):
    episode, _ = episode_of(tinted(60), **FITTED, trained_on=trained_on)
    assert episode.cases.values.index.tolist() == list(range(10, 60)) and len(episode.train) == 10


def test_only_the_images_that_are_used_are_opened():
    class Counted(list):
        opened = 0

        def __getitem__(self, place):
            Counted.opened += 1
            return Image.fromarray(np.random.default_rng(place).integers(256, size=(8, 8, 3), dtype=np.uint8))

    data = Counted([None] * 5000), ["red", "blue"] * 2500
    options = FITTED | {"model_classes": ["blue", "red"], "trained_on": "other-data", "train_share": 0}
    episode, notes = episode_of(data, **options, cases=60)
    assert len(episode.labels) == 60 and Counted.opened < 100 and "A random 60 of 5,000" in notes
