"""The code that is known without being declared: SimEvals by its source, and libraries by their installation."""

import hashlib
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, distributions, version
from importlib.util import find_spec
from pathlib import Path

OUR_PACKAGES = ("simevals", "simevals_tasks", "simevals_explainers", "simevals_agents")

# The libraries whose objects are wholly described by their state. Any other may hold a handle on a server or a file.
_MODEL_PACKAGES = ("numpy", "scipy", "pandas", "sklearn", "imblearn", "lightgbm", "xgboost", "catboost", "torch")
_EXPLAINER_PACKAGES = ("shap", "lime", "captum")
_STANDARD_PACKAGES = (
    "_collections", "_functools", "_operator", "abc", "builtins", "collections", "copyreg", "datetime", "decimal",
    "fractions", "functools", "math", "operator", "pathlib", "re", "types", "typing", "zoneinfo",
)  # fmt: skip
KNOWN_PACKAGES = frozenset({*OUR_PACKAGES, *_MODEL_PACKAGES, *_EXPLAINER_PACKAGES, *_STANDARD_PACKAGES})

# Distributions whose versions a result records and a worker must share, where they are installed.
_LIBRARIES = (
    "simevals", "numpy", "scipy", "pandas", "scikit-learn", "lightgbm", "torch", "numba", "shap", "lime", "optuna",
    "captum", "catboost", "imbalanced-learn", "sentence-transformers", "timm", "torchvision", "transformers",
    "xgboost", "xgboost-cpu",
)  # fmt: skip


@cache
def library_versions() -> dict[str, str]:
    versions = {}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


@cache
def source_digest() -> str:
    """Our own source counts by its text, since a checkout changes without its version changing."""
    return _text_digest(_folders(OUR_PACKAGES))


@cache
def installation() -> str:
    """Covers every installed distribution, so that no list of those which affect a result can fall behind."""
    # A RECORD lists the digest of each file as it was installed.
    records = {
        _digest(package.read_text("RECORD") or f"{package.name} {package.version}") for package in distributions()
    }
    checkouts = [
        folder
        for folder in _folders([*_MODEL_PACKAGES, *_EXPLAINER_PACKAGES])
        if folder.parent.name not in ("site-packages", "dist-packages")
    ]
    return _digest(repr([sys.version, source_digest(), sorted(records), _text_digest(checkouts)]))


def _folders(packages: Iterable[str]) -> list[Path]:
    specs = [find_spec(name) for name in packages]
    return [Path(folder) for spec in specs if spec for folder in spec.submodule_search_locations or ()]


def _text_digest(folders: Iterable[Path]) -> str:
    whole = hashlib.sha256()
    for folder in folders:
        for path in sorted([*folder.rglob("*.py"), *folder.rglob("*.pyi")]):
            whole.update(path.read_bytes())
    return whole.hexdigest()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
