import json
import weakref
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import mixed_table, quick_run, rows_of
from scipy.special import expit

import simevals
from simevals import SimEvalsError
from simevals.engine.plan import Plan
from simevals.engine.training import Trainer


def test_results_depend_on_no_other_arm_worker_count_or_name(table):
    both = quick_run(table, ["random", "lime"], agents=["linear", "mlp"], jobs=2)
    renamed = table.rename(columns={"amount": "zz"}).replace({"shop type": {"web": "a"}, "fraud": {0: "no", 1: "yes"}})
    alone = quick_run(renamed, ["lime"], agents=["mlp"], jobs=1)
    columns = ["score", "bits", "bits_low", "bits_high"]
    expected = rows_of(both, "mlp").drop(["random", "random-placebo"])[columns]
    pd.testing.assert_frame_equal(rows_of(alone)[columns], expected, check_exact=True)
    assert not quick_run(table, seed=1).cases.row.equals(both.cases.row)


def test_a_result_opens_whole(table):
    extras = {"curves": [20], "sweep": {"top_k": [1]}, "diagnostics": ["stability"]}
    result = quick_run(table, ["shap", "lime", "shap+lime"], agents=["participant", "linear"], out="run", **extras)
    loaded = simevals.load("run")
    for name, part in vars(result).items():
        if isinstance(part, pd.DataFrame):
            assert part.empty == (name == "audited")
            pd.testing.assert_frame_equal(getattr(loaded, name), part, check_dtype=False)
        else:
            assert getattr(loaded, name) == part
    document = json.loads(Path("run/results.json").read_text())
    assert document["format"] == 2 and document["rows"][0]["verdict"] is None
    assert len(pd.read_parquet("run/predictions.parquet")) == 8 * result.facts["cases"]


def test_a_different_study_never_overwrites_a_result(table):
    def scaled(factor):
        return lambda cases, context: factor * np.ones(cases.shape)

    quick_run(table, [scaled(1)], out="run")
    quick_run(table, [scaled(1)], out="run")
    before = Path("run/results.json").read_bytes()
    for other, factor, seed in ((table, 2, 0), (table, 1, 1), (table[1:], 1, 0)):
        with pytest.raises(SimEvalsError, match="different study"):
            quick_run(other, [scaled(factor)], out="run", seed=seed)
    assert Path("run/results.json").read_bytes() == before
    table.to_parquet("cases.parquet")
    with pytest.raises(SimEvalsError, match=r"already has a file named cases\.parquet"):
        quick_run(table, out=".")


def test_arms_show_the_top_features_and_placebos_the_same_explanations(table):
    shown = quick_run(table, ["random"], show={"top_k": 2}).shown
    weights, placebo = (shown.filter(like=name).to_numpy() for name in ("random/", "random-placebo/"))
    assert ((weights != 0).sum(axis=1) == 2).all() and not (weights == placebo).all(axis=1).any()
    assert sorted(map(tuple, weights)) == sorted(map(tuple, placebo))


def test_an_explainer_cannot_spoil_the_other_arms(table):
    def vandal(cases, context):
        cases["amount"] = context.train["amount"] = context.labels[:] = 0
        return np.zeros(cases.shape)

    clean, beside = (rows_of(quick_run(table, arms)).bits["shap"] for arms in (["shap"], [vandal, "shap"]))
    assert clean == beside


def test_frames_are_aligned_by_index_and_column_name(table):
    def weights(cases, context):
        return pd.DataFrame(np.outer(cases.age, range(1, 6)), cases.index, cases.columns)

    def shuffled(cases, context):
        return weights(cases, context).iloc[::-1, ::-1]

    shown = quick_run(table, [weights, shuffled]).shown
    np.testing.assert_array_equal(shown.filter(like="weights/"), shown.filter(like="shuffled/"))


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (lambda cases: np.ones((len(cases), 2)), r"gave shape \(\d+, 2\)"),
        (lambda cases: None, "gave NoneType"),
        (lambda cases: np.full(cases.shape, np.nan), "NaN or infinite"),
        (lambda cases: cases, "numbers only"),
        (lambda cases: cases[["age"]], "columns that differ"),
        (lambda cases: 1 / 0, r"failed at test_runs.py:\d+ \(ZeroDivisionError"),
    ],
)
def test_a_broken_explainer_is_named(table, output, message):
    with pytest.raises(SimEvalsError, match=f"'mine'.*{message}"):
        quick_run(table, [{"name": lambda cases, context: output(cases), "as": "mine"}])


