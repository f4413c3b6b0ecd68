"""Files that may be sent to others, and files that others' work must not replace."""

import re
import shutil
from base64 import b64decode
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table, quick_run
from typer.testing import CliRunner

import simevals
from simevals.cli import app
from simevals.report.privacy import without_folders
from simevals.report.writing import write_files

CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
PLAN = {"simulations": 100, "trials": 4, "cases": 4}


@pytest.fixture(scope="module")
def runs():
    return [quick_run(mixed_table(300), ["shap", "random"], seed=seed, cache=False) for seed in (0, 1)]


def call(*arguments, status=0):
    outcome = CliRunner().invoke(app, list(arguments), catch_exceptions=False, color=True)
    assert outcome.exit_code == status, outcome.output
    return outcome.output


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def texts_in(folder):
    """With each download that a page holds."""
    for path in Path(folder).rglob("*"):
        if path.suffix in (".html", ".js", ".svg", ".csv", ".md", ".tex", ".txt"):
            yield (text := path.read_text())
            yield from (b64decode(download).decode() for download in re.findall(r"utf-8;base64,([^\"]*)", text))


def responses(rng, arms):
    people = np.arange(120) // 10
    return pd.DataFrame(
        {"participant": people, "arm": np.array(arms)[people % 2], "correct": rng.integers(2, size=120)}
    )


def test_a_report_without_cases_stays_so_until_they_are_asked_for(table):
    def has_cases():
        return "<dt>shop type</dt>" in Path("run/report.html").read_text()

    quick_run(table, ["random"], out="run")
    assert has_cases() and "without cases" in call("report", "run", "--no-gallery", "--formats", "")
    quick_run(table, ["random"], out="run", cache=False)
    assert not has_cases()
    Path("run/cases.parquet").unlink()  # so that the cached result is written out again
    quick_run(table, ["random"], out="run")
    assert not has_cases() and "without cases" in call("report", "run", "--formats", "")
    assert "with cases" in call("report", "run", "--gallery", "--formats", "") and has_cases()


def test_no_command_replaces_another_runs_files(runs, rng):
    for result, folder in zip(runs, "AB", strict=True):
        result.save(folder, report=False)
    assert "different study" in call("report", "B", "--out", "A", status=2)
    call("report", "A", "--formats", "csv", "--out", "sent")
    simevals.plan("A", **PLAN).save("sent/plan")
    for name in ("first", "second"):
        responses(rng, ["control", "shap"]).to_csv(f"{name}.csv", index=False)
    for _ in range(2):
        call("compare", "first.csv", "--out", "sent/people")
    before = files_in("sent")
    assert "different study" in call("report", "B", "--out", "sent", status=2)
    for folder in ("sent/report-files", "sent/plan", "sent/people"):
        assert "other results" in call("compare", "second.csv", "--out", folder, status=2)
    with pytest.raises(simevals.SimEvalsError, match="other results"):
        simevals.plan("B", **PLAN).save("sent/plan")
    with pytest.raises(simevals.SimEvalsError, match="other results"):
        write_files(runs[1], "sent/report-files")
    assert files_in("sent") == before


def test_saving_again_leaves_no_stale_table_and_keeps_the_users_files(runs):
    runs[0].save("run")
    call("report", "run", "--formats", "csv")
    call("report", "run", "--formats", "md")
    files = Path("run/report-files")
    (files / "notes.txt").write_text("mine")
    assert (files / "disagreement.csv").exists()
    changed = replace(runs[0], table=runs[0].table.assign(p=0.125), disagreement=pd.DataFrame())
    changed.save("run")
    assert set(pd.read_csv(files / "verdicts.csv").p) == {0.125} and "0.125" in (files / "verdicts.md").read_text()
    assert not list(files.glob("disagreement.*")) and (files / "notes.txt").read_text() == "mine"
    for name in ("verdicts.tex", "methods.txt"):  # one added, one edited
        (files / name).write_text("mine")
        assert name in call("report", "run", "--formats", "tex", status=2) and (files / name).read_text() == "mine"
        (files / name).unlink()


