"""A network of images from whatever names or holds it. No code from a model's repository is ever run."""

import json
import os
from copy import deepcopy
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from simevals.core.errors import SimEvalsError, blaming, import_extra, listing
from simevals.core.stopwatch import start_up
from simevals.modalities.image.preprocessing import Transform
from simevals.models.files import load_model
from simevals.models.foreign import library_of
from simevals.pretrained.networks import quiet_transformers

_TIMM_HUB, _TIMM_FOLDER = "hf-hub:", "local-dir:"
_CHOICES = (
    "A model of images is a Transformers or timm model's name or folder, or a PyTorch module, which the command line "
    "takes as `file.py:name`."
)


@dataclass(frozen=True)
class Loaded:
    """`network` is ours to change."""

    network: torch.nn.Module
    name: str
    transform: Transform | None = None  # its own preprocessing, if it comes with any
    has_head: bool = True  # as far as its library says


@start_up()
def load_network(given: Any, allow_pickle: bool = False) -> Loaded:
    name = os.path.expanduser(given) if isinstance(given, str | PathLike) else ""
    if timm_name := _timm_name(name):
        return _from_timm(timm_name, name)
    model = name if os.path.isdir(name) else load_model(given, allow_pickle)
    if isinstance(model, str):
        return _from_transformers(model)
    if hasattr(model, "image_processor") and hasattr(model, "model"):  # a Transformers pipeline
        return Loaded(_frozen(deepcopy(model.model)), type(model.model).__name__, model.image_processor)
    if not isinstance(model, torch.nn.Module):
        raise SimEvalsError(f"The model is a {type(model).__name__}, and not a network. {_CHOICES}")
    return Loaded(_frozen(deepcopy(model)), type(model).__name__, _own_transform(model), _has_head(model))


@start_up()
def load_backbone(name: str, fix: str) -> Loaded:
    """A Transformers model without its head."""
    transformers = import_extra("transformers", "images", f"The network {name}", fix)
    folder_or_name = os.path.expanduser(name)
    with blaming(f"Loading the network {name}", fix), quiet_transformers():
        network, missing = _with_weights(transformers.AutoModel, folder_or_name)
        processor = transformers.AutoImageProcessor.from_pretrained(folder_or_name, trust_remote_code=False)
    _refuse_random_weights(name, [key for key in missing if not key.startswith("pooler")])
    if missing:
        network.pooler = None  # type: ignore[assignment]  # unused, and its random weights would change the cache key
    return Loaded(network, name, processor, has_head=False)


def _frozen(network: torch.nn.Module) -> torch.nn.Module:
    for part in network.modules():
        part.training = False  # an exported program refuses `eval`
    for weights in network.parameters():
        weights.requires_grad_(False)
    return network.float()


def _has_head(network: torch.nn.Module) -> bool:
    if library_of(network) == "transformers":
        return "Classification" in type(network).__name__
    return getattr(network, "num_classes", None) != 0  # as timm marks a backbone


def _own_transform(network: torch.nn.Module) -> Transform | None:
    if hasattr(network, "pretrained_cfg") and library_of(network) == "timm":
        timm = import_extra("timm", "timm", "A timm model")
        return timm.data.create_transform(**timm.data.resolve_model_data_config(network), is_training=False)
    if library_of(network) == "transformers" and network.name_or_path:
        return _processor(str(network.name_or_path))
    return None


def _timm_name(name: str) -> str | None:
    if name.startswith((_TIMM_HUB, _TIMM_FOLDER)):
        return name
    config = Path(name, "config.json")
    if name and config.is_file():
        with blaming(f"Reading {config}"):
            return None if "model_type" in json.loads(config.read_bytes()) else _TIMM_FOLDER + name
    return _TIMM_HUB + name if name.startswith("timm/") and not os.path.exists(name) else None


def _from_timm(timm_name: str, name: str) -> Loaded:
    timm = import_extra("timm", "timm", f"The model {name}")
    with blaming(f"Loading the model {name}", "Check its name and the connection."):
        network = timm.create_model(timm_name, pretrained=True)
    return Loaded(_frozen(network), _short(name), _own_transform(network), _has_head(network))


def _from_transformers(name: str) -> Loaded:
    transformers = import_extra("transformers", "images", f"The model {name}")
    fix = f"Code in a model's repository is never run. {_CHOICES}"
    with blaming(f"Loading the model {name}", fix), quiet_transformers():
        network, missing = _with_weights(transformers.AutoModelForImageClassification, name)
    # A backbone is given a random head as it loads.
    _refuse_random_weights(name, [key for key in missing if not key.startswith("classifier")])
    return Loaded(network, _short(name), _processor(name), has_head=not missing)


def _with_weights(family: Any, name: str) -> tuple[torch.nn.Module, list[str]]:
    """The network, and the names of the weights that its files lack."""
    network, report = family.from_pretrained(name, trust_remote_code=False, output_loading_info=True)
    return _frozen(network), sorted(key for key in report["missing_keys"] if not key.endswith("num_batches_tracked"))


def _refuse_random_weights(name: str, missing: list[str]) -> None:
    if missing:
        raise SimEvalsError(f"{name} has no weights for {listing(missing, 4)}, so its outputs would be random.")


def _processor(name: str) -> Transform | None:
    """None where it was not saved with the model. The user is then asked for one."""
    transformers = import_extra("transformers", "images", f"The model {name}")
    try:
        with quiet_transformers():
            return transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError):
        return None


def _short(name: str) -> str:
    return Path(name).resolve().name if os.path.isdir(name) else name
