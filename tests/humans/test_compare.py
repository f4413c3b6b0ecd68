from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kendalltau
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

import simevals
from simevals.cli import app

STORED = Path(__file__).parents[1] / "fixtures" / "format-1" / "fraud"
ACCURACIES = {"control": 0.65, "good": 0.85, "bad": 0.45, "same": 0.65}
PUBLISHED_REGRET = {
    "Control (No Scores)": 9.41, "Control (Scores)": 8.88, "SHAP": 9.66, "LIME": 11.51, "TreeInterpreter": 10.15,
    "Random Model Features": 9.02, "Irrelevant Features": 9.73,
}  # fmt: skip


@pytest.fixture
def responses(rng):
    """Synthetic answers of 80 people to 30 cases."""
    people, cases = np.divmod(np.arange(2400), 30)
    arms, truth = np.array(list(ACCURACIES))[people % 4], cases % 2
    right = rng.random(2400) < pd.Series(arms).map(ACCURACIES)
    columns = {
        "participant": people,
        "case": cases,
        "arm": arms,
        "truth": truth,
        "decision": np.where(right, truth, 1 - truth),
    }
    others = {"model_decision": truth ^ (cases % 3 == 0), "confidence": rng.integers(1, 5, 2400) + right}
    return pd.DataFrame(columns | others | {"seconds": rng.lognormal(2, 0.5, 2400).round(2)})


def call(*arguments, status=0):
    outcome = CliRunner().invoke(app, ["compare", *map(str, arguments)], catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome.output


def test_every_measure_matches_a_direct_count(responses):
    made = simevals.compare(responses)
    right, follows = responses.decision == responses.truth, responses.decision == responses.model_decision
    wrong_model = responses.model_decision != responses.truth
    for row in made.table.itertuples():
        in_arm = responses.arm == row.arm
        assert row.accuracy_low < row.accuracy == pytest.approx(right[in_arm].mean())
        assert row.over_reliance == pytest.approx(follows[in_arm & wrong_model].mean())
        assert row.under_reliance == pytest.approx(1 - follows[in_arm & ~wrong_model].mean())
        assert (row.seconds, row.median_seconds) == pytest.approx(
            tuple(responses.seconds[in_arm].agg(["mean", "median"]))
        )
        assert row.confidence_auc == pytest.approx(roc_auc_score(right[in_arm], responses.confidence[in_arm]))
    pooled = made.confidence[made.confidence.arm == "(all arms)"]
    assert pooled.accuracy.tolist() == pytest.approx(right.groupby(responses.confidence).mean().tolist())
    verdicts = made.gains.query("measure == 'accuracy'").set_index("arm").verdict
    assert verdicts.to_dict() == {"good": "helps", "bad": "hurts", "same": "undecided"}


def test_a_messy_file_gives_the_same_result(responses):
    words = {0: "No", 1: "yes "}
    messy = pd.DataFrame(
        {
            "Subject ID": responses.participant.map("{:03d}".format),
            "itemId": responses.case,
            "Condition": responses.arm,
            "True label": responses.truth.astype(bool),
            "Response": responses.decision.map(words),
            "AI advice": responses.model_decision.map(words),
            "Confidence": responses.confidence.map({1: "Guessing", 2: "Low", 3: "Medium", 4: "High", 5: "Certain"}),
            "RT (ms)": responses.seconds * 1000 + 1e-4,
        }
    )
    Path("messy.csv").write_text("Export of Tuesday\n\n" + messy.to_csv(index=False, sep=";", decimal=","), "utf-16")
    pd.testing.assert_frame_equal(simevals.compare("messy.csv").table, simevals.compare(responses).table)


def test_columns_and_answers_can_be_named(responses):
    other = responses.rename(columns={"participant": "who", "arm": "screen type"}).drop(columns="model_decision")
    other.assign(decision=other.decision.map({0: "<=50K", 1: ">50K"})).to_csv("other.csv", index=False)
    assert "--column arm=NAME" in call("other.csv", status=2)
    named = ["--column", "arm=screen type", "--column", "participant=who"]
    assert "--answer ANSWER=LABEL" in call("other.csv", *named, status=2)
    assert "good helps; bad hurts" in call("other.csv", *named, "--answer", "<=50K=0", "--answer", ">50K=1")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.assign(condition=rows.arm), "could be 'arm', 'condition'"),
        (lambda rows: rows.assign(correct=1), "disagrees with whether"),
        (lambda rows: rows.assign(seconds=-rows.seconds), "not negative"),
        (lambda rows: rows.assign(arm=rows.participant), "limit is 50"),
        (lambda rows: rows.assign(decision=np.nan), "holds no answers"),
        (lambda rows: rows.drop(columns="truth"), "whether an answer was right"),
        (lambda rows: rows.assign(truth=rows.truth.map({0: "AA", 1: "Aa"})), "differ only in how"),
        (lambda rows: rows.drop(columns="seconds").assign(time=pd.Timedelta("14:03:22")), "time of day"),
        # Approving a loan that was repaid is right, so the words of fraud review are not assumed.
        (
            lambda rows: rows.assign(decision=rows.decision.map({1: "approved", 0: "declined"})),
            "what each answer means",
        ),
    ],
)
def test_what_could_be_misread_is_refused(responses, change, message):
    with pytest.raises(simevals.SimEvalsError, match=message):
        simevals.compare(change(responses))


