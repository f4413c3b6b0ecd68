import io

import datasets
import numpy as np
import pytest
import torch
from PIL import Image

from simevals import SimEvalsError
from simevals.cache import Keys
from simevals_tasks.image_shortcut.networks import train_network
from simevals_tasks.image_shortcut.pictures import read_images

LABELS = [0, 1] * 40
COLOUR = np.random.default_rng(0).integers(256, size=(80, 8, 8, 3), dtype=np.uint8)
GREY = COLOUR[..., 0]


def pixels_of(images):
    return read_images((images, LABELS), None, None, 8).pixels


def png(picture, **options):
    file = io.BytesIO()
    picture.save(file, "PNG", **options)
    return file.getvalue()


def test_every_usual_layout_and_depth_gives_the_same_bytes():
    first = COLOUR.transpose(0, 3, 1, 2)
    for images in (COLOUR, first, COLOUR / 255, COLOUR * 1.0, torch.tensor(first / 255), COLOUR / 127.5 - 1):
        np.testing.assert_array_equal(pixels_of(images), first)
    sixteen_bits = [png(Image.fromarray(image * np.uint16(257))) for image in GREY]
    twelve_bits = [Image.fromarray((image / 255 * 4095).round().astype(np.uint16)) for image in GREY]
    for images in (
        GREY,
        GREY[:, None],
        GREY[..., None],
        GREY.reshape(80, 64),
        GREY.tolist(),
        sixteen_bits,
        twelve_bits,
    ):
        np.testing.assert_array_equal(pixels_of(images), GREY[:, None])
    with pytest.raises(SimEvalsError, match=r"shape \(8, 8, 8\)"):
        pixels_of(np.zeros((80, 8, 8, 8)))


@pytest.mark.parametrize("peak", [1.01, 1.2, 16, 260])
def test_a_peak_beside_the_usual_ones_does_not_darken_the_images(peak):
    np.testing.assert_array_equal(pixels_of(GREY / 255 * peak), GREY[:, None])


def test_transparency_palettes_and_rotation_are_read_as_a_viewer_shows_them():
    drawing = np.zeros((8, 8, 4), np.uint8)
    drawing[:2, :, 3] = 255  # black on nothing, which is all black without its alpha
    indexed = Image.fromarray((drawing[..., 3] == 0).astype(np.uint8)).convert("P")
    indexed.putpalette([0, 0, 0, 0, 0, 0])
    turned = Image.Exif()
    turned[0x0112] = 6  # to be shown a quarter turn clockwise
    expected = np.where(drawing[..., 3], 0, 128)
    for image in (drawing, png(indexed, transparency=1), png(Image.fromarray(np.rot90(drawing)), exif=turned)):
        np.testing.assert_array_equal(pixels_of([image] * 80)[0, 0], expected)


def test_training_draws_all_its_randomness_from_the_generator():
    def trained(seed, torch_seed):
        torch.manual_seed(torch_seed)
        rng = np.random.default_rng(seed)
        network = train_network(GREY[:, None] / np.float32(255), np.array(LABELS), rng)
        return Keys().of(network, rng.bit_generator.state)

    assert trained(0, torch_seed=0) == trained(0, torch_seed=1) != trained(1, torch_seed=0)


def test_minus_one_is_no_label():
    features = datasets.Features(image=datasets.Image(), label=datasets.ClassLabel(names=["ant", "bee"]))
    columns = {"image": [png(Image.fromarray(GREY[0]))] * 120, "label": [0, 1, -1] * 40}
    read = read_images(datasets.Dataset.from_dict(columns, features), None, None, 8)
    assert read.labels.tolist() == ["ant", "bee"] * 40
    assert read.notes == ["Images left out for having no label: 40."]
    assert read_images(datasets.Dataset.from_dict(columns), None, None, 8).labels.tolist() == ["0", "1"] * 40
    assert read_images((GREY, [-1, 1] * 40), None, None, 8).labels.tolist() == ["-1", "1"] * 40


def test_a_class_called_train_hides_no_other(tmp_path):
    for place, image in enumerate(GREY):
        folder = tmp_path / "set [1]" / ("bus" if place < 40 else "train")
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image * np.uint16(257)).save(folder / f"{place:02}.png")
    read = read_images("set [1]", None, None, 8)
    assert read.labels.tolist() == ["bus"] * 40 + ["train"] * 40
    np.testing.assert_array_equal(read.pixels[:, 0], GREY)
