"""Finding the layer of a network that holds its last map of the image, and reading that layer."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from simevals.core import SimEvalsError, suggestion
from simevals.models import Network

_MOST_SUMMARY_TOKENS = 8  # before a transformer's patches: its class token and any registers
_NAME_A_LAYER = "Give a `layer` whose output is (images, channels, height, width), or use `occlusion`."


@dataclass(frozen=True)
class Layer:
    """A layer as it ran on one image."""

    path: str
    module: nn.Module
    shape: tuple[int, ...]  # of its output for that image; empty if that is not a tensor
    grid: tuple[int, ...] = ()  # of the latest convolution's output, and so of any patches

    @property
    def name(self) -> str:
        """As in the user's network, which ours hold as `network`."""
        name = self.path
        while name.startswith("network."):
            name = name.removeprefix("network.")
        return name

    @property
    def is_map(self) -> bool:
        return len(self.shape) == 3 and self.shape[1] * self.shape[2] > 1

    @property
    def is_patches(self) -> bool:
        if len(self.shape) != 2 or not self.grid:
            return False
        return 0 <= self.shape[0] - self.grid[0] * self.grid[1] <= _MOST_SUMMARY_TOKENS

    def as_maps(self, output: torch.Tensor) -> torch.Tensor:
        if output.ndim == 4:
            return output
        return output[:, -self.grid[0] * self.grid[1] :].transpose(1, 2).unflatten(2, self.grid)


def chosen_layer(network: Network, sample: torch.Tensor, name: str | None) -> Layer:
    layers = _trace(network, sample)
    if name is None:
        return _default_layer(network, sample, layers)
    named = [layer for layer in layers if name in (layer.name, layer.path)]
    if not named:
        usable = [layer.name for layer in layers if layer.is_map or layer.is_patches]
        raise SimEvalsError(f"it needs a convolutional `layer`. {suggestion(name, usable)}")
    if len(named) > 1:
        raise SimEvalsError(f"the layer {name!r} runs more than once for an image. Name the block that holds it.")
    layer = named[0]
    has_channels_last = (
        layer.is_map and layer.shape[0] == layer.shape[1] != layer.shape[2] and layer.shape[1:] != layer.grid
    )
    if has_channels_last or not (layer.is_map or layer.is_patches):
        raise SimEvalsError(f"the layer {name!r} gives no map of the image. {_NAME_A_LAYER}")
    if layer.is_patches and not _moves_output(network, layer, sample):
        raise SimEvalsError(f"the output does not depend on the patches of {name!r}. Name an earlier `layer`.")
    return layer


def _default_layer(network: Network, sample: torch.Tensor, layers: list[Layer]) -> Layer:
    convolutions = [layer for layer in layers if isinstance(layer.module, nn.Conv2d) and layer.is_map]
    if not convolutions:
        raise SimEvalsError("it needs a convolutional `layer`, and the network has none. Use `occlusion`.")
    last = convolutions[-1]
    # A residual block's last convolution gives only what the block adds, so the whole stage is taken.
    around = [layer for layer in layers if f"{last.path}.".startswith(f"{layer.path}.")]
    stage = [layer for layer in around if layer.is_map and layer.shape[1:] == last.grid][-1]
    later = layers[layers.index(stage) + 1 :]
    on_tokens = [
        layer for layer in later if isinstance(layer.module, nn.Linear | nn.LayerNorm) and _has_positions(layer.shape)
    ]
    if not any(isinstance(layer.module, nn.Linear) for layer in on_tokens):
        normalised = (
            layer for layer in later if isinstance(layer.module, nn.BatchNorm2d) and layer.shape == stage.shape
        )
        return next(normalised, stage)
    # A transformer's only convolution cuts the patches. Its answer is often read from the class token alone.
    for layer in reversed([layer for layer in on_tokens if isinstance(layer.module, nn.LayerNorm)]):
        if not layer.is_patches:
            break
        if _moves_output(network, layer, sample):
            return layer
    raise SimEvalsError(f"it cannot tell which layer of this transformer holds a map of the image. {_NAME_A_LAYER}")


def _has_positions(shape: tuple[int, ...]) -> bool:
    return sum(length > 1 for length in shape) > 1


def _moves_output(network: Network, layer: Layer, sample: torch.Tensor) -> bool:
    return bool(layer.as_maps(activations_and_gradients(network, layer.module, sample)[1]).any())


def _trace(network: Network, sample: torch.Tensor) -> list[Layer]:
    """The layers in the order in which they finish, so that a block follows its parts."""
    paths = {module: path for path, module in network.module.named_modules() if path}
    if any(isinstance(module, torch.jit.ScriptModule) for module in paths):
        raise SimEvalsError("it cannot look inside a TorchScript module. Give the network as Python code.")
    layers: list[Layer] = []

    def record(module: nn.Module, inputs: Any, output: Any) -> None:
        shape = tuple(output.shape[1:]) if isinstance(output, torch.Tensor) else ()
        earlier_grid = layers[-1].grid if layers else ()
        is_convolution = isinstance(module, nn.Conv2d) and _has_positions(shape[-2:])
        layers.append(Layer(paths[module], module, shape, shape[1:] if is_convolution else earlier_grid))

    hooks = [module.register_forward_hook(record) for module in paths]
    try:
        with torch.no_grad():
            network.log_odds(sample)
    finally:
        for hook in hooks:
            hook.remove()
    return layers


def activations_and_gradients(
    network: Network, layer: nn.Module, pixels: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Gradients are tracked only from the layer onwards."""
    activations = []

    def start_tracking(module: nn.Module, inputs: Any, output: torch.Tensor) -> torch.Tensor:
        torch.set_grad_enabled(True)
        activations.append(output.detach().requires_grad_())
        return activations[-1].clone()  # the next layer may work in place

    with torch.no_grad(), layer.register_forward_hook(start_tracking):
        total = network.log_odds(pixels).sum()
        (gradients,) = torch.autograd.grad(total, activations[-1])
    return activations[-1].detach(), gradients
