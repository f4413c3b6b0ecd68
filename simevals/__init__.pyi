from .api import evaluate, explain, run
from .core import Context, Domain, Episode, Feature, Metric, Panel, Screen, SimEvalsError, Task, View, blocks
from .humans import compare, export, plan
from .kinds import (
    Attribution,
    Counterfactuals,
    Curves,
    Highlight,
    LinearModel,
    NamedValues,
    PixelMaps,
    Prose,
    Rules,
    Sets,
    Tree,
)
from .learning import Agent, Briefing, Respondent, keeps_splits_apart
from .plugins import explains, get_agent, get_explainer, get_task
from .report import write_report
from .results import Result, load
from .suites import bench
from .validation import validate

__all__ = [
    "Agent",
    "Attribution",
    "Briefing",
    "Context",
    "Counterfactuals",
    "Curves",
    "Domain",
    "Episode",
    "Feature",
    "Highlight",
    "LinearModel",
    "Metric",
    "NamedValues",
    "Panel",
    "PixelMaps",
    "Prose",
    "Respondent",
    "Result",
    "Rules",
    "Screen",
    "Sets",
    "SimEvalsError",
    "Task",
    "Tree",
    "View",
    "bench",
    "blocks",
    "compare",
    "evaluate",
    "explain",
    "explains",
    "export",
    "get_agent",
    "get_explainer",
    "get_task",
    "keeps_splits_apart",
    "load",
    "plan",
    "run",
    "validate",
    "write_report",
]
