"""Training agents on a study's arms, and scoring them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from simevals.core import seeds
from simevals.core.folds import CrossValidation, Predictions, assign_folds
from simevals.core.metric import Metric
from simevals.core.quantity import Quantity
from simevals.core.task import Task
from simevals.engine.arms import Material, build_arms
from simevals.engine.training import Item, Trainer
from simevals.kinds.observations import Arm, Observations
from simevals.plugins.registry import Plugin
from simevals.plugins.study import Study
from simevals.scoring.intervals import Scorer
from simevals.scoring.leaks import LeakDetector
from simevals.scoring.metrics import get_metric
from simevals.scoring.records import ArmRow, CombinationRow, Flag, PairRow
from simevals.scoring.rows import score_arms

ByAgent = dict[str, dict[str, Predictions]]  # by agent, then by arm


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
    ) -> Self:
        arms = build_arms(
            material, study.show, study.seed, study.combinations, show_score=task.show_score, oracle=study.oracle
        )
        kept = material if study.sweep else replace(material, explanations={})
        return cls(task, study, kept, arms, agents, trainer, may_know_labels)

    @cached_property
    def design(self) -> CrossValidation:
        outcomes, reserved = self.material.outcomes, self.material.reserved
        rng = seeds.generator(self.study.seed, "folds")
        folds = np.empty(len(reserved), dtype=int)
        for cases in (~reserved, reserved):
            if cases.any():
                folds[cases] = assign_folds(outcomes.strata[cases], outcomes.groups[cases], rng)
        scored = reserved if self.study.confirm else ~reserved
        quantity = outcomes.target if isinstance(outcomes.target, Quantity) else None
        return CrossValidation(
            outcomes.labels,
            outcomes.weights,
            outcomes.groups,
            0 if quantity else len(outcomes.classes),
            folds,
            ~reserved,
            scored,
            quantity,
        )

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

    @cached_property
    def predictions(self) -> ByAgent:
        return self.train(self.arms, "Training agents")

    @cached_property
    def scored(self) -> Scored:
        return self.score(self.arms, self.predictions)

    def train(self, arms: Sequence[Arm], stage: str) -> ByAgent:
        items = [Item(agent, arm, self.design) for agent in self.agents for arm in arms]
        by_agent: ByAgent = {agent.name: {} for agent in self.agents}
        for item, predictions in zip(items, self.trainer.run(items, stage), strict=True):
            by_agent[item.agent.name][item.arm.name] = predictions
        return by_agent

    def score(self, arms: Sequence[Arm], predictions: ByAgent) -> Scored:
        rows: list[ArmRow] = []
        pairs: list[PairRow] = []
        combinations: list[CombinationRow] = []
        for agent, by_arm in predictions.items():
            scores = score_arms(agent, arms, by_arm, self.scorer, self.metric, self.margin)
            rows += scores.rows
            pairs += scores.pairs
            combinations += scores.combinations
        leaks = self._detector.leaks(arms, rows, self.study.trusted, self.may_know_labels)
        # To convey the model's output is what an explanation is for, so where that is the question it is no leak.
        flag: Flag = "shows-answer" if self.task.ask == "model-output" else "encodes-label"
        rows = [replace(row, flags=(*row.flags, flag)) if row.arm in leaks else row for row in rows]
        return Scored(rows, pairs, combinations, leaks if flag == "encodes-label" else {})

    @cached_property
    def _detector(self) -> LeakDetector:
        whole = Observations(self.material.data, self.material.score)
        return LeakDetector(self.material.outcomes, whole, self.task.show_score, self.task.selection_is_message)
