"""Putting a screened study's rows, advice and tables together as a result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simevals.core.task import Source
from simevals.engine import breakdowns, record
from simevals.engine.curves import training_size
from simevals.engine.prompting import prompted_among
from simevals.engine.screening import Screening
from simevals.learning.prompted import Prompted
from simevals.learning.respondent import Population
from simevals.results.facts import Facts, Protocol
from simevals.results.result import Result, main_table
from simevals.scoring.advice import cautions, conclude
from simevals.scoring.records import ArmRow, RelianceRow, table_of
from simevals.scoring.wording import in_words


@dataclass(frozen=True)
class Prepared:
    """A study whose explanations are made, and whose agents are yet to train."""

    screenings: dict[str, Screening]  # by part of the cases, the headline first
    disagreement: pd.DataFrame
    explainers: pd.DataFrame
    audited: pd.DataFrame
    failures: dict[str, str]


def result_of(prepared: Prepared, description: dict[str, Any], source: Source, notes: Sequence[str]) -> Result:
    """Train the agents and score them."""
    (part, screening), *other_parts = prepared.screenings.items()
    scored = screening.scored
    slices, reliance = breakdowns.slices_and_reliance(screening)
    curves = breakdowns.curves(screening)
    sweeps = breakdowns.sweeps(screening)
    for name, other in other_parts:
        slices += breakdowns.as_slice(other, name)

    has_score = screening.arms[-1].observations.score is not None
    conclusion = conclude(
        scored.rows,
        scored.pairs,
        scored.combinations,
        screening.agents[0].name,
        screening.margin,
        has_score=has_score,
        null_is_expected=_null_is_expected(screening, source),
        language_models=[agent.name for agent in prompted_among(screening.agents)],
    )
    people = breakdowns.people(screening)
    reliance += [
        RelianceRow(agent=row.agent, arm=row.arm, over_reliance=row.over_reliance, under_reliance=row.under_reliance)
        for row in people
        if not np.isnan(row.over_reliance)
    ]
    on_validation = [note for simulation in screening.simulations.values() for note in simulation.notes(screening.arms)]
    advice = conclusion.advice
    if prepared.failures:
        advice += f" This leaves out {in_words(list(prepared.failures))}, which failed."
    unreadable = {arm.name: arm.observations.unreadable() for arm in screening.arms}
    rows = scored.rows + _failed_rows(screening, list(prepared.failures))
    return Result(
        identity=record.identity(description),
        study=description,
        facts=_facts(screening, part, source),
        shortlist=conclusion.shortlist,
        contenders=conclusion.contenders,
        advice=advice,
        notes=[*notes, *on_validation, *_on_prose(screening), *cautions(scored.rows, scored.leaks, unreadable)],
        failures=prepared.failures,
        table=main_table([row.columns() for row in rows]),
        pairs=table_of(scored.pairs),
        combinations=table_of(scored.combinations),
        slices=table_of(slices),
        reliance=table_of(reliance),
        people=table_of(people),
        curves=table_of(curves),
        sweeps=table_of(sweeps),
        disagreement=prepared.disagreement,
        explainers=prepared.explainers,
        predictions=breakdowns.prediction_table(screening),
        simulated=breakdowns.simulated_table(screening),
        cases=record.case_table(screening.material, screening.design),
        shown=record.shown_table(screening.arms),
        audited=prepared.audited,
    )


def _on_prose(screening: Screening) -> list[str]:
    """A trained agent's null on prose is narrower than on numbers, which it reads in full."""
    in_sentences = {
        arm.name
        for arm in screening.arms
        if any(panel.innermost.is_in_sentences for panel in arm.observations.explanations.values())
    }
    trained = (row for row in screening.scored.rows if row.role == "explanation" and not row.is_of_people)
    doubted = list(dict.fromkeys(row.arm for row in trained if row.arm in in_sentences and row.verdict != "helps"))
    if not doubted:
        return []
    return [
        f"Trained agents learn which wordings go with which answer, and follow no argument. So {in_words(doubted)} "
        "may still help a reader who does, such as a person or the agent llm."
    ]


def _null_is_expected(screening: Screening, source: Source) -> bool:
    """With one model and every feature on the screen, an explanation is a function of what is already shown."""
    has_one_model = not callable(screening.task.cases) and screening.material.score is not None
    return has_one_model and not screening.study.show.hidden and (source.model_answers or source.relabelled)


def _failed_rows(screening: Screening, failed: Sequence[str]) -> list[ArmRow]:
    metrics = {row.agent: row.metric for row in screening.scored.rows}
    return [
        ArmRow(agent=agent, arm=arm, role="explanation", metric=metric, verdict="failed", flags=("failed",))
        for agent, metric in metrics.items()
        for arm in failed
    ]


def protocol_of(population: Population) -> Protocol:
    return Protocol(
        people=population.people,
        practice=population.practice,
        feedback=population.feedback,
        trials=population.trials,
        mix=population.mix,
        explanation_at_test=population.explanation_at_test,
        is_validated=population.track_record() is not None,
        is_prompted=isinstance(population, Prompted),
    )


def _facts(screening: Screening, part: str, source: Source) -> Facts:
    task, outcomes = screening.task, screening.scorer.outcomes
    is_choice = screening.material.data.is_choice
    has_classes = outcomes.target.label_type == "classes"
    quarters = [0.25, 0.5, 0.75]
    quartiles = np.quantile(outcomes.labels, quarters, weights=outcomes.weights, method="inverted_cdf")
    return Facts(
        task=task.name,
        synthetic=task.synthetic,
        part=part,
        is_choice=is_choice,
        label_type=outcomes.target.label_type,
        classes=outcomes.classes.names if has_classes else [],
        class_shares=outcomes.shares.tolist() if has_classes else [],
        quartiles=[] if has_classes else quartiles.tolist(),
        cases=len(outcomes.labels),
        groups=screening.scorer.groups,
        training_cases=training_size(screening.design),
        entropy=outcomes.entropy,
        margin=screening.margin,
        higher_is_better=screening.metric.higher_is_better,
        data_digest=source.fingerprint,
        versions=record.versions(),
        question=screening.question,
        ask=source.ask,
        model_answers=source.model_answers,
        populations=list(screening.simulations),
        protocols={name: protocol_of(simulation.agent.instance) for name, simulation in screening.simulations.items()},
        model=record.model_name(task),
        scenarios=source.scenarios,
        untested_scenarios=source.untested_scenarios,
        audited="" if source.audited is None else source.audited.description,
        shown={name: panel.description() for name, panel in record.shown_panels(screening.arms).items()},
    )
