import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import quick_run
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from typer.testing import CliRunner

import simevals
from simevals.cache import store
from simevals.cache.keys import Keys
from simevals.cli import app
from simevals.engine import explaining, training
from simevals.models import fitting
from simevals_agents.mlp import Mlp


@pytest.fixture
def work(monkeypatch):
    """The names of the explainers and agents that were really run."""
    done = []
    for item, plugin in ((explaining.Explaining, "explainer"), (training._Training, "agent")):

        def counted(self, files, compute=item.compute, plugin=plugin):
            done.append(getattr(self, plugin).name)
            return compute(self, files)

        monkeypatch.setattr(item, "compute", counted)
    return done


def same(first, second):
    for name in ("table", "predictions", "shown"):
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), check_exact=True)


@pytest.mark.parametrize("model", ["lightgbm", "random-forest", "logistic"])
def test_adding_an_arm_computes_only_that_arm(table, work, model):
    def facts(cases, context):
        return simevals.NamedValues(pd.DataFrame({"size": pd.cut(cases.age, 3, labels=list("sml")), 7: cases.age / 7}))

    quick_run(table, ["shap", facts], task={"model": model})
    work.clear()
    cached = quick_run(table, ["shap", facts, "random"], task={"model": model})
    assert sorted(work) == ["linear", "linear", "random"]
    same(cached, quick_run(table, ["shap", facts, "random"], task={"model": model}, cache=False))


def test_highlights_are_kept(work):
    settings = {"task": {"cases": 100}, "explainers": ["contrastive", "shap"], "agents": ["reader"]}
    first = simevals.run("paper-matching", **settings)
    work.clear()
    same(simevals.run("paper-matching", **settings), first)
    assert not work


@pytest.mark.parametrize("model", ["lightgbm", "random-forest", "mlp"])
def test_a_slow_model_is_kept_without_a_pickle(table, work, monkeypatch, model):
    monkeypatch.setattr(fitting, "_WORTH_KEEPING", 0)
    first = quick_run(table, [{"name": "lime", "samples": 50}], task={"model": model})
    work.clear()
    monkeypatch.setattr(fitting, "perf_counter", None)  # a second fit would fail
    same(quick_run(table, [{"name": "lime", "samples": 50}], task={"model": model}), first)
    assert not work
    for path in store.cache_folder().glob("*/*"):
        with np.load(path, allow_pickle=False) as archive:
            assert all(array.dtype != object for array in archive.values())


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("mine.py", "* 1.0", "* 2.0"),
        ("mine.py", "SCALE = 1", "SCALE = 2"),
        ("mine.py", "return 1 #", "return 2 #"),
        ("level.txt", "1", "2"),
        ("beside.py", "1", "2"),
    ],
)
def test_an_edit_is_never_served_stale(table, work, monkeypatch, file, old, new):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("level.txt").write_text("1")
    Path("beside.py").write_text("FACTOR = 1\n")
    Path("mine.py").write_text(
        "from pathlib import Path\nSCALE = 1\nclass Helper:\n    def get(self):\n        return 1 #\n"
        "def mine(cases, context):\n    import beside\n    level = int(Path('level').with_suffix('.txt').read_text())\n"
        "    return cases.notna() * 1.0 * SCALE * Helper().get() * level * beside.FACTOR\n"
    )

    def weight():
        sys.modules.pop("beside", None)  # as in a new process
        return quick_run(table, ["mine.py:mine"]).shown["mine/age"][0]

    assert weight() == weight() == 1 and work.count("mine") == 1
    Path(file).write_text(Path(file).read_text().replace(old, new))
    assert weight() == 2


def test_keys_follow_content(table, rng):
    x, y = rng.normal(size=(100, 3)), rng.integers(2, size=100)

    def network(seed):
        torch.manual_seed(seed)
        return torch.nn.Linear(3, 1)

    def with_content(seed):
        class Mine:
            def content(self):
                return "the same"

            def __call__(self):
                return seed

        return Mine()

    def subclassed(seed):
        class Mine(Mlp):
            def stages(self, splits, _):
                return super().stages(splits, seed)

        return Mine()

    makers = [
        with_content,
        subclassed,
        lambda seed: RandomForestClassifier(3, random_state=seed).fit(x, y),
        lambda seed: LGBMClassifier(verbose=-1).fit(x + seed, y),
        lambda seed: table.assign(**{"shop type": table["shop type"].mask(table.index == 599 + seed, "kiosk")}),
        lambda seed: table.astype({"age": [int, float][seed]}),
        lambda seed: lambda cases: cases * seed,
        np.random.default_rng,
        network,
    ]
    for make in makers:
        assert Keys().of(make(0)) == Keys().of(make(0)) != Keys().of(make(1))
    with open(__file__) as handle:
        assert Keys().of(handle) is None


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
    command = [
        sys.executable,
        "-m",
        "simevals",
        "run",
        "fraud",
        "--data",
        "table.parquet",
        "--label",
        "fraud",
        "--jobs",
        "1",
    ]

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
    undisturbed = simevals.run("fraud", task={"data": "table.parquet", "label": "fraud"}, cache=False, out="calm")
    for out in ("run", "other"):
        same(simevals.load(out), simevals.load("calm"))
        assert simevals.load(out).identity == undisturbed.identity


def test_the_cache_can_be_measured_and_cleared(table):
    quick_run(table, ["shap"])
    assert store.sizes()["predictions"] > 0 and str(store.cache_folder()) in CliRunner().invoke(app, ["cache"]).output
    CliRunner().invoke(app, ["cache", "--clear"])
    assert not any(store.sizes().values())


def test_a_format_1_result_opens_whole():
    result = simevals.load(Path(__file__).parents[1] / "fixtures" / "format-1")
    assert result.table.arm.tolist() == ["data", "score", "shap", "shap-placebo"] and result.advice in repr(result)
    assert len(result.predictions) == 4 * len(result.cases) == 4 * len(result.shown) == 4 * result.facts["cases"]
    assert (
        result.study["task"]["model"] == "logistic"
        and result.facts["data_digest"]
        and result.facts["versions"]["numpy"]
    )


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


def test_a_study_with_the_users_code_in_it_is_always_rebuilt(table):
    def label(rows, model):
        return rows.amount + 30 * rows.distance.fillna(0) * rows.age % 7 > float(Path("cut").read_text())

    task, shares = simevals.Task(cases=table.drop(columns="fraud"), label=label, keep="amount"), set()
    for cut in ("40", "70"):
        Path("cut").write_text(cut)
        shares.add(simevals.run(task, agents=["linear"]).facts["class_shares"][0])
    assert len(shares) == 2
