import re
import shlex
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table, quick_run
from humans.participants import screens_of, simulated_responses, steps_of
from scipy.stats import ttest_ind
from typer.testing import CliRunner

import simevals
from simevals.cli import app
from simevals.humans.design import Design
from simevals.humans.sampling import CasePool

ROOT = Path(__file__).parents[2]
SMALL = {"trials": 6, "cases": 12, "png": False}


@pytest.fixture(scope="module")
def result():
    """Rare positives, in a weighted sample of customers with several orders each."""
    table = mixed_table(6000).assign(customer=lambda frame: frame.index // 12)
    table["fraud"] *= table.index % 5 == 0
    task = {"group": "customer", "cases": 600, "amount": "amount"}
    return quick_run(table, ["shap", "lime"], task=task, oracle=True, holdout=0.2, cache=False)


@pytest.mark.parametrize("design", ["between", "within"])
def test_the_assignment_is_balanced_and_never_repeats_or_rehearses_a_case(result, design):
    study = simevals.export(result, arms=["shap", "lime"], design=design, png=False)
    steps = steps_of(study.folder)
    tests, others = steps[steps.kind == "test"], steps[steps.kind != "test"]
    assert not steps.duplicated(["slot", "case"]).any() and set(tests.group).isdisjoint(others.group)
    assert pd.crosstab(tests.case, tests.arm).stack().nunique() == 1
    assert set(tests.groupby(["slot", "arm"]).truth.mean()) == {1.5}
    assert set(steps.groupby("slot").arm.nunique()) == {3 if design == "within" else 1}
    assert set(steps[steps.kind == "check"].groupby("slot").truth.apply(sorted).map(tuple)) == {(1, 2)}
    cases = result.cases.loc[tests.case]
    assert cases.scored.all() and (cases.label.astype(int) + 1).tolist() == tests.truth.tolist()
    assert np.average(tests.truth == 2, weights=tests.weight) == pytest.approx(result.facts["class_shares"][1])


@pytest.mark.parametrize("arms", [2, 3, 4, 5])
def test_each_arm_takes_each_place_and_follows_each_other_equally_often(arms):
    design = Design.of(arms, "within", 2 * arms, None, 1000)
    orders, _ = design.assignment(design.cycle)
    places = pd.Series([(place, arm) for order in orders for place, arm in enumerate(order)]).value_counts()
    follows = pd.Series([pair for order in orders for pair in pairwise(order)]).value_counts()
    assert (len(places), places.nunique(), len(follows), follows.nunique()) == (arms**2, 1, arms * (arms - 1), 1)


def test_heavier_cases_are_drawn_more_often(result):
    cases = result.cases.assign(group=result.cases.case, weight=np.where(result.cases.case % 2, 9.0, 1.0))
    assert (CasePool.of(replace(result, cases=cases), 0).cases.case[:60] % 2).mean() > 0.75


def test_nothing_that_a_participant_gets_tells_a_test_answer(result):
    study = simevals.export(result, arms=["shap"], png=False)
    screens, steps = screens_of(study.folder).query("kind == 'test'"), steps_of(study.folder).query("kind == 'test'")
    for order, truth in ((screens.index.argsort().argsort(), screens.truth), (steps.position, steps.truth)):
        assert ttest_ind(order[truth == 1], order[truth == 2]).pvalue > 1e-6
    site = study.folder / "site"
    assert not re.search(r"shap|truth|\"arm\"", "".join(path.read_text() for path in site.rglob("*.*")))

    # With every label turned round, a case's screen is the same to the byte.
    turned = replace(result, cases=result.cases.assign(label=result.cases.label.map({"0": "1", "1": "0"})))
    other = simevals.export(turned, arms=["shap"], png=False).folder
    both = screens.reset_index().merge(screens_of(other).query("kind == 'test'").reset_index(), on=["case", "arm"])
    assert len(both) > 100 and (both.truth_x != both.truth_y).all()
    for ours, theirs in zip(both.screen_x, both.screen_y, strict=True):
        text = (other / f"site/screens/{theirs}.js").read_text()
        assert (site / f"screens/{ours}.js").read_text() == text.replace(theirs, ours)


def test_a_screen_shows_the_weights_that_the_agent_saw(result):
    study = simevals.export(result, arms=["lime"], **SMALL)
    for code, row in screens_of(study.folder).iterrows():
        drawn = re.findall(r'weight\\">(.*?)<', (study.folder / f"site/screens/{code}.js").read_text())
        shown = result.shown.filter(regex=f"^{row.arm}/").loc[row.case] if row.arm == "lime" else []
        assert sorted(map(float, drawn)) == sorted(weight for weight in shown if weight)


def test_the_survey_kit_has_an_image_for_each_screen_and_its_answers_can_be_read(result, rng):
    folder = simevals.export(result, arms=["shap"], answers={"0": "Fine", "1": "Fraud"}, trials=6, cases=6).folder
    manifest = pd.read_csv(folder / "survey/manifest.csv")
    assert set(manifest.image) == {f"images/{path.name}" for path in folder.glob("survey/images/*.png")}
    assert (manifest.feedback.notna() == (manifest.kind == "practice")).all() and len(manifest) == 2 * (6 + 4 + 2)
    given = simulated_responses(folder, 4, rng, lambda steps: 1)
    table = given[["participant", "screen"]].assign(answer=given.choice.map({1: "Fine", 2: "Fraud"}))
    assert simevals.compare(table, study=folder).table.accuracy.tolist() == [1, 1]


def test_exporting_again_replaces_nothing_and_each_key_finds_its_responses(result, rng):
    result.save("run")
    first = simevals.export("run", **SMALL).folder
    simulated_responses(first, 12, rng).to_csv(first / "responses/all.csv", index=False)
    before = {path: path.read_bytes() for path in first.rglob("*.*")}
    second = simevals.export("run", **SMALL).folder
    with pytest.raises(simevals.SimEvalsError, match="replaces nothing"):
        simevals.export("run", first, **SMALL)
    assert second != first and before == {path: path.read_bytes() for path in first.rglob("*.*")}
    later = simulated_responses(second, 6, rng)
    assert simevals.compare(first).table.participants.sum() == 12
    assert simevals.compare(later, "run").table.participants.sum() == 6
    with pytest.raises(simevals.SimEvalsError, match="--study"):
        simevals.compare(later)
    with pytest.raises(simevals.SimEvalsError, match="not in this study's key"):
        simevals.compare(pd.concat([later, simulated_responses(first, 1, rng)]), "run")


def test_copies_second_attempts_previews_and_inattention_do_not_count(result, rng):
    folder = simevals.export(result, arms=["shap"], **SMALL).folder
    honest = simulated_responses(folder, 8, rng)
    one = honest[honest.participant == "p1"]
    extras = [
        simulated_responses(folder, 3, rng).tail(12).assign(participant="p1", started="2030-01-02T10:00:00Z"),
        one,
        one.assign(participant="preview"),
        one.assign(participant="hasty", choice=1),
    ]
    clean, made = (simevals.compare(given, study=folder) for given in (honest, pd.concat([*extras, honest])))
    pd.testing.assert_frame_equal(made.table, clean.table)
    assert len(made.notes) == len(clean.notes) + 4 and {"pdr", "weighted_accuracy"} < set(made.table)
    kept = simevals.compare(pd.concat([*extras, honest]), study=folder, keep_inattentive=True)
    assert kept.table.participants.sum() == 9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"arms": ["oracle"]}, "would give participants the answers"),
        ({"trials": 400}, "the run can give"),
        ({"trials": 20, "cases": 10}, "nobody sees a case twice"),
        ({"trials": 2, "cases": 2, "mix": "natural"}, "would have one answer"),
        ({"participants": 10**9}, "to 5,000"),
        ({"completion_url": "javascript:alert(1)"}, "starting https://"),
        ({"answers": {"2": "Maybe"}}, "no class '2'"),
        ({"answers": {"0": "yes"}}, "a name of its own"),
        ({"consent": "nowhere.txt"}, "Reading nowhere.txt"),
        ({"font": "nowhere.ttf"}, "Reading the font"),
    ],
)
def test_bad_settings_are_refused_and_leave_nothing_behind(result, options, message):
    with pytest.raises(simevals.SimEvalsError, match=message):
        simevals.export(result, **options)
    assert not list(Path().iterdir())


def test_the_tutorial_runs(rng):
    mixed_table(800).to_csv("orders.csv", index=False)
    Path("consent.txt").write_text("You may stop at any time.")
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/tutorial-human-study.md").read_text(), re.DOTALL)
    study = Path("runs/orders/human-study")
    for language, code in blocks:
        if language == "python":
            exec(code, {})
            continue
        if "compare" in code:
            given = simulated_responses(study, 60, rng, lambda steps: np.where(steps.arm == "score", 0.55, 0.9))
            given.to_csv(study / "responses/all.csv", index=False)
        outcome = CliRunner().invoke(app, shlex.split(code)[1:], catch_exceptions=False)
        assert outcome.exit_code == 0, outcome.output
    assert "You may stop at any time." in (study / "site/index.html").read_text()
    assert set(pd.read_csv("runs/orders/people/beside_agents.csv").human_verdict) == {"helps"}
