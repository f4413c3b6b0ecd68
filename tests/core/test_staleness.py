"""Ways in which a result could go stale, or be replaced, without the command changing."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table, rows_of
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

import simevals
from simevals.engine import finished, training, workers
from simevals.plugins.loading import load_study
from simevals.report import writing
from simevals_agents.linear import Linear

SOURCE = """
import os
from pathlib import Path
import numpy as np, pandas as pd
SCALE = 1
class Helper:
    def get(self):
        return 1  # method
def mine(cases, context):
    import beside
    level = int(Path("level").with_suffix(".txt").read_text())
    stored = pd.read_parquet(Path(__file__).with_name("weights.parquet")).weight[0]
    outside = int(os.environ.get("MINE_FACTOR", 1))
    return np.ones(cases.shape) * 1.0 * SCALE * Helper().get() * level * beside.FACTOR * stored * outside
"""
EDITS = {
    "its body": lambda: edit("mine.py", "* 1.0", "* 2.0"),
    "a global": lambda: edit("mine.py", "SCALE = 1", "SCALE = 2"),
    "a method": lambda: edit("mine.py", "1  # method", "2"),
    "a text file": lambda: edit("level.txt", "1", "2"),
    "a module in memory": lambda: setattr(sys.modules["beside"], "FACTOR", 2),
    "a file that compiled code reads": lambda: pd.DataFrame({"weight": [2]}).to_parquet("weights.parquet"),
    "the environment": lambda: sys.modules["os"].environ.update(MINE_FACTOR="2"),
}


@pytest.fixture(autouse=True)
def _quick_and_apart(monkeypatch):
    monkeypatch.setattr(writing, "report_page", brief_page)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setenv("MINE_FACTOR", "1")
    yield
    sys.modules.pop("beside", None)


@pytest.fixture
def mine():
    Path("mine.py").write_text(SOURCE)
    Path("level.txt").write_text("1")
    Path("beside.py").write_text("FACTOR = 1\n")
    pd.DataFrame({"weight": [1]}).to_parquet("weights.parquet")
    return "mine.py:mine"


def brief_page(result, gallery):
    return f"<dt>Study</dt><dd><code>{result.identity}</code>" + '<section id="gallery">' * gallery


def edit(file, old, new):
    Path(file).write_text(Path(file).read_text().replace(old, new))


def run(explainers=(), *, agents=("linear",), out=None, cache=True, **task):
    fields = {"cases": mixed_table(200)[["amount", "age", "fraud"]], "label": "fraud", "model": "logistic"} | task
    return simevals.run(simevals.Task(**fields), explainers=list(explainers), agents=list(agents), out=out, cache=cache)


@pytest.mark.parametrize("change", EDITS)
def test_an_explainer_is_never_stale(mine, change):
    assert run([mine]).shown["mine/age"][0] == 1
    EDITS[change]()
    assert run([mine]).shown["mine/age"][0] == 2


def test_a_model_an_agent_a_metric_and_a_generator_are_never_stale():
    def level():
        return float(Path("level").read_text())

    def model(rows):
        return 1 / (1 + np.exp(-level() * (rows.age - 50) / 30))

    class Agent(Linear):
        def final_belief(self, probabilities, training):
            return (probabilities + level()) / (1 + 2 * level())

    class Metric(simevals.Metric):
        name = "mine"

        def measure(self, probabilities, outcomes):
            return level() / 10, np.zeros(len(probabilities))

    def episodes(rng):
        table = mixed_table(200)
        rows = [table[start : start + 10] for start in range(0, 200, 10)]
        return [lambda part=part: simevals.Episode(cases=part[["age"]] * level(), labels=part.fraud) for part in rows]

    for settings in (
        {"explainers": ["shap"], "model": model, "trained_on": "other-data"},
        {"agents": [Agent()]},
        {"metric": Metric()},
        {"cases": episodes, "label": None, "model": None},
    ):
        Path("level").write_text("1")
        before = run(**settings)
        Path("level").write_text("2")
        assert before.identity != run(**settings).identity == run(**settings, cache=False).identity, settings


def test_agents_work_is_reused_when_the_users_code_shows_the_same(mine, monkeypatch):
    first = run([mine])
    monkeypatch.setattr(training._Training, "compute", None)
    assert run([mine]).identity == first.identity


def test_a_declared_version_is_reused_until_it_or_an_option_changes():
    Path("mine.py").write_text(
        "def mine(cases, context, factor=1):\n    return cases.notna() * factor * 1.0\nmine.cache_version = 'a'\n"
    )

    def weight(**options):
        return run([{"name": "mine.py:mine", **options}]).shown["mine/age"][0]

    assert weight() == 1
    edit("mine.py", "1.0", "2.0")
    assert weight() == 1 and weight(factor=3) == 6
    edit("mine.py", "'a'", "'b'")
    assert weight() == 2


def test_other_libraries_mean_other_work(monkeypatch):
    run(["random"])
    for module in (finished, workers):
        monkeypatch.setattr(module, "installation", lambda: "upgraded")
    monkeypatch.setattr(training._Training, "compute", None)
    with pytest.raises(TypeError, match="not callable"):
        run(["random"])


def test_a_whole_result_is_not_found_under_another_name():
    for name in ("first", "second"):
        assert name in rows_of(run([simevals.get_explainer("random", **{"as": name})])).index


@pytest.mark.parametrize(
    "task",
    [
        {"name": "paper-matching", "encoder": "all-MiniLM-L6-v2"},
        {"name": "paper-matching", "affinity": "."},
        {"name": "fraud", "data": "someone/some-set"},
        {"name": "fraud", "model": "module:model"},
        {"name": "mine.py:task"},
    ],
)
def test_a_whole_result_is_not_sought_for_what_may_change_unseen(task):
    assert finished._study_key(load_study("paper-matching", [])) is not None
    assert finished._study_key(load_study("paper-matching", [("task", task)])) is None


def test_edited_code_never_replaces_a_result(mine):
    first = run([mine], out="run")
    assert run([mine], out="run").identity == first.identity
    edit("level.txt", "1", "2")
    with pytest.raises(simevals.SimEvalsError, match=r"different study.*new one is in run.rerun-"):
        run([mine], out="run")
    (rerun,) = Path("run").glob("rerun-*")
    with pytest.raises(simevals.SimEvalsError, match="different study"):
        simevals.load(rerun).save("run")
    assert [simevals.load(folder).shown["mine/age"][0] for folder in ("run", rerun)] == [1, 2]


def test_other_settings_are_refused_before_any_work(mine):
    run([mine], out="run")
    Path("level.txt").unlink()  # the explainer would fail
    with pytest.raises(simevals.SimEvalsError, match="different study"):
        run([mine], out="run", metric="auc")


def test_a_model_fitted_again_is_the_same_study():
    past = mixed_table(100, seed=1)

    def run_script():
        search = GridSearchCV(LogisticRegression(), {"C": [1]}, cv=2).fit(past[["amount", "age"]], past.fraud)
        return run(model=search, trained_on="other-data", out="run")

    assert run_script().identity == run_script().identity


def test_the_data_has_a_fingerprint_whatever_the_model():
    def fingerprint(**task):
        return run(model=lambda rows: rows.amount / (50 + rows.amount), trained_on="other-data", **task).facts[
            "data_digest"
        ]

    assert "" != fingerprint() != fingerprint(cases=mixed_table(200, seed=1)[["amount", "age", "fraud"]])


def test_a_mended_arm_completes_a_result_but_a_broken_one_does_not_replace_it(mine):
    edit("level.txt", "1", "one")
    simevals.write_report(run([mine, "random"], out="run"), "run/report.html", gallery=False)
    edit("level.txt", "one", "1")
    whole = run([mine, "random"], out="run")
    assert Path("run/report.html").read_text() == brief_page(whole, gallery=False)
    assert list(simevals.load(*Path("run").glob("earlier-*")).failures) == ["mine"]
    edit("level.txt", "1", "one")
    with pytest.raises(simevals.SimEvalsError, match="different study"):
        run([mine, "random"], out="run")
    assert not simevals.load("run").failures


@pytest.mark.parametrize("level", ["1", "2"])
def test_a_run_killed_while_writing_resumes(mine, level):
    killed = run([mine], out="run")
    Path("run/results.json").rename(f"run/.{killed.identity}")
    Path("run/report.html").unlink()
    edit("level.txt", "1", level)
    run([mine], out="run")
    assert simevals.load("run").shown["mine/age"][0] == int(level) and not list(Path("run").glob(".*"))


def test_a_suites_reference_is_never_stale(mine):
    table = mixed_table(200)
    table.to_parquet("table.parquet")
    Path("suite.toml").write_text(
        'seeds = [0]\nagents = ["linear"]\nexplainers = ["mine.py:mine", "shap", { name = "lime", samples = 50 }]\n'
        '[[tasks]]\nname = "fraud"\ndata = "table.parquet"\nlabel = "fraud"\nmodel = "logistic"\n'
    )

    def placed(column):
        return simevals.bench("suite.toml", explainers=["random"]).leaderboard.set_index("arm")[column]

    simevals.bench("suite.toml", save_reference=True)
    assert placed("source")[["mine", "shap", "lime"]].tolist() == ["this run", "reference", "reference"]
    edit("suite.toml", "50", "60")
    assert placed("source")[["shap", "lime"]].tolist() == ["reference", "this run"]
    table.assign(age=table.age + 1).to_parquet("table.parquet")  # the same rows, labels and losses
    assert placed("verdict")["shap"] == "not comparable"