def test_a_folder_marked_without_its_owner_is_rewritten_only_by_the_run_around_it(runs):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "format-1" / "fraud", "run")
    Path("run/report-files").mkdir()
    for name in (".simevals", "verdicts.csv"):
        Path("run/report-files", name).touch()
    with pytest.raises(simevals.SimEvalsError, match="other results"):
        write_files(runs[0], "run/report-files")
    call("report", "run", "--formats", "csv")
    assert "shap" in Path("run/report-files/verdicts.csv").read_text()


def test_a_folder_marked_without_its_owner_is_rewritten_if_its_tables_come_out_again(rng):
    same, other = (simevals.compare(responses(rng, ["control", "shap"])) for _ in range(2))
    same.save("people")
    Path("people/.simevals").write_text("")
    Path("people/.simevals-files").unlink()
    Path("people/mine.csv").write_text("mine")
    before = files_in("people")
    with pytest.raises(simevals.SimEvalsError, match="other results"):
        other.save("people")
    assert files_in("people") == before
    same.save("people")
    assert Path("people/.simevals").read_text() == f"comparison {same.source}"
    assert Path("people/mine.csv").read_text() == "mine"


def test_control_characters_are_spelled_out_everywhere():
    name = "a\x1b[2J\x07\x9b\rb"
    table = mixed_table(300).rename(columns={"amount": name}).replace({"shop type": {"web": name}})
    table["fraud"] = np.where(table.fraud, name, "fine")
    arms, agents = [{"name": "shap", "as": name}], [{"name": "linear", "as": name}]
    result = quick_run(
        table, arms, task={"subgroup": "shop type"}, agents=agents, sweep={"hidden": [[name]]}, out="run"
    )
    printed = [
        repr(result),
        call("report", "run", "--formats", "svg,csv,md,tex"),
        call("export", "run", "--trials", "2", "--no-png"),
        call("plan", "run", "--simulations", "100", "--trials", "4", "--effect", "0.2"),
        call("export", "run", "--consent", name, status=2),
    ]
    assert r"a\x1b[2J\x07\x9b\rb" in printed[0]
    assert not [text for text in [*printed, *texts_in("run")] if CONTROL_CHARACTERS.search(text.replace("\r\n", ""))]
    for figure in Path("run").rglob("*.svg"):
        ElementTree.parse(figure)


def test_no_local_path_is_in_anything_made_for_sending(table):
    folder = Path("Secret Client/work").absolute()
    folder.mkdir(parents=True)
    table.to_csv(folder / "table.csv", index=False)
    (folder / "mine.py").write_text(
        "def flat(cases, context, source=''):\n    return 1.0 * cases.notna()\n"
        f"def broken(cases, context):\n    open({str(folder / 'absent.bin')!r})\n"
    )
    arms = f"""[{{ name = "mine.py:flat", source = '{folder}' }}, "mine.py:broken"]"""
    task = 'name = "fraud"\ndata = "table.csv"\nlabel = "fraud"\nmodel = "logistic"\n'
    (folder / "suite.toml").write_text(f'seeds = [0]\nagents = ["linear"]\nexplainers = {arms}\n[[tasks]]\n{task}')
    simevals.bench(folder / "suite.toml", out="sent", jobs=1)
    run = next(Path("sent/studies").iterdir())
    call("report", str(run), "--formats", "csv")
    simevals.export(run, trials=2, png=False)
    sent = [*texts_in("sent"), Path("sent/suite.json").read_text(), simevals.load(run)._repr_html_()]
    assert "absent.bin" in (run / "report.html").read_text() and not [text for text in sent if "Secret" in text]


@pytest.mark.parametrize(
    ("message", "sent"),
    [
        ("No file '/home/Jane Doe/a b/m.txt'. Try km/h and/or 1/2.", "No file 'm.txt'. Try km/h and/or 1/2."),
        (r"Reading C:\Users\jane\m.txt failed, and 'D:\\x\\y.csv' too", "Reading m.txt failed, and 'y.csv' too"),
        ("from ~/clients/acme, ../acme/b, and private/acme/d.csv", "from acme, b, and d.csv"),
        ("Loading /home/jane doe/my work/m.txt failed in /opt/x/y at 3/4", "Loading m.txt failed in y at 3/4"),
        ("a / b, 3/4.5, org/model-v1.5 at https://example.org/a/b.html", None),
    ],
)
def test_a_message_loses_its_folders_and_nothing_else(message, sent):
    assert without_folders(message) == (sent or message)
