"""Contract checks for plugin authors. Each raises AssertionError with the rule that was broken."""

from simevals.testing.kinds import check_kind
from simevals.testing.plugins import check_agent, check_explainer, check_task

__all__ = ["check_agent", "check_explainer", "check_kind", "check_task"]
