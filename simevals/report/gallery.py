"""A few cases under every arm. This is the only part of the report that holds the user's data."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from simevals.core.blocks import Card
from simevals.kinds.observations import Observations
from simevals.report.drawing.cards import explanation_cards, screen
from simevals.report.rows import baseline_arm, explained_arms, headline_part
from simevals.report.wording import answers_of, asks_for_number, number_in_full, question_of
from simevals.results.restoring import observations_of

if TYPE_CHECKING:
    from simevals.results.result import Result

_MOST_CARDS = 48  # beyond this, a case is shown only under the arm that it was picked for


@dataclass(frozen=True)
class Exhibit:
    title: str
    truth: str
    baseline: list[Card]
    belief: str  # what the agent made of the case, under the baseline
    arms: list[tuple[str, Card, str]]
    is_open: bool


def exhibits(result: "Result") -> list[Exhibit]:
    """A typical case, then for each arm the cases where the agent gained and lost most by it."""
    arms, baseline = explained_arms(result), baseline_arm(result)
    answers = answers_of(result, question_of(result))
    predictions = {arm: _predictions(result, arm) for arm in (baseline, *arms)}
    bits = {arm: np.log2(np.maximum(rows["likelihood"].to_numpy(), 1e-15)) for arm, rows in predictions.items()}
    plain = predictions[baseline]

    picks = [("A typical case", _typical(result, plain), "")]
    for arm in arms:
        gains = bits[arm] - bits[baseline]
        if gains.max() > 0:
            picks.append((f"Where {arm} helped most", int(gains.argmax()), arm))
        if gains.min() < 0:
            picks.append((f"Where {arm} misled most", int(gains.argmin()), arm))

    shown = observations_of(result, plain["case"].to_numpy()[[pick for _, pick, _ in picks]])
    made = []
    for place, (title, pick, featured) in enumerate(picks):
        under_all = not featured or (place + 1) * len(arms) <= _MOST_CARDS
        cards = [
            (heading, card, _belief(result, predictions[arm].iloc[pick]))
            for arm in sorted(arms, key=lambda arm: arm != featured)
            if under_all or arm == featured
            for heading, card in zip(
                _headings(arm, shown[arm]), explanation_cards(shown[arm], place, answers), strict=True
            )
        ]
        label = plain["label"].iloc[pick]
        truth = number_in_full(label) if asks_for_number(result.facts) else answers[label]
        belief = _belief(result, plain.iloc[pick])
        made.append(Exhibit(title, truth, screen(shown[baseline], place, answers), belief, cards, not featured))
    return made


def _headings(arm: str, shown: Observations) -> list[str]:
    """One for each of the arm's cards."""
    count = len(shown.explanations)
    if count == 1:
        return [arm]
    return [f"{arm}, part {number} of {count}: {part}" for number, part in enumerate(shown.explanations, start=1)]


def _predictions(result: "Result", arm: str) -> pd.DataFrame:
    """The headline agent's, with the `likelihood` that it gave to the truth."""
    rows = headline_part(result, result.predictions, [arm])
    if asks_for_number(result.facts):
        return rows
    classes = result.facts["classes"]
    truth = pd.Index(classes).get_indexer(rows["label"].astype(str))
    probabilities = rows[[f"p_{name}" for name in classes]].to_numpy()
    return rows.assign(likelihood=probabilities[np.arange(len(rows)), truth])


def _typical(result: "Result", predictions: pd.DataFrame) -> int:
    """With rare positives, the median of all cases would be an obvious negative."""
    among = np.arange(len(predictions))
    if not asks_for_number(result.facts):
        truth = pd.Index(result.facts["classes"]).get_indexer(predictions["label"].astype(str))
        among = np.flatnonzero(truth == truth.max())
    return int(among[np.argsort(predictions["likelihood"].to_numpy()[among])[len(among) // 2]])


def _belief(result: "Result", prediction: pd.Series) -> str:
    if not asks_for_number(result.facts):
        return f"The agent's probability for the true answer: {100 * prediction['likelihood']:.3g}%."
    answer, low, high = (number_in_full(prediction[f"answer{end}"]) for end in ("", "_low", "_high"))
    return f"The agent's answer: {answer}, with an 80% chance of {low} to {high}."
