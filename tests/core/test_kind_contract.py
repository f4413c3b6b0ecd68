"""Every kind of explanation: a planted signal helps, and its placebo does not."""

import numpy as np
import pandas as pd
import pytest
from helpers import rows_of

import simevals
from simevals.core.score import Affinities, Score
from simevals.data.segments import sentences
from simevals.kinds.attribution import Importance
from simevals.kinds.catalogue import KINDS
from simevals.kinds.decision import Decision
from simevals.kinds.documents import Candidates, Documents
from simevals.kinds.images import Images
from simevals.kinds.linear_model import LinearModel
from simevals.kinds.table import Table
from simevals.kinds.tree import Tree
from simevals_tasks.matching.synthetic import summarised_papers

CASES = 500
INDEX, FEATURES = pd.RangeIndex(CASES), ["a", "b"]


def weights(hint, rng):
    return pd.DataFrame({"a": hint + 0.1 * rng.normal(size=CASES), "b": rng.normal(size=CASES)})


def curves(hint, rng):
    cells = np.tile([[0.0, 1, 2, 1], [0, 0, 0, 0]], (CASES, 1, 1, 1))
    cells[:, 0, 1, :3] = np.outer(2 * hint - 1, [-1, 0, 1]) + 0.1 * rng.normal(size=(CASES, 3))
    return simevals.Curves.of(INDEX, cells, plots=["a"], lines=["all"])


def rules(hint, rng):
    texts = np.where(np.eye(2)[hint] > 0, "above 1", None)
    numbers = np.stack([np.where(np.eye(2)[hint] > 0, 1.0, np.nan), np.full((CASES, 2), np.nan)], axis=2)
    overall = {"precision": rng.random(CASES), "coverage": rng.random(CASES)}
    return simevals.Rules.of(INDEX, FEATURES, texts, numbers, overall=overall)


def counterfactuals(hint, rng):
    changes = np.c_[(2 * hint - 1) * rng.uniform(1, 2, CASES), np.full(CASES, np.nan)]
    return simevals.Counterfactuals.of(INDEX, FEATURES, np.tile(["3", None], (CASES, 1)), changes[..., None])


def pixel_maps(hint, rng):
    pixels = 0.1 * rng.normal(size=(CASES, 4, 4))
    pixels[np.arange(CASES), 3 * hint, 0] = 1
    return simevals.PixelMaps.of(pixels)


def sets(hint, rng):
    members = simevals.NamedValues(pd.DataFrame({"reading": np.repeat(hint, 3) + 0.3 * rng.normal(size=3 * CASES)}))
    return simevals.Sets(pd.DataFrame(index=INDEX), members, np.arange(3 * CASES).reshape(CASES, 3))


PLANTED = {
    simevals.Attribution: lambda hint, rng: simevals.Attribution(weights(hint, rng)),
    Importance: lambda hint, rng: Importance(weights(hint, rng)),
    simevals.NamedValues: lambda hint, rng: simevals.NamedValues(pd.DataFrame({"risk": np.where(hint, "high", "low")})),
    simevals.Curves: curves,
    simevals.Rules: rules,
    simevals.Counterfactuals: counterfactuals,
    simevals.PixelMaps: pixel_maps,
    simevals.Sets: sets,
}
NOT_EXPLANATIONS = {Decision, Table, Documents, Candidates, Images, Score, Affinities}


def assert_helps_beyond_its_placebo(result, arm):
    for agent in result.table.agent.unique():
        rows = rows_of(result, agent)
        assert rows.verdict[arm] == "helps", (arm, agent)
        assert rows.bits_low[f"{arm}-placebo"] < 0 and rows.bits[f"{arm}-placebo"] < rows.bits[arm] / 5, (arm, agent)


def test_no_kind_is_left_out():
    assert set(KINDS.values()) == {*PLANTED, simevals.Highlight, LinearModel, Tree, *NOT_EXPLANATIONS}


@pytest.mark.parametrize("kind", PLANTED, ids=lambda kind: kind.__name__)
def test_a_planted_signal_helps_beside_a_table(rng, kind):
    labels = rng.integers(2, size=CASES)
    hint = np.where(rng.random(CASES) < 0.78, labels, 1 - labels)
    table = pd.DataFrame(rng.normal(size=(CASES, 2)), columns=FEATURES)
    result = simevals.evaluate(table, labels, {"planted": PLANTED[kind](hint, rng)}, agents=["mlp", "linear", "reader"])
    assert_helps_beyond_its_placebo(result, "planted")
    assert result.shortlist == ["planted"]


def test_a_planted_highlight_helps_by_its_weight(rng):
    papers = summarised_papers(rng, 250)
    answers = set(zip(papers["query"], papers["document"].map("\n\n".join), strict=True))

    def perfect(cases, context):
        def mark(query, document):
            return [(*sentences(document)[0], 1.0)] if (query, document) in answers else []

        return simevals.Highlight.by_pair(cases, mark)

    task = simevals.get_task("paper-matching", data=papers, encoder="lsa", cases=300)
    assert_helps_beyond_its_placebo(simevals.run(task, explainers=[perfect], agents=["mlp"]), "perfect")


def test_a_planted_highlight_helps_by_what_it_marks(rng):
    """Every document has one mark of the same size, and only in the answer is it on a word of the query."""
    papers = summarised_papers(rng, 250)
    answers = set(zip(papers["query"], papers["document"].map("\n\n".join), strict=True))

    def pointed(cases, context):
        def mark(query, document):
            names = [word for word in document.replace(".", " ").split() if len(word) == 6]
            fitting = [word for word in names if (word in query) == ((query, document) in answers)]
            start = document.index((fitting or names)[0])
            return [(start, start + 6, 1.0)]

        return simevals.Highlight.by_pair(cases, mark)

    task = simevals.get_task("paper-matching", data=papers, encoder="lsa", cases=300)
    assert_helps_beyond_its_placebo(simevals.run(task, explainers=[pointed], agents=["linear"]), "pointed")


def test_free_text_is_never_called_equivalent(rng):
    labels = rng.integers(2, size=2000)
    reasons = pd.DataFrame(
        {"reason": [f"Case {case} looks {['fine', 'bad'][own]}." for case, own in enumerate(labels)]}
    )
    arms = {"prose": reasons, "with a hint": reasons.assign(hint=labels + rng.normal(size=2000))}
    result = simevals.evaluate(rng.normal(size=(2000, 2)), labels, arms, agents=["linear"])
    assert rows_of(result).verdict[list(arms)].tolist() == ["unreadable", "helps"]
    assert "cannot read all of prose" in result.advice
    assert any("Agents cannot read 'reason' in prose" in note for note in result.notes)


def test_lists_are_refused_by_name(rng):
    with pytest.raises(simevals.SimEvalsError, match="'tags' holds lists"):
        simevals.evaluate(rng.normal(size=(100, 2)), [0, 1] * 50, {"mine": pd.DataFrame({"tags": [["a", "b"]] * 100})})
