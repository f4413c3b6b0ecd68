import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import simevals
from simevals.cli import app
from simevals.plugins import registry

ON_TABLE = ["run", "fraud", "--data", "table.csv", "--label", "fraud", "--agents", "linear", "--explainers", "shap"]


@pytest.fixture(autouse=True)
def _table_file(_in_empty_folder, table):
    table.to_csv("table.csv", index=False)


def call(*arguments, status=0):
    outcome = CliRunner().invoke(app, list(arguments), catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome.output


@pytest.mark.parametrize("command", ["--help", "list"])
def test_light_commands_import_nothing_heavy(command):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "simevals", command], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert run.returncode == 0 and "typer" in imported and not imported & {"torch", "pandas", "numpy", "sklearn"}


def test_list_describes_every_plugin():
    lines = [line.split(maxsplit=1) for line in call("list").splitlines() if line.startswith(" ")]
    assert {"fraud", "shap", "lime-package", "mlp", "reader"} < {name for name, _ in lines}


def test_a_run_prints_its_verdicts_and_writes_its_folder():
    output = call(*ON_TABLE, "--out", "run", "--set", "task.model=logistic", "--set", 'task.drop=["age"]')
    result = simevals.load("run")
    assert "Training agents" in output and result.advice in output and f"{result.table.score[1]:.3f}" in output
    assert "data/age" not in result.shown


def test_a_study_file_finds_its_data_and_code_from_anywhere():
    Path("project").mkdir()
    pd.read_csv("table.csv").assign(**{"blood.test": 1}).to_csv("project/table.csv", index=False)
    Path("project/mine.py").write_text("def flat(cases, context, level=1.0):\n    return level * cases.notna()\n")
    Path("project/study.toml").write_text(
        'agents = ["linear"]\nexplainers = [{ name = "mine.py:flat", level = 2, as = "[bold]two" }]\n'
        '[task]\nname = "fraud"\ndata = "table.csv"\nlabel = " FRAUD"\ndrop = ["blood.test"]\n'
    )
    assert "[bold]two" in call("run", "project/study.toml", "--out", "run")
    assert set(simevals.load("run").shown["[bold]two/age"]) == {2}
    pd.testing.assert_frame_equal(
        simevals.run("project/study.toml").table, simevals.load("run").table, check_dtype=False
    )


def test_a_task_from_a_file():
    Path("mine.py").write_text("import simevals\nchurn = simevals.Task(cases='table.csv', label='fraud')\n")
    assert "the data alone" in call("run", "mine.py:churn", "--explainers", "random", "--agents", "linear")


def test_init_writes_a_study_that_runs_and_overwrites_nothing():
    call("init", "fraud")
    assert "synthetic" in call("run", "study.toml", "--dry-run", "--set", "task.cases=500")
    assert "File exists" in call("init", "fraud", status=2)


def test_a_dry_run_shows_types_sizes_and_each_arm():
    words = " ".join(call(*ON_TABLE, "--dry-run").split())
    for expected in ("shop type category 4", "training rows 300", "shap-placebo data + score +", "score for 1:"):
        assert expected in words
    assert not Path("runs").exists()


def test_all_problems_are_listed_together(table):
    table.assign(fraud=0, age=float("inf")).to_csv("table.csv", index=False)
    output = call(
        *ON_TABLE[:-1], "shpa", "--dry-run", "--set", 'task.drop=["amont"]', "--set", "task.model=forest", status=2
    )
    for expected in ("'shap'?", "'amount'?", "'random-forest'?", "only one class", "'age' is infinite"):
        assert expected in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "fruad"], "Did you mean 'fraud'?"),
        (["run", "table.csv"], "Cannot read table.csv as a UTF-8 TOML study file"),
        (["run", "fraud", "--data", "tabel.csv", "--label", "x"], "no file tabel.csv. Did you mean 'table.csv'?"),
        (["run", "fraud", "--data", "table.csv"], "--label"),
        (["run", "fraud", "--data", "table.csv", "--label", "fraude"], "Did you mean 'fraud'?"),
        (["run", "fraud", "--data", "table.csv", "--label", "shop type"], "needs two"),
        (["run", "fraud", "--data", "table.csv", "--label", "amount"], "at most 20 classes"),
        (["run", "fraud", "--set", "task.cases=40"], "Too few positives"),
        ([*ON_TABLE, "--set", "sede=1"], "no setting 'sede'. Did you mean 'seed'?"),
        ([*ON_TABLE, "--set", "task.modle=mlp"], "Did you mean 'model'?"),
        ([*ON_TABLE, "--set", "show.topk=1"], "Did you mean 'top_k'?"),
        ([*ON_TABLE, "--set", "sweep.topk=[1]"], "Did you mean 'top_k'?"),
        ([*ON_TABLE, "--set", "show.top_k=0"], "`show.top_k` should be greater than 0 or 'all'. Got 0."),
        ([*ON_TABLE, "--set", "show=3"], "`show` should be"),
        ([*ON_TABLE, "--set", 'show.hidden=["amont"]'], "Did you mean 'amount'?"),
        ([*ON_TABLE, "--set", "task.drop=[age]"], "not TOML"),
        ([*ON_TABLE, "--set", 'explainers=[{name="lime", sample=9}]'], "Did you mean 'samples'?"),
        ([*ON_TABLE, "--set", 'explainers=["lime", "lime"]'], "Tell them apart with `as`"),
        ([*ON_TABLE, "--set", "task.amount=distance"], "empty or negative"),
        ([*ON_TABLE, "--set", "task.group=returning"], "Too few independent groups"),
        ([*ON_TABLE, "--out", "table.csv"], "not a writable folder"),
        ([*ON_TABLE, "--out", "new/" + "x" * 300], "name too long"),
        ([*ON_TABLE, "--set", "seed=" + "[" * 5000], "not TOML"),
        ([*ON_TABLE, "--set", "task.model=~nobody-at-all/m.txt"], "no model file"),
        (["run", "x" * 300], "no study file"),
        (["export", "x" * 300], "no results.json"),
        (["bench", "x" * 300], "name too long"),
        ([*ON_TABLE[:-1], "absent.py:f"], "no file absent.py"),
    ],
)
def test_a_mistake_exits_2_before_the_long_work(arguments, message):
    output = call(*arguments, status=2)
    assert message in output and "Training agents" not in output and not Path("runs").exists()


@pytest.mark.parametrize(
    ("command", "text", "message"),
    [
        ("run", "seed = " + "[" * 5000 + "]" * 5000, "nested more than 20 deep"),
        ("run", "[task" + ".a" * 100 + "]", "nested more than 20 deep"),
        ("bench", '[[tasks]]\nname = "fraud"\nsettings = 3', "`settings` should be a table"),
        ("bench", 'tasks = ["fraud"]\n[settings.task]\nname = "fraud"\nallow_pickle = true', "cannot hold `task`"),
    ],
    ids=["deep lists", "deep tables", "wrong type", "pickles through settings"],
)
def test_a_malformed_file_exits_2(command, text, message):
    Path("file.toml").write_text(text)
    assert message in call(command, "file.toml", status=2)


def test_an_unforeseen_failure_is_one_message_unless_a_traceback_is_asked_for(monkeypatch):
    monkeypatch.setattr(registry, "installed", lambda: 1 / 0)
    assert "ZeroDivisionError" in call("list", status=2)
    monkeypatch.setenv("SIMEVALS_TRACEBACK", "1")
    with pytest.raises(ZeroDivisionError):
        call("list")
