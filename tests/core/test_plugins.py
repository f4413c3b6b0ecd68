import json
import os
import subprocess
import sys
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
import shap
import skops.io
from helpers import quick_run, rows_of, tiny_task
from text.tiny_models import tiny_pipeline
from typer.testing import CliRunner

import simevals
from simevals import testing
from simevals.cli import app
from simevals.plugins import registry
from simevals_tasks.image_shortcut.networks import train_network

ROOT = Path(__file__).parents[2]
HOMES = {
    **dict.fromkeys(["contrastive", "cooccurrence", "semantic", "summary"], "reviewer-matching"),
    **dict.fromkeys(["causal-pdp", "conditional-pdp"], "hiring"),
}
FOR_IMAGES = ["gradient", "integrated-gradients", "occlusion", "grad-cam"]
STUDY = ["fraud", "--data", "table.parquet", "--label", "fraud"]


@pytest.mark.parametrize("name", registry.available("explainer"))
def test_built_in_explainers_keep_the_contract(name):
    task = tiny_task(HOMES[name]) if name in HOMES else None
    if name == "attention":
        task = tiny_task("text-classification", model=tiny_pipeline(), trained_on="other-data")
    testing.check_explainer(name, pictures_of_one_network() if name in FOR_IMAGES else task)


def pictures_of_one_network():
    rng = np.random.default_rng(0)
    pixels, labels = rng.random((40, 1, 16, 16), dtype=np.float32), np.arange(40) % 2
    network = train_network(pixels, labels, rng)
    episode = simevals.Episode(cases=pixels, labels=labels, model=network, groups=np.arange(40))
    return simevals.Task(cases=lambda rng: [episode], shows="images")


@pytest.mark.parametrize("name", registry.available("task"))
def test_built_in_tasks_keep_the_contract(name):
    testing.check_task(tiny_task(name))


@pytest.mark.parametrize("name", sorted(registry.available("agent").keys() - {"llm"}))
def test_built_in_agents_keep_the_contract(name):
    """The agent llm is held to it with a tiny model, among its own tests."""
    testing.check_agent(name)


def test_the_checks_catch_broken_plugins(table):
    class Idle(simevals.Agent):
        def stages(self, splits, seed):
            yield [split.offset(split.held_out) for split in splits]

    def overlapping(rng):
        for part in np.array_split(np.arange(600), 30):
            yield simevals.Episode(cases=table.iloc[part, :2], labels=table.fraud[part], train=table.iloc[:, :2])

    with pytest.raises(AssertionError, match="randomness"):
        testing.check_explainer(lambda cases, context: np.random.default_rng().random(cases.shape))
    with pytest.raises(AssertionError, match="gave shape"):
        testing.check_explainer(lambda cases, context: np.ones(3))
    with pytest.raises(AssertionError, match="should learn"):
        testing.check_agent(Idle())
    with pytest.raises(AssertionError, match="training rows"):
        testing.check_task(simevals.Task(cases=overlapping))


def test_the_wheel_and_the_example_plugin_install_and_run(tmp_path):
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*install, "--target", "site", ROOT, ROOT / "examples/plugin"], check=True)
    assert not {"tasks", "explainers", "agents", "tests"} & set(os.listdir("site"))
    typing_files = [ROOT / "simevals/py.typed", *(ROOT / "simevals").rglob("*.pyi")]
    assert all(Path("site", path.relative_to(ROOT)).is_file() for path in typing_files)
    script = (
        "import simevals, simevals.testing as t, simevals_tasks\n"
        "from simevals.plugins import registry\n"
        "assert 'site' in simevals.__file__.split('/') and 'site' in simevals_tasks.__file__.split('/')\n"
        "t.check_task('biopsy'); t.check_explainer('z-score'); t.check_agent('centroid')\n"
        "t.check_explainer('score-range'); from simevals.kinds.catalogue import installed_kinds\n"
        "assert list(installed_kinds()) == ['example_kind:Intervals']\n"
        "assert all('[task]' in registry.preset_text(name) for name in registry.available('task'))\n"
        "assert 'peer-comparison' in registry.preset_text('fraud')\n"
        "print(simevals.run('biopsy', explainers=['z-score'], agents=['centroid']).table.score.min())\n"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "XDG_CACHE_HOME": str(tmp_path)}
    run = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert float(run.stdout) > 0.95


