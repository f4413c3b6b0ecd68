"""What is done for a language model before it is called: checking every arm, and saying what it will cost."""

import logging
from collections.abc import Iterable, Mapping

from simevals.core.errors import BeyondAgent, SimEvalsError
from simevals.core.panel import Panel
from simevals.engine.breakdowns import other_views
from simevals.engine.responding import Responding
from simevals.engine.screening import Screening
from simevals.learning.prompted import Prompted
from simevals.plugins.registry import Plugin
from simevals.plugins.study import Study


def prompted_among(agents: Iterable[Plugin]) -> list[Plugin]:
    return [agent for agent in agents if isinstance(agent.instance, Prompted)]


def check_arms(work: Mapping[str, Responding]) -> None:
    """The keys say which arm each is, as in "the arm 'pdp'"."""
    for arm, item in work.items():
        try:
            item.agent.instance.check(item.sessions())
        except SimEvalsError as error:
            refusal = BeyondAgent if isinstance(error, BeyondAgent) else SimEvalsError
            raise refusal(f"The agent {item.agent.name!r} cannot take {arm}: {error}") from error


def check_screening(agent: Plugin, screening: Screening) -> None:
    simulation = screening.simulations[agent.name]
    check_arms({f"the arm {arm.name!r}": simulation.work(arm) for arm in screening.arms})


def calls_in_study(agent: Plugin, study: Study, data: Panel, arms: int, parts: int) -> int:
    """Each part of the cases is screened apart, and the first again under each swept view."""
    rounds = parts + len(list(other_views(study, data)))
    return rounds * arms * agent.instance.people * agent.instance.trials


def workload(agent: Plugin, calls: int) -> str:
    """Fewer are made where prompts are alike or were answered before."""
    return f"{agent.name} will make at most {calls:,} calls to {agent.instance.where()}."


def announce(agent: Plugin, calls: int) -> None:
    """As a warning, which Python prints even where no progress is shown and no logging is set up."""
    logging.getLogger("simevals").warning(workload(agent, calls))
