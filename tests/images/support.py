"""Synthetic pictures, and tiny networks with random weights."""

import numpy as np
import torch
from PIL import Image

import simevals
from simevals.modalities import source_of

MEAN, SPREAD = [0.4, 0.5, 0.6], [0.2, 0.3, 0.25]


def tinted(count, classes=("red", "blue"), sizes=((20, 20),)):
    """Noise, in which the channel of the image's class is the brightest."""
    rng = np.random.default_rng(0)
    labels = [classes[place % len(classes)] for place in range(count)]
    images = []
    for place, label in enumerate(labels):
        pixels = rng.integers(150, size=(*sizes[place % len(sizes)], 3), dtype=np.uint8)
        pixels[..., ["red", "green", "blue"].index(label)] += 100
        images.append(Image.fromarray(pixels))
    return images, labels


def reads_channels(*channels):
    """A network whose outputs are those channels' mean brightness."""
    layer = torch.nn.Linear(3, len(channels), bias=False)
    layer.weight.data = 10 * torch.eye(3)[list(channels)]
    return torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten(), layer)


def resnet(**settings):
    import transformers

    torch.manual_seed(0)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1], **settings)
    return transformers.ResNetForImageClassification(config).eval()


def vit():
    import transformers

    torch.manual_seed(0)
    config = transformers.ViTConfig(
        hidden_size=16, num_hidden_layers=2, num_attention_heads=2, intermediate_size=16, image_size=32, patch_size=8
    )
    return transformers.ViTForImageClassification(config).eval()


def processor(side=32):
    """It resizes the shorter side and crops the middle."""
    import transformers

    return transformers.ConvNextImageProcessorPil(size={"shortest_edge": side}, image_mean=MEAN, image_std=SPREAD)


def saved(network, folder, side=32):
    network.save_pretrained(folder)
    processor(side).save_pretrained(folder)
    return folder


def task_of(data, **options):
    return simevals.get_task("image-classification", **{"data": data, "eyes": "grid", **options})


def episode_of(data, **options):
    """The task's one episode, and its notes."""
    source = source_of(task_of(data, **options), 0)
    (episode,) = source.episodes
    return episode, " ".join(source.notes)
