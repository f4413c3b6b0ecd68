"""Screen machine-learning explanations with trained agents before a human study."""

from importlib import import_module
from typing import Any

# Names load on first use, so that the command line starts without pandas or PyTorch.
_HOMES = {
    "Agent": "learning.agent",
    "Attribution": "kinds.attribution",
    "Context": "core.episode",
    "Counterfactuals": "kinds.counterfactuals",
    "Curves": "kinds.curves",
    "Domain": "core.domain",
    "Episode": "core.episode",
    "Highlight": "kinds.highlight",
    "Metric": "scoring.metrics",
    "NamedValues": "kinds.named_values",
    "PixelMaps": "kinds.images",
    "Result": "results.result",
    "Rules": "kinds.rules",
    "Sets": "kinds.sets",
    "SimEvalsError": "core.errors",
    "Task": "core.task",
    "bench": "suites.running",
    "compare": "humans.comparing",
    "evaluate": "api.evaluating",
    "explain": "api.explaining",
    "explains": "plugins.compatibility",
    "export": "humans.exporting",
    "get_agent": "plugins.registry",
    "get_explainer": "plugins.registry",
    "get_task": "plugins.registry",
    "keeps_splits_apart": "learning.agent",
    "load": "results.result",
    "plan": "humans.planning",
    "run": "api.running",
    "write_report": "report.writing",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'simevals' has no attribute {name!r}")
    return getattr(import_module(f"simevals.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
