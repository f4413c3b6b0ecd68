"""What all PyTorch networks share: where they run, how Transformers loads one, and what tells one from another."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from importlib import import_module
from typing import Any

import torch

from simevals.cache.keys import Keys

_LIBRARIES = ("torch", "torchvision", "timm", "transformers", "simevals")


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """No progress bars, and no report on unused weights: the caller checks those that are missing."""
    logging = import_module("transformers.utils.logging")
    verbosity = logging.get_verbosity()
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)


def network_digest(network: torch.nn.Module) -> str | None:
    """Of its layers, settings and weights, since models are retrained in place.

    None if the user's own code is part of it, unless that declares a version.
    """
    digests = {name: _layer_digest(layer) for name, layer in network.named_modules()}
    return Keys().of(network) if None in digests.values() else Keys().of(digests)


def _layer_digest(layer: torch.nn.Module) -> str | None:
    hooks = [*layer._forward_hooks.values(), *layer._forward_pre_hooks.values(), *layer._backward_hooks.values()]
    if "forward" in vars(layer) or not all(map(_is_library_code, [type(layer), *hooks])):
        return None
    settings = {name: _plain(setting) for name, setting in vars(layer).items() if not name.startswith("_")}
    tensors = dict(layer.named_parameters(recurse=False)) | dict(layer.named_buffers(recurse=False))
    return Keys().of(_plain(type(layer)), settings, tensors)


def _plain(setting: Any) -> Any:
    if isinstance(setting, Enum):
        return repr(setting)
    if hasattr(setting, "to_json_string") and not isinstance(setting, type):
        return setting.to_json_string()
    # An inner function may enclose values that its name does not show.
    name = getattr(setting, "__qualname__", "<none>")
    return f"{setting.__module__}.{name}" if "<" not in name and _is_library_code(setting) else setting


def _is_library_code(code: Any) -> bool:
    return (getattr(code, "__module__", None) or "").partition(".")[0] in _LIBRARIES
