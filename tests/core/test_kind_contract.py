"""Every kind of explanation keeps the contract that `check_kind` states, and a broken kind does not."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from helpers import rows_of
from markupsafe import Markup

import simevals
from simevals import blocks
from simevals.core.score import Score
from simevals.data.segments import sentences
from simevals.kinds import Documents, Images, Importance, PastTexts, Table
from simevals.kinds.catalogue import built_in_kinds
from simevals.kinds.stand_in import StandIn
from simevals.kinds.statements import Statements
from simevals.testing import check_kind
from simevals_tasks.matching.synthetic import summarised_papers


def weights(cases, hint, rng):
    return pd.DataFrame(rng.normal(size=cases.shape), columns=cases.columns).assign(a=5 + hint + 0.1 * cases.a)


def curves(cases, hint, rng):
    cells = np.tile([[0.0, 1, 2, 1], [0, 0, 0, 0]], (*cases.shape, 1, 1))
    cells[:, 0, 1, :3] = np.outer(2 * hint - 1, [-1, 0, 1]) + 0.1 * rng.normal(size=(len(cases), 3))
    return simevals.Curves.of(cases.index, cells, plots=cases.columns, lines=["all"])


def rules(cases, hint, rng):
    is_mentioned = np.eye(3)[hint] > 0
    numbers = np.stack([np.where(is_mentioned, 1.0, np.nan), np.full(cases.shape, np.nan)], axis=2)
    overall = {"precision": rng.random(len(cases)), "coverage": rng.random(len(cases))}
    texts = np.where(is_mentioned, "above 1", None)
    return simevals.Rules.of(cases.index, cases.columns, texts, numbers, overall=overall)


def changes(cases, hint):
    return [{"a": value + 2 * sign - 1, cases.columns[1]: 9} for value, sign in zip(cases.a, hint, strict=True)]


def alternatives(cases, hint, rng):
    other = {cases.columns[2]: 9}
    lists = [[change, other][: rng.integers(1, 3)] for change in changes(cases, hint)]
    return simevals.Counterfactuals.alternatives(cases, lists)


def pixel_maps(cases, hint, rng):
    pixels = 0.1 * rng.normal(size=(len(cases), 4, 4))
    pixels[np.arange(len(cases)), 3 * hint, 0] = 1
    return simevals.PixelMaps.of(pixels)


def sets(cases, hint, rng):
    readings = np.repeat(hint, 3) + 0.3 * rng.normal(size=3 * len(cases))
    members = simevals.NamedValues(pd.DataFrame({cases.columns[1]: readings}))
    return simevals.Sets(cases.iloc[:, :0], members, np.arange(len(readings)).reshape(-1, 3))


def linear_models(cases, hint, rng):
    return simevals.LinearModel.of(cases, [dict.fromkeys(cases, 0.1) for _ in hint], 3.0 * hint, {"a": (-3, 3)})


def trees(cases, hint, rng):
    def nodes(answer):
        asked = [
            {"feature": name, "threshold": 2, "at_most": 2 * place + 2, "above": 2 * place + 1}
            for place, name in enumerate(cases)
        ]
        return [*(node for question in asked for node in (question, {"answer": "odd"})), {"answer": answer}]

    return simevals.Tree.of(cases, [nodes(answer) for answer in np.where(hint, "high", "low")])


def highlights(cases, hint, rng):
    return simevals.Highlight.on(cases, [[(0, 3, 2.0 * sign - 1)] for sign in hint])


def prose(cases, hint, rng):
    """Only a negation tells the two hints apart."""
    said = [f"It is {'' if sign else 'not '}odd. Look at {rng.choice(cases.columns[1:])}." for sign in hint]
    return simevals.Prose.of(said, encoder="words")


def past_texts(cases, hint, rng):
    texts = rng.choice(["one <script>b two", "three four"], len(cases))
    members = PastTexts(pd.DataFrame({"outcome": np.where(hint, "high", "low"), "text": texts}))
    return simevals.Sets(cases.iloc[:, :0], members, np.arange(len(cases))[:, None])


PLANTED = {
    "Attribution": lambda *given: simevals.Attribution(weights(*given)),
    "Importance": lambda *given: Importance(weights(*given)),
    "NamedValues": lambda cases, hint, rng: simevals.NamedValues(pd.DataFrame({"risk": np.where(hint, "high", "low")})),
    "Curves": curves,
    "Rules": rules,
    "Counterfactuals": lambda cases, hint, rng: simevals.Counterfactuals.from_changes(cases, changes(cases, hint)),
    "alternatives": alternatives,
    "PixelMaps": pixel_maps,
    "Sets": sets,
    "LinearModel": linear_models,
    "Tree": trees,
    "Highlight": highlights,
    "PastTexts": past_texts,
    "Prose": prose,
}
TEXTS = pd.DataFrame({"note": ["one <script>b two three", "one two three four"] * 250})


@dataclass(frozen=True, eq=False)
class Plain(simevals.Panel):
    cache_version = "1"

    def limited(self, view):
        return replace(self, values=self.values.drop(columns=view.hidden_among(self.values)))

    def encode(self):
        return [simevals.Feature(column.to_numpy(), name) for name, column in self.values.items()]


@dataclass(frozen=True, eq=False)
class WithArray(Plain):
    extra: np.ndarray

    def draw(self, case):
        return [("extra", str(self.extra[case]))]


def packed_roughly(panel):
    return {"values": panel.values.round()}


BROKEN = {
    "pass the planted signal": {"encode": lambda self: []},
    "carry no signal": {"placebo": lambda self, donors, rng: self},
    "remove a hidden column": {"limited": lambda self, view: self},
    "applied again": {"limited": lambda self, view: replace(self, values=self.values / 2)},
    "escaped": {"draw": lambda self, case: [(Markup(name), "") for name in self.values]},
    "Card of SimEvals' blocks": {"card": lambda self, screen: blocks.Card.explanation("<p>text</p>")},
    "both batches": {"followed_by": lambda self, others: self},
    "as Parquet": {"stored": lambda self: self.values.round()},
    "`packed`": {"cache_version": "1", "packed": packed_roughly},
}


def assert_helps_beyond_its_placebo(result, arm):
    for agent in result.table.agent.unique():
        rows = rows_of(result, agent)
        assert rows.verdict[arm] == "helps", (arm, agent)
        assert rows.bits_low[f"{arm}-placebo"] < 0 and rows.bits[f"{arm}-placebo"] < rows.bits[arm] / 5, (arm, agent)


def test_no_kind_is_left_out():
    for name, kind in built_in_kinds().items():
        is_case_or_score = issubclass(kind, Table | Documents | Score) or kind is Images
        assert name in PLANTED or is_case_or_score or kind in (StandIn, Statements)


@pytest.mark.parametrize("name", PLANTED)
def test_a_built_in_kind_keeps_the_contract(name):
    check_kind(PLANTED[name], TEXTS if name in ("Highlight", "PastTexts") else None, agents=["mlp", "linear", "reader"])


def test_a_new_kind_needs_only_two_methods():
    check_kind(lambda *given: Plain(weights(*given)))


@pytest.mark.parametrize("rule", BROKEN)
def test_a_broken_kind_fails(rule):
    kind = type("Broken", (Plain,), BROKEN[rule])
    with pytest.raises(AssertionError, match=rule):
        check_kind(lambda *given: kind(weights(*given)))


def test_a_kind_that_keeps_cases_outside_its_values_fails():
    with pytest.raises(AssertionError, match="`take`"):
        check_kind(lambda cases, hint, rng: WithArray(weights(cases, hint, rng), np.arange(len(hint))))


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
        {"reason": [f"Case {case} looks {['fine', 'bad'][label]}." for case, label in enumerate(labels)]}
    )
    arms = {"prose": simevals.NamedValues(reasons), "with a hint": reasons.assign(hint=labels + rng.normal(size=2000))}
    result = simevals.evaluate(rng.normal(size=(2000, 2)), labels, arms, agents=["linear"])
    assert rows_of(result).verdict[list(arms)].tolist() == ["unreadable", "helps"]
    assert "cannot read all of prose" in result.advice
    assert any("Agents cannot read 'reason' in prose" in note for note in result.notes)


def test_lists_are_refused_by_name(rng):
    with pytest.raises(simevals.SimEvalsError, match="'tags' holds lists"):
        simevals.evaluate(rng.normal(size=(100, 2)), [0, 1] * 50, {"mine": pd.DataFrame({"tags": [["a", "b"]] * 100})})
