import gc
import os
import weakref
from functools import partial

import numpy as np
import pandas as pd
import pytest
from helpers import rows_of, tiny_task
from typer.testing import CliRunner

import simevals
from simevals.cli import app
from simevals.core.folds import CrossValidation, assign_folds
from simevals.engine import processes, workers
from simevals.kinds.observations import Observations
from simevals.kinds.sets import Sets
from simevals.kinds.table import Table
from simevals.learning.crossfit import crossfit
from simevals.models import fitting


def test_processes_give_the_table_of_one_core(monkeypatch):
    def where(cases, context):
        return simevals.NamedValues(pd.DataFrame({"process": str(os.getpid())}, cases.index))

    task, settings = tiny_task("counterfactual", cases=100), {"agents": ["linear"], "cache": False}
    alone = simevals.run(task, jobs=1, **settings)
    monkeypatch.setattr(processes, "_WORTH_PROCESSES", 0)
    spread = simevals.run(task, jobs=2, explainers=["shap", "lime", where], **settings)
    assert spread.shown["where/process"].nunique() > 1
    pd.testing.assert_frame_equal(alone.predictions, spread.predictions[: len(alone.predictions)], check_exact=True)


def test_an_explainer_that_kills_a_process_fails_alone(monkeypatch):
    here = os.getpid()

    def killer(cases, context):
        if os.getpid() != here:
            os._exit(1)
        return np.ones(cases.shape)

    task, settings = tiny_task("counterfactual"), {"agents": ["linear"], "cache": False}
    monkeypatch.setattr(processes, "_WORTH_PROCESSES", 0)
    result = simevals.run(task, jobs=2, explainers=[killer, "random"], **settings)
    assert list(result.failures) == ["killer"] and "'killer' killed the worker" in result.failures["killer"]
    alone = simevals.run(task, jobs=1, explainers=["random"], **settings)
    pd.testing.assert_frame_equal(result.predictions, alone.predictions, check_exact=True)


def test_one_fit_serves_all_arms_models_are_let_go_and_a_new_arm_computes_only_itself(monkeypatch):
    fitted, most_alive, plain = [], [], fitting.fitted_with_cache

    def counted(*arguments, **options):
        if len(fitted) % 10 == 0:
            gc.collect()
            most_alive.append(sum(reference() is not None for reference in fitted))
        fitted.append(weakref.ref(estimator := plain(*arguments, **options)))
        return estimator

    monkeypatch.setattr(fitting, "fitted_with_cache", counted)
    run = partial(simevals.run, tiny_task("counterfactual"), agents=["linear"], jobs=1)
    first = run(explainers=["shap", "lime"])
    assert len(fitted) == 50 and max(most_alive) <= 1
    run(explainers=["lime"])
    assert len(fitted) == 50
    more = run(explainers=["lime", "random"])
    assert len(fitted) == 100 and more.explainers.ms_per_case[0] == first.explainers.ms_per_case[1]


def test_an_explainer_that_fails_on_one_episode_loses_only_its_arm():
    def fragile(cases, context):
        return np.ones(cases.shape) / (1 if cases.x1.iloc[0] < 13.5 else np.nan)

    result = simevals.run(tiny_task("counterfactual"), explainers=[fragile, "shap"], agents=["linear"])
    assert list(result.failures) == ["fragile"] and rows_of(result).verdict["shap"] != "failed"


@pytest.mark.parametrize(
    ("task", "explainer", "reason", "offered"),
    [
        ("image-shortcut", "shap", "these cases are images", "'grad-cam', 'gradient'"),
        ("counterfactual", "summary", "is for matching", "'pdp'"),
        ("counterfactual", "causal-pdp", "needs a causal model", "'anchors', 'counterfactual'"),
        ("hiring-audit", "treeinterpreter", "needs a tree model", "'causal-pdp', 'conditional-pdp'"),
    ],
)
def test_a_misfit_is_refused_before_any_model_is_fitted(task, explainer, reason, offered, monkeypatch):
    monkeypatch.setattr(workers.Workers, "run", None)
    with pytest.raises(simevals.SimEvalsError, match=f"{reason}.*fit the task: .*{offered}") as caught:
        simevals.run(task, explainers=[explainer])
    assert f"'{explainer}'" not in str(caught.value).partition("fit the task")[2]


def test_deepset_reads_sets_of_any_size_in_any_order(rng):
    """Only a product within each member tells the label, so no summary of single columns could."""
    labels, sizes, cases = rng.integers(2, size=300), rng.integers(3, 12, 300), np.arange(300)
    first = rng.normal(size=sizes.sum())
    members = Table(pd.DataFrame({"a": first, "b": first * np.repeat(2 * labels - 1, sizes)}))
    rows = np.where(np.arange(11) < sizes[:, None], (np.cumsum(sizes) - sizes)[:, None] + np.arange(11), -1)
    design = CrossValidation(labels, np.ones(300), cases, 2, assign_folds(labels, cases, rng), cases >= 0, cases >= 0)

    def beliefs(name, rows):
        shown = Observations(Sets(pd.DataFrame(index=cases), members, rows))
        return crossfit(simevals.get_agent(name).instance, shown.encode(), design, 0).probabilities[:, 1]

    straight = beliefs("deepset", rows)
    assert (
        np.mean((straight > 0.5) == labels) > 0.9 and np.abs(beliefs("deepset", rows[:, ::-1]) - straight).mean() < 0.01
    )
    np.testing.assert_array_equal(beliefs("linear", rows), beliefs("linear", rows[:, ::-1]))


def test_a_sets_placebo_is_another_cases_members_at_its_own_size(rng):
    sets = Sets(pd.DataFrame(index=range(2)), Table(pd.DataFrame({"a": range(4)})), np.array([[0, 1, 2], [3, -1, -1]]))
    assert sets.placebo(np.array([1, 0]), rng).rows.tolist() == [[3, 3, 3], [0, -1, -1]]
    assert sets.followed_by([sets.take(np.array([1]))]).of_case(2).values.a.tolist() == [3]


def test_a_dry_run_shows_another_episodes_explanation_as_the_placebo():
    settings = ["--set", "task.cases=40", "--set", "task.train_rows=200", "--explainers", "shap"]
    output = CliRunner().invoke(app, ["run", "counterfactual", "--dry-run", *settings], catch_exceptions=False).output
    explained, placebo = (line.split("+ x")[1].strip() for line in output.splitlines() if line.startswith(" shap"))
    assert explained != placebo and "No problems found" in output