def test_a_folder_of_files_is_read_whole_or_not_at_all(responses):
    Path("each").mkdir()
    for arm, arm_responses in responses.groupby("arm"):
        arm_responses.to_csv(f"each/{arm}.csv", index=False)
    assert simevals.compare("each").table.trials.tolist() == [600] * 4
    responses[:30].assign(arm="none").to_csv("each/control.csv", index=False)
    assert simevals.compare("each").table.set_index("arm").trials["none"] == 30


def test_times_are_read_in_a_unit_that_is_known(responses):
    expected = responses.groupby("arm").seconds.mean().to_dict()
    untimed = responses.drop(columns="seconds")
    bare = untimed.assign(rt=responses.seconds * 1000)
    jspsych = bare.assign(trial_type="html-button-response", trial_index=responses.case)
    for table, columns in [
        (jspsych, {}),
        (jspsych, {"seconds": "rt"}),
        (bare, {"milliseconds": "rt"}),
        (untimed.assign(rt=responses.seconds), {"seconds": "rt"}),
        (untimed.assign(duration=pd.to_timedelta(responses.seconds, unit="s")), {}),
    ]:
        means = simevals.compare(table, columns=columns).table.set_index("arm").seconds
        assert means.to_dict() == pytest.approx(expected)
    with pytest.raises(simevals.SimEvalsError, match="'rt' does not say its unit"):
        simevals.compare(bare)


def test_weak_evidence_is_said_in_the_conclusion(responses):
    assert "may be too narrow" in simevals.compare(responses.drop(columns="participant")).conclusion
    gaps = responses.assign(seconds=responses.seconds[5:], confidence=np.nan)
    assert "5 rows have no 'seconds'" in repr(simevals.compare(gaps))
    one_each = simevals.compare(responses[responses.participant < 4])
    assert "too few participants" in one_each.conclusion and set(one_each.gains.verdict) == {"undecided"}
    tied = simevals.compare(responses[responses.arm.isin(["control", "same"])]).conclusion
    assert "tied" in tied and "does not show them to be equal" in tied


def test_agreement_with_agents_in_sign_and_rank(responses):
    stored = simevals.load(STORED)
    bits = {"good": 0.2, "bad": 0.1, "mine": -0.05}
    arms = stored.table.iloc[[2, 2, 2]].assign(arm=list(bits), bits=list(bits.values()))
    run = replace(stored, table=pd.concat([stored.table[:2], arms.assign(verdict=["helps", "helps", "undecided"])]))
    assert "no arm like 'same'" in " ".join(simevals.compare(responses, run).notes)
    made = simevals.compare(responses, run, match={"same": "mine"})
    gains = made.beside_agents.set_index("run_arm").human_gain[list(bits)]
    row = made.agreement.iloc[0]
    assert (row.arms, row.both_decided, row.same_sign_when_decided) == (3, 2, 1)
    assert "1 of the 2 that both sides decided" in made.conclusion
    assert row.same_sign == 1 + (gains["mine"] < 0)
    assert row.kendall_tau == pytest.approx(kendalltau(list(bits.values()), gains)[0])


def test_tables_are_saved_but_never_among_other_files(responses):
    responses.replace({"arm": {"good": "=1+1"}}).to_csv("responses.csv", index=False)
    call("responses.csv", "--out", "tables")
    assert pd.read_csv("tables/table.csv").arm[1] == "'=1+1"
    assert "did not make" in call("responses.csv", "--out", ".", status=2)


def test_the_fraud_analysts_are_tied_at_the_published_regrets(real_data):
    made = simevals.compare(real_data / "humans/fraud_analysts", STORED)
    assert made.table.set_index("arm").pdr.round(2).to_dict() == PUBLISHED_REGRET
    assert made.baseline == "Control (Scores)" and "tied" in made.conclusion and not made.pairs.different.any()
    beside = made.beside_agents.set_index("run_arm").human_gain
    assert beside.to_dict() == pytest.approx({"shap": 8.88 - 9.66, "data": 8.88 - 9.41}, abs=0.011)


def test_the_shapley_variants_have_their_published_accuracies(real_data):
    folder = real_data / "humans/shapley_variants"
    made, published = simevals.compare(folder), pd.read_csv(folder / "summary.csv", index_col=0)
    found = made.table.set_index("arm").loc[published.index, published.columns]
    assert found.to_numpy() == pytest.approx(published.to_numpy(), abs=5e-5)
    assert made.baseline == "none" and "tied" in made.conclusion


def test_counts_of_answers_give_the_published_accuracies_in_document_matching(real_data):
    folder = real_data / "humans/document_matching"
    made = simevals.compare(folder, where={"difficulty": "hard"})
    published = pd.read_csv(folder / "summary.csv", index_col=0).hard_acc
    assert made.table.set_index("arm").accuracy.to_dict() == pytest.approx(published.to_dict(), abs=5e-5)
    assert "No column names the participants" in made.conclusion
