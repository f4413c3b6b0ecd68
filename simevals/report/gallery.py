"""A few cases under every arm. This is the only part of the report that holds the user's data."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from simevals.core.blocks import Card
from simevals.kinds.observations import Observations
from simevals.report.drawing.cards import explanation_cards, screen
from simevals.report.readings import Reading, baseline_arm, explained_arms, leading_readings
from simevals.report.wording import answers_of, asks_for_number, number_in_full, question_of
from simevals.results.restoring import observations_of

if TYPE_CHECKING:
    from simevals.results.result import Result

_MOST_CARDS = 48  # beyond this, a case is shown only under the arm that it was picked for


@dataclass(frozen=True)
class Exhibit:
    title: str
    truth: str
    scenario: str
    baseline: list[Card]
    belief: str  # what the agents made of the case, under the baseline
    arms: list[tuple[str, Card, str]]
    is_open: bool


def exhibits(result: "Result") -> list[Exhibit]:
    """A typical case, then for each arm the cases where the headline agent gained and lost most by it."""
    arms = explained_arms(result)
    baseline = baseline_arm(result)
    answers = answers_of(result, question_of(result))
    readings = leading_readings(result)
    by_agent = [{arm: _by_case(reading, arm) for arm in (baseline, *arms)} for reading in readings]
    headline = by_agent[0]
    plain = headline[baseline]

    def belief(arm: str, case: int) -> str:
        tables = [(reading, by_arm[arm]) for reading, by_arm in zip(readings, by_agent, strict=True)]
        return " ".join(_belief(reading, table.loc[case]) for reading, table in tables if case in table.index)

    picks = [("A typical case", _typical(result, plain), "")]
    for arm in arms:
        gains = headline[arm]["merit"] - plain["merit"]
        if gains.max() > 0:
            picks.append((f"Where {arm} helped most", int(gains.idxmax()), arm))
        if gains.min() < 0:
            picks.append((f"Where {arm} misled most", int(gains.idxmin()), arm))

    shown = observations_of(result, np.array([case for _, case, _ in picks]))
    made = []
    for place, (title, case, featured) in enumerate(picks):
        under_all = not featured or (place + 1) * len(arms) <= _MOST_CARDS
        cards = [
            (heading, card, belief(arm, case))
            for arm in sorted(arms, key=lambda arm: arm != featured)
            if under_all or arm == featured
            for heading, card in zip(
                _headings(arm, shown[arm]), explanation_cards(shown[arm], place, answers), strict=True
            )
        ]
        label = plain["label"][case]
        truth = number_in_full(label) if asks_for_number(result.facts) else answers[label]
        plain_cards = screen(shown[baseline], place, answers)
        made.append(
            Exhibit(title, truth, _scenario(result, case), plain_cards, belief(baseline, case), cards, not featured)
        )
    return made


def _scenario(result: "Result", case: int) -> str:
    """A sound case belongs to a scenario too, and must not seem to have its fault."""
    about = result.cases.iloc[case]
    scenario, sound = about.get("scenario"), about.get("scenario: sound")
    if pd.isna(scenario):
        return ""
    return str(scenario) if pd.isna(sound) else f"the {sound} twin of {scenario}"


def _headings(arm: str, shown: Observations) -> list[str]:
    """One for each of the arm's cards."""
    count = len(shown.explanations)
    if count == 1:
        return [arm]
    return [f"{arm}, part {number} of {count}: {part}" for number, part in enumerate(shown.explanations, start=1)]


def _by_case(reading: Reading, arm: str) -> pd.DataFrame:
    """What the agent made of each case that it met, with a `merit` that is higher where it did better."""
    result = reading.result
    if reading.is_of_people:
        return _peoples_answers(reading.part(result.simulated, [arm]), asks_for_number(result.facts))
    rows = reading.part(result.predictions, [arm]).set_index("case")
    if not asks_for_number(result.facts):
        classes = result.facts["classes"]
        truth = pd.Index(classes).get_indexer(rows["label"].astype(str))
        probabilities = rows[[f"p_{name}" for name in classes]].to_numpy()
        rows = rows.assign(likelihood=probabilities[np.arange(len(rows)), truth])
    return rows.assign(merit=np.log2(np.maximum(rows["likelihood"].to_numpy(), 1e-15)))


def _peoples_answers(trials: pd.DataFrame, is_number: bool) -> pd.DataFrame:
    if is_number:
        merit = -(trials["answer"] - trials["label"]).abs()
    else:
        merit = trials["answer"].astype(str) == trials["label"].astype(str)
    by_case = trials.assign(merit=merit.astype(float)).groupby("case")
    return by_case.agg(label=("label", "first"), people=("merit", "size"), merit=("merit", "mean"))


def _typical(result: "Result", cases: pd.DataFrame) -> int:
    """With rare positives, the median of all cases would be an obvious negative."""
    if not asks_for_number(result.facts):
        truth = pd.Index(result.facts["classes"]).get_indexer(cases["label"].astype(str))
        cases = cases[truth == truth.max()]
    return int(cases["merit"].sort_values(kind="stable").index[len(cases) // 2])


def _belief(reading: Reading, case: Any) -> str:
    is_number = asks_for_number(reading.result.facts)
    if reading.is_of_people and is_number:
        return f"Mean error of {case['people']:.0f} simulated people: {number_in_full(-case['merit'])}."
    if reading.is_of_people:
        return f"Simulated people who were right: {case['merit'] * case['people']:.0f} of {case['people']:.0f}."
    if not is_number:
        return f"The trained agent's probability for the true answer: {100 * case['likelihood']:.3g}%."
    answer, low, high = (number_in_full(case[f"answer{end}"]) for end in ("", "_low", "_high"))
    return f"The trained agent's answer: {answer}, with an 80% chance of {low} to {high}."
