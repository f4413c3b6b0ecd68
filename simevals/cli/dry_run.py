"""Showing what a study would do, without training an agent."""

from collections.abc import Iterator, Sequence

import numpy as np
from rich.console import Console

from simevals.core.folds import FOLDS
from simevals.core.labels import Classes
from simevals.core.target import Target
from simevals.data.columns import Column
from simevals.engine import prompting
from simevals.engine.arms import Material, build_arms
from simevals.engine.concluding import protocol_of
from simevals.engine.plan import Plan, make_plan
from simevals.engine.responding import Responding
from simevals.engine.screening import briefing_of
from simevals.engine.workers import open_workers
from simevals.kinds.observations import Arm
from simevals.kinds.table import Table
from simevals.learning.dealing import Deal
from simevals.learning.respondent import Population
from simevals.learning.sessions import Lessons
from simevals.plugins.registry import Plugin
from simevals.plugins.study import Study
from simevals.report.readings import INFORMATION, USE
from simevals.report.terminal import grid
from simevals.report.wording import describe_protocol

_EXPLAINED = 16


def show_dry_run(study: Study, screen: Console) -> None:
    plan = make_plan(study, cache=False)
    with open_workers(lambda *_: None, cache=False) as workers:
        material = plan.gather(workers, explained=_EXPLAINED).material
    outcomes = material.outcomes
    screen.print(grid("Columns", ["column", "type", "distinct", "missing"], _columns(material)))
    target = outcomes.target
    counts = zip(target.names, np.bincount(outcomes.labels), strict=True) if isinstance(target, Classes) else ()
    sizes = plan.source.sizes | {
        "agents' cases": len(outcomes.labels),
        **{f"  labelled {name!r}": count for name, count in counts},
        "independent groups": len(np.unique(outcomes.groups)),
        "folds": FOLDS,
    }
    screen.print(grid("Split", ["part", "size"], [[name, f"{size:,}"] for name, size in sizes.items()]))
    first = material.take(
        np.arange(min((len(explanation.values) for explanation in material.explanations.values()), default=1))
    )
    arms = build_arms(
        first,
        plan.study.show,
        plan.study.seed,
        plan.study.combinations,
        show_score=plan.task.show_score,
        oracle=plan.study.oracle,
    )
    case = "The first synthetic case" if plan.task.synthetic else "The first case"
    screen.print(grid(f"{case}, under each arm", ["arm", "shows"], [[arm.name, _observation(arm)] for arm in arms]))
    screen.print(grid("Agents", ["agent", "reading"], _agents(plan.agents, target)))
    workloads = [_workload(agent, plan, material, arms) for agent in prompting.prompted_among(plan.agents)]
    for note in _about_label(material) + plan.notes() + workloads:
        screen.print(f"Note: {note}", soft_wrap=not screen.is_terminal)
    screen.print("No problems found. Nothing was written.", style="bold")


def _agents(agents: Sequence[Plugin], target: Target) -> Iterator[list[str]]:
    for agent in agents:
        if isinstance(agent.instance, Population):
            protocol = describe_protocol(protocol_of(agent.instance), {"label_type": target.label_type})
            yield [agent.name, f"{USE}. {protocol}."]
        else:
            yield [agent.name, f"{INFORMATION}. An agent trained on the cases."]


def _workload(agent: Plugin, plan: Plan, material: Material, arms: Sequence[Arm]) -> str:
    """Each arm is checked on a session made up of the few cases that were explained."""
    shown = len(arms[0].observations.data.values)
    practice = (np.arange(agent.instance.practice) % shown)[None]
    lessons = Lessons(practice, material.outcomes.labels[practice] if agent.instance.feedback else None)
    deal = Deal(Lessons(practice[:, :0], None), lessons, np.arange(shown)[None])
    briefing = briefing_of(plan.task, material, plan.source.model_answers)
    work = {f"the arm {arm.name!r}": Responding(agent, arm.observations, briefing, deal, seed=0) for arm in arms}
    prompting.check_arms(work)
    calls = prompting.calls_in_study(agent, plan.study, material.data, len(arms), len(material.parts()))
    return prompting.workload(agent, calls)


def _about_label(material: Material) -> list[str]:
    outcomes = material.outcomes
    if not isinstance(outcomes.target, Classes):
        lowest, median, highest = np.quantile(outcomes.labels, [0, 0.5, 1])
        return [f"The label is a number from {lowest:,.8g} to {highest:,.8g}, with a median of {median:,.8g}."]
    if material.data.is_choice or material.data.innermost is not material.data:
        return []
    return [f"The positive class is {outcomes.target.names[-1]!r}."]


def _columns(material: Material) -> Iterator[list[str]]:
    data = material.data
    panels = [data] if data.innermost is data else [Table(data.values), data.innermost]
    for panel, name in ((part, name) for part in panels for name in part.names):
        values = panel.values[name]
        yield [
            str(name),
            Column.of(values).type if name in panel.table() else "text",
            f"{values.nunique():,}",
            f"{values.isna().sum():,}",
        ]


def _observation(arm: Arm) -> str:
    """The arm's newest panel in full, after the names of those already shown above. A combination has no new one."""
    *earlier, (_, newest) = arm.observations.panels.items()
    if len(arm.observations.explanations) > 1:
        return " + ".join(arm.observations.panels)
    lines = "; ".join(f"{name}: {text}" for name, text in newest.draw(0)) or "nothing selected"
    return " + ".join([*(part for part, _ in earlier), lines])
