"""A few cases under every arm. This is the only part of the report that holds the user's data."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from simevals.core.blocks import Card
from simevals.report.drawing.cards import explanation_cards, screen
from simevals.report.rows import baseline_arm, explained_arms, headline_part
from simevals.report.wording import answers_of, question_of
from simevals.results.restoring import observations_of

if TYPE_CHECKING:
    from simevals.results.result import Result

_MOST_CARDS = 48  # beyond this, a case is shown only under the arm that it was picked for


@dataclass(frozen=True)
class Exhibit:
    title: str
    truth: str
    baseline: list[Card]
    belief: float  # the agent's probability of the true answer, under the baseline
    arms: list[tuple[str, Card, float]]
    is_open: bool


def exhibits(result: "Result") -> list[Exhibit]:
    """A typical case, then for each arm the cases where the agent gained and lost most by it."""
    arms, baseline = explained_arms(result), baseline_arm(result)
    predictions, classes = headline_part(result, result.predictions, [baseline, *arms]), result.facts["classes"]
    cases = predictions["case"].to_numpy().reshape(len(arms) + 1, -1)[0]
    truth = predictions["label"].astype("category").cat.set_categories(classes).cat.codes.to_numpy()
    given = predictions[[f"p_{name}" for name in classes]].to_numpy()[np.arange(len(truth)), truth]
    beliefs = given.reshape(len(arms) + 1, -1)
    bits = np.log2(np.maximum(beliefs, 1e-15))
    # With rare positives, the median of all cases would be an obvious negative.
    positives = np.flatnonzero(truth[: len(cases)] == truth.max())
    picks = [("A typical case", positives[np.argsort(bits[0, positives])[len(positives) // 2]], "")]
    for arm, gains in zip(arms, bits[1:] - bits[0], strict=True):
        picks += [(f"Where {arm} helped most", gains.argmax(), arm)] * bool(gains.max() > 0)
        picks += [(f"Where {arm} misled most", gains.argmin(), arm)] * bool(gains.min() < 0)
    shown = observations_of(result, cases[[pick for _, pick, _ in picks]])
    answers, made = answers_of(result, question_of(result)), []
    for place, (title, pick, featured) in enumerate(picks):
        under_all = not featured or (place + 1) * len(arms) <= _MOST_CARDS
        plain = screen(shown[baseline], place, answers)
        cards = [
            (arm, card, float(beliefs[1 + arms.index(arm), pick]))
            for arm in sorted(arms, key=lambda arm: arm != featured)
            if under_all or arm == featured
            for card in explanation_cards(shown[arm], place, answers)
        ]
        true_answer = answers[classes[truth[pick]]]
        made.append(Exhibit(title, true_answer, plain, float(beliefs[0, pick]), cards, is_open=not featured))
    return made
