"""Arms that show several explanations. The planted data is synthetic."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import quick_run, rows_of, tiny_run
from scipy.special import entr, expit

import simevals
from simevals.core import SimEvalsError
from simevals.core.roles import Combination
from simevals.humans.design import choose_arms as arms_for_people
from simevals.kinds import NamedValues, Observations, Sets, Table
from simevals.plugins.loading import load_study
from simevals.report.drawing.cards import screen
from simevals.report.methods import methods_of
from simevals.results import observations_of
from simevals.scoring.records import ArmRow, CombinationRow, Interval
from simevals.scoring.shortlist import choose_arms

WEIGHTS = "def f(cases, context):\n    return context.rng.normal(size=cases.shape)\n"


def planted(rng, strengths, cases=3000):
    """Independent hints, and labels that follow their weighted sum."""
    hints = rng.normal(size=(len(strengths), cases))
    chances = expit(np.array(strengths) @ hints)
    return rng.normal(size=(cases, 2)), rng.random(cases) < chances, hints


def test_a_combination_of_two_halves_adds_to_each_by_the_true_amount(rng):
    noise, labels, (a, b) = planted(rng, [0.8, 0.8])
    result = simevals.evaluate(noise, labels, {"a+b": (a, b)}, agents=["linear"])

    def entropy(chances):
        return (entr(chances) + entr(1 - chances)).mean() / np.log(2)

    grid = rng.normal(size=(2, 1000))
    both = expit(0.8 * (grid[0][:, None] + grid[1]))
    truth = entropy(both.mean(axis=1)) - entropy(both)
    added = result.combinations.set_index("part")
    assert added.verdict.to_dict() == {"a": "helps", "b": "helps"}
    assert (added.bits_low < truth).all() and (truth < added.bits_high).all()
    assert result.shortlist == ["a+b"] and "a+b adds to each of a and b." in result.advice
    assert "What combinations add to their parts" in repr(result)


def test_a_useless_part_leaves_the_shortlist_to_the_other(rng):
    noise, labels, (a, b) = planted(rng, [0.8, 0.0])
    result = simevals.evaluate(noise, labels, {"a": a, "b": b, "b + a": [b, a]}, agents=["linear"])
    assert rows_of(result).verdict["b + a"] == "helps" and (result.shortlist, result.contenders) == (["a"], [])
    assert result.combinations.set_index("part").verdict.to_dict() == {"a": "equivalent", "b": "helps"}
    assert "does no better than a, so it is not shortlisted" in result.advice


def test_three_parts_are_also_compared_with_a_listed_pair_and_corrected_together(rng):
    noise, labels, (a, b, c) = planted(rng, [0.7, 0.7, 0.0])
    result = simevals.evaluate(noise, labels, {"a+b+c": (a, b, c), "a+b": (a, b)}, agents=["linear"])
    verdicts = result.combinations.set_index(["arm", "part"]).verdict
    assert len(verdicts) == 6 and verdicts["a+b+c"].to_dict() == dict.fromkeys("abc", "helps") | {"a+b": "equivalent"}
    assert result.shortlist == ["a+b"]
    pair = simevals.evaluate(noise, labels, {"a+b": (a, b)}, agents=["linear"]).combinations
    assert (result.combinations.query("arm == 'a+b'").p.to_numpy() > pair.p.to_numpy()).all()


@pytest.mark.parametrize(
    ("verdict", "promising", "chosen"),
    [
        ("helps", True, (["a+b", "a"], [])),
        ("undecided", True, (["a+b", "a"], [])),
        ("undecided", False, (["a"], ["a+b"])),
        ("unreadable", False, (["a"], ["a+b"])),
        ("small", True, (["a"], [])),
        ("hurts", False, (["a"], [])),
    ],
)
def test_a_combination_gives_way_to_a_part_that_does_as_well(verdict, promising, chosen):
    rows = [
        ArmRow(agent="x", arm=arm, role="explanation", metric="auc", bits=Interval(bits, 0, 1), verdict="helps")
        for arm, bits in (("a", 0.1), ("a+b", 0.11))
    ]
    added = CombinationRow(
        agent="x", arm="a+b", part="a", bits=Interval(0.01, 0, 1), p=0.5, verdict=verdict, promising=promising
    )
    assert choose_arms(rows, [], [added]) == chosen


def test_leaks_pass_from_a_part_and_are_found_between_parts(rng):
    noise, labels, (key, other) = planted(rng, [0.0, 0.0], cases=1000)
    arms = {"leak+other": (labels * 1.0, other), "key+cipher": (10 * key, 10 * key + 4 * labels)}

    def leaking(**settings):
        rows = rows_of(simevals.evaluate(noise, labels, arms, agents=["linear"], **settings))
        return {arm for arm, flags in rows["flags"].items() if "encodes-label" in flags}

    assert leaking() == {"leak", "leak+other", "key+cipher"}
    assert leaking(trusted=["leak", "key+cipher"]) == set()


def test_an_unreadable_part_is_no_null(rng):
    noise, labels, (a,) = planted(rng, [1.0], cases=1000)
    words = pd.DataFrame({"remark": [f"remark {number}" for number in range(1000)]})
    result = simevals.evaluate(noise, labels, {"a+words": (a, words)}, agents=["linear"])
    assert result.combinations.set_index("part").verdict.to_dict() == {"a": "unreadable", "words": "helps"}


def test_an_arm_of_evaluate_may_still_have_a_plus_in_its_name(rng):
    noise, labels, (a, b) = planted(rng, [1.0, 0.0], cases=300)
    result = simevals.evaluate(noise, labels, {"a": a, "b": b, "a+b": a + b}, agents=["linear"])
    assert result.combinations.empty and list(observations_of(result)["a+b"].explanations) == ["a+b"]
    with pytest.raises(SimEvalsError, match="other values for 'a'"):
        simevals.evaluate(noise, labels, {"a": a, "a+b": (-a, b)})


def test_a_part_is_made_once_and_is_what_its_own_arm_shows(table):
    calls = []

    def mine(cases, context):
        calls.append(len(cases))
        return NamedValues(pd.DataFrame({"amount again": cases["amount"]}))

    def broken(cases, context):
        raise ValueError("no")

    arms = [{"parts": [mine, "neighbours"]}, "random+mine", broken, "mine+broken"]
    result = quick_run(table, arms, jobs=1, cache=False, sweep={"top_k": [1]}, curves=[20], agents=["reader"])
    assert len(calls) == 1 and not result.shown.columns.str.startswith("mine+neighbours/").any()
    assert rows_of(result).verdict["mine+broken"] == "failed" and "'broken' failed" in result.failures["mine+broken"]
    assert "random+mine" in set(result.curves.arm) & set(result.sweeps.arm)
    alone = quick_run(table, ["neighbours"], cache=False, agents=["reader"])
    assert rows_of(alone).bits["neighbours"] == rows_of(result).bits["neighbours"]

    result.save("run", report=False)
    loaded = simevals.load("run")
    pd.testing.assert_frame_equal(loaded.combinations, result.combinations)
    shown = observations_of(loaded)

    def cards(arm, case=0):
        return [card for card in screen(shown[arm], case, {"0": "no", "1": "yes"}) if card.slot == "explanation"]

    together = cards("mine+neighbours")
    assert [card.blocks for card in together] == [cards(part)[0].blocks for part in ("mine", "neighbours")]
    dealt = result.shown.at[0, "mine+neighbours-placebo/mine/amount again"]
    donors = np.flatnonzero(result.shown["mine/amount again"] == dealt)
    placebo = [card.blocks for card in cards("mine+neighbours-placebo")]
    assert 0 not in donors and placebo in [[card.blocks for card in cards("mine+neighbours", case)] for case in donors]
    assert "explanations of mine and neighbours together" in methods_of(loaded).text
    assert set(arms_for_people(loaded, None)[0]).isdisjoint({"random", "random+mine"})


def test_names_files_and_options_in_a_study_file():
    Path("folder").mkdir()
    Path("folder/c++.py").write_text(WEIGHTS)
    Path("folder/study.toml").write_text(
        """
        explainers = [
            { name = "lime", samples = 50, as = "lime+" },
            "c++.py:f",
            "shap + c++.py:f",
            { name = "lime++shap", as = "both" },
            { parts = ["shap", { name = "neighbours", count = 1, as = "nearest" }] },
        ]
        task = { name = "fraud" }
        """
    )
    study = load_study("folder/study.toml", [])
    assert study.combinations == [
        Combination("shap+f", ("shap", "f")),
        Combination("both", ("lime+", "shap")),
        Combination("shap+nearest", ("shap", "nearest")),
    ]
    assert len(study.single_explainers) == 4 and study.single_explainers[1] == str(Path("folder/c++.py:f"))


@pytest.mark.parametrize(
    ("arms", "message"),
    [
        (["shap+shap"], "names a part twice"),
        (["shap+lime", "lime+shap"], "show the same explanations"),
        (["shap+"], "on each side"),
        (["shap+lyme"], "no explainer named 'lyme'"),
        (["score+shap"], "no explainer"),
        (["c++.py:f"], r"no file c\+\+.py"),
        ([{"parts": ["shap"]}], "two or more"),
        ([{"parts": ["shap+lime", "random"]}], "part of another"),
        ([{"name": "shap+lime", "samples": 5}], "no option but `as`"),
        ([{"name": "shap+lime", "as": "shap"}], "2 explainers are named"),
        (["lime", {"parts": ["shap", {"name": "lime", "samples": 50}]}], "2 explainers are named"),
    ],
)
def test_bad_combinations_are_refused(table, arms, message):
    with pytest.raises(SimEvalsError, match=message):
        quick_run(table, arms)


def test_sets_of_different_sizes_keep_their_own_members():
    cases = pd.DataFrame(index=range(2))
    first = Sets(cases, Table(pd.DataFrame({"x": [1.5, 2.5, 3.5, 4.5]})), np.array([[0, 1], [2, 3]]))
    second = Sets(cases, Table(pd.DataFrame({"y": [5.5, 6.5, 7.5, 8.5]})), np.array([[0, 1, 2], [3, -1, -1]]))
    encoded, present = Observations(Table(cases), None, {"a": first, "b": second}).encode_members()
    assert present.sum(axis=1).tolist() == [5, 3]
    for item, places in (("x", [0, 1]), ("y", [2, 3, 4])):
        values = encoded.values[:5, encoded.columns_of(item, "explanation")[0]]
        assert np.flatnonzero(~np.isnan(values)).tolist() == places and (np.diff(values[places]) > 0).all()


def test_two_highlights_are_each_drawn_on_the_texts():
    result = tiny_run("paper-matching", explainers=["contrastive+cooccurrence"], agents=["reader"])
    shown = observations_of(result, np.array([0]))

    def texts(arm):
        return [card.blocks for card in screen(shown[arm], 0, {}) if card.slot == "documents"]

    assert texts("contrastive+cooccurrence") == texts("contrastive") + texts("cooccurrence")


def test_a_suite_leaves_out_a_combination_with_its_part(table):
    table.to_csv("table.csv", index=False)
    Path("mine.toml").write_text(
        """
        seeds = [0]
        agents = ["linear"]
        explainers = ["shap+random", "shap+grad-cam"]
        tasks = [{ name = "fraud", data = "table.csv", label = "fraud", model = "logistic" }]
        """
    )
    rows = simevals.bench("mine.toml", save_reference=True).table.set_index("arm")
    assert rows.status[["shap+random", "shap+grad-cam"]].tolist() == ["ok", "inapplicable"]
    assert rows.ms_per_case["shap+random"] == pytest.approx(rows.ms_per_case[["shap", "random"]].sum())
    placed = simevals.bench("mine.toml", explainers=["neighbours"]).table.set_index("arm")
    assert placed.source["shap+random"] == "reference"
