"""Human studies of a run that has simulated people, and their replays. All cases and responses are synthetic."""

import json
import shutil
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table, quick_run, rows_of
from humans.participants import screens_of, simulated_responses, steps_of
from typer.testing import CliRunner

import simevals
from simevals.cli import app
from simevals.humans.design import choose_arms
from simevals.learning import Respondent
from simevals.results import observations_of
from simevals.validation.replay import read_replay

STORED = Path(__file__).parents[1] / "fixtures" / "format-1"
WRITABLE = [
    "shap", "shap-placebo", "linear-surrogate", "tree-surrogate", "tree-surrogate-placebo", "counterfactual",
    "permutation-importance", "facts", "shap+tree-surrogate",
]  # fmt: skip
SMALL = {"trials": 4, "cases": 4, "practice": 2, "participants": 12, "png": False}
QUICK = {"arms": ["shap"], "effect": 0.2, "simulations": 100}


def facts(cases, context):
    return simevals.NamedValues(
        pd.DataFrame({"far": cases["distance"], "band": np.where(cases.age > 40, "+40", "007")})
    )


@pytest.fixture(scope="module")
def result():
    """Fraud is rare, and the columns are awkward to write as a table."""
    table = mixed_table(2400).query("fraud == 0 or index % 4 == 0").rename(columns={"shop type": "role"})
    table = table.assign(role=table["role"].replace({"web": "=web"}), region=pd.Categorical(table.index % 3))
    explainers = [name for name in WRITABLE if name != "facts" and "placebo" not in name] + [facts, "neighbours"]
    people = {"name": "participant", "practice": 6, "trials": 20, "people": 120}
    return quick_run(table, explainers, agents=[people], show={"top_k": 2, "digits": 2}, jobs=1, cache=False)


class Follower(Respondent):
    def begin(self, briefing, rng):
        self.briefing = briefing

    def answer(self, screen):
        advice = self.briefing.advice(screen)
        return 0 if advice is None else advice.argmax()


def command(*words):
    ran = CliRunner().invoke(app, list(map(str, words)))
    assert ran.exit_code == 0, ran.output
    return ran.output


def with_protocol(result, **changes):
    protocols = {"participant": result.facts["protocols"]["participant"] | changes}
    return replace(result, facts=result.facts | {"protocols": protocols})


def test_a_replay_holds_the_screens_that_people_saw(result):
    study = simevals.export(result, arms=[*WRITABLE, "data", "neighbours"], **SMALL).folder
    replay = read_replay(study / "private/replay")
    assert [condition.name for condition in replay.settings.conditions] == ["score", *WRITABLE, "data"]
    assert "leaves out the arm 'neighbours'" in replay.settings.notes and replay.notes == []
    cases = replay.conditions[0].shown.data.values.index.astype(int).to_numpy()
    screens, shown = screens_of(study), observations_of(result, cases)
    for role in ("practice", "test"):
        assert set(cases[replay.roles == role]) == set(screens.case[screens.kind == role])
    assert set(cases[replay.roles == "pool"]).isdisjoint(screens.case)
    assert replay.conditions[0].outcomes.labels[replay.roles == "pool"].mean() == 0.5

    def lines(panel):
        return [str(panel.draw(case)).replace("role (feature)", "role") for case in range(0, len(cases), 25)]

    for screened in replay.conditions:
        assert list(screened.outcomes.labels) == list(result.cases.label[cases].astype(int))
        for ours, theirs in zip(
            *(each.panels.values() for each in (screened.shown, shown[screened.condition.name])), strict=True
        ):
            assert lines(ours) == lines(theirs)
            if face := theirs.face_value(("0", "1")):
                assert ours.face_value(("0", "1")).totals(2) == pytest.approx(face.totals(2))


