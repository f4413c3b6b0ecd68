"""Simulated people and trained agents side by side, and each alone."""

import io
import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from helpers import mixed_table, quick_run, rows_of
from typer.testing import CliRunner

import simevals
from simevals.cli import app
from simevals.report import show_result, write_files
from simevals.report.gallery import exhibits
from simevals.report.methods import methods_of
from simevals.report.terminal import console
from simevals.report.writing import report_page

PEOPLE = {"name": "participant", "people": 30, "practice": 6, "trials": 12}


def broken(cases, context):
    raise RuntimeError("no luck")


@pytest.fixture(scope="module")
def both():
    arms = ["shap", "random", "shap+random", broken]
    settings = {"agents": [PEOPLE, "linear"], "sweep": {"top_k": [1]}, "curves": [20], "cache": False, "jobs": 1}
    return quick_run(mixed_table(400), arms, task={"amount": "amount"}, **settings)


@pytest.fixture(scope="module")
def numbers():
    task = simevals.get_task("decision", data=mixed_table(300), label="amount", model="logistic")
    return simevals.run(task, explainers=["shap"], agents=[PEOPLE], curves=True, cache=False, jobs=1)


def on_a_narrow_screen(result):
    show_result(result, console(file=(text := io.StringIO()), force_terminal=True, color_system=None, width=80))
    return text.getvalue()


def test_the_terminal_sets_each_agents_own_figures_side_by_side(both):
    text = on_a_narrow_screen(both)
    people, trained = rows_of(both, "participant").loc["shap"], rows_of(both, "linear").loc["shap"]
    points, bits = re.search(r"shap +(\S+) points +[a-z ]+ (\S+) bits", text.partition("Both readings")[2]).groups()
    assert int(points) == round(100 * people.gain) and float(bits) == pytest.approx(trained.bits, abs=0.001)
    assert text.index("Use: what people are forecast") < text.index("Information: what could be got")
    assert f"{both.people.set_index('arm').task_score['shap']:.3f}" in text


@pytest.mark.parametrize("name", ["both", "numbers"])
def test_no_display_shows_a_missing_figure(name, request):
    result = request.getfixturevalue(name)
    write_files(result, "files", ["md", "tex"])
    files = [path.read_text() for path in Path("files").iterdir()]
    for text in (on_a_narrow_screen(result), repr(result), report_page(result), result._repr_html_(), *files):
        assert not re.search(r"\bnan\b", re.sub(r'base64,[^"]*', "", text), re.IGNORECASE)
    assert ("bits" in repr(result)) == (name == "both")


def test_each_readings_files_hold_its_own_measure(both):
    write_files(both, "files", ["csv"])
    for name, agent, column in (("verdicts", "participant", "gain"), ("verdicts-agent-2", "linear", "bits")):
        found, rows = pd.read_csv(f"files/{name}.csv", index_col="arm").loc["shap"], rows_of(both, agent)
        assert found[[column, f"placebo_{column}"]].tolist() == pytest.approx(rows[column][["shap", "shap-placebo"]])
    for name in ("pairs", "combinations", "sweeps"):
        people, trained = pd.read_csv(f"files/{name}.csv"), pd.read_csv(f"files/{name}-agent-2.csv")
        assert people.gain.notna().all() and trained.bits.notna().all() and "bits" not in people
    spread = pd.read_csv("files/people.csv", index_col="arm")
    assert spread.accuracy_sd["shap"] == pytest.approx(both.people.set_index("arm").score_sd["shap"])


def test_the_plot_has_a_panel_for_each_reading(both, numbers):
    for axes, agent, column in zip(both.plot().axes, ("participant", "linear"), ("gain", "bits"), strict=True):
        intervals = rows_of(both, agent).drop("broken")[[f"{column}_low", column, f"{column}_high"]]
        assert {tuple(line.get_xdata()) for line in axes.lines[:-1]} == set(intervals.itertuples(index=False))
    assert both.plot(measure="bits").axes[0].get_xlabel().startswith("Bits")
    assert numbers.plot(measure="score").axes[0].get_xlabel() == "Simulated people: absolute error (lower is better)"
    with pytest.raises(simevals.SimEvalsError, match="have no bits"):
        numbers.plot(measure="bits")


def test_only_the_headline_populations_undecided_arms_are_best_bets(both):
    table = both.table.assign(verdict=both.table.verdict.mask(both.table.arm == "shap", "undecided"))
    use, information = replace(both, table=table, shortlist=["shap"]).plot().axes
    assert [text.get_text() for text in use.texts].count("best bet") == 1
    assert "best bet" not in [text.get_text() for text in information.texts]


def test_the_gallery_counts_the_simulated_people_who_were_right(both):
    right = both.simulated.assign(right=both.simulated.answer == both.simulated.label).groupby(["arm", "case"]).right
    case = (right.mean()["shap"] - right.mean()["score"]).idxmax()
    _, _, belief = next(exhibit for exhibit in exhibits(both) if exhibit.title == "Where shap helped most").arms[0]
    assert belief.startswith(
        f"Simulated people who were right: {right.sum()['shap', case]} of {right.size()['shap', case]}."
    )


def test_the_methods_state_the_protocol_and_that_nobody_took_part(both, numbers):
    for detail in ("30 simulated people", "6 practice trials with feedback", "12 test trials", "No human took part"):
        assert detail in methods_of(both).text
    assert "cross-fitted" in methods_of(both).text and "cross-fitted" not in methods_of(numbers).text


def test_curves_without_a_trained_agent_are_said_to_be_missing(both, numbers):
    assert "no learning curves" in repr(numbers) and "no learning curves" not in repr(both)


def test_a_dry_run_says_what_each_agent_answers():
    arguments = ["run", "fraud", "--dry-run", "--explainers", "random", "--agents", "participant,linear"]
    output = CliRunner().invoke(app, [*arguments, "--set", "task.cases=400", "--set", "task.model=logistic"]).output
    assert re.search(r"participant +Use: .* 300 simulated people", output) and re.search("linear +Information", output)
