"""Putting agents through a study's arms, and scoring them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from simevals.core import seeds
from simevals.core.folds import CrossValidation, Predictions, assign_folds
from simevals.core.metric import Metric
from simevals.core.task import Task
from simevals.engine.arms import Material, build_arms
from simevals.engine.responding import responses_to
from simevals.engine.simulating import Simulation
from simevals.engine.training import Item, Trainer
from simevals.kinds.observations import Arm, Observations
from simevals.learning.respondent import Population
from simevals.learning.sessions import Briefing, Responses
from simevals.plugins import registry
from simevals.plugins.registry import Plugin
from simevals.plugins.study import Study
from simevals.report.wording import question_about
from simevals.scoring.intervals import Scorer
from simevals.scoring.leaks import LeakDetector
from simevals.scoring.metrics import get_metric
from simevals.scoring.records import ArmRow, CombinationRow, Flag, PairRow
from simevals.scoring.rows import score_arms

# Leaks are found by what a trained agent makes of an arm. This one is trained, unseen, for a study that has none.
_LEAK_FINDER = "linear"


@dataclass(frozen=True)
class Answers:
    """By agent, then by arm."""

    predictions: dict[str, dict[str, Predictions]]
    responses: dict[str, dict[str, Responses]]

    def updated(self, fresh: "Answers") -> "Answers":
        return Answers(
            {agent: by_arm | fresh.predictions[agent] for agent, by_arm in self.predictions.items()},
            {agent: by_arm | fresh.responses[agent] for agent, by_arm in self.responses.items()},
        )


@dataclass(frozen=True)
class Scored:
    """Every agent's rows, and how each leaking arm gives the label away."""

    rows: list[ArmRow]
    pairs: list[PairRow]
    combinations: list[CombinationRow]
    leaks: dict[str, str]


