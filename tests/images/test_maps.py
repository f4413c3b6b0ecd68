"""Each map beside Captum's, taken on the user's own network and its own inputs."""

import numpy as np
import pytest
import torch
from captum import attr
from images.support import MEAN, SPREAD, episode_of, processor, resnet, tinted, vit

import simevals

DATA = tinted(40, sizes=((40, 56),))
CASES = 3


def explained(network, name, **options):
    """Our maps, and the pictures as the network takes them."""
    stated = {"trained_on": "other-data", "model_classes": ["red", "blue"], "model_scale": "logit"}
    episode, _ = episode_of(DATA, model=network, preprocess=processor(), positive="red", **stated)
    cases = episode.cases.take(np.arange(CASES))
    context = simevals.Context(episode.model, None, None, np.random.default_rng(0))
    inputs = processor()([DATA[0][row] for row in cases.values.index], return_tensors="pt")["pixel_values"]
    return simevals.get_explainer(name, **options).instance(cases, context), inputs.requires_grad_()


def log_odds(network):
    return lambda inputs: network(inputs).logits @ torch.tensor([1.0, -1.0])


def assert_close(maps, expected):
    expected = expected.detach().sum(dim=1).numpy()
    assert np.abs(expected).max() > 0
    np.testing.assert_allclose(maps.pixels, expected, atol=1e-3 * np.abs(expected).max())


def test_gradients_and_occlusion_are_of_the_pixels_shown_and_start_from_black():
    network = resnet()
    output = log_odds(network)
    mean, spread = (torch.tensor(values)[:, None, None] for values in (MEAN, SPREAD))
    black = (-mean / spread).expand(1, 3, 32, 32)
    maps, inputs = explained(network, "gradient")
    assert_close(maps, attr.Saliency(output).attribute(inputs, abs=False) / spread)
    maps, _ = explained(network, "integrated-gradients", steps=4)
    assert_close(maps, attr.IntegratedGradients(output).attribute(inputs, black, n_steps=4))
    maps, _ = explained(network, "occlusion", window=16)
    assert_close(maps, attr.Occlusion(output).attribute(inputs, (3, 16, 16), (3, 8, 8), black) / 3)


def test_grad_cam_takes_a_residual_networks_last_stage():
    network = resnet()
    maps, inputs = explained(network, "grad-cam", signed=True)
    coarse = attr.LayerGradCam(log_odds(network), network.resnet.encoder.stages[1]).attribute(inputs)
    assert maps.method == "signed, on layer resnet.encoder.stages.1"
    assert_close(maps, attr.LayerAttribution.interpolate(coarse, (32, 32), "bilinear"))
    maps, _ = explained(network, "grad-cam", layer="resnet.embedder")
    coarse = attr.LayerGradCam(log_odds(network), network.resnet.embedder).attribute(inputs, relu_attributions=True)
    assert_close(maps, attr.LayerAttribution.interpolate(coarse, (32, 32), "bilinear"))


def test_grad_cam_takes_the_last_patches_that_a_transformer_reads():
    network = vit()
    maps, inputs = explained(network, "grad-cam", signed=True)
    name, layer = [pair for pair in network.named_modules() if pair[0].endswith("layernorm_before")][-1]
    activations = attr.LayerActivation(log_odds(network), layer).attribute(inputs)[:, 1:]
    gradients = attr.LayerGradientXActivation(log_odds(network), layer, multiply_by_inputs=False).attribute(inputs)
    coarse = (gradients[:, 1:].mean(dim=1, keepdim=True) * activations).sum(dim=2).reshape(CASES, 1, 4, 4)
    assert maps.method.endswith(name)
    assert_close(maps, attr.LayerAttribution.interpolate(coarse, (32, 32), "bilinear"))
    with pytest.raises(simevals.SimEvalsError, match="does not depend on the patches"):
        explained(network, "grad-cam", layer="vit.layernorm")


def test_grad_cam_refuses_a_transformer_that_merges_its_patches():
    import transformers

    config = transformers.SwinConfig(image_size=32, embed_dim=8, depths=[1, 1], num_heads=[1, 1], window_size=4)
    with pytest.raises(simevals.SimEvalsError, match="cannot tell which layer"):
        explained(transformers.SwinForImageClassification(config), "grad-cam")
