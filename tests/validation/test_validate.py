"""What a validation says, and what it must not depend on. All replays but the published ones are synthetic."""

import doctest
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from report.browsing import Visit
from typer.testing import CliRunner
from validation.labs import FEW_PEOPLE, Lab, forecasts, validated

import simevals
from simevals.cli import app
from simevals.scoring.forecasts import Forecaster
from simevals.validation import agreement, validating
from simevals.validation.forecasting import Forecast
from simevals.validation.people import Observed, read_people
from simevals.validation.replay import find_replays, read_replay
from simevals.validation.staging import stage
from simevals_agents.participant.agent import Participant
from simevals_agents.participant.fitted import shipped_fits

FORECAST = ["predicted", "predicted_low", "predicted_high"]
RESULTS = [("none", 20, 0.6, 0.02), ("bars", 20, 0.8, 0.02), ("tree", 20, 0.78, 0.02)]


def scored_lab(**options):
    lab = Lab.of(["bars", "tree"], **options)
    lab.results = list(RESULTS)
    return lab


def command(*words):
    return CliRunner().invoke(app, ["validate", "--jobs", "1", *map(str, words)])


def test_a_forecast_depends_on_no_result_and_no_name():
    def forecast(folder):
        return validated(folder, [FEW_PEOPLE, "linear"]).conditions[FORECAST].to_numpy().tolist()

    lab = scored_lab(roles={"practice": 10, "pool": 70, "test": 20})
    lab.settings["family"] = "flats"
    before = forecast(folder := lab.write())
    assert len(before) == 6

    lab.results = [(name, 5, 1 - mean, 0.1) for name, _, mean, _ in RESULTS]
    (folder / "trials.csv").write_text("not even a table")
    assert forecast(lab.write()) == before

    (folder / "results.csv").unlink()
    (folder / "trials.csv").unlink()
    names = {"size": "z", "rooms": "y", "view": "x", "model": "w", "flats": "v", "none": "u", "bars": "t"}
    for path in folder.iterdir():
        text = path.read_text().replace('"explanation": "tree"', '"explanation": "a"').replace('= "tree"', '= "a"')
        for old, new in names.items():
            text = text.replace(old, new)
        path.write_text(text.replace("predict-w", "predict-model"))
    assert forecast(folder.rename("another")) == before


def by_hand(means, is_number=False):
    """Forecasts whose 400 people all score alike, so that intervals are very narrow."""
    forecaster = Forecaster(None, np.zeros(400, dtype=int), is_number, None)
    return {name: Forecast(np.full((400, 10), mean), forecaster) for name, mean in means.items()}


def summarised(replay, made, people):
    rows = list(agreement.condition_rows(replay, "agent", made, people))
    pairs = list(agreement.pair_rows(replay, "agent", made, people))
    picks = list(agreement.pick_rows(pairs, made))
    return agreement.summarise("agent", rows, pairs, picks), pairs, picks


def test_agreement_in_accuracy_is_as_worked_by_hand():
    replay = read_replay(Lab.of(["bars", "tree", "facts"]).write())
    # A difference has a standard error of 0.05, so one above 0.105 counts: none-bars, none-tree and bars-facts.
    means = {"none": 0.60, "bars": 0.80, "tree": 0.71, "facts": 0.69}
    people = {name: Observed(20, mean, 0.05 / np.sqrt(2)) for name, mean in means.items()}
    made = by_hand({"none": 0.60, "bars": 0.74, "tree": 0.60, "facts": 0.75})
    summary, pairs, (pick,) = summarised(replay, made, people)
    differing = [(pair.first, pair.second) for pair in pairs if pair.people_differ]
    assert differing == [("none", "bars"), ("none", "tree"), ("bars", "facts")]
    # The first is right, the second is forecast to tie, and the third is the wrong way round.
    assert (summary.differing_pairs, summary.right_signs, summary.found) == (3, 1, 1)
    assert (summary.other_pairs, summary.called_different) == (3, 3)
    assert summary.accuracy_error == pytest.approx((0 + 0.06 + 0.11 + 0.06) / 4) and np.isnan(summary.relative_error)
    assert (summary.conditions, summary.covered) == (4, 1)
    assert (pick.people_best, pick.top_pick, pick.shortlist) == (["bars", "tree"], "facts", ["facts", "bars"])
    assert (summary.choices, summary.best_is_top_pick, summary.best_on_shortlist) == (1, 0, 1)


def test_a_lower_absolute_error_is_the_better():
    replay = read_replay(Lab.of(["bars", "tree"], measure="absolute-error").write())
    people = {"none": Observed(20, 200, 5), "bars": Observed(20, 100, 5), "tree": Observed(20, 205, 5)}
    made = by_hand({"none": 220.0, "bars": 70.0, "tree": 220.0}, is_number=True)
    summary, pairs, (pick,) = summarised(replay, made, people)
    assert (pairs[0].people_gain, pairs[0].predicted_gain) == (-100, -150)
    assert (summary.differing_pairs, summary.right_signs, summary.found, summary.called_different) == (2, 2, 2, 0)
    assert summary.relative_error == pytest.approx((0.1 + 0.3 + 15 / 205) / 3)
    assert pick.people_best == pick.shortlist == ["bars"]


