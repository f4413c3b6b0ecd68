"""Screen machine-learning explanations with trained agents before a human study."""

from importlib import import_module
from typing import Any

# Names load on first use, so that the command line starts without pandas or PyTorch.
_HOMES = {
    "Agent": "learning.agent",
    "Attribution": "kinds.attribution",
    "Context": "cases",
    "Counterfactuals": "kinds.counterfactuals",
    "Curves": "kinds.curves",
    "Domain": "domain",
    "Episode": "cases",
    "Highlight": "kinds.highlight",
    "Metric": "scoring.metrics",
    "NamedValues": "kinds.named_values",
    "PixelMaps": "kinds.images",
    "Result": "result",
    "Rules": "kinds.rules",
    "Sets": "kinds.sets",
    "SimEvalsError": "errors",
    "Task": "task",
    "bench": "suites.running",
    "compare": "humans.comparing",
    "evaluate": "evaluating",
    "explain": "explaining",
    "explains": "fit",
    "export": "humans.exporting",
    "get_agent": "registry",
    "get_explainer": "registry",
    "get_task": "registry",
    "keeps_splits_apart": "learning.agent",
    "load": "result",
    "plan": "humans.planning",
    "run": "api",
    "write_report": "report.writing",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'simevals' has no attribute {name!r}")
    return getattr(import_module(f"simevals.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