def test_evaluate_takes_arrays_frames_and_column_names(rng):
    x, hint = rng.normal(size=(300, 3)), rng.normal(size=(300, 3))
    labels, groups = rng.random(300) < expit(2 * hint[:, 0]), np.arange(300) // 3
    arrays = simevals.evaluate(x, labels, {"hint": hint}, groups=groups, agents=["linear"])
    index = pd.Index([f"case {number}" for number in range(300)])
    frame, named = (pd.DataFrame(values, index, list("abc")) for values in (x, hint))
    frames = simevals.evaluate(frame.assign(y=labels), "y", {"hint": named[::-1]}, groups=groups, agents=["linear"])
    pd.testing.assert_frame_equal(arrays.table, frames.table)
    assert frames.facts["cases"] == 300 and frames.facts["groups"] == 100 and frames.cases.row.tolist() == list(index)
    with pytest.raises(SimEvalsError, match="299 rows for 300 cases"):
        simevals.evaluate(x, labels, {"hint": hint[1:]})
    with pytest.raises(SimEvalsError, match="does not say which row"):
        simevals.evaluate(pd.DataFrame(x).sample(frac=1, random_state=0), labels, {"hint": pd.DataFrame(hint)})


def test_reserved_cases_are_scored_only_by_a_confirmation():
    table = mixed_table(2000)
    confirmed = quick_run(table, ["shap"], holdout=0.3, confirm=True)
    reserved = set(confirmed.cases.row[confirmed.cases.scored])
    assert len(reserved) == pytest.approx(300, rel=0.15)
    assert set(confirmed.cases.row[confirmed.predictions.case]) == reserved
    for seed in range(3):
        assert not reserved & set(quick_run(table, holdout=0.3, seed=seed).cases.row)
    with pytest.raises(SimEvalsError, match="Set `holdout`"):
        quick_run(table, confirm=True)


def test_a_confirmation_never_learns_from_reserved_labels(rng):
    x, labels = rng.normal(size=(800, 3)), rng.integers(2, size=800)
    settings = {"holdout": 0.3, "confirm": True, "agents": ["linear"]}
    reserved = simevals.evaluate(x, labels, {}, **settings).cases.scored.to_numpy()
    result = simevals.evaluate(x, np.where(reserved, x[:, 1] + x[:, 2] > 0, x[:, 1] + x[:, 2] < 0), {}, **settings)
    assert result.table.score[0] < 0.1


def test_an_oracle_shows_whether_the_study_could_find_anything(table, rng):
    able = quick_run(mixed_table(2000), ["random", "oracle"])
    assert rows_of(able).bits_low["oracle"] > 0.05 and "cannot separate" not in able.advice
    task = simevals.Task(cases=table.assign(risk=rng.random(600)), label="fraud", truth="risk")
    unable = simevals.run(task, explainers=["random"], agents=["linear"], oracle=True)
    assert rows_of(unable)["flags"]["oracle"] == ["oracle-failed"] and "cannot separate methods" in unable.advice


@pytest.mark.parametrize("agent", ["linear", "mlp", "forest", "boosted", "reader"])
def test_learning_curves_lead_to_the_headline(rng, agent):
    hint = rng.normal(size=(600, 2))
    labels = rng.random(600) < expit(3 * hint[:, 0] - 2)
    result = simevals.evaluate(rng.normal(size=(600, 3)), labels, {"hint": hint}, agents=[agent], curves=[10, 60])
    curve = result.curves.query("arm == 'hint'")
    assert curve.training_cases.tolist() == [10, 60, 480] and curve.log_loss.is_monotonic_decreasing
    assert curve.bits.iloc[-1] == rows_of(result).bits["hint"]
    assert curve.bits_high.iloc[0] > curve.bits.iloc[0] > curve.bits_low.iloc[0]