def test_one_failing_explainer_leaves_the_others_to_finish(table):
    table.to_parquet("table.parquet")
    Path("mine.py").write_text("def broken(cases, context):\n    raise KeyError('oops')\n")
    outcome = CliRunner().invoke(
        app, ["run", *STUDY, "--explainers", "mine.py:broken,shap", "--agents", "linear", "--out", "run"]
    )
    assert outcome.exit_code == 2 and "mine.py:2" in outcome.output and "other arms finished" in outcome.output
    result = simevals.load("run")
    assert (
        rows_of(result).verdict["broken"] == "failed"
        and "oops" in result.failures["broken"]
        and "broken" in result.advice
    )
    assert rows_of(result).bits["shap"] == rows_of(quick_run(table, ["shap"], task={"model": "lightgbm"})).bits["shap"]


@pytest.fixture
def prepared(table):
    table.to_parquet("table.parquet")
    assert CliRunner().invoke(app, ["prepare", *STUDY]).exit_code == 0
    inputs = pd.read_parquet("prepared/cases_inputs.parquet").set_index("case_id")
    model = lightgbm.Booster(model_file="prepared/model.txt")
    return pd.DataFrame(model.predict(inputs.to_numpy(), pred_contrib=True)[:, :-1], inputs.index, inputs.columns)


def test_a_method_run_elsewhere_becomes_an_arm(prepared, table):
    cases = pd.read_parquet("prepared/cases.parquet").set_index("case_id")
    assert "fraud" not in cases and not set(cases.index) & set(
        pd.read_parquet("prepared/background_labels.parquet").case_id
    )
    prepared[::-1].to_csv("text.csv", sep=";", decimal=",")
    prepared.reset_index().rename(columns=str.upper).to_parquet("columns.parquet")
    np.save("array.npy", prepared)
    objects = {"frame": prepared[::-1], "object": shap.Explanation(prepared.to_numpy(), 0, cases.to_numpy())}
    arms = [
        "shap",
        "text.csv",
        "columns.parquet",
        "array.npy",
        *({"name": instance, "as": name} for name, instance in objects.items()),
    ]
    shown = quick_run(table, arms, task={"model": "lightgbm"}).shown
    for name in ("text", "columns", "array", "frame", "object"):
        np.testing.assert_array_equal(shown.filter(like=f"{name}/"), shown.filter(like="shap/"))
    assert CliRunner().invoke(app, ["run", *STUDY, "--explainers", "text.csv", "--dry-run"]).exit_code == 0
    assert "not an empty folder" in CliRunner().invoke(app, ["prepare", *STUDY]).output


def test_mismatched_explanations_are_named(prepared, table):
    first, second = prepared.index[:2]
    rows = table.loc[prepared.index[::-1]].drop(columns="fraud").to_numpy()
    for given, message in (
        (prepared.rename(index={first: 9999}), rf"1 missing \('{first}'\); 1 unknown \('9999'\)"),
        (pd.concat([prepared, prepared.loc[[second]]]), rf"1 repeated \('{second}'\)"),
        (prepared.rename(columns={"age": "years"}), "'years' are not among"),
        (prepared.to_numpy()[1:], "no case ids"),
        (shap.Explanation(prepared.to_numpy(), 0, rows), "another order"),
    ):
        with pytest.raises(simevals.SimEvalsError, match=message):
            quick_run(table, ["shap", given])


def test_weights_on_one_hot_inputs_add_up_under_their_column(table):
    table.to_parquet("table.parquet")
    CliRunner().invoke(app, ["prepare", *STUDY, "--set", "task.model=logistic"], catch_exceptions=False)
    model = skops.io.load(Path("prepared", json.loads(Path("prepared/manifest.json").read_text())["model"]))
    cases, background = (
        pd.read_parquet(f"prepared/{name}_inputs.parquet").set_index("case_id") for name in ("cases", "background")
    )
    shown = quick_run(table, ["shap", (cases - background.mean()) * model.coef_[0]]).shown
    np.testing.assert_allclose(shown.filter(like="imported/"), shown.filter(like="shap/"))
