import re
import shutil
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table, quick_run, rows_of, tiny_run
from matplotlib.figure import Figure
from PIL import Image
from report.awkward import FORMULA, IMAGE, MONEY, SCRIPT, awkward_run
from report.browsing import Visit
from typer.testing import CliRunner

import simevals
from simevals.cli import app
from simevals.plugins import registry
from simevals.report import references, writing
from simevals.report.blindness import detection
from simevals.report.gallery import exhibits
from simevals.report.methods import methods_of
from simevals.report.readings import Reading

STORED = Path(__file__).parents[1] / "fixtures" / "format-1" / "fraud"


@pytest.fixture(scope="module")
def result():
    table = mixed_table(600).assign(town=lambda frame: np.where(frame.index % 2, "Ulaanbaatar", "Ouagadougou"))
    arms = [{"name": "shap", "background": 50}, "lime", "random"]
    return quick_run(table, arms, task={"model": "lightgbm"}, show={"top_k": 4}, cache=False)


def call(*arguments, status=0):
    outcome = CliRunner().invoke(app, ["report", *arguments], catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome.output


def opened(browser, path, width=1100):
    visit = Visit(browser, width)
    visit.page.goto(Path(path).absolute().as_uri())
    visit.page.evaluate("document.querySelectorAll('details').forEach((details) => (details.open = true))")
    return visit


@pytest.mark.parametrize("preset", registry.available("task"))
def test_every_preset_has_a_clean_offline_report_and_exports(browser, preset):
    result = tiny_run(preset, out="run")
    visit = opened(browser, "run/report.html")
    page, arms = visit.page, set(result.table.arm[result.table.role == "explanation"])
    assert page.locator(".advice").inner_text() == result.advice.replace("`", "")
    assert page.locator("header svg").bounding_box()["y"] < 100
    assert set(page.locator(".exhibit").first.locator(".arms h4").all_inner_texts()) == arms
    page.set_viewport_size({"width": 360, "height": 700})
    assert not visit.overflows and not visit.errors and visit.requests == [page.url]

    study = simevals.export(result, arms=sorted(arms), trials=2, cases=2, practice=0, checks=0, participants=20)
    images = [np.asarray(Image.open(path)) for path in study.folder.glob("survey/images/*.png")]
    assert len(images) == 2 * len(study.arms) and all(image.std() > 5 for image in images)


def test_awkward_names_stay_text_in_the_page_and_its_files(browser):
    awkward_run(out="run", curves=[20], sweep={"hidden": [[MONEY]]})
    call("run", "--formats", "svg,csv")
    visit = opened(browser, "run/report.html", width=360)
    page = visit.page
    assert not visit.errors and not visit.overflows and not page.locator("script, img").count()
    for part in (".exhibit", "table"):
        assert all(name in page.locator(part).first.inner_text() for name in (SCRIPT, IMAGE, MONEY, FORMULA))
    assert {"Learning curves", "Sweeps", "By subgroup"} < set(page.locator("h2").all_inner_texts())
    for figure in ("arms", "curves", "sweeps"):
        assert MONEY in ElementTree.parse(f"run/report-files/{figure}.svg").getroot().itertext()
    assert f"'{FORMULA}" in pd.read_csv("run/report-files/verdicts.csv").arm.tolist()
    latex = Path("run/report-files/methods.tex").read_text()
    assert r"\$\textbackslash{}bad\{\$ 5\% \& it's" in latex and not re.search(r"(?<!\\)[%$&_]", latex)


def test_a_stored_result_gets_its_report_and_every_format():
    shutil.copytree(STORED, "run")
    call("run")
    files = Path("run/report-files")
    assert simevals.load("run").advice in Path("run/report.html").read_text()
    assert (files / "arms.pdf").read_bytes().startswith(b"%PDF") and Image.open(files / "arms.png").width > 1500
    found, table = pd.read_csv(files / "verdicts.csv", index_col="arm"), rows_of(simevals.load("run"))
    assert found.loc["shap", ["bits", "placebo_bits"]].tolist() == pytest.approx(table.bits[["shap", "shap-placebo"]])
    assert "| shap | undecided |" in (files / "verdicts.md").read_text()
    assert "shap & undecided &" in (files / "verdicts.tex").read_text()
    assert "Did you mean 'svg'" in call("run", "--formats", "sgv", status=2)


def test_only_the_gallery_holds_the_users_data(result):
    result.save("run")
    assert re.search("Ulaanbaatar|Ouagadougou", Path("run/report.html").read_text())
    call("run", "--no-gallery", "--formats", "csv")
    for path in (Path("run/report.html"), *Path("run/report-files").iterdir()):
        assert not re.search("Ulaanbaatar|Ouagadougou", path.read_text())


def test_a_report_that_fails_loses_nothing(result, monkeypatch):
    Path("taken").mkdir()
    Path("taken/report.html").write_text("my own notes")
    with pytest.warns(UserWarning, match="not a SimEvals report"):
        result.save("taken")
    assert Path("taken/report.html").read_text() == "my own notes"
    monkeypatch.setattr(writing, "exhibits", lambda result: 1 / 0)
    with pytest.warns(UserWarning, match="ZeroDivisionError"):
        result.save("run")
    assert simevals.load("run").advice == result.advice and not Path("run/report.html").exists()


def test_runs_with_no_explanation_or_a_failed_one_have_reports(table):
    def broken(cases, context):
        raise RuntimeError("no luck")

    quick_run(table, [], out="none", curves=[20])
    quick_run(table, ["shap", broken], out="failed")
    assert "No explanation was tested" in Path("none/report.html").read_text()
    assert "no luck" in Path("failed/report.html").read_text()


@pytest.mark.filterwarnings("error:The result is saved")
def test_ready_made_explanations_with_dates_several_classes_and_a_confirmation(rng):
    cases = pd.DataFrame(rng.normal(size=(400, 2))).assign(day=pd.date_range("2030-01-01", periods=400, tz="UTC"))
    arms = {"mine": cases[[0, 1]] * 0, "words": pd.DataFrame({"hint": rng.choice(["this", "that"], 400)})}
    settings = {"agents": ["linear"], "holdout": 0.4, "confirm": True, "out": "run"}
    result = simevals.evaluate(cases, rng.choice(["a", "b", "c"], 400), arms, **settings)
    page = Path("run/report.html").read_text()
    assert "No feature has any weight" in page and "<dt>hint</dt>" in page and "only they were scored" in page
    key = pd.read_csv(simevals.export("run", trials=3, cases=3).folder / "private/key.csv")
    assert result.cases.scored[key.case].all() and set(key.answer) == {"a", "b", "c"}


def test_the_gallery_shows_the_extreme_cases_as_the_agent_saw_them(result):
    predictions = result.predictions
    in_truth = np.where(predictions.label == "1", predictions.p_1, predictions.p_0)
    truth = predictions.assign(p=in_truth).pivot(index="case", columns="arm", values="p")
    gains, by_title = np.log(truth["shap"] / truth["score"]), {exhibit.title: exhibit for exhibit in exhibits(result)}
    for title, case in (("Where shap helped most", gains.idxmax()), ("Where shap misled most", gains.idxmin())):
        arm, card, belief = by_title[title].arms[0]
        weights = result.shown.filter(regex="^shap/").loc[case]
        drawn = {f"shap/{name.partition(' = ')[0]}": float(text) for name, text, *_ in card.blocks[0].rows}
        assert arm == "shap" and belief.endswith(f" {100 * truth['shap'][case]:.3g}%.")
        assert drawn == weights[weights != 0].to_dict()


def test_the_methods_paragraph_names_what_ran_and_cites_it(result):
    methods = methods_of(result)
    for detail in ("interventional tree SHAP", "50 background rows", "log-odds scale", "4 largest", "5,000 samples"):
        assert detail in methods.text
    cited = set(",".join(re.findall(r"\\cite\{(.*?)\}", methods.latex)).split(","))
    assert cited == set(re.findall(r"@\w+\{(\w+),", methods.bibtex)) > {"lundberg2017unified", "ribeiro2016why"}
    built_in = {name for name, entry in registry.available("explainer").items() if entry.dist.name == "simevals"}
    assert references.EXPLAINERS.keys() <= built_in


def test_a_built_in_explainer_needs_no_line_in_the_references(result, monkeypatch):
    monkeypatch.delitem(references.EXPLAINERS, "lime")
    assert "The lime arm showed the explanations of the lime method, computed by SimEvals" in methods_of(result).text


def test_the_plot_draws_each_interval_beside_its_placebo(result):
    axes, rows = result.plot().axes[0], rows_of(result)
    names = [label.get_text() for label in axes.get_yticklabels()]
    drawn = {tuple(line.get_xdata()): names[round(line.get_ydata()[0])] for line in axes.lines[:-1]}
    expected = {(row.bits_low, row.bits, row.bits_high): arm.removesuffix("-placebo") for arm, row in rows.iterrows()}
    assert drawn == expected
    mine = Figure().subplots()
    assert result.plot(measure="score", ax=mine) is mine.figure and mine.get_xlabel() == "AUC (higher is better)"


def test_a_result_and_its_plot_display_in_a_notebook(result, browser):
    visit = Visit(browser)
    visit.page.set_content(result._repr_html_())
    assert result.advice in visit.page.inner_text("body") and visit.page.evaluate("document.images[0].naturalWidth")
    assert result.plot()._repr_png_().startswith(b"\x89PNG")


def test_always_raising_the_alarm_is_not_detection():
    stored, case = simevals.load(STORED), np.arange(900)
    scenario = np.array(["clean", "loud", "quiet"])[case % 3]
    label = np.where(scenario == "clean", "0", "1")
    cases = pd.DataFrame({"case": case, "label": label, "weight": 1.0, "group": case, "scenario": scenario})
    said = {"score": np.full(900, 0.9), "shap": np.where(scenario == "loud", 0.9, 0.1)}
    predictions = pd.concat(
        pd.DataFrame({"arm": arm, "agent": "linear", "case": case, "p_1": beliefs}) for arm, beliefs in said.items()
    )
    found = detection(Reading(replace(stored, cases=cases, predictions=predictions), "linear"), ["score", "shap"])
    assert found.detected.tolist() == [1, 1, 1, 0]
    assert found.reading.tolist() == ["blind", "blind", "detects", "blind"]
