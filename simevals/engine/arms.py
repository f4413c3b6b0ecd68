"""The conditions of a study, and what each shows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simevals.core import seeds
from simevals.core.episode import Outcomes
from simevals.core.panel import Panel
from simevals.core.quantity import Quantity
from simevals.core.roles import DATA, ORACLE, SCORE, Combination, placebo_name
from simevals.core.score import MIN_DIGITS, Score
from simevals.core.view import View
from simevals.kinds.named_values import NamedValues
from simevals.kinds.observations import Arm, Observations
from simevals.kinds.sets import Sets

_PLANTED_SEPARATION = 1.0  # standard deviations between classes
_PLANTED_NOISE = 2.0  # in a number's hint, as a multiple of the score's error; each hint is worth 0.16 bits


@dataclass(frozen=True)
class Material:
    """Everything that can be shown, before any limit, and the truth that it is scored against."""

    outcomes: Outcomes
    data: Panel
    score: Score | Sets | None
    explanations: dict[str, Panel]
    reserved: np.ndarray  # cases that only a confirmation scores

    @property
    def case_score(self) -> Score | None:
        """The score, unless it is that of a set of examples."""
        return None if self.score is None else self.score.as_score()

    def take(self, cases: np.ndarray) -> "Material":
        explanations = {name: panel.take(cases) for name, panel in self.explanations.items()}
        score = self.score and self.score.take(cases)
        return Material(self.outcomes.take(cases), self.data.take(cases), score, explanations, self.reserved[cases])

    def parts(self) -> dict[str, "Material"]:
        """Sets of cases that are screened apart, the headline first."""
        if "part" not in self.outcomes.details:
            return {"": self}
        part = self.outcomes.details["part"].to_numpy()
        return {str(name): self.take(np.flatnonzero(part == name)) for name in pd.unique(part)}


def build_arms(
    material: Material,
    view: View,
    seed: int,
    combinations: Sequence[Combination] = (),
    *,
    show_score: bool = True,
    oracle: bool = False,
) -> list[Arm]:
    """Each explanation is followed by its placebo. A combination is left out if a part's explanation is missing."""
    data = material.data.limited(view)
    score = _shown_score(material, view) if show_score else None
    arms = [Arm(DATA, "baseline" if score is None else "reference", Observations(data))]
    if score is not None:
        arms.append(Arm(SCORE, "baseline", Observations(data, score)))
    shown = {name: explanation.limited(view) for name, explanation in material.explanations.items()}

    def add(name: str, parts: Sequence[str], placebo_parts: Sequence[str]) -> None:
        rng = seeds.generator(seed, "placebo", name)
        donors = deal(material.outcomes.groups, rng)  # one for all parts, so that they still agree with each other
        explanations = {part: shown[part] for part in parts}
        placebos = [explanation.placebo(donors, rng) for explanation in explanations.values()]
        dealt = dict(zip(placebo_parts, placebos, strict=True))
        arms.append(Arm(name, "explanation", Observations(data, score, explanations)))
        arms.append(Arm(placebo_name(name), "placebo", Observations(data, score, dealt)))

    for name in shown:
        add(name, [name], [placebo_name(name)])
    for combination in combinations:
        if shown.keys() >= set(combination.parts):
            add(combination.name, combination.parts, combination.placebo_parts)
    if oracle:
        hint = _oracle(material, seeds.generator(seed, "oracle")).limited(View())
        arms.append(Arm(ORACLE, "oracle", Observations(data, score, {ORACLE: hint})))
    return arms


def _shown_score(material: Material, view: View) -> Score | Sets | None:
    score = material.score
    if score is not None and score is material.case_score and isinstance(material.outcomes.target, Quantity):
        # Leading digits that all scores share, as years' do, must not use up the limit, or refining them would win.
        low, middle, high = np.quantile(np.unique(score.values.to_numpy(dtype=float)), [0.25, 0.5, 0.75])
        shared = int(np.log10(1 + abs(middle) / (high - low))) if high > low else 0
        view = view.model_copy(update={"digits": min(max(view.digits, MIN_DIGITS + 1) + shared, 15)})
    return score and score.limited(view)


def deal(groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each case, the case whose explanation it gets. A group takes them all from one other, of like size."""
    _, member_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    by_size = np.lexsort([rng.random(len(sizes)), sizes])
    # Up through every other group and back down through the rest, so that the ring has no jump in size.
    ring = np.r_[by_size[::2], by_size[1::2][::-1]]
    donor = np.empty_like(ring)
    donor[ring] = np.roll(ring, 1)
    members = np.argsort(member_of, kind="stable")
    starts = np.cumsum(sizes) - sizes
    place = np.argsort(members) - starts[member_of]
    return members[starts[donor[member_of]] + place % sizes[donor[member_of]]]


def _oracle(material: Material, rng: np.random.Generator) -> NamedValues:
    """The task's ground truth, or else a noisy hint of the label."""
    outcomes = material.outcomes
    if "truth" in outcomes.details:
        return NamedValues(outcomes.details[["truth"]])
    if isinstance(outcomes.target, Quantity):
        hint = _hint_of_number(outcomes.target.normal_scores(outcomes.labels), material.case_score, rng)
        return NamedValues(pd.DataFrame({"planted hint": hint}, outcomes.details.index))
    first = 0 if material.data.is_choice else 1  # candidates must be treated alike
    hints = _PLANTED_SEPARATION * np.eye(len(outcomes.classes))[outcomes.labels, first:]
    names = [f"planted hint of {name}" for name in outcomes.classes.names[first:]]
    return NamedValues(pd.DataFrame(hints + rng.normal(size=hints.shape), outcomes.details.index, names))


def _hint_of_number(normal_scores: np.ndarray, score: Score | None, rng: np.random.Generator) -> np.ndarray:
    error = normal_scores.std()
    if score is not None and score.values.iloc[:, -1].nunique() > 1:
        predicted = score.values.iloc[:, -1].to_numpy(dtype=float)
        correlation = np.corrcoef(Quantity.of(predicted).normal_scores(predicted), normal_scores)[0, 1]
        error *= np.sqrt(max(1 - correlation**2, 0))
    return normal_scores + rng.normal(0, _PLANTED_NOISE * error, len(normal_scores))
