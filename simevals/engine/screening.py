"""From material to a result: arms, agents, scores."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from simevals.core import seeds
from simevals.core.folds import CrossValidation, Predictions, assign_folds
from simevals.core.score import Score
from simevals.core.task import Task
from simevals.engine.arms import Material, build_arms
from simevals.engine.curves import learning_curve
from simevals.engine.training import Item, Trainer
from simevals.kinds.observations import Arm, Observations
from simevals.plugins.registry import Plugin
from simevals.plugins.study import Study, Sweep
from simevals.scoring.intervals import Scorer
from simevals.scoring.leaks import LeakDetector
from simevals.scoring.metrics import get_metric
from simevals.scoring.rows import Row, score_arms
from simevals.scoring.slices import Slicer

_DEFAULT_SWEEP = Sweep(top_k=[1, 3, 6, "all"], digits=[1, 2], sign_only=[True], hidden=["all"])

ByAgent = dict[str, dict[str, Predictions]]


@dataclass(frozen=True)
class Scored:
    """Every agent's rows and pairs, and how each leaking arm gives the label away."""

    rows: list[Row]
    pairs: list[Row]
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
        arms = build_arms(material, study.show, study.seed, show_score=task.show_score, oracle=study.oracle)
        kept = material if study.sweep else replace(material, explanations={})
        return cls(task, study, kept, arms, agents, trainer, may_know_labels)

    @cached_property
    def design(self) -> CrossValidation:
        outcomes, reserved = self.material.outcomes, self.material.reserved
        folds, rng = np.empty(len(reserved), dtype=int), seeds.generator(self.study.seed, "folds")
        for part in (~reserved, reserved) if reserved.any() else (~reserved,):
            folds[part] = assign_folds(outcomes.labels[part], outcomes.groups[part], rng)
        scored = reserved if self.study.confirm else ~reserved
        return CrossValidation(
            outcomes.labels,
            outcomes.weights,
            outcomes.groups,
            len(outcomes.classes),
            folds,
            ~reserved,
            scored,
        )

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.material.outcomes, np.flatnonzero(self.design.scored))

    @cached_property
    def predictions(self) -> ByAgent:
        return self._train(self.arms, "Training agents")

    @cached_property
    def scored(self) -> Scored:
        return self._scored(self.arms, self.predictions)

    def tables(self) -> dict[str, list[Row]]:
        """The result's further tables that have a part for each agent."""
        tables: dict[str, list[Row]] = defaultdict(list)
        score, metric = self.material.score, get_metric(self.task.metric)
        slicer = Slicer(
            self.material.outcomes,
            self.design.scored,
            metric,
            score.probabilities() if isinstance(score, Score) and score.about_label else None,
        )
        for agent in self.agents:
            by_arm = self.predictions[agent.name]
            parts = {
                "slices": slicer.slices(self.arms, by_arm),
                "reliance": slicer.reliance(by_arm),
            }
            if self.study.curves:
                sizes = None if isinstance(self.study.curves, bool) else self.study.curves
                parts["curves"] = learning_curve(
                    self.trainer, agent, self.arms, by_arm, self.design, self.scorer, sizes
                )
            for name, part in parts.items():
                tables[name] += [{"agent": agent.name, **row} for row in part]
        tables["sweeps"] = list(self._sweeps())
        return tables

    def as_slice(self, name: str) -> list[Row]:
        """These cases as a breakdown of another screening's result."""
        kept = ("arm", "score", "score_low", "score_high", "bits", "bits_low", "bits_high")
        return [
            {
                "agent": row["agent"],
                "by": "part",
                "slice": name,
                "cases": len(self.scorer.cases),
                **{key: row[key] for key in kept},
            }
            for row in self.scored.rows
        ]

    def prediction_table(self) -> pd.DataFrame:
        scored, classes = self.scorer.cases, self.material.outcomes.classes
        columns = [f"p_{name}" for name in classes.names]
        truth = {
            "case": scored,
            "label": pd.Categorical.from_codes(self.scorer.outcomes.labels, classes.names),
        }
        parts = [
            pd.DataFrame(
                {
                    "arm": arm,
                    "agent": agent,
                    **truth,
                    **dict(zip(columns, predictions.probabilities[scored].T, strict=True)),
                }
            )
            for agent, by_arm in self.predictions.items()
            for arm, predictions in by_arm.items()
        ]
        return pd.concat(parts, ignore_index=True)

    def _train(self, arms: Sequence[Arm], stage: str) -> ByAgent:
        done = iter(self.trainer.run([Item(agent, arm, self.design) for agent in self.agents for arm in arms], stage))
        return {agent.name: {arm.name: next(done) for arm in arms} for agent in self.agents}

    @cached_property
    def _detector(self) -> LeakDetector:
        whole = Observations(self.material.data, self.material.score)
        return LeakDetector(self.material.outcomes, whole, self.task.show_score, self.task.selection_is_message)

    def _scored(self, arms: Sequence[Arm], predictions: ByAgent) -> Scored:
        rows: list[Row] = []
        pairs: list[Row] = []
        for agent, by_arm in predictions.items():
            arm_rows, pair_rows = score_arms(arms, by_arm, self.scorer, get_metric(self.task.metric), self.study.margin)
            rows += [{"agent": agent, **row} for row in arm_rows]
            pairs += [{"agent": agent, **row} for row in pair_rows]
        leaks = {arm.name: how for arm in arms if (how := self._leak(arm, rows))}
        for row in rows:
            if row["arm"] in leaks:
                row["flags"].append("encodes-label")
        return Scored(rows, pairs, leaks)

    def _leak(self, arm: Arm, rows: Sequence[Row]) -> str | None:
        if arm.role != "explanation" or arm.name in self.study.trusted:
            return None
        explanation = arm.observations.explanations[arm.name]
        channel = self._detector.by_channel(explanation, rows)
        if channel is None and arm.name in self.may_know_labels:
            return self._detector.by_effect(arm.name, explanation, rows)
        return channel

    def _sweeps(self) -> Iterator[Row]:
        sweep: Any = _DEFAULT_SWEEP if self.study.sweep is True else self.study.sweep or ()
        for setting, value in ((setting, value) for setting, values in sweep for value in values):
            view = self.study.show.model_copy(update={setting: value})
            text = ", ".join(value) if isinstance(value, list) else str(value).lower()
            arms = build_arms(self.material, view, self.study.seed, show_score=self.task.show_score)
            known = {arm.name: arm.observations for arm in self.arms}
            changed = [arm for arm in arms if not arm.observations.shows_the_same(known[arm.name])]
            fresh = self._train(changed, f"Sweep: {setting} = {text}")
            predictions = {agent: self.predictions[agent] | by_arm for agent, by_arm in fresh.items()}
            for row in self._scored(arms, predictions).rows:
                if row["role"] != "reference":
                    yield {"setting": setting, "value": text, **{key: row[key] for key in row if key != "promising"}}
