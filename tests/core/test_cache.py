import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import quick_run
from typer.testing import CliRunner

import simevals
from simevals.cache import store
from simevals.cli import app
from simevals.engine import explainer_work, training
from simevals.models import fitting


@pytest.fixture
def work(monkeypatch):
    """The names of the explainers and agents that were really run."""
    done = []
    for item, plugin in ((explainer_work.ExplainerWork, "explainer"), (training._Training, "agent")):

        def counted(self, compute=item.compute, plugin=plugin):
            done.append(getattr(self, plugin).name)
            return compute(self)

        monkeypatch.setattr(item, "compute", counted)
    return done


def forget_whole_results():
    """Otherwise a repeated study reads no other entry."""
    shutil.rmtree(store.cache_folder() / "results")


def same(first, second):
    for name in ("table", "predictions", "shown"):
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), check_exact=True)


@pytest.mark.parametrize("model", ["lightgbm", "random-forest", "logistic"])
def test_adding_an_arm_computes_only_that_arm(table, work, model):
    def facts(cases, context):
        return simevals.NamedValues(pd.DataFrame({"size": pd.cut(cases.age, 3, labels=list("sml")), 7: cases.age / 7}))

    facts.cache_version = 1
    quick_run(table, ["shap", facts], task={"model": model})
    work.clear()
    cached = quick_run(table, ["shap", facts, "random"], task={"model": model})
    assert sorted(work) == ["linear", "linear", "random"]
    same(cached, quick_run(table, ["shap", facts, "random"], task={"model": model}, cache=False))


def test_highlights_are_kept(work):
    settings = {"task": {"cases": 100}, "explainers": ["contrastive", "shap"], "agents": ["reader"]}
    first = simevals.run("paper-matching", **settings)
    work.clear()
    whole = simevals.run("paper-matching", **settings)
    forget_whole_results()
    rebuilt = simevals.run("paper-matching", **settings)
    assert not work
    for again in (whole, rebuilt):
        same(again, first)
        assert again.identity == first.identity
        assert type(again.shown["shap/candidate 1"][0]) is type(first.shown["shap/candidate 1"][0])


@pytest.mark.parametrize("model", ["lightgbm", "random-forest", "mlp"])
def test_a_slow_model_is_kept_without_a_pickle(table, work, monkeypatch, model):
    monkeypatch.setattr(fitting, "_WORTH_KEEPING", 0)
    first = quick_run(table, [{"name": "lime", "samples": 50}], task={"model": model})
    work.clear()
    forget_whole_results()
    monkeypatch.setattr(fitting, "perf_counter", None)  # a second fit would fail
    same(quick_run(table, [{"name": "lime", "samples": 50}], task={"model": model}), first)
    assert not work
    for path in store.cache_folder().glob("*/*"):
        with np.load(path, allow_pickle=False) as archive:
            assert all(array.dtype != object for array in archive.values())


def test_damaged_entries_and_a_full_disk_only_cost_time(table, monkeypatch):
    first = quick_run(table, ["shap"])
    for number, path in enumerate(store.cache_folder().glob("*/*")):
        content = path.read_bytes()
        half = len(content) // 2
        path.write_bytes([b"", content[:half], content[:half] + b"damage" + content[half + 6 :]][number % 3])

    def full(*arguments, **options):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", full)
        patch.setattr(Path, "write_text", full)
        with pytest.raises(simevals.SimEvalsError, match="No space left"):
            quick_run(table, ["shap"], out="run")
    assert not Path("run/results.json").exists()
    same(quick_run(table, ["shap"], out="run"), first)


@pytest.mark.skipif(sys.platform != "linux", reason="uses XDG_CACHE_HOME and signals")
def test_interrupted_and_concurrent_runs_give_the_undisturbed_table(table, tmp_path):
    table.to_parquet("table.parquet")
    Path("study.toml").write_text(
        'agents = ["linear"]\nexplainers = ["shap", "peer-comparison", "neighbours", "random"]\n'
        '[task]\nname = "fraud"\ndata = "table.parquet"\nlabel = "fraud"\nmodel = "logistic"\n'
    )
    command = [sys.executable, "-m", "simevals", "run", "study.toml", "--jobs", "1"]

    def start(out):
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "shared")}
        return subprocess.Popen([*command, "--out", out], env=environment, stdout=subprocess.DEVNULL)

    for count, stop in ((1, signal.SIGKILL), (4, signal.SIGINT)):
        run = start("run")
        while len(list(tmp_path.glob("shared/simevals/predictions/[!.]*"))) < count and run.poll() is None:
            time.sleep(0.01)
        run.send_signal(stop)
        assert run.wait() != 0
    assert [run.wait() for run in [start("run"), start("other")]] == [0, 0]
    undisturbed = simevals.run("study.toml", cache=False, out="calm")
    for out in ("run", "other"):
        same(simevals.load(out), simevals.load("calm"))
        assert simevals.load(out).identity == undisturbed.identity


def test_the_cache_can_be_measured_and_cleared(table):
    quick_run(table, ["shap"])
    assert store.sizes()["predictions"] > 0 and str(store.cache_folder()) in CliRunner().invoke(app, ["cache"]).output
    CliRunner().invoke(app, ["cache", "--clear"])
    assert not any(store.sizes().values())


def test_a_finished_study_is_found_whole_until_its_data_changes(table, monkeypatch):
    from simevals.engine import plan

    def run(**options):
        return simevals.run("fraud", task={"data": "table.csv", "label": "fraud"}, explainers=["shap"], **options)

    table.to_csv("table.csv", index=False)
    first = run(agents=["linear"])
    with monkeypatch.context() as patched:
        patched.setattr(plan, "make_plan", None)
        again = run(agents=["linear"], out="run")
    for name in ("table", "slices", "predictions", "cases", "shown"):
        pd.testing.assert_frame_equal(getattr(again, name), getattr(first, name))
    assert again.facts == first.facts and Path("run/report.html").is_file()
    table.assign(age=table.age[::-1].to_numpy()).to_csv("table.csv", index=False)
    assert not run(agents=["linear"]).shown.equals(first.shown)


def test_a_finished_study_imports_no_learning_library(table, tmp_path):
    table.to_csv("table.csv", index=False)
    settings = {"task": {"data": "table.csv", "label": "fraud"}, "explainers": ["random"], "agents": ["linear"]}
    script = f"import sys, simevals; print(simevals.run('fraud', **{settings})); print(*sys.modules)"
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}

    def libraries_imported():
        run = subprocess.run(
            [sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True
        )
        return set(run.stdout.splitlines()[-1].split()) & {"sklearn", "torch", "lightgbm", "numba"}

    assert "sklearn" in libraries_imported()
    assert libraries_imported() == set()


def test_a_study_with_the_users_code_in_it_is_always_rebuilt(table):
    def label(rows, model):
        return rows.amount + 30 * rows.distance.fillna(0) * rows.age % 7 > float(Path("cut").read_text())

    task, shares = simevals.Task(cases=table.drop(columns="fraud"), label=label, keep="amount"), set()
    for cut in ("40", "70"):
        Path("cut").write_text(cut)
        shares.add(simevals.run(task, agents=["linear"]).facts["class_shares"][0])
    assert len(shares) == 2
