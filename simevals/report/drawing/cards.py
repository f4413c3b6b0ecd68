"""One case under one arm, as cards. No card names a method, so participants cannot tell which arm they are in."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import get_args

import numpy as np
import pandas as pd

from simevals.core.panel import Panel
from simevals.core.score import Affinities, Score
from simevals.kinds.attribution import Attribution, Importance
from simevals.kinds.counterfactuals import Counterfactuals
from simevals.kinds.curves import Curves
from simevals.kinds.documents import QUERY, Documents
from simevals.kinds.for_class import ForClass
from simevals.kinds.highlight import Highlight, Mark
from simevals.kinds.images import Images, PixelMaps
from simevals.kinds.observations import Observations
from simevals.kinds.rules import Rules
from simevals.kinds.sets import Sets
from simevals.kinds.statements import Statements
from simevals.kinds.table import Table
from simevals.report.drawing.blocks import Bars, Block, Card, Grid, Pairs, Passage, Run, Slot
from simevals.report.drawing.members import PIXEL_NOTE, examples_card, explained_members_card
from simevals.report.drawing.pictures import pictures
from simevals.report.drawing.sketches import curve_sketches

_TITLE = "Explanation"


def screen(shown: Observations, case: int, answers: Mapping[str, str]) -> list[Card]:
    """`answers` gives the name that people see for each class."""
    score = _score(shown, case, answers)
    cards = _data_cards(shown.data.take(np.array([case])), score)
    if score is not None and not isinstance(score, Sets):
        lines = score.draw(0) if score.values.shape[1] > 1 else Table(score.values).draw(0)
        cards.append(Card("score", "The model", [Pairs(lines)], _score_note(score)))
    cards += explanation_cards(shown, case, answers)
    by_slot = {card.slot: card for card in cards}
    return [by_slot[slot] for slot in get_args(Slot) if slot in by_slot]


def _score(shown: Observations, case: int, answers: Mapping[str, str]) -> Panel | None:
    score = shown.score and shown.score.take(np.array([case]))
    if isinstance(score, Score) and score.about_label and not isinstance(score, Affinities):
        return replace(score, values=score.values.set_axis(list(answers.values()), axis=1))
    return score


def _score_note(score: Panel) -> str:
    if isinstance(score, Affinities):
        return "Higher is a closer match."
    return "From 0 (unlikely) to 1 (likely)." * (isinstance(score, Score) and score.is_probability)


def _members(panel: Panel | None) -> Panel | None:
    return panel.of_case(0) if isinstance(panel, Sets) else None


def _data_cards(data: Panel, score: Panel | None) -> list[Card]:
    if isinstance(data, Documents):
        asked = Passage("", [Run(text) for text, _ in _pieces(data.queries[0], [])])
        query = [Card("case", "The query", [asked])] if QUERY in data.values else []
        return [*query, _documents_card(data, {})]
    if isinstance(data, Images):
        return [Card("case", "The image", pictures(data))]
    pairs = (Table(data.values) if isinstance(data, Sets) else data).draw(0)
    cards = [Card("case", "The case", [Pairs(pairs)])] if pairs else []
    return [*cards, examples_card(data.of_case(0), _members(score), data.title)] if isinstance(data, Sets) else cards


def explanation_cards(shown: Observations, case: int, answers: Mapping[str, str]) -> list[Card]:
    return [_explanation_card(explanation, shown, case, answers) for explanation in shown.explanations.values()]


def _explanation_card(explanation: Panel, shown: Observations, case: int, answers: Mapping[str, str]) -> Card:
    panel, data = (whole.take(np.array([case])) for whole in (explanation, shown.data))
    score = _score(shown, case, answers)
    case_values = dict(Table(data.values).draw(0)) if isinstance(data, Table) else {}
    if isinstance(panel, Sets):
        examples, members = _members(data), panel.of_case(0)
        if isinstance(score, Score) and score.about_label and "outcome" in members.values:
            members = replace(members, values=members.values.astype({"outcome": str}).replace({"outcome": answers}))
        lined_up = examples is not None and len(examples.values) == len(members.values)
        return explained_members_card(members, examples if lined_up else None, _members(score), panel.title)
    if isinstance(panel, Attribution):
        return _bars_card(panel, case_values, score, answers)
    if isinstance(panel, Highlight) and isinstance(data, Documents):
        return _documents_card(data, {name: cells.iloc[0] for name, cells in panel.values.items()})
    if isinstance(panel, PixelMaps):
        note = PIXEL_NOTE.format(aim=_for_explained_class(panel, answers))
        return Card("explanation", _TITLE, pictures(panel, data), note)
    if isinstance(panel, Curves):
        aim = _for_explained_class(panel, answers)
        note = f"The model's {'average ' * panel.pooled}output{aim} as one feature changes."
        note += " A black dot marks this case's value." * bool(panel.is_marked.any())
        return Card("explanation", _TITLE, [*curve_sketches(panel)], note)
    if isinstance(panel, Rules) and not panel.withheld[0]:
        return _rule_card(panel)
    if isinstance(panel, Counterfactuals) and panel.statements(0):
        return _counterfactual_card(panel, case_values)
    return Card("explanation", _TITLE, [Pairs(panel.draw(0))])


def _rule_card(rule: Rules) -> Card:
    lines = rule.draw(0)
    for place, (name, text) in enumerate(rule.statements(0)):
        lines[place] = (f"{'and' if place else 'if'} {name}", text)
    return Card("explanation", _TITLE, [Pairs(lines)], "A rule that this case meets." + _decision_note(rule))


def _counterfactual_card(changes: Counterfactuals, case_values: Mapping[str, str]) -> Card:
    rows = [[Run(name), Run(case_values.get(name, "")), Run(text)] for name, text in changes.statements(0)]
    note = "With all these changes, the model would decide otherwise." + _decision_note(changes)
    return Card("explanation", _TITLE, [Grid(["feature", "now", "changed to"], rows)], note)


def _decision_note(panel: Statements) -> str:
    return f" The decision is whether the model's score is above {panel.threshold}." if panel.threshold else ""


def _for_explained_class(panel: ForClass, answers: Mapping[str, str]) -> str:
    """Where each case is explained for a class of its own, the words that name it."""
    name = None if panel.explained is None else panel.explained[0]
    return "" if pd.isna(name) else f" for {answers.get(str(name), name)}"


def _bars_card(panel: Attribution, values: Mapping[str, str], score: Panel | None, answers: Mapping[str, str]) -> Card:
    if not (lines := panel.draw(0)):
        return Card("explanation", _TITLE, [], "No feature has any weight.")
    weights = [float(text) for _, text in lines]
    low, high = min(0, *weights), max(0, *weights)
    if isinstance(panel, Importance):
        values, note = {}, "How much the model relies on each feature, over all cases."
    elif panel.signed:
        aim = _for_explained_class(panel, answers)
        if not aim and type(score) is Score and score.is_probability:
            aim = f" for {score.values.columns[-1]}"
        note = f"Bars to the right (+) raise the model's score{aim}; bars to the left (\N{MINUS SIGN}) lower it."
    else:
        note = "The longer the bar, the more that feature stands out."
    rows = [
        (
            f"{name} = {values[name]}" if name in values else name,
            text,
            (min(weight, 0) - low) / (high - low),
            (max(weight, 0) - low) / (high - low),
        )
        for (name, text), weight in zip(lines, weights, strict=True)
    ]
    return Card("explanation", _TITLE, [Bars(rows, (0 - low) / (high - low))], note)


def _documents_card(data: Documents, marks: Mapping[object, Sequence[Mark]]) -> Card:
    pieces = {name: _pieces(texts.iloc[0], marks.get(name, [])) for name, texts in data.documents.items()}
    weights = [weight for document in pieces.values() for _, weight in document]
    largest = max(map(abs, weights), default=0) or 1
    passages: list[Block] = [
        Passage(str(name), [Run(text, weight / largest) for text, weight in document])
        for name, document in pieces.items()
    ]
    note = "Stronger highlights carry more weight." if any(weights) else "Nothing is highlighted." * bool(marks)
    note += " Blue counts for a text; orange, underlined, counts against it." * (min(weights, default=0) < 0)
    return Card("documents", "The texts", passages, note)


def _pieces(text: str, marks: Sequence[Mark]) -> list[tuple[str, float]]:
    """The text cut wherever a mark starts or ends, each piece with the sum of the weights on it."""
    cuts = sorted({0, len(text), *(place for mark in marks for place in mark[:2])})
    return [
        (
            re.sub(r"\n\s+", "\n", text[start:end]),
            sum(weight for first, last, weight in marks if first <= start and end <= last),
        )
        for start, end in pairwise(cuts)
    ]
