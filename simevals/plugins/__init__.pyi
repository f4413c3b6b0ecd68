from .compatibility import explains
from .loading import load_study
from .registry import Plugin, get_agent, get_explainer, get_task
from .study import Study

__all__ = ["Plugin", "Study", "explains", "get_agent", "get_explainer", "get_task", "load_study"]
