"""A study with everything looked up and checked, ready for the long work."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from simevals.core.errors import Problems, SimEvalsError, Unsuited, listing, suggestion
from simevals.core.panel import Panel
from simevals.core.roles import DATA, ORACLE, SCORE, Combination, placebo_name
from simevals.core.target import Target
from simevals.core.task import Source, Task
from simevals.data.free_text import text_column_problems
from simevals.engine import prompting, record
from simevals.engine.arms import Material
from simevals.engine.audited import audited_table
from simevals.engine.concluding import Prepared, result_of
from simevals.engine.diagnostics import disagreement
from simevals.engine.gathering import Gathered, gather
from simevals.engine.screening import Screening
from simevals.engine.seeing import notes_on_eyes, open_eyes, seen
from simevals.engine.training import Trainer
from simevals.engine.workers import Workers
from simevals.learning.agent import Agent
from simevals.modalities.questions import OUTCOME, as_posed
from simevals.modalities.sources import source_of
from simevals.plugins import registry
from simevals.plugins.compatibility import alternatives, misfit
from simevals.plugins.registry import Plugin
from simevals.plugins.resolving import resolve_all
from simevals.plugins.study import Study, Sweep
from simevals.results.result import Result
from simevals.scoring.column_leaks import check_columns
from simevals.scoring.metrics import get_metric
from simevals.scoring.records import table_of

_DEFAULT_TRIALS = 10


@dataclass(frozen=True)
class Plan:
    study: Study
    task: Task
    source: Source
    explainers: Sequence[Plugin]
    agents: Sequence[Plugin]
    declared: Task  # before `ask` changed its question and metric

    @cached_property
    def description(self) -> dict[str, Any]:
        return record.describe(self.declared, self.study, self.explainers, self.agents, self.source.fingerprint)

    @property
    def identity(self) -> str:
        return record.identity(self.description)

    def gather(self, workers: Workers, explained: int | None = None) -> Gathered:
        eyes = open_eyes(self.task, workers)
        try:
            gathered = gather(self.source, self.task.domain, self.explainers, self.study, workers, explained=explained)
        except Unsuited as error:
            if error.failed:
                raise
            narrowed = "" if self.task.model_columns is None else "Explainers get only the `model_columns`."
            others = alternatives(self.task, is_number=self.source.quantity is not None, refused=error.reasons)
            message = " ".join(filter(None, [str(error), narrowed, others]))
            raise Unsuited(message, error.reasons) from error
        _check_suited(self.task, self.agents, gathered.material.outcomes.target)
        self._check_columns(gathered.material)
        _check_hidden(self.study, gathered.material.data)
        self.source.notes.extend(notes_on_eyes(self.task, gathered.material))
        if eyes is None or explained is not None:
            return gathered
        return replace(gathered, material=seen(gathered.material, eyes, workers))

    def run(self, workers: Workers) -> Result:
        prepared = self._prepare(workers)
        screenings = list(prepared.screenings.values())
        for agent in prompting.prompted_among(self.agents):
            for screening in screenings:
                prompting.check_screening(agent, screening)
            first = screenings[0]
            calls = prompting.calls_in_study(agent, self.study, first.material.data, len(first.arms), len(screenings))
            prompting.announce(agent, calls)
        return result_of(prepared, self.description, self.source, self.notes())

    def notes(self) -> list[str]:
        notes = ["The data is synthetic; these figures say nothing about real cases."] if self.task.synthetic else []
        if self.study.confirm:
            notes.append(
                "This is a confirmation: only the reserved cases are scored. Do not adjust the study and confirm again."
            )
        elif self.study.holdout:
            notes.append(
                f"{self.study.holdout:.0%} of groups are reserved. Score them once, at the end, with --confirm."
            )
        if self.study.curves and not any(isinstance(agent.instance, Agent) for agent in self.agents):
            notes.append("There are no learning curves, since they need a trained agent. Add one, such as 'mlp'.")
        return notes + self.source.notes

    def _check_columns(self, material: Material) -> None:
        """An outcome that was known in advance was checked before the model was fitted."""
        table = material.data.table()
        outcomes = material.outcomes
        source = self.source
        if table.empty:
            return
        if callable(self.task.cases) and (problems := text_column_problems(table, "Leave it out of the cases")):
            raise SimEvalsError(problems[0])
        if source.ask == "outcome" and source.target is None:
            check_columns(table, outcomes.labels, outcomes.groups, self.task.keep, outcomes.target)
        elif source.ask == "model-correct" and callable(self.task.cases):
            check_columns(table, pd.factorize(outcomes.details[OUTCOME])[0], outcomes.groups, self.task.keep)

    def _prepare(self, workers: Workers) -> Prepared:
        """All that needs the whole explanations. They are large, and are let go on return, before agents train."""
        study = self.study
        gathered = self.gather(workers)
        parts = gathered.material.parts()
        headline = next(iter(parts.values()))
        trials = _DEFAULT_TRIALS if study.tune is True else int(study.tune)
        trainer = Trainer(study.seed, trials, workers)
        suspects = self._may_know_labels()
        model_answers = self.source.model_answers
        screenings = {
            name: Screening.of(self.task, study, material, self.agents, trainer, suspects, model_answers)
            for name, material in parts.items()
        }
        return Prepared(
            screenings=screenings,
            disagreement=table_of(disagreement(headline.explanations, study.show)),
            explainers=_explainer_table(headline, gathered.measures),
            audited=audited_table(self.source.audited, self.task, self.explainers, study),
            failures=gathered.failures | _failed_combinations(study.combinations, gathered.failures),
        )

    def _may_know_labels(self) -> list[str]:
        """Built-in explainers never meet a label. Where each case has its own model, an honest arm may tell it all."""
        model_predicts_outcome = self.source.model_predicts_label or self.source.ask == "model-correct"
        if callable(self.task.cases) and not model_predicts_outcome:
            return []
        return [explainer.name for explainer in self.explainers if not explainer.built_in]


def _check_suited(task: Task, agents: Sequence[Plugin], target: Target) -> None:
    get_metric(task.metric, target)
    for agent in prompting.prompted_among(agents) if target.label_type == "number" else ():
        raise SimEvalsError(
            f"The task asks for a number, and the agent {agent.name!r} only chooses among answers. Leave it out, or "
            "cut the label into classes."
        )
    for agent in agents:
        if isinstance(agent.instance, Agent) and target.label_type not in agent.instance.label_types:
            asked, learned = ("a number", "classes") if target.label_type == "number" else ("a class", "numbers")
            raise SimEvalsError(
                f"The task asks for {asked}, and the agent {agent.name!r} learns only {learned} (its `label_types`). "
                "Choose another, such as 'mlp' or 'linear'."
            )


def _failed_combinations(combinations: Sequence[Combination], failures: Mapping[str, str]) -> dict[str, str]:
    messages = {}
    for combination in combinations:
        failed = [part for part in combination.parts if part in failures]
        if failed:
            messages[combination.name] = f"The arm {combination.name!r} was left out, since {listing(failed)} failed."
    return messages


def _check_hidden(study: Study, data: Panel) -> None:
    swept = study.sweep.hidden if isinstance(study.sweep, Sweep) else []
    settings = [study.show.hidden, *swept]
    if any(settings) and data.innermost.sort != "tables":
        raise SimEvalsError("`hidden` is for a table's columns, and texts and images have none. Remove it.")
    named = [name for hidden in settings if hidden != "all" for name in hidden]
    columns = data.names
    known = set(map(str, columns))
    for name in named:
        if name not in known:
            raise SimEvalsError(f"The cases have no column {name!r} (named by `hidden`). {suggestion(name, columns)}")


def make_plan(study: Study, cache: bool = True) -> Plan:
    problems = Problems()
    explainers = resolve_all("explainer", study.single_explainers, problems)
    agents = resolve_all("agent", study.agents, problems)
    arms: list[Plugin | Combination] = [*explainers, *study.combinations]
    registry.check_names_differ("explainer", arms, problems)
    registry.check_names_differ("agent", agents, problems)
    names = [arm.name for arm in arms]
    if taken := set(names) & {DATA, SCORE, ORACLE, *map(placebo_name, names)}:
        problems.add(f"The arm name {listing(sorted(taken))} is the study's own. Rename that explainer with `as`.")
    for name in study.trusted:
        if name not in names:
            problems.add(f"The study has no arm {name!r} (named by `trusted`). {suggestion(name, names)}")
    with problems.collecting():
        task = task_of(study.task)
        _refuse_misfits(explainers, task, problems)
        source = source_of(task, study.seed, cache)
    problems.raise_any()
    posed = as_posed(task, source)
    if source.target is not None:
        _check_suited(posed, agents, source.target)
    return Plan(study, posed, source, explainers, agents, task)


def _refuse_misfits(explainers: Sequence[Plugin], task: Task, problems: Problems) -> None:
    reasons = []
    for explainer in explainers:
        if reason := misfit(explainer, task):
            reasons.append(f"The explainer {explainer.name!r} cannot run: {reason}")
    if reasons:
        problems.add(" ".join([*reasons, alternatives(task)]))


def task_of(given: Any) -> Task:
    if isinstance(given, Task):
        return given
    if isinstance(given, str):
        return registry.get_task(given)
    options = dict(given) if isinstance(given, Mapping) else {}
    name = options.pop("name", None)
    if not isinstance(name, str):
        raise SimEvalsError('The study names no task. Add a [task] table with a `name`, such as "fraud".')
    return registry.get_task(name, **options)


def _explainer_table(material: Material, measures: pd.DataFrame) -> pd.DataFrame:
    rows = [
        {
            "arm": name,
            "kind": type(panel).__name__,
            "method": getattr(panel, "method", ""),
            "scale": getattr(panel, "scale", ""),
            **measures.loc[name].dropna().to_dict(),
        }
        for name, panel in material.explanations.items()
    ]
    return pd.DataFrame(rows)