def test_the_round_trip_from_a_run_to_a_validation(result, rng):
    study = simevals.export(result, "study", arms=["shap", "data"], cases=80, participants=12, png=False).folder
    responses = simulated_responses(study, 12, rng, lambda steps: np.where(steps.arm == "shap", 0.9, 0.55))
    responses.assign(participant="jane.doe." + responses.participant).to_csv(study / "responses/all.csv", index=False)
    assert "simevals validate people/replay" in command("compare", study, "--out", "people")
    assert not any("jane.doe" in path.read_text() for path in Path("people/replay").iterdir())

    steps = steps_of(study).join(responses[["choice"]], how="inner").query("kind == 'test'")
    by_person = (steps.choice == steps.truth).groupby([steps.arm, steps.slot]).mean().groupby("arm")
    trials = pd.read_csv("people/replay/trials.csv")
    assert list(trials) == ["participant", "condition", "case", "order", "response"]
    assert set(trials.participant) == set(range(1, 13)) and list(trials.order) == list(range(1, 21)) * 12
    ours = sorted((list(rows.case), list(rows.response)) for _, rows in trials.groupby("participant"))
    assert ours == sorted((list(rows.case), list(rows.choice - 1)) for _, rows in steps.groupby("slot"))

    command("validate", "people/replay", "--agents", "participant", "--jobs", 1, "--out", "checked")
    rows = pd.read_csv("checked/conditions.csv").set_index("condition")
    assert rows.people.to_dict() == pytest.approx(by_person.mean().to_dict())
    assert rows.people_se.to_dict() == pytest.approx((by_person.std() / 2).to_dict())
    # As in the run, a score calls fraud when it is above the average score, and not above one half.
    tested = screens_of(study).query("kind == 'test' and arm == 'score'")
    mean_score = np.average(result.shown["score/1"], weights=result.cases.weight)
    expected, at_half = (((tested.model_score > cut) == (tested.truth == 2)).mean() for cut in (mean_score, 0.5))
    followed = simevals.validate("people", agents=[Follower(practice=0, people=16)], jobs=1, cache=False).conditions
    assert followed.predicted[0] == pytest.approx(expected) and expected != at_half

    beside = simevals.compare(study, result).beside_agents.set_index("arm")
    assert beside.agent_gain.shap == rows_of(result).gain.shap
    assert beside.same_sign.shap == (beside.agent_gain.shap > 0)


def test_a_natural_mix_is_what_people_expect(result):
    study = simevals.export(with_protocol(result, mix="natural"), arms=["shap"], **SMALL | {"cases": 12}).folder
    settings = read_replay(study / "private/replay").settings
    assert settings.score_odds is None and settings.expected_share == result.facts["class_shares"][1]


def test_a_study_of_format_1_gets_its_screens_from_its_run():
    alone = simevals.compare(STORED / "human-study")
    assert not alone.has_replay and "Give the run" in alone.left_out[0]
    shutil.copytree(STORED / "fraud", "run")
    shutil.copytree(STORED / "human-study", "run/human-study")
    simevals.compare("run/human-study").save("people")
    rows = simevals.validate("people", agents=[{"name": "participant", "people": 30}], jobs=1).conditions
    assert rows.set_index("condition").people.to_dict() == pytest.approx({"score": 25 / 36, "shap": 22 / 36})


def test_what_the_format_cannot_hold_is_left_out_and_said(result, rng):
    def exported(run, **options):
        study = simevals.export(run, **SMALL | {"arms": ["shap"], "checks": 0} | options).folder
        simulated_responses(study, 12, rng, lambda steps: 1).to_csv(study / "responses/all.csv", index=False)
        return study

    said = command("compare", exported(simevals.load(STORED / "data-bugs")), "--out", "bugs")
    assert "only cases that are single rows" in said and not Path("bugs/replay").exists()
    table = mixed_table(400)
    task = simevals.get_task("decision", data=table.assign(fraud=table.index % 3), label="fraud", model="logistic")
    three = simevals.run(task, explainers=[], agents=["linear"], jobs=1)
    assert "3 answers" in simevals.compare(exported(three, arms=["data"], practice=0)).left_out[0]

    emails = [f"jane{number}@example.com" for number in range(len(result.shown))]
    study = result.study | {"task": result.study["task"] | {"keep": ["region"]}}
    kept = replace(result, shown=result.shown.assign(**{"data/region": emails}), study=study)
    replay = simevals.compare(exported(kept)).replay
    assert "example.com" not in "".join(replay.values())
    assert "lacks 'region'" in tomllib.loads(replay["replay.toml"])["notes"]


