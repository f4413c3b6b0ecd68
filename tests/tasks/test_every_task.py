from dataclasses import replace

import numpy as np
import pytest
from helpers import tiny_task

from simevals.engine.plan import make_plan
from simevals.engine.screening import Screening
from simevals.engine.training import Trainer
from simevals.engine.workers import open_workers
from simevals.plugins import registry
from simevals.plugins.compatibility import misfit
from simevals.plugins.loading import load_study
from simevals.results.restoring import observations_of
from simevals.results.result import load


@pytest.mark.parametrize("name", registry.available("task"))
def test_a_task_repeats_itself_splits_by_group_and_gains_nothing_on_shuffled_labels(name, rng):
    study = load_study(tiny_task(name), [("agents", ["linear", {"name": "participant", "people": 15}])])
    assert not any(misfit(explainer, study.task) for explainer in make_plan(study).explainers)
    study = study.model_copy(update={"explainers": study.explainers[:2]})
    with open_workers(lambda *_: None) as workers:
        result = make_plan(study).run(workers)
        cached = make_plan(study).gather(workers).material
    with open_workers(lambda *_: None, jobs=1, cache=False) as workers:
        plan = make_plan(study, cache=False)
        fresh = plan.gather(workers).material
        assert np.array_equal(fresh.outcomes.labels, cached.outcomes.labels) and fresh.data.same_as(cached.data)
        assert all(panel.same_as(cached.explanations[arm]) for arm, panel in fresh.explanations.items())

        material = next(iter(fresh.parts().values()))
        outcomes = replace(material.outcomes, labels=rng.permutation(material.outcomes.labels))
        shuffled = Screening.of(
            plan.task, study, replace(material, outcomes=outcomes), plan.agents, Trainer(0, 0, workers)
        )
        rows = [row for row in shuffled.scored.rows if row.role == "explanation" and row.agent == "linear"]
    assert len(rows) == 2 and all(row.verdict != "helps" and row.bits.low < 0 for row in rows)
    assert np.isfinite(result.table.gain).all() and "simulated people" in repr(result)
    assert result.cases.groupby("group").fold.nunique().max() == 1

    result.save("run")
    for arm, restored in observations_of(load("run")).items():
        if not arm.endswith("placebo"):
            (shown,) = (shuffled_arm.observations.panels for shuffled_arm in shuffled.arms if shuffled_arm.name == arm)
            assert all(panel.draw(3) == restored.panels[part].draw(3) for part, panel in shown.items())


@pytest.mark.parametrize("name", registry.available("task"))
def test_a_preset_gives_both_readings_with_people_first(name):
    first, *trained = load_study(name, []).agents
    assert first == "participant" and trained
