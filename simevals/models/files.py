"""Models in files. A pickle can run any code, so one is opened only on request, and none is written."""

import os
import sys
from importlib import import_module
from operator import attrgetter
from os import PathLike
from pathlib import Path
from typing import Any

import joblib

from simevals.core.errors import SimEvalsError, blaming, import_extra
from simevals.core.user_code import is_reference, load_reference
from simevals.models.foreign import library_of, xgboost_estimator
from simevals.models.suffixes import MODEL_SUFFIXES
from simevals.models.trusted import TRUSTED_NAMES


def load_model(given: Any, allow_pickle: bool) -> Any:
    """A model named by a file, `module:attribute` or `file.py:name`. Anything else is returned as it is."""
    if not isinstance(given, str | PathLike):
        return given
    name = str(given)
    if is_reference(name):
        return load_reference(name, "model")
    path = Path(os.path.expanduser(name))
    if path.suffix.lower() in MODEL_SUFFIXES:
        if not os.path.isfile(path):
            raise SimEvalsError(f"There is no model file {path}. Check the path.")
        with blaming(f"Loading the model {path}", "Check that the file is what its ending says."):
            return _read(path, allow_pickle)
    module, colon, attribute = name.partition(":")
    if not colon:
        return name
    if "" not in sys.path:
        sys.path.append("")  # an installed command does not look in the current folder
    with blaming(f"Loading the model {name}"):
        return attrgetter(attribute)(import_module(module))


def _read(path: Path, allow_pickle: bool) -> Any:
    suffix = path.suffix.lower()
    if suffix == ".txt":
        return import_module("lightgbm").Booster(model_file=path)
    if suffix in (".json", ".ubj"):
        return xgboost_estimator(import_extra("xgboost", "xgboost", str(path)).Booster(model_file=path))
    if suffix == ".cbm":
        catboost = import_extra("catboost", "catboost", str(path))
        model = catboost.CatBoost().load_model(str(path))
        return catboost.to_classifier(model) if len(model.classes_) else catboost.to_regressor(model)
    if suffix == ".skops":
        return from_skops(path.read_bytes(), allow_pickle)
    if not allow_pickle:
        raise SimEvalsError(
            f"{path} is a pickle, and opening one can run any code. If you trust it, add --allow-pickle; "
            "or save the model with skops or in its library's own format."
        )
    return import_module("torch").load(path, weights_only=False) if suffix in (".pt", ".pth") else joblib.load(path)


def from_skops(content: bytes, trust_all: bool = False) -> Any:
    import skops.io

    types = skops.io.get_untrusted_types(data=content)
    unknown = [name for name in types if name not in TRUSTED_NAMES]
    if unknown and not trust_all:
        raise SimEvalsError(f"The skops file would run {', '.join(unknown)}. If you trust it, add --allow-pickle.")
    return skops.io.loads(content, trusted=types)


def to_skops(estimator: Any) -> bytes:
    import skops.io

    return skops.io.dumps(estimator)


def save_model(estimator: Any, folder: Path) -> str | None:
    """The file's name; None for a function or a network, which the user has as code."""
    library = library_of(estimator)
    if library in ("lightgbm", "xgboost", "catboost"):
        name = {"lightgbm": "model.txt", "xgboost": "model.json", "catboost": "model.cbm"}[library]
        getattr(estimator, "booster_", estimator).save_model(str(folder / name))
        return name
    if not hasattr(estimator, "get_params"):
        return None
    (folder / "model.skops").write_bytes(to_skops(estimator))
    return "model.skops"