def test_a_study_follows_the_protocol_that_was_simulated(result):
    exported = simevals.export(result, cases=20, participants=4, png=False)
    assert steps_of(exported.folder).query("slot == 1").kind.value_counts().to_dict() == {
        "test": 20,
        "practice": 6,
        "check": 2,
    }
    gains = rows_of(result).query("role == 'explanation'").gain
    assert choose_arms(replace(result, shortlist=[]), None)[0] == ["score", *gains.nlargest(2).index]
    other = with_protocol(result, feedback=False, explanation_at_test=False)
    for notes in (simevals.export(other, **SMALL).notes, simevals.plan(other, trials=4, **QUICK).notes):
        assert "without feedback and explanations in practice only, which cannot be exported" in " ".join(notes)


def test_a_plan_starts_from_the_simulated_people_and_still_asks_for_the_gain(result):
    made = simevals.plan(result, trials=4, **QUICK | {"effect": None})
    assert made.accuracy == pytest.approx(rows_of(result).score["score"]) and made.recommended is None
    assert "smallest gain that would matter" in made.advice and "From the run's simulated people" in " ".join(
        made.notes
    )

    # Half the people now always answer rightly, so people differ far more.
    trials = result.simulated
    sharp = replace(result, simulated=trials.assign(answer=trials.answer.where(trials.person % 2 == 0, trials.label)))
    apart = simevals.plan(sharp, trials=4, accuracy=0.6, variation={"cases": 0.1}, **QUICK)
    assert apart.variation.people > made.variation.people + 0.15
    assert (apart.accuracy, apart.variation.cases) == (0.6, 0.1)


@pytest.mark.parametrize("design", ["between", "within"])
def test_a_rehearsal_is_the_exported_study_taken_by_simulated_people(result, design):
    options = {"arms": ["data"], "design": design, "trials": 20, "seed": 3}
    made = simevals.plan(result, rehearse=True, simulations=100, **options)
    made.save("plan")
    responses = pd.read_csv("plan/simulated-responses.csv")
    taken = responses.join(screens_of(Path("plan")), "screen")
    exported = steps_of(simevals.export(result, png=False, **options).folder).query("kind != 'practice'")
    columns = ["slot", "position", "arm", "case"]
    assert taken[columns].to_numpy().tolist() == exported[columns].to_numpy().tolist()

    again = simevals.compare("plan/simulated-responses.csv")
    assert again.table.equals(made.rehearsal.comparison.table) and again.table.simulated.all()
    assert again.conclusion.startswith("These responses are simulated") and not again.has_replay
    # The cases that are hard in the run are hard in the rehearsal.
    in_run, tests = result.simulated.query("arm == 'score'"), taken.query("kind == 'test' and arm == 'score'")
    ease_in_run = (in_run.answer == in_run.label).groupby(in_run.case).mean()
    assert (tests.choice == tests.truth).groupby(tests.case).mean().corr(ease_in_run) > 0.5
    with pytest.raises(simevals.SimEvalsError, match="is a rehearsal"):
        simevals.plan(result, pilot="plan/simulated-responses.csv", **QUICK)


def test_the_command_rehearses_the_recommended_size_even_for_a_run_of_trained_agents():
    said = command(
        "plan", STORED / "fraud", "--effect=0.25", "--trials=6", "--simulations=100", "--rehearse", "--out=plan"
    )
    people = pd.read_csv("plan/simulated-responses.csv").participant.nunique()
    assert f"recruit {people} participants" in said and f"one study of {people} people simulated by participant" in said
    assert json.loads(Path("plan/private/key.json").read_text())["settings"]["trials"] == 6


@pytest.mark.parametrize(("run", "arm"), [("paper-matching", "cooccurrence"), ("image-shortcut", "gradient")])
def test_texts_and_images_are_rehearsed_from_a_run_folder(run, arm):
    stored = simevals.load(STORED / run)
    stored = replace(stored, facts=stored.facts | {"model_answers": run == "paper-matching"})
    made = simevals.plan(stored, arms=[arm], trials=3, cases=3, practice=1, simulations=100, rehearse=True)
    assert made.rehearsal.comparison.table.trials.tolist() == [180, 180]
