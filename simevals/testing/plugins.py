"""The contracts of tasks, explainers and agents."""

from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from simevals.api.running import run
from simevals.core.episode import Episode
from simevals.core.errors import SimEvalsError
from simevals.core.folds import CrossValidation, assign_folds
from simevals.core.quantity import Quantity
from simevals.core.task import Task
from simevals.engine.arms import Material
from simevals.engine.plan import make_plan
from simevals.engine.workers import open_workers
from simevals.kinds.observations import Encoded, Observations
from simevals.kinds.table import Table
from simevals.learning.agent import Agent
from simevals.learning.crossfit import crossfit, split_off
from simevals.learning.respondent import Population
from simevals.plugins import registry
from simevals.plugins.loading import load_study
from simevals.plugins.study import Study
from simevals.testing.populations import check_population
from simevals.testing.rules import require

_EPISODES_CHECKED = 20


def check_explainer(explainer: Any, task: Any = None) -> None:
    """It explains every case in a valid form, and does so again under the same seed.

    `task` is a Task or a preset's name; by default, a small table with categories and missing values.

    Args:
        explainer: A function of (cases, context), or an explainer's name.

    >>> simevals.testing.check_explainer(lambda cases, context: context.rng.normal(size=cases.shape))
    """
    task = task or Task(cases=_mixed_table(), label="label", model="random-forest")
    study = load_study(task, [("explainers", [explainer])])
    first, second = (next(iter(_material(study, explained=4).explanations.values())) for _ in range(2))
    require(first.same_as(second), "An explainer should draw all its randomness from `context.rng`.")


def check_task(task: Any) -> None:
    """The same seed gives the same cases, the model trains on none of them, and a study on them runs.

    Args:
        task: A `Task`, or a preset's name.

    >>> simevals.testing.check_task(simevals.get_task("fraud", cases=400, model="logistic"))
    """
    study = load_study(task, [("explainers", [])])
    first, second = _material(study), _material(study)
    same = Observations(first.data, first.score).shows_the_same(Observations(second.data, second.score))
    require(
        same and np.array_equal(first.outcomes.labels, second.outcomes.labels),
        "A task should draw all its randomness from the generator that it is given.",
    )
    with open_workers(lambda *_: None, jobs=1):
        for made in islice(make_plan(study, cache=False).source.episodes, _EPISODES_CHECKED):
            _check_apart(made() if callable(made) else made)
    agents = ["reader", {"name": "participant", "people": 15}]
    table = run(task, explainers=["random"], agents=agents, cache=False).table
    figures = [*table["score"], *table.loc[table["agent"] == "reader", "bits"]]
    require(bool(np.isfinite(figures).all()), "The task's metric should be finite.")


def check_agent(agent: Any) -> None:
    """It keeps splits apart, learns a plain signal, repeats itself and survives very few cases.

    It is tried on 2 and 3 classes, and on a number, as far as its `label_types` allow.

    Args:
        agent: An `Agent`, or its name.

    >>> simevals.testing.check_agent("linear")
    """
    instance = registry.resolve("agent", agent).instance
    rng = np.random.default_rng(0)
    if isinstance(instance, Population):
        check_population(instance)
        return
    inputs = pd.DataFrame(rng.normal(size=(400, 3)))
    encoded = instance.encode(Observations(Table(inputs)))
    cases = np.arange(len(inputs))
    total = (2 * inputs[0] + inputs[1] + inputs[2]).to_numpy()
    weights = np.ones(len(cases))
    everyone = cases >= 0
    rule = "An agent should learn a sum of three inputs."
    # One column alone, which every agent is given as its start, is right 80% and 64% of the time, and is off by 1.1.
    if "classes" in instance.label_types:
        for classes, accuracy in ((2, 0.85), (3, 0.72)):
            labels = pd.qcut(total, classes, labels=False)
            folds = assign_folds(labels, cases, rng)
            design = CrossValidation(labels, weights, cases, classes, folds, everyone, everyone)
            require(np.mean(_beliefs(instance, encoded, design).argmax(axis=1) == labels) > accuracy, rule)
    if "number" in instance.label_types:
        quantity = Quantity.of(total)
        folds = assign_folds(quantity.strata(total), cases, rng)
        design = CrossValidation(total, weights, cases, 0, folds, everyone, everyone, quantity)
        require(np.mean(np.abs(quantity.answers(_beliefs(instance, encoded, design)) - total)) < 0.8, rule)


def _beliefs(agent: Agent, encoded: Encoded, design: CrossValidation) -> np.ndarray:
    """The agent's held-out beliefs, after the checks that hold for any label."""
    _check_splits_apart(agent, encoded, design)
    first, second = (crossfit(agent, encoded, design, 0).probabilities for _ in range(2))
    require(np.array_equal(first, second), "An agent should draw all its randomness from `seed`.")
    few = pd.Series(design.folds).groupby(design.folds).cumcount().to_numpy() < 2
    crossfit(agent, encoded, replace(design, learned=few), 0)
    return first


def _check_splits_apart(agent: Agent, encoded: Encoded, design: CrossValidation) -> None:
    """The middle split holds out fold 1, on which the other two train. Its predictions must ignore those labels."""

    def predictions(labels: np.ndarray) -> np.ndarray:
        splits = [split_off(agent, encoded, replace(design, labels=labels), [fold]) for fold in range(3)]
        *_, last_stage = agent.stages(splits, 0)
        return last_stage[1]

    first = predictions(design.labels)
    again = predictions(design.labels)
    require(
        np.array_equal(first, again),
        "An agent should draw all its randomness from `seed`, and remember nothing from one call to the next.",
    )
    others = -design.labels if design.quantity else (design.labels + 1) % design.classes
    changed = np.where(design.folds == 1, others, design.labels)
    require(
        np.allclose(first, predictions(changed), atol=1e-5),
        "An agent should predict each split from that split's labels alone: the others hold its answers.",
    )


def _check_apart(episode: Episode) -> None:
    train = pd.DataFrame() if episode.train is None else episode.train
    for rows in (episode.cases, episode.examples):
        if isinstance(rows, pd.DataFrame) and rows.shape[1] and rows.columns.isin(train.columns).all():
            shown, seen = (pd.util.hash_pandas_object(table[rows.columns]) for table in (rows, train))
            require(not shown.isin(seen).any(), "No case should be among its episode's training rows.")


def _material(study: Study, explained: int | None = None) -> Material:
    with open_workers(lambda *_: None, cache=False) as workers:
        try:
            return make_plan(study, cache=False).gather(workers, explained).material
        except SimEvalsError as error:
            raise AssertionError(str(error)) from error


def _mixed_table() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    size = rng.normal(size=200)
    gap = np.where(rng.random(200) < 0.2, np.nan, rng.normal(size=200))
    columns = {
        "size": size,
        "gap": gap,
        "kind": rng.choice(["a", "b", "c"], 200),
        "flag": rng.random(200) < 0.5,
        "one": 1,
    }
    return pd.DataFrame(columns).assign(label=size + rng.normal(size=200) > 0)
