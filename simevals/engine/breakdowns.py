"""A screening's further tables: slices, reliance, learning curves, sweeps and predictions."""

from collections.abc import Iterator, Sequence

import pandas as pd

from simevals.core.panel import Panel
from simevals.core.view import View
from simevals.engine.arms import build_arms
from simevals.engine.curves import LearningCurve
from simevals.engine.screening import Screening
from simevals.plugins.study import Study, Sweep
from simevals.results.result import no_trials
from simevals.scoring.records import CurveRow, PeopleRow, RelianceRow, SliceRow, SweepRow
from simevals.scoring.slices import Slicer

_DEFAULT_SWEEP = Sweep(top_k=[1, 3, 6, "all"], digits=[1, 2], sign_only=[True], hidden=["all"])


def slices_and_reliance(screening: Screening) -> tuple[list[SliceRow], list[RelianceRow]]:
    score = screening.material.case_score
    model_beliefs = None
    # A predicted number is neither right nor wrong, and cannot be followed or overruled outright.
    if score is not None and score.about_label and score.is_probability:
        model_beliefs = score.probabilities()
    slicer = Slicer(screening.material.outcomes, screening.design.scored, screening.metric, model_beliefs)
    slices, reliance = [], []
    for agent, predictions in screening.predictions.items():
        slices += slicer.slices(agent, screening.arms, predictions)
        reliance += slicer.reliance(agent, predictions)
    return slices, reliance


def as_slice(screening: Screening, part: str) -> list[SliceRow]:
    """These cases as a breakdown of another screening's result."""
    cases = len(screening.scorer.cases)
    return [
        SliceRow(agent=row.agent, arm=row.arm, by="part", slice=part, cases=cases, bits=row.bits, score=row.score)
        for row in screening.scored.rows
    ]


def curves(screening: Screening) -> list[CurveRow]:
    wanted = screening.study.curves
    if not wanted:
        return []
    sizes = None if isinstance(wanted, bool) else wanted
    rows = []
    for agent in screening.trained_agents:
        curve = LearningCurve(screening.trainer, agent, screening.arms, screening.design, screening.scorer)
        rows += curve.rows(screening.predictions[agent.name], sizes)
    return rows


def sweeps(screening: Screening) -> list[SweepRow]:
    """The table under each other view. Agents train again only on the arms that it changes."""
    study = screening.study
    headline = {arm.name: arm.observations for arm in screening.arms}
    rows = []
    for setting, value, view in other_views(study, screening.material.data):
        arms = build_arms(
            screening.material, view, study.seed, study.combinations, show_score=screening.task.show_score
        )
        changed = [arm for arm in arms if not arm.observations.shows_the_same(headline[arm.name])]
        stage = f"Sweep: {setting} = {value}"
        scored = screening.score(arms, screening.answers.updated(screening.ask(changed, stage, stage)))
        rows += [SweepRow(setting=setting, value=value, row=row) for row in scored.rows if row.role != "reference"]
    return rows


def other_views(study: Study, data: Panel) -> Iterator[tuple[str, str, View]]:
    """Each swept setting's name, its value as text, and the view with that value."""
    if study.sweep is False:
        return
    sweep = _DEFAULT_SWEEP if study.sweep is True else study.sweep
    if data.innermost.sort != "tables":
        sweep = sweep.model_copy(update={"hidden": []})  # texts and images have no columns to hide
    for setting, values in sweep:
        for value in values:
            text = ", ".join(value) if isinstance(value, list) else str(value).lower()
            yield setting, text, study.show.model_copy(update={setting: value})


def prediction_table(screening: Screening) -> pd.DataFrame:
    cases, outcomes = screening.scorer.cases, screening.scorer.outcomes
    labels = outcomes.target.decode(outcomes.labels)
    tables = []
    for agent, by_arm in screening.predictions.items():
        for arm, predictions in by_arm.items():
            beliefs = outcomes.target.belief_columns(predictions.probabilities[cases], outcomes.labels)
            tables.append(pd.DataFrame({"arm": arm, "agent": agent, "case": cases, "label": labels, **beliefs}))
    return _stacked(tables)


def people(screening: Screening) -> list[PeopleRow]:
    return [
        row
        for agent, simulation in screening.simulations.items()
        for row in simulation.spreads(screening.arms, screening.answers.responses[agent], screening.metric)
    ]


def simulated_table(screening: Screening) -> pd.DataFrame:
    tables = [
        simulation.response_table(arm, responses)
        for agent, simulation in screening.simulations.items()
        for arm, responses in screening.answers.responses[agent].items()
    ]
    return _stacked(tables)


def _stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True) if tables else no_trials()
