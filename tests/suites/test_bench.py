import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table
from scipy.stats import ttest_1samp
from typer.testing import CliRunner

import simevals
from simevals.cli import app
from simevals.engine import training
from simevals.plugins import registry
from simevals.scoring.records import Interval
from simevals.suites import cells, pooling, reference
from simevals.suites.records import StudyRow, long_table
from simevals.suites.suite import read_suite

ROOT = Path(__file__).parents[2]
SUITE = """
seeds = [0, 1]
agents = ["linear"]
explainers = ["shap", "treeinterpreter", "grad-cam"]
settings = { diagnostics = ["faithfulness"] }

[[tasks]]
as = "=<script>$_"
name = "fraud"
data = "table.csv"
label = "fraud"
models = ["lightgbm", "logistic"]
"""


@pytest.fixture
def suite():
    Path("folder").mkdir()
    mixed_table(400).to_csv("folder/table.csv", index=False)
    Path("folder/mine.toml").write_text(SUITE)
    return "folder/mine.toml"


def call(*arguments, status=0):
    outcome = CliRunner().invoke(app, list(arguments), catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome.output


def test_a_suite_gives_the_rows_of_run_and_keeps_cells_that_did_not_run(suite, monkeypatch):
    result = simevals.bench(suite, out="out")
    table = result.table.query("role == 'explanation'").set_index(["model", "seed", "arm"])
    task = simevals.get_task("fraud", data="folder/table.csv", label="fraud", model="logistic")
    alone = simevals.run(task, explainers=["shap"], agents=["linear"], seed=1).table.set_index("arm")
    assert len(table) == 12 and table.bits["logistic", 1, "shap"] == alone.bits["shap"]
    assert table.status["logistic", 0].to_dict() == {
        "shap": "ok",
        "treeinterpreter": "inapplicable",
        "grad-cam": "inapplicable",
    }
    assert "tree model" in table.reason["logistic", 0, "treeinterpreter"]

    pd.testing.assert_frame_equal(pd.read_parquet("out/table.parquet"), result.table)
    assert pd.read_csv("out/table.csv").study.str.startswith("'=<script>").all()
    page, latex = Path("out/leaderboard.html").read_text(), Path("out/leaderboard.tex").read_text()
    assert "<script" not in page and r"\textless{}script\textgreater{}\$\_" in latex
    assert all(Path("out", link).is_file() for link in re.findall(r'href="([^#"][^":]*)"', page))
    assert page.count("report.html") == 4 and "helps in 0 of 0 run" in page

    monkeypatch.setattr(training._Training, "compute", None)  # a second run resumes from the cache
    pd.testing.assert_frame_equal(simevals.bench(suite, out="out").leaderboard, result.leaderboard)


def test_a_new_method_is_placed_against_the_reference_only_where_the_cases_match(suite):
    whole = simevals.bench(suite, save_reference=True)
    Path("mine.py").write_text("def noise(cases, context):\n    return context.rng.normal(size=cases.shape)\n")
    placed = simevals.bench(suite, explainers=["mine.py:noise"], cache=False)
    assert set(placed.table.query("source == 'this run'").arm) == {"score", "noise"}
    np.testing.assert_array_equal(*(run.leaderboard.query("arm == 'shap'").bits for run in (whole, placed)))
    assert placed.grid().index[0] == "noise"

    mixed_table(400, seed=1).to_csv("folder/table.csv", index=False)
    moved = simevals.bench(suite, explainers=["mine.py:noise"])
    assert set(moved.leaderboard.query("arm == 'shap'").verdict) == {"not comparable"}
    assert moved.leaderboard.query("arm == 'noise'")["rank"].tolist() == [1, 1] and "differ" in moved.notes[0]
    Path(suite).write_text("version = 2\n" + SUITE)
    assert "other tasks or settings" in call("bench", suite, "--explainers", "mine.py:noise", status=2)


def test_failures_stay_visible_and_never_enter_a_mean(suite):
    calls = []

    def flaky(cases, context):
        calls.append(1)
        return np.ones(cases.shape) / (1 if len(calls) > 1 else np.nan)

    Path(suite).write_text(SUITE + '[[tasks]]\nname = "decision"\ndata = "absent.csv"\nlabel = "y"\n')
    result = simevals.bench(suite, explainers=[flaky], out="out")
    assert result.table.query("arm == 'flaky'").status.tolist() == ["failed", "ok", "ok", "ok", "failed", "failed"]
    assert result.leaderboard.bits.isna().tolist() == [True, False, True]
    assert "no file absent.csv" in Path("out/leaderboard.html").read_text()
    assert "Some cells failed" in call("bench", suite, "--explainers", "random", status=2)


def test_a_plain_function_is_inapplicable_to_text():
    Path("text.toml").write_text('seeds = [0]\n[[tasks]]\nname = "reviewer-matching"\ncases = 100\n')
    result = simevals.bench("text.toml", explainers=[lambda cases, context: cases.to_numpy()])
    assert result.leaderboard.verdict.tolist() == ["inapplicable"]


@pytest.mark.parametrize(
    ("arguments", "text", "message"),
    [
        (["cor"], "", "Did you mean 'core'?"),
        (["real"], "", "--data"),
        (["quick", "--explainers", "shp"], "", "Did you mean 'shap'?"),
        (["quick", "--out", "."], "", "did not make"),
        (["s.toml"], 'seed = [1]\ntasks = ["fraud"]', "Did you mean 'seeds'?"),
        (["s.toml"], 'explainers = ["shap"]\ntasks = ["fraut"]', "Did you mean 'fraud'?"),
        (["s.toml"], 'explainers = ["shap"]\ntasks = ["fraud", "fraud"]', "Tell them apart"),
        (["s.toml"], 'explainers = ["shap"]\nagents = ["mpl"]\ntasks = ["fraud"]', "no agent named"),
        (["s.toml"], 'tasks = [{ name = "fraud", allow_pickle = true }]', "cannot allow pickles"),
    ],
)
def test_a_mistake_stops_the_suite_before_any_study(arguments, text, message):
    Path("s.toml").write_text(text)
    output = call("bench", *arguments, status=2)
    assert message in output and "Study 1" not in output


def seeds_frame(bits, error):
    return pd.DataFrame({"bits": bits, "bits_low": bits - 1.959964 * error, "bits_high": bits + 1.959964 * error})


def test_pooled_intervals_reduce_to_the_t_interval_and_to_a_studys_own():
    bits = np.array([0.1, 0.3, 0.25])
    refits = pooling.pooled(seeds_frame(bits, 0), "bits")
    np.testing.assert_allclose([refits.low, refits.high], ttest_1samp(bits, 0).confidence_interval())
    one = pooling.pooled(pd.DataFrame({"bits": [0.1], "bits_low": [0.05], "bits_high": [0.18]}), "bits")
    np.testing.assert_allclose([one.low, one.high], [0.05, 0.18], atol=1e-6)


@pytest.mark.parametrize(("shared", "refitting"), [(1, 0), (1, 1), (1, 3), (0.1, 1)])
def test_pooled_intervals_cover_the_mean_over_refits(shared, refitting, rng):
    draws = rng.normal(0, shared, (500, 1)) + rng.normal(0, refitting, (500, 3))
    pooled = [pooling.pooled(seeds_frame(draw, shared), "bits") for draw in draws]
    assert np.mean([estimate.low < 0 < estimate.high for estimate in pooled]) > 0.9


def test_ranks_leave_out_leaks_and_stability_is_kendalls_tau():
    bits = {"a": [0.3, 0.3], "b": [0.2, 0.1], "c": [0.1, 0.15], "leak": [0.9, 0.9]}
    rows = []
    for arm, by_seed in bits.items():
        for seed, value in enumerate(by_seed):
            interval = Interval(value, value - 0.01, value + 0.01)
            flags = "encodes-label" if arm == "leak" and seed == 1 else ""
            rows.append(
                StudyRow(
                    study="s", seed=seed, agent="x", arm=arm, margin=0.02, cases=100, deletion=1 - by_seed[0],
                    flags=flags, bits=interval, over_placebo=interval,
                )
            )  # fmt: skip
    table = long_table(rows)
    board = pooling.leaderboard(table)
    np.testing.assert_array_equal(
        board[["rank", "best_rank", "worst_rank"]], [[1, 1, 1], [2, 2, 3], [3, 2, 3], [np.nan] * 3]
    )
    (row,) = pooling.stability(table, board).itertuples()
    assert (row.methods, row.across_seeds, row.with_deletion) == (3, pytest.approx(1 / 3), -1)


@pytest.mark.parametrize("name", ["quick", "core"])
def test_a_shipped_reference_is_whole_and_is_what_the_product_gives(name):
    suite = read_suite(name)
    stored = reference.read_reference(suite)
    assert set(stored.query("role == 'explanation'").arm) == set(suite.explainers) and "failed" not in set(
        stored.status
    )
    assert name == "quick" or set(stored.task) == set(registry.available("task"))

    def run(study, place):
        return simevals.run(study.task, explainers=study.explainers, agents=study.agents, seed=study.seed), None

    fresh = long_table(cells.study_rows(suite.columns[0], 0, ["shap"], run, None))
    assert "not comparable" not in set(reference.placed(fresh, stored[stored.study == suite.columns[0].name])[0].status)
    theirs = stored.query("study == @suite.columns[0].name and seed == 0 and arm == 'shap'")
    np.testing.assert_allclose(fresh.query("arm == 'shap'").bits, theirs.bits, atol=theirs.margin.iloc[0] / 2)


def test_a_suite_takes_a_presets_trained_agents_and_refuses_simulated_people():
    Path("plain.toml").write_text('explainers = ["shap"]\ntasks = ["fraud", "data-bugs"]')
    assert [cells.agents_of(column) for column in read_suite("plain.toml").columns] == [["mlp"], ["deepset"]]
    Path("people.toml").write_text('explainers = ["shap"]\nagents = ["mlp", "participant"]\ntasks = ["fraud"]')
    assert "'participant' is simulated people" in call("bench", "people.toml", status=2)


def test_the_tutorial_runs():
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/tutorial-benchmark.md").read_text(), re.DOTALL)
    names = iter(["deliveries.py", "aids.py", "deliveries.toml"])
    for language, code in blocks:
        if language != "sh":
            Path(next(names)).write_text(code)
        for line in code.splitlines() if language == "sh" else ():
            call(*shlex.split(line)[1:])
    board = pd.read_csv("runs/mine/leaderboard.csv").set_index("arm")
    assert board.verdict["unusualness"] == "helps" != board.verdict["random"] and board.source["shap"] == "reference"
