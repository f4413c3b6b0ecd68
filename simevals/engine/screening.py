"""From material to a result: arms, agents, scores."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from simevals import seeds
from simevals.engine.arms import Arm, Material, build_arms
from simevals.engine.curves import learning_curve
from simevals.engine.training import Item, Trainer
from simevals.kinds.score import Score
from simevals.learning.crossfit import Predictions
from simevals.learning.folds import Design, assign_folds
from simevals.registry import Plugin
from simevals.scoring.intervals import Scorer
from simevals.scoring.leaks import LeakDetector
from simevals.scoring.metrics import get_metric
from simevals.scoring.rows import Row, score_arms
from simevals.scoring.slices import Slicer
from simevals.study import Study, Sweep, View
from simevals.task import Task

_DEFAULT_SWEEP = Sweep(top_k=[1, 3, 6, "all"], digits=[1, 2], sign_only=[True], hidden=["all"])

ByAgent = dict[str, dict[str, Predictions]]


@dataclass(frozen=True)
class Screening:
    task: Task
    study: Study
    material: Material
    agents: Sequence[Plugin]
    trainer: Trainer

    @cached_property
    def design(self) -> Design:
        outcomes, reserved = self.material.outcomes, self.material.reserved
        folds, rng = np.empty(len(reserved), dtype=int), seeds.generator(self.study.seed, "folds")
        for part in (~reserved, reserved) if reserved.any() else (~reserved,):
            folds[part] = assign_folds(outcomes.labels[part], outcomes.groups[part], rng)
        scored = reserved if self.study.confirm else ~reserved
        return Design(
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
    def arms(self) -> list[Arm]:
        return self._arms(self.study.show, oracle=self.study.oracle)

    @cached_property
    def predictions(self) -> ByAgent:
        return self._train(self.arms, "Training agents")

    @cached_property
    def leaks(self) -> dict[str, str]:
        return self._leaks(self.arms)

    def tables(self) -> dict[str, list[Row]]:
        """The result's tables that have a part for each agent."""
        tables: dict[str, list[Row]] = defaultdict(list)
        score, metric = self.material.score, get_metric(self.task.metric)
        slicer = Slicer(
            self.material.outcomes,
            self.design.scored,
            metric,
            score.probabilities() if isinstance(score, Score) and score.about_label else None,
        )
        for agent in self.agents:
            own = self.predictions[agent.name]
            rows, pairs = self._scored(self.arms, own, self.leaks)
            parts = {
                "table": rows,
                "pairs": pairs,
                "slices": slicer.slices(self.arms, own),
                "reliance": slicer.reliance(own),
            }
            if self.study.curves:
                sizes = None if isinstance(self.study.curves, bool) else self.study.curves
                parts["curves"] = learning_curve(self.trainer, agent, self.arms, own, self.design, self.scorer, sizes)
            for name, part in parts.items():
                tables[name] += [{"agent": agent.name, **row} for row in part]
        tables["sweeps"] = list(self._sweeps())
        return tables

    def as_slice(self, name: str) -> list[Row]:
        """These cases as a breakdown of another screening's result."""
        kept = ("arm", "score", "score_low", "score_high", "bits", "bits_low", "bits_high")
        return [
            {
                "agent": agent,
                "by": "part",
                "slice": name,
                "cases": len(self.scorer.cases),
                **{key: row[key] for key in kept},
            }
            for agent, own in self.predictions.items()
            for row in self._scored(self.arms, own, ())[0]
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
                    **dict(zip(columns, own.probabilities[scored].T, strict=True)),
                }
            )
            for agent, by_arm in self.predictions.items()
            for arm, own in by_arm.items()
        ]
        return pd.concat(parts, ignore_index=True)

    def _arms(self, view: View, *, oracle: bool) -> list[Arm]:
        return build_arms(self.material, view, self.study.seed, show_score=self.task.show_score, oracle=oracle)

    def _train(self, arms: Sequence[Arm], stage: str) -> ByAgent:
        done = iter(self.trainer.run([Item(agent, arm, self.design) for agent in self.agents for arm in arms], stage))
        return {agent.name: {arm.name: next(done) for arm in arms} for agent in self.agents}

    @cached_property
    def _detector(self) -> LeakDetector:
        shown, whole = self.arms[-1].observations.score, self.material.score
        return LeakDetector(self.material.outcomes, shown, None if shown else whole, self.task.selection_is_message)

    def _scored(
        self, arms: Sequence[Arm], predictions: dict[str, Predictions], suspects: Collection[str]
    ) -> tuple[list[Row], list[Row]]:
        metric, hidden = get_metric(self.task.metric), self._detector.label_is_hidden_score
        return score_arms(arms, predictions, self.scorer, metric, self.study.margin, suspects, hidden)

    def _leaks(self, arms: Sequence[Arm]) -> dict[str, str]:
        shown = {arm.name: arm.observations.explanation for arm in arms if arm.role == "explanation"}
        return {name: channel for name, panel in shown.items() if panel and (channel := self._detector.channel(panel))}

    def _sweeps(self) -> Iterator[Row]:
        sweep: Any = _DEFAULT_SWEEP if self.study.sweep is True else self.study.sweep or ()
        for setting, value in ((setting, value) for setting, values in sweep for value in values):
            view = self.study.show.model_copy(update={setting: value})
            text = ", ".join(value) if isinstance(value, list) else str(value).lower()
            arms = [arm for arm in self._arms(view, oracle=False) if arm.role != "reference"]
            known = {arm.name: arm.observations for arm in self.arms}
            changed = [arm for arm in arms if not arm.observations.shows_the_same(known[arm.name])]
            fresh, leaks = self._train(changed, f"Sweep: {setting} = {text}"), self._leaks(arms)
            for agent, own in fresh.items():
                rows, _ = self._scored(arms, self.predictions[agent] | own, leaks)
                yield from ({"setting": setting, "value": text, "agent": agent, **row} for row in rows)