def test_the_seven_published_replays_have_21_differing_pairs_and_are_left_out_of_their_fits(real_data):
    names = """bars-forest bars-income changes-income risk-recidivism surrogates-wine weights-apartments-price
        weights-apartments-simulate"""
    differing = 0
    for replay in map(read_replay, find_replays(real_data / "replays" / name for name in names.split())):
        people = read_people(replay)
        differing += summarised(replay, by_hand(dict.fromkeys(people, 0.5)), people)[0].differing_pairs
        assert replay.notes == [] and shipped_fits().without(replay.digest) is not shipped_fits().whole
    assert differing == 21


def test_the_command_writes_its_tables_and_a_page_in_which_text_stays_text(browser):
    lab, odd = scored_lab(), "=1+1 <b>$x$ [red]"
    lab.settings |= dict.fromkeys(["title", "citation", "licence", "notes"], "<script>alert(1)</script>")
    lab.conditions[2]["name"], lab.results[2] = odd, (odd, 20, 0.78, 0.02)
    lab.write("studies/@flats")
    Lab.of(measure="absolute-error").write("studies/prices")
    ran = command("studies", "--set", "participant.people=30", "--out", "out")
    assert ran.exit_code == 0, ran.output
    assert odd in ran.output and "78.0 ± 2.0" in ran.output and "fewer than the 100 cases that mlp" in ran.output

    table = pd.read_csv("out/conditions.csv")
    assert list(table) == ["replay", "agent", "condition", *FORECAST, "people", "people_se"]
    assert table.iloc[2][["replay", "condition", "people", "people_se"]].tolist() == ["'@flats", f"'{odd}", 0.78, 0.02]
    assert table["predicted"].to_numpy() == pytest.approx(forecasts("studies").to_numpy())
    assert table["people"].isna().tolist() == [False] * 3 + [True] * 2

    visit = Visit(browser, 390)
    visit.page.goto(Path("out/validation.html").resolve().as_uri())
    text = visit.page.inner_text("main")
    assert text.count("<script>alert(1)</script>") == 4 and odd in text
    assert visit.page.locator("figure svg").count() == 3
    assert visit.errors == [] and len(visit.requests) == 1 and not visit.overflows


def test_no_file_of_anyone_elses_is_replaced():
    validation = validated(Lab.of([]).write())
    validation.save("out")
    validation.save("out")
    Path("out/conditions.csv").write_text("mine")
    with pytest.raises(simevals.SimEvalsError, match="edited by someone else"):
        validation.save("out")
    assert Path("out/conditions.csv").read_text() == "mine"
    ran = command("lab", "--out", "lab")
    assert ran.exit_code == 2 and "did not make" in ran.output and "Replaying" not in ran.output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nowhere"], "There is no folder nowhere"),
        (["lab/cases.csv"], "Give the folder that holds a replay.toml"),
        (["lab", "--agents", "partcipant"], "Did you mean 'participant'"),
        (["lab", "--agents", ""], "at least one agent"),
        (["lab", "--agents", "mlp"], "Nothing could be forecast"),
        (["lab", "--set", "people=30"], "should be AGENT.OPTION"),
        (["lab", "--set", "participant.peple=30"], "Did you mean 'people'"),
        (["lab", "--set", 'agents=[{name="participant", mix="natural"}]'], "Each replay sets `mix`"),
    ],
)
def test_a_wrong_command_says_what_to_mend(words, message):
    Lab.of([]).write()
    ran = command(*words)
    assert ran.exit_code == 2 and message in ran.output


def test_displays_and_plots():
    validation = validated(scored_lab().write())
    assert "Right sign, of pairs that differ for people" in repr(validation) and "2 of 2" in validation._repr_html_()
    points = validation.plot().axes[0].lines[-1].get_xydata()
    assert points.tolist() == validation.conditions[["people", "predicted"]].to_numpy().tolist()
    with pytest.raises(simevals.SimEvalsError, match="Did you mean 'lab'"):
        validation.plot("labs")


def test_the_examples_in_the_docstring_and_the_manual_run():
    assert doctest.testmod(validating).failed == 0
    manual = (Path(__file__).parents[2] / "docs/replays.md").read_text()
    Path("flats").mkdir()
    for name in ("replay.toml", "cases.csv", "explanations.jsonl", "results.csv"):
        block = manual.partition(f"### `{name}`")[2].split("```")[1]
        Path("flats", name).write_text(block.partition("\n")[2])
    validation = validated("flats")
    assert validation.notes == [] and validation.summary["conditions"].tolist() == [2]


def test_every_condition_gets_practice_where_the_pool_has_no_explanations():
    lab = Lab.of(["bars"], roles={"pool": 30, "test": 20})
    lab.lines = lab.lines[30:]
    replay = read_replay(lab.write())
    for screened in replay.conditions:
        deal = stage(replay, screened, Participant(people=10), seed=0).deal
        assert deal.practice.cases.shape == (10, 6)
        assert set(replay.roles[deal.experience.cases.ravel()]) == {"pool"}
        assert not any(
            set(practised) & set(tested) for practised, tested in zip(deal.practice.cases, deal.test, strict=True)
        )
