"""A study's list of explainers or agents, looked up and checked."""

from collections.abc import Sequence
from typing import Any

from simevals.core.errors import Problems
from simevals.learning.agent import Agent
from simevals.learning.respondent import Population
from simevals.plugins import registry
from simevals.plugins.registry import Plugin


def resolve_all(kind: registry.Kind, given: Sequence[Any], problems: Problems) -> list[Plugin]:
    plugins = []
    for entry in given:
        with problems.collecting():
            plugin = registry.resolve(kind, entry)
            plugins.append(plugin)
            instance = plugin.instance
            if not (isinstance(instance, Agent | Population) if kind == "agent" else callable(instance)):
                wanted = "a simevals.Agent or Respondent" if kind == "agent" else "a function of (cases, context)"
                problems.add(f"The {kind} {plugin.name!r} should be a registered name, `file.py:name` or {wanted}.")
    return plugins