def test_sweeps_reuse_explanations_and_equal_separate_studies(table):
    calls = []

    def counted(cases, context):
        calls.append(len(cases))
        return context.rng.normal(size=cases.shape)

    sweep = {"top_k": [1], "digits": [5], "sign_only": [True], "hidden": [["amount"], "all"]}
    sweeps = quick_run(table, [counted], sweep=sweep).sweeps
    assert len(calls) == 1
    views = [{setting: value} for setting, values in sweep.items() for value in values]
    for view, (_, rows) in zip(views, sweeps.groupby(["setting", "value"], sort=False), strict=True):
        separate = quick_run(table, [counted], show=view).table[1:]
        np.testing.assert_array_equal(rows[["score", "bits"]], separate[["score", "bits"]])


def test_slices_and_reliance_follow_from_the_predictions(rng):
    x, hint, side = rng.normal(size=(2000, 2)), rng.normal(size=2000), rng.choice(["east", "west"], 2000)
    labels, score = rng.random(2000) < expit(x[:, 0] + 3 * hint * (side == "east")), expit(x[:, 0])
    arms = {"hint": hint * (side == "east")}
    result = simevals.evaluate(x, labels, arms, score=score, subgroup=side, agents=["linear"])
    slices = result.slices.query("arm == 'hint'").set_index("slice")
    assert slices.bits_low["east"] > 0.2 and slices.bits_high["west"] < 0.05 and "verdict" not in slices
    for _, parts in slices.groupby("by"):
        assert np.average(parts.bits, weights=parts.cases) == pytest.approx(rows_of(result).bits["hint"])
    follows = (result.predictions.query("arm == 'hint'").p_True > 0.5).to_numpy() == (score > 0.5)
    right, reliance = (score > 0.5) == labels, result.reliance.set_index("arm").loc["hint"]
    assert reliance.over_reliance == pytest.approx(follows[~right].mean(), abs=0.005)
    assert reliance.under_reliance == pytest.approx(1 - follows[right].mean(), abs=0.005)


def test_disagreement_on_known_weights(rng):
    first, second = (np.tile(row, (60, 1)) for row in ([4.0, 3, 2, 1], [-3.0, 1, 4, 2]))
    arms, labels = {"first": first, "second": second}, np.arange(60) % 2
    result = simevals.evaluate(rng.normal(size=(60, 4)), labels, arms, show={"top_k": 3}, agents=["linear"])
    measured = result.disagreement.iloc[0]
    assert (measured.top_k_overlap, measured.sign_agreement, measured.rank_agreement) == pytest.approx((2 / 3, 0.5, 0))


def test_faithfulness_and_stability_tell_shap_from_noise(table):
    result = quick_run(table, ["shap", "random"], diagnostics=["faithfulness", "stability"], show={"top_k": 1})
    shap, random = (result.explainers.set_index("arm").loc[arm] for arm in ("shap", "random"))
    assert shap.seed_top_k_overlap == 1 and random.seed_top_k_overlap == pytest.approx(0.2, abs=0.08)
    assert shap.deletion > 2 * shap.random_deletion
    assert random.deletion == pytest.approx(random.random_deletion, rel=0.35)


@pytest.mark.parametrize("sweep", [False, {"top_k": [1]}])
def test_whole_explanations_outlive_their_arms_only_for_a_sweep(table, monkeypatch, sweep):
    gather, train = Plan.gather, Trainer.run
    wholes, alive = [], []

    def watched_gather(*arguments):
        gathered = gather(*arguments)
        wholes.append(weakref.ref(gathered.material.explanations["random"]))
        return gathered

    def watched_training(*arguments):
        alive.append(wholes[0]() is not None)
        return train(*arguments)

    monkeypatch.setattr(Plan, "gather", watched_gather)
    monkeypatch.setattr(Trainer, "run", watched_training)
    quick_run(table, ["random"], sweep=sweep, cache=False, jobs=1)
    assert set(alive) == {bool(sweep)}
