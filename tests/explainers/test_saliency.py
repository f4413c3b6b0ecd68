import numpy as np
import pytest
import torch

import simevals


@pytest.fixture
def images(rng):
    return rng.random((3, 2, 4, 4)).astype(np.float32)


def test_maps_of_a_linear_network_have_closed_forms(images):
    network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Dropout(), torch.nn.Linear(32, 2))
    weights = network[2].weight.detach().numpy().reshape(2, 2, 4, 4)
    slope = weights[1] - weights[0]
    expected = {"gradient": slope + 0 * images, "integrated-gradients": slope * images, "occlusion": slope * images}
    for name, values in expected.items():
        np.testing.assert_allclose(simevals.explain(name, network, images).pixels, values.sum(axis=1), atol=1e-5)
    assert network.training
    with pytest.raises(simevals.SimEvalsError, match="convolutional"):
        simevals.explain("grad-cam", network, images)


def test_grad_cam_under_average_pooling_is_the_class_activation_map(images):
    torch.manual_seed(1)
    layers = (
        torch.nn.Conv2d(2, 5, 3, padding=1),
        torch.nn.AdaptiveAvgPool2d(1),
        torch.nn.Flatten(),
        torch.nn.Linear(5, 1),
    )
    activations = torch.einsum("nchw,c->nhw", layers[0](torch.from_numpy(images)), layers[3].weight[0]).detach()
    found = simevals.explain("grad-cam", torch.nn.Sequential(*layers), images).pixels
    np.testing.assert_allclose(found, activations.relu() / 16, atol=1e-6)
    assert found.any()


def test_table_explainers_refuse_images(images):
    with pytest.raises(simevals.SimEvalsError, match="these cases are images"):
        simevals.explain("shap", torch.nn.Flatten(), images)