@dataclass(frozen=True)
class Screening:
    task: Task
    study: Study
    material: Material  # with the whole explanations only if a sweep needs more than the arms show
    arms: Sequence[Arm]
    agents: Sequence[Plugin]
    trainer: Trainer
    model_answers: bool  # the model's output is an answer to the question
    may_know_labels: Collection[str]  # arms from one model for all cases, made where the labels are at hand

    @classmethod
    def of(
        cls,
        task: Task,
        study: Study,
        material: Material,
        agents: Sequence[Plugin],
        trainer: Trainer,
        may_know_labels: Collection[str] = (),
        model_answers: bool = False,
    ) -> Self:
        arms = build_arms(
            material, study.show, study.seed, study.combinations, show_score=task.show_score, oracle=study.oracle
        )
        kept = material if study.sweep else replace(material, explanations={})
        return cls(task, study, kept, arms, agents, trainer, model_answers, may_know_labels)

    @cached_property
    def design(self) -> CrossValidation:
        outcomes, reserved = self.material.outcomes, self.material.reserved
        rng = seeds.generator(self.study.seed, "folds")
        folds = np.empty(len(reserved), dtype=int)
        for cases in (~reserved, reserved):
            if cases.any():
                folds[cases] = assign_folds(outcomes.strata[cases], outcomes.groups[cases], rng)
        scored = reserved if self.study.confirm else ~reserved
        return CrossValidation.of(outcomes, folds, ~reserved, scored)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.material.outcomes, np.flatnonzero(self.design.scored))

    @property
    def metric(self) -> Metric:
        return get_metric(self.task.metric, self.material.outcomes.target)

    @property
    def margin(self) -> float:
        """The smallest gain that matters, in bits."""
        return self.scorer.outcomes.margin(self.study.margin)

    @property
    def question(self) -> str:
        return _question(self.task, self.material)

    @property
    def trained_agents(self) -> list[Plugin]:
        return [agent for agent in self.agents if not isinstance(agent.instance, Population)]

    @cached_property
    def simulations(self) -> dict[str, Simulation]:
        outcomes = self.material.outcomes
        told = briefing_of(self.task, self.material, self.model_answers)
        return {
            agent.name: Simulation.of(agent, told, self.arms, outcomes, self.design, self.study.seed)
            for agent in self.agents
            if isinstance(agent.instance, Population)
        }

    @cached_property
    def answers(self) -> Answers:
        return self.ask(self.arms, "Training agents", "Simulating people")

    @property
    def predictions(self) -> dict[str, dict[str, Predictions]]:
        return self.answers.predictions

    @cached_property
    def scored(self) -> Scored:
        return self.score(self.arms, self.answers)

    def ask(self, arms: Sequence[Arm], training_stage: str, simulating_stage: str) -> Answers:
        names = [arm.name for arm in arms]
        trained = self.trained_agents
        items = [Item(agent, arm, self.design) for agent in trained for arm in arms]
        predictions = iter(self.trainer.run(items, training_stage))
        responses = {}
        for agent, simulation in self.simulations.items():
            work = [simulation.work(arm) for arm in arms]
            responses[agent] = dict(zip(names, responses_to(work, simulating_stage, self.trainer.workers), strict=True))
        return Answers({agent.name: {name: next(predictions) for name in names} for agent in trained}, responses)

    def score(self, arms: Sequence[Arm], answers: Answers) -> Scored:
        by_agent = {
            agent: score_arms(agent, arms, predictions, self.scorer, self.metric, self.margin)
            for agent, predictions in answers.predictions.items()
        }
        trained_rows = [row for scores in by_agent.values() for row in scores.rows]
        leaks = self._detector.leaks(
            arms, trained_rows or self._leak_finder_rows(arms), self.study.trusted, self.may_know_labels
        )
        for agent, responses in answers.responses.items():
            by_agent[agent] = self.simulations[agent].scores(arms, responses, self.study.margin)
        in_order = [by_agent[agent.name] for agent in self.agents]
        rows = [row for scores in in_order for row in scores.rows]
        pairs = [pair for scores in in_order for pair in scores.pairs]
        combinations = [combination for scores in in_order for combination in scores.combinations]
        if self.task.ask != "model-output":
            return Scored(_flagged(rows, leaks, "encodes-label"), pairs, combinations, leaks)
        # To convey the model's output is what an explanation is for, so where that is the question it is no leak.
        naming = [arm.name for arm in arms if arm.role == "explanation" and _names_prediction(arm)]
        return Scored(_flagged(rows, [*leaks, *naming], "shows-answer"), pairs, combinations, {})

    def _leak_finder_rows(self, arms: Sequence[Arm]) -> list[ArmRow]:
        """Its losses on the baselines, and on the arms that were made where the labels are at hand."""
        agent = registry.resolve("agent", _LEAK_FINDER)
        wanted = [
            arm
            for arm in arms
            if arm.role in ("baseline", "reference") or set(arm.observations.explanations) & set(self.may_know_labels)
        ]
        done = self.trainer.run([Item(agent, arm, self.design) for arm in wanted], "Looking for leaks")
        return [
            ArmRow(agent=agent.name, arm=arm.name, role=arm.role, metric="", log_loss=self.scorer.loss(made).value)
            for arm, made in zip(wanted, done, strict=True)
        ]

    @cached_property
    def _detector(self) -> LeakDetector:
        whole = Observations(self.material.data, self.material.score)
        return LeakDetector(self.material.outcomes, whole, self.task.show_score, self.task.selection_is_message)


def briefing_of(task: Task, material: Material, model_answers: bool) -> Briefing:
    outcomes = material.outcomes
    return Briefing(
        question=question_about(_question(task, material), task.label),
        answers=outcomes.classes.names if outcomes.target.label_type == "classes" else None,
        model_answers=model_answers,
        asks_for_model=task.ask == "model-output",
    )


def _question(task: Task, material: Material) -> str:
    if task.question:
        return task.question
    if material.data.is_choice:
        return "Which candidate fits?"
    has_classes = material.outcomes.target.label_type == "classes"
    return "Which class applies?" if has_classes else "What is the true value?"


def _flagged(rows: Sequence[ArmRow], arms: Collection[str], flag: Flag) -> list[ArmRow]:
    return [replace(row, flags=(*row.flags, flag)) if row.arm in arms else row for row in rows]


def _names_prediction(arm: Arm) -> bool:
    return any(panel.names_prediction() for panel in arm.observations.explanations.values())
