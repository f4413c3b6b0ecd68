"""What a network makes of an image just before it decides: the inputs of its last linear layer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch


@dataclass(frozen=True)
class Pass:
    """One trip through a network, with a row for each input."""

    outputs: np.ndarray
    embeddings: np.ndarray  # the outputs again, for a network with no linear head


def linear_head(module: torch.nn.Module, run: Callable[[], Any]) -> str | None:
    """The name of the last linear layer that `run` calls on whole images, and not on each of their patches."""
    called: list[str | None] = [None]
    names = {
        layer: name for name, layer in module.named_modules() if isinstance(layer, torch.nn.Linear | torch.nn.Conv2d)
    }

    def record(layer: Any, inputs: Any, output: torch.Tensor) -> None:
        called.append(names[layer] if output.ndim == 2 else None)

    hooks = [layer.register_forward_hook(record) for layer in names]
    try:
        run()
    finally:
        for hook in hooks:
            hook.remove()
    return called[-1]


def watched_pass(module: torch.nn.Module, head: str | None, run: Callable[[], np.ndarray]) -> Pass:
    """`run` gives the module's outputs, in any number of batches."""
    if head is None:
        outputs = run()
        return Pass(outputs, outputs)
    batches: list[torch.Tensor] = []
    with module.get_submodule(head).register_forward_pre_hook(lambda _, inputs: batches.append(inputs[0].cpu())):
        outputs = run()
    return Pass(outputs, torch.cat(batches).float().numpy())
